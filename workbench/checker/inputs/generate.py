"""Inputs whose pointers point into plain arrays, apart and overlapping: quick, and easy to show."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from workbench.checker.execution.batch import Inputs, Place, Store
from workbench.checker.execution.programs import Program, Unrunnable
from workbench.checker.inputs import samples
from workbench.checker.inputs.argument_uses import (
    Footprint,
    PointerUse,
    has_loops,
    measure_footprint,
)
from workbench.checker.inputs.numbers import FEWEST_TRIALS, Draw, Numbers
from workbench.checker.inputs.overlap import colliding_offsets, scattered_offsets
from workbench.checker.inputs.trip_counts import longest_stride
from workbench.ir.address_spaces import DESCRIPTOR_SPACE, FAT_POINTER_SPACE
from workbench.ir.core import Parameter
from workbench.ir.types import I8
from workbench.numerics.arrays import Array
from workbench.sim.values import Value, dtype_of

MOST_TRIALS, _TRIALS_WITH_CALLS = 640, 128
_VALUES_IN_ALL = 600_000  # over all trials, while that leaves enough of them
_MOST_BYTES = 2**24  # behind one pointer
_MEASURED_TRIALS = 8
# The most that is added to the least value of a stride, an index or a trip count: the first of
# these with which the function is quick. 70 gets through an unrolled vector loop with a remainder.
_REACHES = (70, 19, 7)
_ROUNDS = 3  # of a loop that takes long strides, since pipelining peels the first
_QUICK_STEPS, _USUAL_STEPS = 4000, 20_000
_SLACK = 64  # elements
_DISCARDED = ("byval", "dead_on_return")

# It gives each pointer's offset in each trial.
_Placing = Callable[[Sequence[PointerUse], int, np.random.Generator], list[Array]]


class Generator:
    """`apart` holds the positions of pointers that never overlap. `reach` replaces `_REACHES`."""

    def __init__(self, numbers: Numbers, apart: Collection[int] = (), reach: int = 0) -> None:
        self._numbers, self._program, self._apart = numbers, numbers.program, apart
        self._parameters, self._given = numbers.parameters, numbers.given
        for parameter in self._parameters:
            _require_supported(parameter)
        self.footprint = self._measure(reach)
        for index, need in self.footprint.needs.items():
            if index not in self._given and (size := need.high - need.low) > _MOST_BYTES:
                raise Unrunnable(f"it reaches {size:,} bytes into {self._parameters[index].name}")

    def _measure(self, reach: int) -> Footprint:
        program, loops = self._program, self._numbers.controls and has_loops(self._program)
        least = _ROUNDS * longest_stride(program) + 1 if loops else 0
        reaches = [*dict.fromkeys(max(each, least) for each in _REACHES[not loops :])]
        tries = [(each, _QUICK_STEPS) for each in reaches[:-1] if self._numbers.controls]
        tries.append((reaches[-1], program.budget))
        if reach:
            tries = [(reach, _USUAL_STEPS if reach > 0 else _QUICK_STEPS)]
        for self.reach, max_steps in tries:
            found = self._footprint_of(program, max_steps)
            if found.unfinished <= (0 if max_steps == _QUICK_STEPS else 0.5):
                return replace(found, max_steps=max(found.max_steps, _USUAL_STEPS))
        raise Unrunnable(program.over_budget)

    def _footprint_of(self, program: Program, max_steps: int) -> Footprint:
        def arguments() -> tuple[int, dict[int, Value]]:
            draw = Draw(self._numbers, _MEASURED_TRIALS, tame=True)
            return draw.trials, {i: draw.argument(i, self.reach).value() for i in self._plain}

        return measure_footprint(program, arguments, max_steps)

    @property
    def _plain(self) -> list[int]:
        """The positions of the parameters that get no memory."""
        return [
            index
            for index, each in enumerate(self._parameters)
            if each.type.kind != "ptr" or _is_address(self._given.get(index))
        ]

    def learn_types_from(self, other: Program) -> None:
        """Memory that this function only copies may be read as floats by another version of it."""
        needs = self.footprint.needs
        if any(need.element == I8 and need.high for need in needs.values()):
            for index, need in self._footprint_of(other, _QUICK_STEPS).needs.items():
                if needs[index].element == I8 and need.element.is_float:
                    needs[index].element, needs[index].fields = need.element, {}
                    needs[index].align = max(needs[index].align, need.element.bits // 8)

    def batches(
        self, other_work: int = 0, *, tame: bool = False, overlap: bool = True
    ) -> list[Inputs]:
        """With the pointers apart, and then overlapping if they may and `overlap` asks.

        `tame` keeps every integer small and leaves room around the memory, for a function that
        reads its indices or trip counts from there.
        """
        sizes = [need.high // 8 for need in self.footprint.needs.values()]
        sizes.append(sum(count for _, count in self._program.variables.values()))
        most = _TRIALS_WITH_CALLS if self._program.calls_outside else MOST_TRIALS
        wanted = min(most, _VALUES_IN_ALL // max(self.footprint.work, other_work, *sizes, 1))
        draw, groups = Draw(self._numbers, wanted, tame=tame), self._overlapping()
        if self._program.threads > 1 or not groups or not overlap:
            return [self._batch(draw, [])]
        if draw.trials == FEWEST_TRIALS:  # one run of such a function is slow enough
            return [self._batch(draw, groups)]
        return [
            self._batch(draw, []),
            self._batch(Draw(self._numbers, wanted // 4, tame=tame), groups),
        ]

    def near_ties(self, trials: int) -> Inputs:
        return self._batch(Draw(self._numbers, trials, families=samples.TIES), [])

    def colliding(self, trials: int, *, tame: bool, mix_types: bool) -> Inputs | None:
        """In each trial, what one pointer writes falls on what the others read or write."""
        groups = self._overlapping(mix_types=mix_types)
        if not groups or trials <= FEWEST_TRIALS or self._program.threads > 1:
            return None
        return self._batch(Draw(self._numbers, trials, tame=tame), groups, colliding_offsets)

    def in_place(self, *, tame: bool) -> Inputs | None:
        """Pointers that may overlap are equal, which is how threads can share them and not race."""

        def equal(needs: Sequence[PointerUse], trials: int, _: object) -> list[Array]:
            return [self._apart_offset(needs, trials)] * len(needs)

        groups = self._overlapping()
        return self._batch(Draw(self._numbers, 0, tame=tame), groups, equal) if groups else None

    @property
    def overlaps_all(self) -> bool:
        """Whether every two pointers that may meet do so in some batch."""
        used = [i for i, need in self.footprint.needs.items() if need.high > need.low]
        count = sum("noalias" not in self._parameters[index].attributes for index in used)
        return count < 2 or any(len(x) == count for x in self._overlapping(mix_types=True))

    def _overlapping(self, *, mix_types: bool = False) -> list[list[int]]:
        """Groups of pointers that may share memory, where that could matter."""
        groups: dict[object, list[int]] = {}
        needs = self.footprint.needs
        for index, need in needs.items():
            parameter = self._parameters[index]
            alone = parameter.attributes.has_any("noalias", "sret", *_DISCARDED)
            alone |= index in self._apart or index in self._given or bool(need.fields)
            if not alone and need.high > need.low and len(need.tags) <= 1:
                kind = "".join(need.tags) if mix_types else (need.element, *need.tags)
                groups.setdefault((parameter.type, kind), []).append(index)
        return [g for g in groups.values() if g[1:] and any(needs[index].written for index in g)]

    def _batch(self, draw: Draw, groups: list[list[int]], placed: _Placing | None = None) -> Inputs:
        stores: list[Store] = []
        places: dict[int, Place] = {}
        for index in self._plain:
            places[index] = Place(len(stores))
            stores.append(draw.for_each_lane(draw.argument(index, self.reach), index))
        grouped = {index for group in groups for index in group}
        for group in groups + [[index] for index in self.footprint.needs if index not in grouped]:
            group.sort(key=lambda index: self.footprint.needs[index].element.bits)
            store, offsets = self._memory(draw, group, placed)
            places |= {i: Place(len(stores), at) for i, at in zip(group, offsets, strict=True)}
            attributes = self._parameters[group[0]].attributes
            stores.append(store._replace(discarded=attributes.has_any(*_DISCARDED)))
        for name, (element, count) in self._program.variables.items():
            stores.append(Store(f"@{name}", element, draw.values(element, count)))
        ordered = [places[index] for index in sorted(places)]
        return Inputs(self._parameters, ordered, stores, draw.ordinary(stores), draw.world())

    def _memory(
        self, draw: Draw, group: Sequence[int], placed: _Placing | None
    ) -> tuple[Store, list[Array]]:
        """It holds the type of the first pointer, which is the narrowest."""
        needs, given = [self.footprint.needs[index] for index in group], self._given.get(group[0])
        name, element = self._parameters[group[0]].name, needs[0].element
        if isinstance(given, list):
            with np.errstate(all="ignore"):
                given = Value(np.array([given]).astype(dtype_of(element)))
        if isinstance(given, Value):
            bytes = np.resize(given.data, (draw.trials, given.data.shape[1])).view(np.uint8)
            whole = bytes.shape[1] - bytes.shape[1] % (element.bits // 8)
            data = np.ascontiguousarray(bytes[:, :whole]).view(dtype_of(element))
            return Store(name, element, data, fixed=True), [np.zeros(draw.trials, np.int64)]
        offsets = [self._apart_offset(needs, draw.trials)]
        if placed and group[1:]:
            offsets = placed(needs, draw.trials, draw.random)
        elif group[1:]:
            offsets = [offsets[0] + at for at in scattered_offsets(needs, draw.trials, draw.random)]
        end = max(int(at.max()) + need.high for at, need in zip(offsets, needs, strict=True))
        if end > _MOST_BYTES:
            raise Unrunnable(f"it reaches {end:,} bytes into {name}")
        count = max(1, -(-end // (element.bits // 8))) + (_SLACK if draw.tame else 0)
        data = draw.values(element, count, given)
        fields = {int(offsets[0][0]) + at: type for at, type in needs[0].fields.items()}
        for at, type in fields.items():
            data.view(np.uint8)[:, at : at + type.bits // 8] = draw.values(type, 1).view(np.uint8)
        types = {self._parameters[i].name: self.footprint.needs[i].element for i in group}
        views = {name: type for name, type in types.items() if type != element}
        return Store(name, element, data, fields, fixed=given is not None, views=views), offsets

    def _apart_offset(self, needs: Sequence[PointerUse], trials: int) -> Array:
        """No pointer is better aligned than the function says, so that a false claim shows."""
        step = max(need.align for need in needs)
        first = (-(min(need.low for need in needs) // step) | 1) * step
        if "llvm.assume" in self._program.ops:
            first = -(-first // 256) * 256  # it may assume an alignment
        return np.full(trials, first)


def _is_address(given: object) -> bool:
    """Null, poison or undef; the contents of memory are given as bytes."""
    return isinstance(given, Value) and given.data.dtype == np.uint64


def _require_supported(parameter: Parameter) -> None:
    type = parameter.type
    pointer = type.kind == "ptr" and type.address_space not in (DESCRIPTOR_SPACE, FAT_POINTER_SPACE)
    if type.scalable or not (type.format or type.is_integer or pointer):
        raise Unrunnable(f"there are no made-up values for {parameter.name}, of type {type}")
