"""What memory a callee or the caller can reach, and which of the new version's stands for it.

The original's run finds the objects, by following pointers. The new version's run takes the
pointers that stand in the same slots, so the two need not agree on addresses.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.ir.types import PTR
from workbench.sim.machine import Machine
from workbench.sim.memory import Allocation
from workbench.sim.world.effects import Key, Slot, Visit, Window
from workbench.sim.world.inputs import World
from workbench.sim.world.memory import SparseMemory
from workbench.sim.world.regions import Fixed, Region, Source, View


class Shown(NamedTuple):
    """A pointer that a callee is given, and what it may do with it."""

    slot: Slot
    address: int
    reads: bool = True
    writes: bool = False
    captures: bool = True
    initialises: bool = False


class Windows:
    def __init__(self, m: Machine, world: World, memory: SparseMemory) -> None:
        self._m, self._world, self._memory = m, world, memory
        # By row. The original has them by the address of their object, the new version by key.
        self._captured: defaultdict[int, dict[Key, Window]] = defaultdict(dict)
        self._words: dict[int, tuple[View, list[tuple[int, int]]]] = {}  # by the id of a view
        # By row, what calls left in locals: the span, its anchor and the key of the contents.
        self.filled: defaultdict[int, list[tuple[range, int, tuple[int, ...]]]] = defaultdict(list)
        self.dense: list[Allocation] = []  # buffers and given variables, which no callee writes

    def explore(
        self,
        row: int,
        turn: int,
        shown: Sequence[Shown],
        *,
        public: bool,
        roots: Sequence[int] = (),
    ) -> Visit:
        """The original's. With `public`, all that any callee may read is looked at."""
        visit = Visit(saw_public=public)
        captured = self._captured[row]
        for start in [start for start, each in captured.items() if each.region.freed]:
            if isinstance(captured[start].key, tuple):
                del captured[start]
        met: dict[Key, Window] = {}
        pending = []
        for each in shown:
            if window := self._window_at(row, turn, each, visit, met):
                visit.shown[each.slot] = window
                pending += [window] if each.reads else []
        pending += [self._fixed(row, start) for start in roots]
        if public:
            pending += [self._refreshed(row, each) for each in captured.values()]
            pending += [Window(start, region) for start, region in self.public(row)]
        for window in pending:
            if window.key not in visit.seen:
                visit.windows[window.key] = window
                view = window.region.snapshot()
                visit.seen[window.key] = window.region, view
                for address, word in self._words_in(view):
                    slot = window.key, address - window.anchor, 0
                    found = self._window_at(row, turn, Shown(slot, word), visit, met)
                    pending += [found] if found and (public or roots) else []
        return visit

    def _window_at(
        self, row: int, turn: int, shown: Shown, visit: Visit, met: dict[Key, Window]
    ) -> Window | None:
        m, address = self._m, shown.address
        allocation = m.addresses.nearest(address)
        if allocation and allocation.is_local:
            if not allocation.is_alive(row):
                visit.links[shown.slot] = None
                return None
            window = self._captured[row].get(allocation.base) or met.get(allocation.base)
            if not window:
                start = allocation.base - address
                span = range(start, start + allocation.size_in(row))
                region = self._memory.region_in(allocation, row)
                window = Window((turn, len(met)), region, address, span, False, True)
                window.align = _alignment_at(allocation, address)
            start, visit.links[shown.slot] = allocation.base, window
            met[start] = window
        elif (fixed := self._start_of(row, address, allocation)) is None:
            return None
        else:
            start, window = fixed, visit.windows.get(fixed) or self._fixed(row, fixed)
        window.read_only &= not shown.writes
        if shown.captures:
            window.captured, self._captured[row][start] = True, window
        visit.windows[window.key] = window
        return window

    def _start_of(self, row: int, address: int, allocation: Allocation | None) -> int | None:
        """Of an object that lies at the same address in both versions, and may change."""
        if self._m.rows.per_trial > 1:
            return None
        if allocation:
            is_watched = allocation.regions is not None or allocation in self.dense
            is_watched = is_watched or self._memory.is_own_variable(allocation)
            return allocation.base if is_watched and not allocation.read_only else None
        owner = self._world.trial(row).object_at(address)
        return owner.span.start if owner else None

    def _fixed(self, row: int, start: int) -> Window:
        if allocation := self._m.addresses.nearest(start):
            return Window(start, self._memory.view_of(allocation, row))
        region = self._memory.region_at(row, start)
        assert region
        return Window(start, region)

    def _refreshed(self, row: int, window: Window) -> Window:
        return self._fixed(row, window.key) if isinstance(window.key, int) else window

    def public(self, row: int) -> Iterator[tuple[int, Region]]:
        yield from self._memory.public(row // self._m.rows.per_trial)
        for each in self.dense:
            if each.is_written and not each.private:
                yield each.base, self._memory.view_of(each, row)

    def _words_in(self, view: View) -> list[tuple[int, int]]:
        """The aligned words that may be pointers, by address. A copy or a cast hides their type."""
        if not view.cells:
            return []
        if id(view) not in self._words:
            layout, cells = self._m.layout, view.cells
            size = layout.store_size(PTR)
            top = min(size, 6) - 1
            top = size - 1 - top if layout.big_endian else top
            starts = [x - top for x, cell in cells.items() if cell & 255 and (x - top) % size == 0]
            if not isinstance(view.sources[-1].bytes, Fixed):  # there, a byte as it was is no cell
                starts = [x for x in starts if all(x + each in cells for each in range(size))]
            self._words[id(view)] = view, [(at, self.word(view, at)) for at in sorted(starts)]
        return self._words[id(view)][1]

    def word(self, view: View, address: int) -> int:
        layout = self._m.layout
        span = range(address, address + layout.store_size(PTR))
        spelt = bytes([view.cells.get(each, 0) & 255 for each in span])
        return int.from_bytes(spelt, layout.byte_order)

    def follow(
        self, row: int, script: Visit, shown: dict[Slot, int], roots: Sequence[int] = ()
    ) -> Visit:
        """The new version's: the memory that stands where the original's did."""
        visit = Visit(saw_public=script.saw_public, state=script.state, ending=script.ending)
        visit.returned = script.returned
        captured, windows = self._captured[row], visit.windows
        for key in (*script.windows, *roots):
            if isinstance(key, int) and self._memory.exists(row, key):
                windows[key] = self._fixed(row, key)
            elif key in captured:
                windows[key] = captured[key]
        for slot, old in script.links.items():
            parent, offset, _ = slot
            if old is None or old.key in windows or not (parent is None or parent in windows):
                continue
            if parent is None:
                address = shown.get(slot, 0)
            else:
                address = self.word(windows[parent].region.view, windows[parent].anchor + offset)
            if window := self._stand_in(row, old, address, visit):
                windows[old.key] = window
                captured |= {old.key: window} if old.captured else {}
        regions = {key: windows[key].region for key in (*script.seen, *roots) if key in windows}
        regions |= dict(self.public(row)) if script.saw_public else {}
        visit.seen = {key: (region, region.snapshot()) for key, region in regions.items()}
        return visit

    def _stand_in(self, row: int, old: Window, address: int, visit: Visit) -> Window | None:
        """A callee that keeps no pointer cannot tell whose memory it was given."""
        allocation, span = self._m.addresses.nearest(address), old.span
        if allocation and allocation.is_local:
            start = address - allocation.base
            fits = start + span.start >= 0 and start + span.stop <= allocation.size_in(row)
            fits &= not 0 < _alignment_at(allocation, address) < old.align
            if not fits or not allocation.is_alive(row):
                return None
        elif old.captured:
            owner = None if allocation else self._memory.object_at(row, address)
            if not ((owner and owner.private) or (allocation and allocation.private)):
                return None
        if not (region := self._memory.region_at(row, address)):
            return None
        for other in visit.windows.values():
            if other.region is region and not (_is_only_read(other) or _is_only_read(old)):
                low = max(address + span.start, other.anchor + other.span.start)
                if low < min(address + span.stop, other.anchor + other.span.stop):
                    return None
        return Window(old.key, region, address, span, old.captured, old.read_only)

    def captured(self, row: int) -> list[Window]:
        return list(self._captured[row].values())

    def overwrite(
        self, row: int, turn: int, visit: Visit, keys: Sequence[Key], public: bool
    ) -> None:
        """The call of that number leaves made-up bytes in the windows, and in what is public."""
        memory, trial = self._memory, self._world.trial(row // self._m.rows.per_trial)
        visit.written, visit.wrote_public = list(keys), public
        if public:
            memory.overwrite_public(row, turn)
        for key in keys:
            if isinstance(key, int):
                memory.overwrite(row, key, turn)
            elif window := visit.windows.get(key):
                label = f"{window.region.label} after call {turn}"
                contents = trial.contents_of((*key, turn), label, None)
                span = range(window.anchor + window.span.start, window.anchor + window.span.stop)
                window.region.overwrite(Source(span, window.anchor, contents))
                self.filled[row].append((span, window.anchor, (*key, turn)))


def _is_only_read(window: Window) -> bool:
    """So its address does not matter."""
    return window.read_only and not window.captured


def _alignment_at(allocation: Allocation, address: int) -> int:
    """0 if nothing is promised."""
    return allocation.align and math.gcd(allocation.align, address - allocation.base)
