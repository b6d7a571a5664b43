"""What a run computed, kept so that one trial's values can be followed back to its inputs."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.programs import Program
from workbench.ir.core import Function
from workbench.sim.machine import Event
from workbench.sim.values import POISON, UNDEF, Datum, Value


class Trace:
    """Events are known by their positions."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        self.inputs, self.events = inputs, list[Event]()
        self.of_value: defaultdict[tuple[Function, int], list[int]] = defaultdict(list)
        self.of_op: defaultdict[str, list[int]] = defaultdict(list)
        self.entries: defaultdict[Function, list[int]] = defaultdict(list)
        self.machine = program.run(inputs, self._record).run.machine

    def _record(self, event: Event) -> None:
        position = len(self.events)
        self.events.append(event)
        if event.entering:
            self.entries[event.entering].append(position)
        else:
            self.of_value[event.function, event.instruction.id].append(position)
            self.of_op[event.instruction.op].append(position)


class Path:
    """One trial's part in a trace."""

    def __init__(self, trace: Trace, row: int) -> None:
        self.trace, self.row = trace, row

    def own(self, positions: Sequence[int]) -> Iterator[int]:
        events, row = self.trace.events, self.row
        return (x for x in positions if (active := events[x].active) is None or active[row])

    def last(self, positions: Sequence[int], before: int) -> int | None:
        earlier = positions[: bisect.bisect_left(positions, before)]
        return next(self.own(earlier[::-1]), None)

    def number(self, datum: Datum | None) -> Any:
        """None unless it is a scalar."""
        if not isinstance(datum, Value) or datum.data.shape[1] != 1:
            return None
        found = datum.data[self.row % len(datum.data), 0]
        return float(found) if datum.data.dtype.kind not in "uO" else int(found)

    def is_poison(self, datum: Datum | None) -> bool:
        return self._has(datum, POISON)

    def is_undef(self, datum: Datum | None) -> bool:
        return self._has(datum, UNDEF)

    def _has(self, datum: Datum | None, mark: int) -> bool:
        marks = datum.marks if isinstance(datum, Value) else None
        return marks is not None and bool(marks[self.row % len(marks), 0] & mark)

    def leads_somewhere(self, address: int) -> bool:
        outside = self.trace.machine.outside
        return bool(outside and outside.memory.exists(self.row, address))

    def last_store(self, address: int, before: int) -> int | None:
        return self.last(self._stores.get(address, ()), before)

    @functools.cached_property
    def _stores(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for position in self.own(self.trace.of_op["store"]):
            found[self.number(self.trace.events[position].operands[1])].append(position)
        return found
