"""The state of a run, which every instruction's handler works on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from workbench.ir.core import Function, Instruction, Module
from workbench.ir.layout import Layout
from workbench.ir.types import Type
from workbench.numerics.arithmetic import Arithmetic
from workbench.numerics.arrays import Array
from workbench.sim.addresses import AddressSpace
from workbench.sim.faults import Fault, place
from workbench.sim.memory import Allocation
from workbench.sim.modes import arithmetic_for, can_flush, inherited
from workbench.sim.values import PARTLY_UNDEF, POISON, UNDEF, Datum, Value
from workbench.support.errors import WorkbenchError
from workbench.targets.chips import Target
from workbench.targets.retarget import machine_for

if TYPE_CHECKING:
    from workbench.sim.world.outside import Outside

Extent = tuple[int, int, int]

PARTLY = "a use of what is partly undef"


@dataclass(frozen=True)
class Rows:
    """A row for each thread of each work-group of each trial, in that order from the inside."""

    trials: int = 1
    grid: Extent = (1, 1, 1)
    group: Extent = (1, 1, 1)

    @cached_property
    def threads(self) -> int:
        return math.prod(self.group)

    @cached_property
    def groups(self) -> int:
        return math.prod(self.grid)

    @cached_property
    def per_trial(self) -> int:
        return self.groups * self.threads

    @cached_property
    def count(self) -> int:
        return self.trials * self.per_trial

    @cached_property
    def index(self) -> Array:
        return np.arange(self.count)

    def describe(self, row: int) -> str:
        parts = [
            (self.trials, f"trial {row // self.per_trial}"),
            (self.groups, f"work-group {row // self.threads % self.groups}"),
            (self.threads, f"thread {row % self.threads}"),
        ]
        named = ", ".join(text for count, text in parts if count > 1)
        return named and f" ({named})"


class Event(NamedTuple):
    """An instruction that has just run."""

    function: Function
    instruction: Instruction
    operands: list[Datum]
    types: tuple[Type, ...]
    result: Datum | None
    active: Array | None  # the rows that ran it; None for all
    source: int | None = None  # of a phi: the block that those rows came from
    entering: Function | None = None  # a call is seen twice: with this set, and when it is over


Observer = Callable[[Event], Datum | None]


class Access(NamedTuple):
    """Each of the rows reads or writes `size` bytes from its offset on."""

    allocation: Allocation
    rows: Array
    offsets: Array
    size: int
    writes: bool


Watcher = Callable[["Machine", Access], None]


class Machine:
    def __init__(self, module: Module, function: Function, target: Target, rows: Rows) -> None:
        self.module, self.target, self.rows = module, target, rows
        self.function = function
        self.callers: list[Function] = []  # those that wait for it, outermost first
        self.instruction = function.blocks[0].instructions[0]
        self.active: Array | None = None
        self.alive: Array | None = None  # the rows of the trials that have had no fault
        self.faults: list[Fault] = []
        self.raise_faults = False
        self.watcher: Watcher | None = None
        self.outside: Outside | None = None  # makes up what the module does not define
        self.launch = rows  # or a larger one, of which each trial is one thread
        self.choice = 0  # which way to go where LangRef leaves one open
        self.choices: dict[str, Array] = {}  # by kind: the trials that met such a place
        # Of a new version, by row: the first use that allows no undef and may have got some.
        self.partly_undef_uses: dict[int, tuple[Function, Instruction, list[Any]]] = {}
        self.stopped = np.zeros(rows.trials, bool)  # in a call that did not return
        self.thrown: Array | None = None  # the rows in which the last call unwound
        self.catching = 0  # how many invokes are under way
        self.probing = False  # its pointers lead to `Footprint`s, so its results mean nothing
        self.clamps_overflow = False  # AMD's FP16_OVFL mode
        self.notes: dict[str, str] = {}
        self.addresses = AddressSpace()
        self.globals: dict[str, Allocation] = {}
        self.given_globals: Mapping[str, Array] = {}  # bytes in place of their initial values
        self.stack: list[Allocation] = []
        self.variadic: list[list[tuple[Type, Datum]]] = [[]]  # by frame: its further arguments
        self.steps = 0.0  # instructions in loops and calls, counting for more with many rows
        self.writes = 0  # how many instructions have written memory, but for the stack
        self.barriers = 0  # how often waiting threads have been let go
        self.site_cache: dict[object, Any] = {}  # by site: what its handler need find only once
        self._arithmetic: dict[tuple[Function, str], Arithmetic] = {}

    @cached_property
    def layout(self) -> Layout:
        return layout_for(self.module, self.target)

    def arithmetic(self, type: Type) -> Arithmetic:
        key = self.function, type.text
        if (found := self._arithmetic.get(key)) is None:
            found = arithmetic_for(self.function, type, self.target)
            if "dynamic" in found.mode and self.callers:
                found = inherited(found, self.callers, type)
            else:
                self._arithmetic[key] = found
            if "dynamic" in found.mode:
                self.notes["dynamic-denormals"] = (
                    "The denormal mode is dynamic, so it is chosen at run time. This run kept them."
                )
            if {*found.mode} - {"ieee", "dynamic"} and not can_flush(self.target, type):
                self.notes[f"cannot-flush-{type.scalar}"] = (
                    f"Denormals of type {type.scalar} were flushed as the mode says, but "
                    f"{self.target} has no such mode for that type and would keep them."
                )
        return found

    def seen_address(self, pointer: Value) -> Array:
        """As the program's own arithmetic has it."""
        placement = self.outside and self.outside.placement
        return placement.seen(pointer) if placement else pointer.data

    def active_rows(self) -> Array:
        return self.rows.index if self.active is None else self.active.nonzero()[0]

    def living(self, rows: Array | None) -> Array | None:
        """The same mask where none of its rows has ended, so that `is` can tell."""
        if rows is None or self.alive is None:
            return both(rows, self.alive)
        return rows & self.alive if np.count_nonzero(rows > self.alive) else rows

    def returning(self) -> Array | None:
        """The active rows in which the last call did not unwind."""
        return self.active if self.thrown is None else both(self.active, ~self.thrown)

    def fault(
        self, kind: str, text: str | Callable[[int], str], where: Array | None = None
    ) -> None:
        """Stop the trials of the active rows in `where`. A callable describes a row's case."""
        if (hit := self._active_in(where)) is None:
            return
        said, trials = self._said(text, hit), self.trials_of(hit)
        self.faults.append(Fault(kind, said, self.instruction, self.function, trials))
        if self.raise_faults:
            raise WorkbenchError(str(self.faults[-1]))
        self.end(trials)

    def breach(
        self, kind: str, text: str | Callable[[int], str], where: Array | None = None
    ) -> None:
        """Undefined behaviour after which a machine goes on. A user's own run only notes it."""
        if self.outside:
            self.fault(kind, text, where)
        elif kind not in self.notes and (hit := self._active_in(where)) is not None:
            self.notes[kind] = (
                f"Undefined behaviour at {place(self.function, self.instruction)}: "
                f"{self._said(text, hit)}. This run went on, but a compiler may do anything there."
            )

    def chose(self, kind: str, where: Array | None = None) -> None:
        """Note that the active rows in `where` took one of several allowed ways."""
        if (hit := self._active_in(where)) is not None:
            self.choices[kind] = self.choices.get(kind, False) | self.trials_of(hit)

    def end(self, trials: Array) -> None:
        spared = ~trials.repeat(self.rows.per_trial)
        self.alive, self.active = both(self.alive, spared), both(self.active, spared)

    def mask_of(self, rows: Any) -> Array:
        mask = np.zeros(self.rows.count, bool)
        mask[rows] = True
        return mask

    def trials_of(self, mask: Array) -> Array:
        return mask.reshape(self.rows.trials, -1).any(axis=1)

    def _active_in(self, where: Array | None) -> Array | None:
        """A mask of rows, or None if it would be empty."""
        if where is not None and not np.count_nonzero(where):
            return None
        hit = np.ones(self.rows.count, bool) if self.active is None else self.active
        if where is not None:
            hit = hit & where.reshape(len(where), -1).any(axis=1)
        return hit if hit.any() else None

    def _said(self, text: str | Callable[[int], str], hit: Array) -> str:
        row = int(hit.argmax())
        return (text if isinstance(text, str) else text(row)) + self.rows.describe(row)

    def require_defined(self, value: Value, what: str) -> None:
        if value.marks is not None:
            self.fault("poison", f"{what} is poison", value.has(POISON))
            text = f"{what} is undef, as memory is until written"
            self.fault("poison", text, self.surely_undef(value))

    def surely_undef(self, value: Value) -> Array:
        """Where a use that allows no undef is undefined.

        A value that is partly undef is let through. The new version may compute it so that all of
        it looks undef, and is then let through too.
        """
        self.chose(PARTLY, partly := value.has(PARTLY_UNDEF))
        original = self.outside and self.outside.original
        if original and (hit := self._active_in(partly)) is not None:
            for row in np.flatnonzero(hit).tolist():
                lanes = value.data[row % len(value.data)].tolist()
                self.partly_undef_uses.setdefault(row, (self.function, self.instruction, lanes))
        if not original or (excused := original.m.choices.get(PARTLY)) is None:
            return value.has(UNDEF)
        return np.asarray(value.has(UNDEF) & ~excused.repeat(self.rows.per_trial)[:, None])


def layout_for(module: Module, target: Target) -> Layout:
    """The one that LLVM's passes and its back end use."""
    return Layout(module, triple=machine_for(module, target)[0])


def both(first: Array | None, second: Array | None) -> Array | None:
    """The intersection of two masks of rows, where None is all rows."""
    if first is None or second is None:
        return second if first is None else first
    return first & second


def either(first: Array | None, second: Array | None) -> Array | None:
    """The union of two masks of rows, where None is no row."""
    if first is None or second is None:
        return second if first is None else first
    return first | second
