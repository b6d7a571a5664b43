"""One trial's made-up values. Each is drawn when first asked for, and then stays what it is."""

import copy
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from workbench.ir.attributes import NO_ATTRIBUTES, Attributes
from workbench.ir.layout import Layout
from workbench.ir.types import DOUBLE, FLOAT, I8, I32, I64, PTR, Type, integer
from workbench.numerics.formats import FloatFormat
from workbench.sim.addresses import areas, usable_bits
from workbench.sim.values import POISON
from workbench.sim.world.hints import Hints

T = TypeVar("T")
# What LangRef allows of a function's surroundings, though usual trials have none of it: poison in
# memory; pointers that are equal but lead to different objects; callees that seldom return, or give
# poison; callees that return a local's address that they were given; allocations that all fail.
Rarity = Literal["", "poison", "placement", "endings", "escapes", "refusals"]

# No other pointer leads where these do.
PRIVATE = ("noalias", "byval", "sret", "inalloca", "dead_on_return", "dead_on_unwind")

_MASK = 2**64 - 1
# In percent, by how many pointers lead to it, so that lists and trees end.
_NULL_BY_DEPTH = (15, 20, 25, 35, 55, 80, 100)
_SURE_DEPTH = 3  # down to which a trial without nulls has none
_SKEWS = (1, 2, 4, 8, 16, 32)
_ONE_POISON_IN = (2, 2, 5, 20)  # values; a long run ends at the first that decides a branch
_TEXT = b"aeb c0z9,A-\n%"


def mixed(*numbers: int) -> int:
    """64 bits that depend on all the numbers, the same in every process."""
    return hash(numbers) * 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835 >> 64 & _MASK


def number_of(name: str) -> int:
    return zlib.crc32(name.encode())


def pick(roll: int, choices: Sequence[T]) -> T:
    return choices[roll % len(choices)]


def is_wild(seed: int) -> bool:
    return mixed(seed, 1) % 100 < 35


def span_of(address: int) -> range:
    """The addresses that the made-up object round this one could have, at most."""
    shift, floor = next(x for x in ((32, 2**32), (18, 2**16), (9, 2**8), (4, 0)) if address >= x[1])
    start = address >> shift << shift
    return range(max(start, floor), start + (1 << shift))


def start_of(address: int) -> int:
    """Of that span; -1 if there is none."""
    return (
        address >> 32 << 32 if address >> 32 > 0 else span_of(address).start if address >= 0 else -1
    )


@dataclass(slots=True)
class Object:
    """Made-up memory. It is as large as the original needs it to be."""

    label: str
    origin: int  # where the first pointer to it points
    span: range
    depth: int = 0
    head: int = 0  # the place, in an argument's object, where the pointers that lead to it start
    private: bool = False  # `noalias`: no callee sees it until it is passed one
    outlives: bool = True  # the caller sees what is left in it, whether or not it is told where
    lost_on_unwind: bool = False
    constant: bool = False


class Drawn(NamedTuple):
    offset: int
    type: Type
    bits: int


