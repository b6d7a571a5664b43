"""A workbench for compiler passes: what each one changed, why, and whether the numbers moved."""

import importlib
from typing import TYPE_CHECKING, Any

from workbench.errors import WorkbenchError
from workbench.pipeline.load import example, load
from workbench.pipeline.trace import run
from workbench.rewrite.build import new
from workbench.rewrite.editor import Editor
from workbench.rewrite.nodes import Node
from workbench.rewrite.passes import Pass, function_pass
from workbench.rewrite.patterns import Op
from workbench.rewrite.remarks import require
from workbench.rewrite.rules import rule

if TYPE_CHECKING:
    from workbench.pipeline.dump import load_dump
    from workbench.pipeline.expression import kernel
    from workbench.pipeline.matrix_cores import catalogue, lane_map
    from workbench.pipeline.simulation import simulate
    from workbench.pipeline.verdicts import check

__all__ = [
    "Editor",
    "Node",
    "Op",
    "Pass",
    "WorkbenchError",
    "catalogue",
    "check",
    "example",
    "function_pass",
    "kernel",
    "lane_map",
    "load",
    "load_dump",
    "new",
    "require",
    "rule",
    "run",
    "simulate",
]

# Names whose modules bring numpy or the widget libraries with them, loaded on first use.
_LAZY = {
    "kernel": "pipeline.expression",
    "simulate": "pipeline.simulation",
    "check": "pipeline.verdicts",
    "load_dump": "pipeline.dump",
    "catalogue": "pipeline.matrix_cores",
    "lane_map": "pipeline.matrix_cores",
    "load_ipython_extension": "magics",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"workbench.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
