"""One thread's plain accesses among its acquires and releases, as other threads could see them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.analysis.pointer_access import bases_of
from workbench.checker.execution.accesses import access_of
from workbench.checker.execution.programs import Program, accesses_memory
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Module, Parameter
from workbench.numerics.arrays import Array
from workbench.sim.addresses import AddressSpace
from workbench.sim.faults import place
from workbench.sim.machine import Event

_FOLLOWED = {"load", "store", "fence", "atomicrmw", "cmpxchg"}


class _Moment(NamedTuple):
    acquires: int  # that came before it
    releases: int
    writes: bool
    function: Function
    instruction: Instruction


class Timeline:
    """An observer. For each trial and each byte that another thread could reach, its accesses."""

    def __init__(self, trials: int, original: Module | None = None) -> None:
        """The new version's gets the `original`, and leaves out what may be private to its thread.

        The original's own has every access, since each of those may excuse one of the other's.
        """
        self._module = original  # nobody else knows of a variable that it lacks
        self.passed = np.zeros((trials, 2), int)  # acquires and releases
        self.bytes: list[dict[int, list[_Moment]]] = [defaultdict(list) for _ in range(trials)]

    @staticmethod
    def sees_all_of(program: Program) -> bool:
        """It makes no call, and so moves no memory behind this observer's back."""
        if any(accesses_memory(op) for op in program.ops - _FOLLOWED):
            return False
        # Nor does it store a struct or an array whole, which `access_of` does not follow.
        values = (x for each in program.reached for x in each.values().values())
        types = {x.type for x in values} | {each.type for each in program.constants}
        return all(each.scalar.kind in ("void", "int", "float", "ptr") for each in types)

    def __call__(self, event: Event) -> None:
        inst, atomic = event.instruction, event.instruction.details.atomic
        if inst.op not in _FOLLOWED:
            return
        rows = np.arange(len(self.bytes)) if event.active is None else np.flatnonzero(event.active)
        if atomic and atomic.scope != "singlethread":
            self.passed[rows] += atomic.acquires, atomic.releases
        if (access := access_of(event)) and not self._is_private(event):
            for row in rows.tolist():
                acquires, releases = self.passed[row].tolist()
                moment = _Moment(acquires, releases, access.writes, event.function, inst)
                starts = access.addresses[row % len(access.addresses)]
                for start in starts[~AddressSpace.is_stack(starts)].tolist():
                    for address in range(start, start + access.size):
                        self.bytes[row][address].append(moment)

    def _is_private(self, event: Event) -> bool:
        inst = event.instruction
        if not self._module:
            return False
        for base in bases_of(inst.operands[inst.op == "store"], event.function.values()):
            if isinstance(base, Parameter) and base.attributes.has_any("noalias", "byval"):
                return True
            if isinstance(base, Const):
                variable = self._module.globals_by_name.get(base.symbol)
                if not variable or variable.kind == "constant" or variable.is_local:
                    return True
            if isinstance(base, Instruction) and base.op == "alloca":
                return True
        return False


def new_races(before: Timeline, after: Timeline) -> Iterator[tuple[str, Array]]:
    """Each with its trials. An access may move into a critical section, but not out of one."""
    found: dict[str, Array] = defaultdict(lambda: np.zeros(len(before.bytes), bool))
    for trial, (olds, news) in enumerate(zip(before.bytes, after.bytes, strict=True)):
        in_step = bool((before.passed[trial] == after.passed[trial]).all())
        races = (_race(olds.get(address, []), each, in_step) for address, each in news.items())
        if race := next(filter(None, races), None):
            found[f"{place(race[0].function, race[0].instruction)} {race[1]}"][trial] = True
    return iter(found.items())


def _race(olds: list[_Moment], news: list[_Moment], in_step: bool) -> tuple[_Moment, str] | None:
    """Only if both versions order memory equally often, `in_step`, can those be matched up."""
    was, now = ([each for each in moments if each.writes] for moments in (olds, news))
    if now and not was:
        return now[0], "writes memory that the original leaves alone, and other threads may use"
    if not olds or not in_step or any(each.instruction.details.atomic for each in (*olds, *news)):
        return None
    early = now[0] if now else news[-1]  # a read that races does no harm if nothing uses it
    if early.acquires < olds[0].acquires:
        return early, "now comes before an acquire that it followed"
    if now and now[-1].releases > was[-1].releases:
        return now[-1], "now comes after a release that published it"
    return None
