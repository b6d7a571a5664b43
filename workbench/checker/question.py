"""What a method of the checker is asked: two versions of one function, in a context."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from workbench.checker.changes import Change, ModuleChanges
from workbench.checker.execution.global_variables import open_variables
from workbench.checker.execution.launches import launched
from workbench.checker.execution.programs import Program, accesses_memory
from workbench.checker.promises.compare import Promises
from workbench.checker.promises.objection import Objection
from workbench.ir.core import Function, Module
from workbench.rewrite.remarks import Rewrite
from workbench.targets.chips import Target


@dataclass(frozen=True)
class Context:
    target: Target
    inputs: object = None  # the user's `inputs=`
    seed: int = 0
    log: Sequence[Rewrite] = field(default=(), compare=False)  # the editor's, if it made the change
    requested: bool = False  # the user asked for the change, so it needs no permission
    effort: float = 1  # multiplies each method's budget of work; with 0 no proof is tried
    refuted: bool = False  # the solver found that no choice of the original's fits these inputs
    ruled_out: int = 0  # of the simulator's marks, poison and undef: those that no input has


@dataclass(frozen=True, eq=False)
class Question:
    before: Module
    old: Function
    after: Module
    new: Function
    context: Context
    shared: Promises | None = None  # by the questions about one module

    @functools.cached_property
    def promises(self) -> Promises:
        return self.shared or Promises(ModuleChanges(self.before, self.after), self.context.target)

    @functools.cached_property
    def changes(self) -> list[Change]:
        return self.promises.changes.seen_by(self.old, self.new)

    @functools.cached_property
    def objections(self) -> list[Objection]:
        """To what it promises and how it is called. A change that was asked for meets none."""
        asked = self.context.requested or not self.changes
        return [] if asked else self.promises.objections(*self.programs)

    @functools.cached_property
    def programs(self) -> tuple[Program, Program]:
        before, after, target = self.before, self.after, self.context.target
        effort = max(self.context.effort, 1)
        first, second = launched(
            Program(before, self.old, target, effort=effort, refuted=self.context.refuted),
            Program(after, self.new, target, effort=effort),
        )
        if before.globals and any(map(accesses_memory, first.ops)):
            first = replace(
                first, variables=open_variables(before, self.old, after, first.constants)
            )
        return first, second

    @functools.cached_property
    def rewrites(self) -> list[Rewrite]:
        """Those in the log that are in the function, or in what it calls."""
        reached = {each.name for each in self.programs[0].reached}
        return [each for each in self.context.log if each.remark.function in reached]


def signature_of(function: Function) -> str:
    return f"{function.header.returns} ({', '.join(p.type.text for p in function.parameters)})"
