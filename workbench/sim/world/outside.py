"""One run's dealings with its world."""

from collections import defaultdict

import numpy as np

from workbench.ir.attributes import Attributes
from workbench.ir.types import PTR, Type
from workbench.numerics.arrays import Array
from workbench.sim.machine import Machine
from workbench.sim.places import numbers_of, rows_in
from workbench.sim.values import Value, blend
from workbench.sim.world.alignment import Alignment
from workbench.sim.world.effects import Effect, Leaf
from workbench.sim.world.inputs import World
from workbench.sim.world.memory import SparseMemory
from workbench.sim.world.placement import Placement
from workbench.sim.world.trial import Trial, number_of, pick
from workbench.sim.world.windows import Windows

_VOLATILE = (-2,)  # the key of those contents
_VOLATILE_LABEL = "what volatile loads read, in turn,"
_WATCHED_THREADS = 3
_ROWS_PER_STEP = 32


class Outside:
    def __init__(self, m: Machine, world: World, original: "Outside | None") -> None:
        self.m, self.world, self.original = m, world, original
        self.hints = world.hints(m.layout)
        self.memory: SparseMemory = SparseMemory(m, world, original.memory if original else None)
        self.windows = Windows(m, world, self.memory)
        self.end: Effect | None = None
        self.guesses: dict[str, Array] = {}  # by condition: the trials that rest on it
        self.dubious = np.zeros(m.rows.trials, bool)
        self.alignment: Alignment = Alignment(m, original.alignment if original else None)
        self.placement = Placement(self) if "placement" in world.rarities else None
        # The last pointer that was held to each set of attributes, in which rows, and the outcome.
        self.checked: dict[Attributes, tuple[Value, Array | None, Value]] = {}
        # By row:
        self._read: defaultdict[int, int] = defaultdict(int)  # volatile bytes
        self.log: defaultdict[int, list[Effect]] = defaultdict(list)
        self.calls: defaultdict[int, list[Effect]] = defaultdict(list)
        self.queries: defaultdict[int, dict[str, Effect]] = defaultdict(
            dict
        )  # calls that only read
        self.exceptions: dict[int, tuple[int, int]] = {}  # the address and the type of the last

    def trial_of(self, row: int) -> Trial:
        return self.world.trial(row // self.m.rows.per_trial)

    def guess(self, condition: str, where: Array | None = None) -> None:
        """Results that differ from here on show a fault only if that condition holds."""
        m = self.m
        self.guesses[condition] = self.guesses.get(condition, False) | m.trials_of(
            m.mask_of(rows_in(m, where))
        )

    def note_noalias(self, pointer: Value) -> None:
        """Made-up pointers may overlap one that a callee takes so, as real callers' never do."""
        m = self.m
        if self.original or m.rows.per_trial > 1 or not self.world.common.trials:
            return
        rows, numbers = m.active_rows(), numbers_of(m, pointer)
        for row, address in zip(rows.tolist(), numbers[rows].tolist(), strict=True):
            if (trial := self.trial_of(row)).overlaps:
                self.dubious[row] |= bool((x := trial.object_at(address)) and not x.private)

    def throw(self, row: int, roll: int) -> None:
        """Makes up an exception."""
        trial, width = self.trial_of(row), self.m.layout.bits(PTR)
        contents = trial.contents_of((roll, 1), "the exception", None)
        if 0 not in contents.pointers:
            contents.pointers[0] = trial.new_object(roll, width, "the exception", 0, width).origin
        selector = number_of(pick(roll >> 8, ["", *self.hints.caught]))
        chosen = selector if trial.exception is None else trial.exception
        self.exceptions[row] = contents.pointers[0], chosen

    def refusals(self, sizes: Array) -> Array | None:
        """The active rows in which an allocation of that size fails, if there are any."""
        m = self.m
        if m.choice or not (self.world.has_edits or "refusals" in self.world.rarities):
            return None
        trials = {row: self.trial_of(row) for row in m.active_rows().tolist()}
        rows = [r for r, x in trials.items() if x.refused == sizes[r] or x.rarity == "refusals"]
        if not rows:
            return None
        m.chose("allocation", failed := m.mask_of(rows))
        if self.original and self.world.has_edits:
            self.guess("an allocation fails, and a pass may have put another in its place", failed)
        return failed

    def record(self, effect: Effect) -> None:
        m, rows = self.m, effect.rows
        if effect.kind != "call" and m.rows.per_trial > 1:  # some threads stand for all
            rows = rows[(rows + 1) % m.rows.per_trial < _WATCHED_THREADS]
        m.writes += 1
        m.steps += len(rows) / _ROWS_PER_STEP
        for row in rows.tolist():
            self.log[row].append(effect)

    def adopt(self, pointer: Value) -> None:
        """There is memory where the program says so, by making a pointer of a number."""
        m = self.m
        rows, numbers = m.active_rows(), numbers_of(m, pointer)
        for row, address in zip(rows.tolist(), numbers[rows].tolist(), strict=True):
            if address > 0 and not m.addresses.nearest(address):
                self.trial_of(row).adopt(address)

    def write_volatile(self, address: Value, bytes: Value, type: Type, where: Array | None) -> None:
        self._volatile("write", address, bytes, where, Leaf("value", type, bytes))

    def read_volatile(self, address: Value, bytes: Value, type: Type, where: Array | None) -> Value:
        """In some trials a device has changed the bytes, as it may before each read."""
        m, count = self.m, bytes.data.shape[1]
        self._volatile("read", address, bytes, where)
        if m.rows.per_trial > 1:
            return bytes
        is_steady = not self.original and m.instruction in self.hints.stored_back
        numbers, changed = numbers_of(m, address).tolist(), {}
        for row in rows_in(m, where).tolist():
            found, trial = m.addresses.nearest(numbers[row]), self.trial_of(row)
            if trial.clobbers and not (found and (found.is_local or found.read_only)):
                position, self._read[row] = self._read[row], self._read[row] + count
                if is_steady:
                    trial.steady.add(position)
                if position not in trial.steady:
                    contents = trial.contents_of(_VOLATILE, _VOLATILE_LABEL, None)
                    changed[row] = contents.fetch(position, count, type)
        data = np.zeros((m.rows.count, count), np.uint8)
        data[list(changed)] = list(changed.values()) or 0
        return blend(m.mask_of(list(changed))[:, None], Value(data), bytes)

    def _volatile(
        self, name: str, address: Value, bytes: Value, where: Array | None, *written: Leaf
    ) -> None:
        m, size, values = self.m, bytes.data.shape[1], [Leaf("address", PTR, address), *written]
        rows = rows_in(m, where)
        self.record(Effect("volatile", name, m.instruction, m.function, rows, values, size=size))

    def atomic(self, name: str, address: Value, size: int) -> None:
        """An ordered access. No other thread can tell one to memory that it cannot reach."""
        m, numbers = self.m, numbers_of(self.m, address)
        found = {each: m.addresses.nearest(each) for each in np.unique(numbers).tolist()}
        hidden = [
            number
            for number, each in found.items()
            if each and (each.is_local or each.read_only or self._is_dropped(each.name))
        ]
        rows, values = rows_in(m, ~np.isin(numbers, hidden)), [Leaf("address", PTR, address)]
        self.record(Effect("atomic", name, m.instruction, m.function, rows, values, size=size))

    def _is_dropped(self, name: str) -> bool:
        found = self.world.before.globals_by_name.get(name[1:])
        return bool(found and found.is_local and not self.world.is_kept(found.name))

    def fence(self) -> None:
        m = self.m
        self.record(Effect("fence", "fence", m.instruction, m.function, m.active_rows()))
