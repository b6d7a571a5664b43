"""One step of a trace: a pass, and what it did."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.display import Displayable
from workbench.errors import BackendError
from workbench.ir.core import Module
from workbench.ir.opcodes import kind_of
from workbench.llvm.backend import compile_module
from workbench.rewrite.assemble import replay
from workbench.rewrite.passes import Outcome
from workbench.rewrite.remarks import Remark
from workbench.targets.chips import Target

if TYPE_CHECKING:
    from workbench.checker.verdict import Verdict


class Remarks(Displayable, list[Remark]):
    _view = "remarks:remarks_view"


class Step(Displayable):
    """A pass with the snapshots on either side of it. What is costly is computed on first use."""

    _view = "trace:step_view"

    def __init__(
        self, name: str, before: Module, outcome: Outcome, target: Target, *, check: bool = True
    ) -> None:
        self.name, self.before, self.after, self.target = name, before, outcome.module, target
        self.rewrites, self.check = outcome.rewrites, check
        self._remarks: Sequence[Remark] = outcome.remarks

    @property
    def remarks(self) -> Remarks:
        return Remarks(self._remarks)

    @property
    def changed(self) -> bool:
        return self.after is not self.before

    @property
    def verdict(self) -> "Verdict":
        """Whether the numbers moved."""
        from workbench.pipeline.verdicts import verdict_of

        return verdict_of(self)

    def snapshot(self, rewrites: int) -> Module:
        """The module after that many of this step's rewrites."""
        if rewrites >= len(self.rewrites):
            return self.after
        return replay(self.before, self.rewrites[:rewrites], self.after.next_id)


@functools.lru_cache(maxsize=64)
def ir_counts(module: Module) -> Counter[str]:
    """Instructions by kind."""
    ops = Counter(inst.op for function in module.definitions for inst in function.instructions())
    counts: Counter[str] = Counter()
    for op, count in ops.items():
        counts[kind_of(op)] += count
    return counts


def machine_counts(module: Module, target: Target) -> Counter[str] | None:
    """Machine instructions by kind; None where the module cannot be compiled yet."""
    try:
        return compile_module(module, target).counts()
    except BackendError:
        return None