class Trial:
    """Each trial has a character, so that some have no nulls, no overlaps and no extremes."""

    def __init__(
        self, seed: int, hints: Hints, variables: list[int], overlaps: int, rarity: Rarity = ""
    ) -> None:
        self.seed, self.hints, self._variables, self.rarity = seed, hints, variables, rarity
        self.wild, self.nulls, self.overlaps = (
            is_wild(seed),
            self._has(2, 50),
            self._has(3, overlaps),
        )
        self.ranges = self._has(4, 65 if hints.compares_pointers else 8)
        self.has_aliases = self.overlaps or self.ranges
        # Its lists end where they began, as those of C++'s library and of Linux do.
        self.rings = (
            hints.compares_pointers and self.nulls and not self.ranges and self._has(12, 60)
        )
        self.has_aliases |= self.rings
        # Its numbers and its strings are mostly equal, so that a search finds what it looks for.
        self.alike = not self.wild and self._has(13, 35)
        # But for the byte at this offset, which a comparison that stops early would miss.
        self.odd_byte = pick(mixed(seed, 14), hints.last_bytes) if self._has(15, 40) else None
        self.has_poison_results = rarity == "endings" and self._has(21, 50)
        self.eventful, self.clobbers = self._has(5, 40), self._has(6, 50)
        # Only `Edits` sets these: the calls that write and those that unwind, by number; the
        # selector of what they throw; and the size of the allocations that fail.
        self.writes: set[int] = set()
        self.throws: set[int] = set()
        self.exception: int | None = None
        self.refused: int | None = None
        self.steady: set[int] = set()  # the volatile reads that no device changes, by position
        # What its vtables say of where a base class lies.
        has_bases = hints.base_offsets and self._has(7, 85)
        self.base_offset = pick(mixed(seed, 20), hints.base_offsets) if has_bases else 0
        self.skew = pick(mixed(seed, 8), _SKEWS) if self._has(9, 15) else 0
        self.stride = pick(mixed(seed, 10), hints.strides)
        self.objects: dict[int, Object] = {}  # by the start of their spans
        self.contents: dict[tuple[int, ...], Contents] = {}
        self._shared: list[int] = []  # the pointers so far that another may overlap
        self._references: list[int] = []  # among the arguments
        self._iterators: list[int] = []  # the other arguments, which may point into a container
        if hints.null_is_valid:
            self.adopt(0)

    def copy(self) -> "Trial":
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | set | dict):
                setattr(other, name, value.copy())
        other.contents = {key: each.copy_for(other) for key, each in self.contents.items()}
        return other

    def _has(self, trait: int, percent: int) -> bool:
        return mixed(self.seed, trait) % 100 < percent

    def thread_in(self, count: int) -> int:
        """Often one of the first, which pass a kernel's tests against small sizes."""
        return mixed(self.seed, 22) % min(count, pick(mixed(self.seed, 23), (4, 16, count)))

    def contents_of(self, key: tuple[int, ...], label: str, owner: Object | None) -> "Contents":
        if key not in self.contents:
            self.contents[key] = Contents(self, mixed(self.seed, *key), label, owner)
        return self.contents[key]

    def object_at(self, address: int) -> Object | None:
        return self.objects.get(start_of(address))

    def adopt(self, address: int) -> None:
        """There is memory where the program says so, by making a pointer of a number."""
        span = span_of(address)
        self.objects.setdefault(span.start, Object(f"{address:#x}", address, span))

    def new_object(self, roll: int, bits: int, label: str, depth: int, align: int = 1) -> Object:
        area = areas(usable_bits(bits))["open"]
        size = len(span_of(area.start))
        starts = area[::size]
        tried = (pick(roll + step, starts) for step in range(len(starts)))
        start = next((each for each in tried if each not in self.objects), pick(roll, starts))
        origin = start + size // 2 + (self.skew if self.skew >= align and size > 64 else 0)
        found = Object(label, origin, range(start, start + size), depth)
        return self.objects.setdefault(start, found)

    def pointer(self, within: "Contents", offset: int, bits: int, promised: Attributes) -> int:
        roll = mixed(within.seed, offset)
        depth = within.owner.depth + 1 if within.owner else 0
        head = within.owner.head or within.owner.origin + offset if within.owner else 0
        align = promised.number("align") or 1
        private = promised.has_any(*PRIVATE)
        may_be_null = not promised.has_any("nonnull", "dereferenceable", "byval", "sret")
        is_reference = "dereferenceable" in promised  # so it is no end of a range
        related = None if private else self._related(within, offset, bits, roll >> 8, is_reference)
        if related is not None and related % align == 0 and (related or may_be_null):
            return related
        if may_be_null and (self.nulls or depth >= _SURE_DEPTH):
            if roll % 100 < _NULL_BY_DEPTH[min(depth, len(_NULL_BY_DEPTH) - 1)]:
                return head if self.rings and not self._is_private(head) else 0
        if may_be_null and self.wild and not private and roll >> 40 & 15 == 0 and not depth:
            return (1 << bits) - align  # as a sentinel has it; any step from there wraps
        made = self.new_object(roll >> 16, bits, within.label_at(offset), depth, align)
        if not private:
            self._shared.append(made.origin)
        if within.holds_arguments and not private:
            (self._references if is_reference else self._iterators).append(made.origin)
        made.private, made.head = private, head
        made.outlives = not private or within.holds_arguments
        made.outlives &= not promised.has_any("byval", "dead_on_return", "inalloca")
        made.lost_on_unwind = "dead_on_unwind" in promised
        made.constant = private and promised.has_any("readonly", "readnone")
        return made.origin

    def _is_private(self, address: int) -> bool:
        return not (found := self.object_at(address)) or found.private

    def _related(
        self, within: "Contents", offset: int, bits: int, roll: int, is_reference: bool
    ) -> int | None:
        """The end of a neighbour's range, or a pointer into something that is already there."""
        count = pick(roll >> 8, (0, 0, 1, 1, 2, 2, 3, 4, 5, 9, 17))
        if self.ranges and roll % 8 and not is_reference:
            for distance in (-1, 1, -2, 2):
                other = within.pointers.get(offset + distance * bits // 8)
                found = self.object_at(other) if other else None
                if other == 0 and roll % 8 < 4:
                    return 0
                if other and found and not found.private and other not in self._references:
                    return other + self.stride * (count if distance < 0 else -count)
            if self._iterators and within.owner and within.owner.origin in self._references:
                if roll >> 16 & 1:
                    return self._iterators[0] + self.stride * count * (1 if offset % 16 else -1)
        if not self.overlaps or roll % 100 >= 60:
            return None
        targets = self._shared[:4] + self._variables
        if within.owner and not within.owner.private and within.owner.span.start in self.objects:
            targets += [within.owner.origin + offset + each for each in (0, 16)]
        area = areas(usable_bits(bits))["open"]
        targets = [each for each in targets if area.stop // 2**16 < each < area.stop]
        step = pick(roll >> 16, (0, 0, 0, 0, 0, 4, 8, -4, 1, self.stride))
        return pick(roll >> 24, targets) + step if targets else None

    def integer(self, roll: int, bits: int, promised: Attributes) -> int:
        kind, roll, top = roll % 100, roll >> 8, 1 << bits
        if promised.ranges and promised.ranges[0].bits == bits:
            _, low, size = pick(roll, promised.ranges)
            return (low + pick(roll >> 4, (0, 1, 2, 3, -1, roll >> 8)) % (size or 1)) % top
        if kind < 20:
            number = pick(roll, self.hints.integers) + pick(roll >> 16, (0, 0, 0, 1, -1))
            if self.wild or 0 <= number < 256:
                return number % top
        if self.wild and kind < 45:
            return pick(roll, (-1, -2, -roll % 9 - 8, top // 2, top // 2 - 1)) % top
        if self.wild and kind < 75:
            return sum(mixed(roll, word) << word for word in range(0, bits, 64)) % top
        if bits == 8 and kind > 60:
            return pick(roll, _TEXT)
        return pick(roll, (0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 11, 16, 19)) % top

    def float(self, roll: int, format: FloatFormat) -> int:
        kind, roll = roll % 100, roll >> 8
        if kind < 12:
            return format.encode(pick(roll, [*self.hints.floats, 0.0, 1.0, -1.0]))
        sign = format.sign_bit if roll % 3 == 0 else 0
        if self.wild and kind < 45:
            nan = format.infinity | format.quiet_bit
            return sign | pick(roll >> 4, (0, 0, 1, format.infinity, nan, format.infinity - 1))
        exponent = format.bias - 3 + (roll >> 2) % 7
        fraction = mixed(roll) % (1 << format.fraction_bits)
        return sign | exponent << format.fraction_bits | fraction


class Contents:
    """Endless bytes, each made up to suit the type as which it is first read."""

    def __init__(self, trial: Trial, seed: int, label: str, owner: Object | None) -> None:
        self.trial, self.seed, self.label, self.owner = trial, seed, label, owner
        self.holds_arguments, self.may_be_poison = False, bool(owner) and trial.rarity == "poison"
        self.names: dict[int, str] = {}  # of the places that have one, by offset
        self.cells: dict[int, int] = {}
        self.pointers: dict[int, int] = {}
        self.drawn: list[Drawn] = []

    def copy_for(self, trial: Trial) -> "Contents":
        other = copy.copy(self)
        other.trial, other.drawn = trial, [*self.drawn]
        other.cells, other.pointers = {**self.cells}, {**self.pointers}
        return other

    def put(self, at: int, type: Type, bits: int) -> None:
        self.drawn = [each for each in self.drawn if each.offset != at]
        self._keep(at, type, self.trial.hints.layout.store_size(type), bits)

    def label_at(self, offset: int) -> str:
        """Of the object that the pointer at this offset leads to."""
        if offset in self.names:
            return self.names[offset]
        return f"*({self.label}{offset:+})" if offset else f"*{self.label}"

    def fetch(
        self, offset: int, count: int, type: Type = I8, promised: Attributes = NO_ATTRIBUTES
    ) -> list[int]:
        cells, offsets = self.cells, range(offset, offset + count)
        try:
            return [cells[each] for each in offsets]
        except KeyError:
            layout = self.trial.hints.layout
            if type is I8 and count > 1:
                self._fill_words(offset, count, layout)
            else:
                self._fill(offset, offset + count, type, promised, layout)
            for each in offsets:
                if each not in cells:
                    self._draw(each, I8, 1, NO_ATTRIBUTES)
            return [cells[each] for each in offsets]

    def _fill_words(self, offset: int, count: int, layout: Layout) -> None:
        """A copy says nothing of what it copies, so each word is a guess."""
        trial = self.trial
        kinds = (
            (PTR, PTR, PTR, I32, I64) if trial.hints.loads_pointers else (I32, I64, FLOAT, DOUBLE)
        )
        usual = pick(mixed(trial.seed, 11), kinds)
        for start in range(offset, offset + count, 8):
            roll = mixed(self.seed, start, 1)
            type = usual if roll % 4 else pick(roll >> 8, kinds)
            for at in range(start, start + 8, layout.store_size(type)):
                self._fill(at, offset + count, type, NO_ATTRIBUTES, layout)

    def _fill(self, at: int, end: int, type: Type, promised: Attributes, layout: Layout) -> None:
        type = layout.resolve(type)
        if type.kind == "struct":
            for member, start in zip(type.members, layout.offsets(type), strict=False):
                self._fill(at + start, end, member, NO_ATTRIBUTES, layout)
        elif type.kind == "array" or (type.is_vector and layout.bits(type.scalar) % 8 == 0):
            element = type.members[0]
            step = layout.store_size(element) if type.is_vector else layout.size(element)
            for start in range(at, min(end, at + type.count * step), step or 1):
                self._fill(start, end, element, promised, layout)
        elif at + (size := layout.store_size(type)) <= end:
            if self.cells.keys().isdisjoint(range(at, at + size)):
                self._draw(
                    at, integer(layout.bits(type)) if type.is_vector else type, size, promised
                )

    def _draw(self, at: int, type: Type, size: int, promised: Attributes) -> None:
        trial, layout = self.trial, self.trial.hints.layout
        if type.kind == "ptr":
            bits = trial.pointer(self, at, layout.bits(type), promised)
        elif type.format:
            bits = trial.float(mixed(self.seed, at), type.format)
        elif trial.base_offset and type == I64 and self.owner and (at < 0 or self.owner.constant):
            bits = trial.base_offset
        else:
            roll = mixed(self.seed, at)
            if (
                trial.alike
                and self.owner
                and (at != trial.odd_byte if size == 1 else roll >> 32 & 7)
            ):
                roll = mixed(trial.seed, size, at if size == 1 else 0)
            bits = trial.integer(roll, type.bits, promised)
        self._keep(at, type, size, bits)
        if self.may_be_poison:
            if mixed(self.seed, at, 2) % pick(trial.seed >> 8, _ONE_POISON_IN) == 0:
                self.cells.update((x, self.cells[x] | POISON << 8) for x in range(at, at + size))

    def _keep(self, at: int, type: Type, size: int, bits: int) -> None:
        layout = self.trial.hints.layout
        if type.kind == "ptr":
            self.pointers[at] = bits
        self.drawn.append(Drawn(at, type, bits))
        spelt = (bits % (1 << 8 * size)).to_bytes(size, layout.byte_order)
        self.cells.update(zip(range(at, at + size), spelt, strict=True))
