"""What stops a run: undefined behaviour in a trial, or an instruction with no model."""

import enum
from typing import NamedTuple

from workbench.ir.core import Function, Instruction
from workbench.ir.printer import local_names, print_instruction
from workbench.numerics.arrays import Array
from workbench.support.errors import WorkbenchError

_LONGEST_LINE = 240


def place(function: Function, instruction: Instruction) -> str:
    line = print_instruction(instruction, local_names(function), metadata=False)
    line = " ".join(line.split())
    if len(line) > _LONGEST_LINE:
        line = line[:_LONGEST_LINE] + "..."
    return f"`{line}` in @{function.name}"


class Ending(enum.IntEnum):
    RETURNED = 0
    UNWOUND = 1
    STOPPED = 2  # by a trap, or in a call that did not return
    UNDEFINED = 3
    UNFINISHED = 4  # the simulator gave up, so nothing is known


_ENDINGS = {"trap": Ending.STOPPED}
_ENDINGS |= dict.fromkeys(("step-limit", "round-limit", "endless", "size-limit"), Ending.UNFINISHED)


class Fault(NamedTuple):
    """The trials that stopped at one instruction. `text` describes the first of them."""

    kind: str
    text: str
    instruction: Instruction
    function: Function
    trials: Array

    @property
    def ending(self) -> Ending:
        return _ENDINGS.get(self.kind, Ending.UNDEFINED)

    def __str__(self) -> str:
        return f"{place(self.function, self.instruction)}: {self.text}"


class NoModel(Exception):
    """Something is not simulated. The interpreter adds the place, and raises `Unsupported`."""


class Unknown(NoModel):
    """The same of a callee, for which a compared run can make up what it does."""

    def __init__(self, message: str, rows: Array | None = None) -> None:
        """With a mask of `rows`, the model serves the others, if they are run apart."""
        super().__init__(message)
        self.rows = rows


class Unsupported(WorkbenchError):
    """The program reached something that the simulator has no model of."""

    def __init__(self, message: str, instruction: Instruction | None = None) -> None:
        super().__init__(message)
        self.instruction = instruction


class OverBudget(Unsupported):
    """The run needs more work than it was allowed."""
