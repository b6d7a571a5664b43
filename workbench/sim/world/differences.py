"""Where the memory that the outside sees differs between two runs, element by element."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.ir.types import I8, PTR, Type
from workbench.numerics.arrays import Array
from workbench.sim import access
from workbench.sim.values import POISON, UNDEF, Value, moved
from workbench.sim.world.effects import Effect, Key, Visit, Window
from workbench.sim.world.outside import Outside
from workbench.sim.world.regions import CELL_TYPES, Region, View, as_bytes

_LARGEST_WINDOW = 512  # that is compared where neither version wrote it
_BYTE_AND_MARKS = 0xFFFF
_Cells = list[int]


class Paired(NamedTuple):
    """A row for each trial, its threads side by side. Where it is not seen, `before` is poison."""

    name: str
    type: Type  # of one element
    before: Value
    after: Value


class Moment(NamedTuple):
    """One row at a call that both versions make, or at their end."""

    row: int
    old: Visit
    new: Visit
    effect: Effect  # the new version's


class Differences:
    def __init__(self, original: Outside) -> None:
        self._windows, self._rows, self._layout = (
            original.windows,
            original.m.rows,
            original.m.layout,
        )
        self.mismatches: defaultdict[str, list[int]] = defaultdict(list)  # rows, by what is wrong
        self._elements: dict[tuple[str, Type], defaultdict[int, list[tuple[_Cells, _Cells]]]] = {}
        self._compared: set[tuple[int, int]] = set()  # views, by id

    def moved(self, at: Moment, address: int, window: Window | None) -> int | None:
        """A pointer of the original's as the new version must have it; None if any will do."""
        if window is None:
            return None
        if (other := at.new.windows.get(window.key)) is None:
            shown = f"{at.effect} is not given" if at.effect.kind == "call" else "it loses"
            self.mismatches[f"{shown} memory that stands for {window.region.label}"].append(at.row)
            return None
        return (address - window.anchor + other.anchor) % 2**64

    def compare_memory(self, at: Moment) -> None:
        for key, (region, view) in {**at.new.seen, **at.old.seen}.items():
            first, second = at.old.seen.get(key), at.new.seen.get(key)
            if first and second:
                if (views := (id(first[1]), id(second[1]))) in self._compared:
                    continue
                self._compared.add(views)
            elif not isinstance(key, int):
                continue  # which the pointer to it shows
            untouched = View({}, view.sources[:1])
            before, after = first[1] if first else untouched, second[1] if second else untouched
            was_freed, is_freed = (bool(each and each[0].freed) for each in (first, second))
            if at.effect.kind == "end" and isinstance(key, int) and (was_freed or is_freed):
                if was_freed != is_freed:
                    verb = "no longer frees" if was_freed else "frees, unlike the original,"
                    self.mismatches[f"it {verb} {region.label}"].append(at.row)
            elif first or before.sources == after.sources:
                self._compare_views(at, key, region, before, after)

    def _compare_views(
        self, at: Moment, key: Key, region: Region, before: View, after: View
    ) -> None:
        window = at.old.windows.get(key)
        anchor = window.anchor if window else 0
        shift = at.new.windows[key].anchor - anchor if anchor else 0
        expected = self._with_pointers_moved(at, key, anchor, before)
        if not shift and expected.cells == after.cells and isinstance(key, int):
            return
        addresses = {*expected.cells, *(each - shift for each in after.cells)}
        if window and anchor:
            span = range(anchor + window.span.start, anchor + window.span.stop)
            alike = before.sources[-1].bytes is after.sources[-1].bytes
            small = len(span) <= _LARGEST_WINDOW and not (alike or region.is_blank)
            addresses = set(span) if small else {each for each in addresses if each in span}
        get_old, get_new, done = expected.cells.get, after.cells.get, -1
        suspects = [x for x in addresses if (c := get_old(x)) is None or c != get_new(x + shift)]
        for address in sorted(suspects):
            if address >= done:
                start, type = self._element_at(address, expected, after, shift)
                size = self._layout.store_size(type)
                first, done = expected.read(start, size, type), start + size
                if _differ(first, second := after.read(start + shift, size, type)):
                    moment = f"at {at.effect}" if at.effect.kind == "call" else "at the end"
                    name = f"the {type} at {region.label}{start - region.origin:+} {moment}"
                    self._note(at.row, name, type, first, second)

    def _with_pointers_moved(self, at: Moment, key: Key, anchor: int, view: View) -> View:
        links = [(slot[1], window) for slot, window in at.old.links.items() if slot[0] == key]
        if not links:
            return view
        cells, size = view.cells.copy(), self._layout.store_size(PTR)
        for offset, window in links:
            start = anchor + offset
            target = self.moved(at, self._windows.word(view, start), window)
            spelt = ((target or 0) % 256**size).to_bytes(size, self._layout.byte_order)
            mark = POISON << 8 if target is None else 0
            for address, byte in enumerate(spelt, start):
                cells[address] = cells.get(address, 0) & ~255 | byte | mark
        return View(cells, view.sources)

    def _element_at(self, address: int, before: View, after: View, shift: int) -> tuple[int, Type]:
        """The start and the type of what was stored there. A float's type goes first."""
        found = [(address, I8)]
        for cells, by in ((after.cells, shift), (before.cells, 0)):
            starts = (x for x in range(address, address - 8, -1) if cells.get(x + by, 0) >> 16)
            if (start := next(starts, None)) is not None:
                type = CELL_TYPES[cells[start + by] >> 16]
                span = range(start, start + self._layout.store_size(type))
                marks = {before.cells.get(each, 0) >> 8 & 255 for each in span}
                if address in span and len(marks) == 1:
                    found.append((start, type))
        return max(reversed(found), key=lambda each: each[1].is_float)

    def compare_cells(self, row: int, name: str, before: _Cells, after: _Cells) -> None:
        first, second = (View(dict(enumerate(each)), ()) for each in (before, after))
        done = 0
        for index, (a, b) in enumerate(zip(before, after, strict=True)):
            if a != b and index >= done:
                start, type = self._element_at(index, first, second, 0)
                done = start + self._layout.store_size(type)
                if _differ(before[start:done], after[start:done]):
                    place = f"{name} at byte {start}" if start else name
                    self._note(row, place, type, before[start:done], after[start:done])

    def _note(self, row: int, name: str, type: Type, before: _Cells, after: _Cells) -> None:
        self._elements.setdefault((name, type), defaultdict(list))[row].append((before, after))

    def values(self) -> Iterator[Paired]:
        """A place that differs at several rounds of a loop has a lane for each."""
        for (name, type), found in self._elements.items():
            size, most = self._layout.store_size(type), max(map(len, found.values()))
            cells = np.zeros((2, self._rows.count, most, size), np.int32)
            cells[0] = POISON << 8
            for row, pairs in found.items():
                cells[:, row, : len(pairs)] = np.swapaxes(pairs, 0, 1)
            yield Paired(name, type, *(self._typed(x.reshape(-1, size), type) for x in cells))

    def _typed(self, cells: Array, type: Type) -> Value:
        value = access.decode_value(self._layout, as_bytes(cells), type)
        return moved(lambda array: array.reshape(self._rows.trials, -1), value)


def _differ(before: _Cells, after: _Cells) -> bool:
    """Anything may stand for poison, and anything but poison for undef."""
    if all((a ^ b) & _BYTE_AND_MARKS == 0 for a, b in zip(before, after, strict=True)):
        return False
    if all(cell >> 8 & POISON for cell in before):
        return False
    return not all(cell >> 8 & UNDEF for cell in before) or any(x >> 8 & POISON for x in after)
