"""A copy of one trial, with some of what was made up for it changed on purpose."""

import enum
from collections.abc import Sequence
from typing import Any

from workbench.ir.attributes import NO_ATTRIBUTES
from workbench.ir.core import Instruction
from workbench.ir.types import I8, Type
from workbench.sim.machine import Machine
from workbench.sim.world.inputs import World
from workbench.sim.world.trial import Contents, mixed, number_of, pick


class _Goal(enum.Enum):
    ELSEWHERE = "a pointer to new memory"


ELSEWHERE = _Goal.ELSEWHERE


class Edits:
    """`m` has run the trial in that row. Each method says whether it found something to change."""

    def __init__(self, m: Machine, row: int, seed: int) -> None:
        assert m.outside
        self._m, self._outside, self._row, self._seed = m, m.outside, row, seed
        self._trial = m.outside.trial_of(row).copy()

    def world(self) -> World:
        return self._outside.world.with_trials([self._trial])

    def stride(self, roll: int) -> int:
        return pick(roll, self._outside.hints.strides)

    def replace(
        self, old: Any, new: Any, type: Type, address: int | None = None, callee: str = ""
    ) -> bool:
        """A value that was read there, or returned by that callee. If `new` is None, by any other.

        Copies hide where a value came from, so failing that, any place will do that holds it.
        """
        trial, self._seed = self._trial, mixed(self._seed)
        if old is None or not (type.format or type.kind in ("int", "ptr")):
            return False
        places = self._at(address) if address is not None else []
        if not places:
            bits, size = type.format.encode(old) if type.format else old, self._size(type)
            equal = [
                (contents, each.offset)
                for contents in trial.contents.values()
                if callee in contents.label
                for each in contents.drawn
                if each.bits == bits and self._size(each.type) == size
            ]
            places = [pick(self._seed, equal)] if equal else []
        if not places:
            return self._throw_other_type(old, new)
        contents, offset = places[0]
        if type.kind == "ptr" and not self._may_point(old, new):
            return False
        if type.kind == "ptr" and (new is ELSEWHERE or new is None):
            width, label = self._m.layout.bits(type), contents.label_at(offset)
            depth = contents.owner.depth + 1 if contents.owner else 0
            new = trial.new_object(self._seed, width, label, depth, width).origin
        elif type.format:
            new = trial.float(self._seed, type.format) if new is None else type.format.encode(new)
        elif not isinstance(new, int):
            new = trial.integer(self._seed, type.bits, NO_ATTRIBUTES)
        for contents, offset in places:
            contents.put(offset, type, new)
        return True

    def _may_point(self, old: int, new: Any) -> bool:
        """No caller has a pointer to a local, or a second one to what is `noalias`."""
        trial, is_address = self._trial, isinstance(new, int) and new != 0
        objects = [trial.object_at(old), trial.object_at(new) if is_address else None]
        if any(each and each.private for each in objects):
            return False
        if not is_address:
            return True
        if found := self._m.addresses.nearest(new):
            if found.base not in self._outside.world.common.variables:
                return False
        trial.has_aliases = True
        trial.overlaps |= objects[0] is not objects[1]
        return True

    def _size(self, type: Type) -> int:
        return self._m.layout.store_size(type)

    def _at(self, address: int) -> list[tuple[Contents, int]]:
        """An object has new contents after each call that writes it."""
        found = self._m.addresses.nearest(address)
        owner = self._outside.memory.object_at(self._row, found.base if found else address)
        if not owner:
            filled = self._outside.windows.filled[self._row]
            contents = self._trial.contents
            return [(contents[key], address - at) for span, at, key in filled if address in span]
        self._trial.contents_of((owner.span.start, 0), owner.label, owner)
        own = (each for key, each in self._trial.contents.items() if key[0] == owner.span.start)
        return [(each, address - owner.origin) for each in own]

    def put(self, address: int, text: bytes) -> bool:
        places = self._at(address)
        for contents, offset in places:
            for index, byte in enumerate(text):
                contents.put(offset + index, I8, byte)
        return bool(places)

    def constant_at(self, address: int) -> bytes:
        found = self._m.addresses.nearest(address)
        if not found or not found.read_only or found.regions is not None:
            return b""
        return bytes(found.contents.data[0, address - found.base :][:256])

    def throw_at(self, call: Instruction, roll: int) -> bool:
        turns = [
            turn
            for turn, effect in enumerate(self._outside.calls[self._row], 1)
            if effect.instruction is call and effect.visits[self._row].may_unwind
        ]
        if turns:
            self._trial.throws.add(pick(roll, turns))
        return bool(turns)

    def overwrite(self, calls: Sequence[Instruction], address: int) -> bool:
        """The last of those calls that can reach the address writes what it can."""
        region = self._outside.memory.region_at(self._row, address)
        for turn, effect in reversed(list(enumerate(self._outside.calls[self._row], 1))):
            windows = effect.visits[self._row].windows.values()
            # A local has another region by now, if its lifetime has ended.
            sees = any(x.region is region or address - x.anchor in x.span for x in windows)
            if sees and any(effect.instruction is x for x in calls):
                self._trial.writes.add(turn)
                return True
        return False

    def _throw_other_type(self, old: int, new: Any) -> bool:
        if self._outside.exceptions.get(self._row, (0, None))[1] != old:
            return False
        known = [0, *map(number_of, self._outside.hints.caught)]
        self._trial.exception = new if new in known else pick(self._seed, known)
        return True

    def refuse(self, address: int) -> bool:
        """The allocation that gave this address fails, and so do others of its size."""
        found = self._m.addresses.nearest(address)
        if found and found.kind == "heap":
            self._trial.refused = found.size_in(self._row)
        return bool(found and found.kind == "heap")
