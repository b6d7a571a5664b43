"""The addresses that a comparison or `ptrtoint` sees, in trials that lay memory out unusually.

Inside the simulator an address always tells its object, which is the pointer's provenance. So two
pointers can be equal here and still not stand for each other.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.sim.values import Value
from workbench.sim.world.trial import Object, Trial, mixed, number_of

if TYPE_CHECKING:
    from workbench.sim.world.outside import Outside

_SPAN_BITS = 32  # of a made-up object, whose low bits stay as they are
_LONGEST_STEP = 2**24  # after a longer one, an address may no longer tell its object


class Placement:
    """It takes 64-bit pointers, and programs that never see one's bits by another way."""

    def __init__(self, outside: "Outside") -> None:
        self._outside, self._m = outside, outside.m
        trials = (outside.world.trial(index) for index in range(len(outside.world)))
        self._rows = np.array([each.rarity == "placement" for each in trials])

    def seen(self, pointer: Value) -> Array:
        data = np.broadcast_to(pointer.data, (len(self._rows), pointer.data.shape[1])).copy()
        for row in self._active_rows():
            trial = self._outside.world.trial(row)
            data[row] = [self._moved(trial, each) for each in data[row].tolist()]
        return data

    def note_step(self, offset: Value) -> None:
        is_long = (offset.data + np.uint64(_LONGEST_STEP) > 2 * _LONGEST_STEP).any(axis=1)
        self._outside.dubious |= is_long & self._m.mask_of(self._active_rows())

    def note_overlaps(self) -> None:
        """At the end of the original's run: no two objects can have a byte in common."""
        for row in np.flatnonzero(self._rows).tolist():
            trial, spans = self._outside.world.trial(row), []
            for start, region in self._outside.memory.regions.get(row, {}).items():
                if (found := trial.objects.get(start)) and shares_its_address(trial, found):
                    ends = [region.low, region.high] if region.low < region.high else []
                    ends += [found.origin, found.origin + 1] if region.freed else []
                    spans += [(min(ends) - start, max(ends) - start)] if ends else []
            pairs = itertools.pairwise(sorted(spans))
            self._outside.dubious[row] |= any(first[1] > second[0] for first, second in pairs)

    def story(self, trial: Trial) -> Iterator[str]:
        variables = (each for each in self._m.globals.values() if not each.read_only)
        places = {each.label: each.origin for each in trial.objects.values()}
        for label, address in (places | {each.name: each.base for each in variables}).items():
            yield f"{label} is an object of its own, at {self._moved(trial, address):#x}"

    def _active_rows(self) -> list[int]:
        rows = self._m.active_rows()
        return list(rows[self._rows[rows]].tolist())

    def _moved(self, trial: Trial, address: int) -> int:
        if found := self._m.addresses.nearest(address):
            if found.kind == "global" and not found.read_only:
                return self._base_of(trial, found.name[1:]) + address - found.base
        elif (made_up := trial.object_at(address)) and address >> _SPAN_BITS:
            start = made_up.span.start
            key = 0 if shares_its_address(trial, made_up) else start
            return _somewhere(trial, key) + address - start
        return address

    def _base_of(self, trial: Trial, name: str) -> int:
        """No better aligned than it must be. In some trials, one starts where the last ends."""
        world, names = self._outside.world, self._outside.hints.variables
        versions = (each.globals_by_name.get(name) for each in (world.before, world.after))
        align = max(each.align or _presumed_alignment(each.type) for each in versions if each)
        order = names if mixed(trial.seed, 16) % 2 else names[::-1]
        if name in order[1:] and mixed(trial.seed, 17) % 2:
            last = world.before.globals_by_name[order[order.index(name) - 1]]
            size = self._m.layout.size(last.type) if last.initializer else 0
            if size and (end := self._base_of(trial, last.name) + size) % align == 0:
                return end
        return _somewhere(trial, number_of(name)) + (1 << _SPAN_BITS - 1) + align


def shares_its_address(trial: Trial, made_up: Object) -> bool:
    """Most do, with each other. All but one of them are then out of bounds there."""
    is_chosen = mixed(trial.seed, 18) % 3 > 0 and mixed(trial.seed, made_up.span.start) % 8 > 0
    return is_chosen and not made_up.private


def _presumed_alignment(type: Type) -> int:
    """At least what LLVM presumes of a global that states none."""
    return type.bits // 8 if type.kind in ("int", "float") and type.bits in (8, 16, 32, 64) else 256


def _somewhere(trial: Trial, key: int) -> int:
    """Any high bits, but not those of the stack, of null, or of the last address."""
    return (mixed(trial.seed, key, 19) | 1 << 49) & ~(1 << 50) & -(1 << _SPAN_BITS)
