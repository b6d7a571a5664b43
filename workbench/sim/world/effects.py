"""What a run does that the outside can observe, in the order in which each row does it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from workbench.ir.core import Function, Instruction
from workbench.ir.layout import Layout
from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.sim.access import member_offsets
from workbench.sim.faults import Ending, place
from workbench.sim.values import Datum, Value
from workbench.sim.world.regions import Region, View

# The address at which an object starts in both versions; or, for one on the stack or the heap,
# the call that first saw it and its place among those that the call saw.
Key = int | tuple[int, int]
# Where a pointer stood: in memory at an offset from its window's anchor, or in a lane of a value.
Slot = tuple[Key | None, int, int]


class Leaf(NamedTuple):
    """A scalar or a vector among an effect's values."""

    name: str
    type: Type
    value: Value


def leaves(layout: Layout, name: str, type: Type, datum: Datum) -> Iterator[Leaf]:
    if isinstance(datum, Value):
        yield Leaf(name, type, datum)
        return
    for index, (member, _) in enumerate(member_offsets(layout, layout.resolve(type))):
        yield from leaves(layout, f"{name}.{index}", member, datum[index])


@dataclass(slots=True, eq=False)
class Window:
    """Memory that the outside has been shown."""

    key: Key
    region: Region
    anchor: int = 0  # the first pointer to it that was shown; 0 where addresses agree
    span: range = range(0)  # from the anchor
    captured: bool = True  # later calls can still reach it
    read_only: bool = False
    align: int = 0  # of the anchor, where an alloca promises it


@dataclass(slots=True)
class Visit:
    """One row's part in a call. The new version's call does what the original's did."""

    windows: dict[Key, Window] = field(default_factory=dict)
    links: dict[Slot, Window | None] = field(default_factory=dict)  # None for a dead object
    shown: dict[Slot, Window] = field(default_factory=dict)  # those that its values point into
    seen: dict[Key, tuple[Region, View]] = field(default_factory=dict)
    saw_public: bool = False
    written: list[Key] = field(default_factory=list)
    wrote_public: bool = False
    state: int = 0  # the last call that may have changed what callees keep to themselves
    ending: Ending = Ending.RETURNED
    may_unwind: bool = False
    returned: Key | None = None  # the window whose anchor is the result


@dataclass(slots=True, eq=False)
class Effect:
    """The values of an access are its address, and then the bytes that a volatile one writes."""

    kind: Literal["call", "volatile", "atomic", "fence", "end"]
    name: str  # a callee with its @, or "read", "write" or "update"
    instruction: Instruction
    function: Function
    rows: Array
    values: list[Leaf] = field(default_factory=list)
    visits: dict[int, Visit] = field(default_factory=dict)  # by row
    size: int = 0  # of an access

    def __str__(self) -> str:
        return place(self.function, self.instruction)
