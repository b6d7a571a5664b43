"""A user's launch of a function, kept so that it can be run again and watched."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.ir.attributes import attribute
from workbench.ir.core import Function, Module
from workbench.sim.arguments import Arguments
from workbench.sim.launch import Run, execute
from workbench.sim.machine import Observer, Rows, Watcher
from workbench.targets.chips import Target


@dataclass(frozen=True)
class Launch:
    module: Module
    function: Function
    target: Target
    arguments: Arguments
    rows: Rows
    max_steps: int | None

    def run(self, observer: Observer | None = None, watcher: Watcher | None = None) -> Run:
        try:
            return execute(
                self.module,
                self.function,
                self.arguments.values,
                target=self.target,
                trials=self.rows.trials,
                threads=self.rows.group,
                grid=self.rows.grid,
                observer=observer,
                watcher=watcher,
                max_steps=self.max_steps,
                raise_faults=True,
            )
        except MemoryError:
            raise WorkbenchError("the simulation ran out of memory; try fewer trials") from None

    def doubts(self) -> Iterator[str]:
        """What looks like a mistake in the launch, though it can run."""
        yield from self.arguments.notes
        threads, name = self.rows.threads, self.function.name
        low, _, high = (attribute(self.function, "amdgpu-flat-work-group-size") or "").partition(
            ","
        )
        if low.isdigit() and high.isdigit() and not int(low) <= threads <= int(high):
            sizes = low if low == high else f"{low} to {high}"
            yield f"@{name} was compiled for {sizes} threads, and ran with threads={threads}."
        elif threads == 1 and "llvm.amdgcn.workitem.id.x" in self.function.ops:
            yield f"@{name} reads its thread's id, and ran as one thread. threads= runs more."
