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

__all__ = [
    "Editor",
    "Node",
    "Op",
    "Pass",
    "WorkbenchError",
    "example",
    "function_pass",
    "load",
    "new",
    "require",
    "rule",
    "run",
]

# Names whose modules bring numpy or the widget libraries with them, loaded on first use.
_LAZY: dict[str, str] = {}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'workbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"workbench.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
