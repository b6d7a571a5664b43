"""A function prepared for running: operands as register keys, blocks in an order that reconverges.

Rows that have branched apart wait at their next blocks, and the block with the lowest priority runs
first. Each loop's blocks sort together, and its back edges after them. So rows meet again at the
first block that they share, and none leaves a loop, or starts its next round, ahead of the others.
"""

import itertools
import re
import weakref
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.analysis.dominators import reachable, successors
from workbench.analysis.loops import Loops
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Operand
from workbench.ir.opcodes import opcode
from workbench.ir.types import Type

Priority = tuple[int, ...]

# Of AMD's inline assembly, with LLVM's escapes.
ONLY_WAITS = re.compile(r"(\s|\\0[9A]|;[^\\]*+|s_(wait\w*|nop|sleep|setprio|barrier\w*)[^\\]*+)*")
_BARRIER = re.compile(r"(^|\\0A)(\s|\\09)*s_barrier(_wait)?\b")

# The attributes, and the kinds of metadata, that promise something of one value.
OF_POINTERS = ("nonnull", "align", "dereferenceable", "dereferenceable_or_null")
OF_VALUES = ("range", "nofpclass", "noundef", *OF_POINTERS)


@dataclass(slots=True, eq=False)
class Site:
    """An instruction, with what the interpreter needs to know about it."""

    inst: Instruction
    types: tuple[Type, ...]  # of the operands, labels left out
    keys: tuple[int, ...] = ()  # their registers; negative for a constant
    escapes: bool = False  # another segment reads its result
    last_reads: tuple[int, ...] = ()  # the registers that are dead after it
    has_promises: bool = False  # attributes or metadata say something of its operands or result
    slot: tuple[int, Type] | None = None  # the alloca that it makes or uses, if `Slots` has that


@dataclass(slots=True, eq=False)
class Segment:
    """A block, or its part up to or after a barrier."""

    block: int
    priority: Priority
    in_loop: bool
    phis: list[tuple[Site, dict[int, int]]] = field(default_factory=list)  # keys by source block
    sites: list[Site] = field(default_factory=list)  # the last one is a terminator or a barrier
    after_barrier: "Segment | None" = None
    labels: list[int] = field(default_factory=list)
    body: list[Site] = field(default_factory=list)  # all but the last, unless that is an invoke
    work: int = 0  # the values that one row computes in it


class LoopControl(NamedTuple):
    phis: list[int]  # positions among those of the loop's header
    closed: bool  # the branches depend on neither memory nor another thread


class Program:
    def __init__(self, function: Function) -> None:
        self.constants: list[Const] = []
        self._keys: dict[Const, int] = {}
        self._types = {id: value.type for id, value in function.values().items()}
        self.loops = Loops(successors(function))
        self._segments: list[Segment] = []
        self._controls: dict[int, LoopControl] = {}
        reached = (block for block in function.blocks if block.id in self.loops.rank)
        self.starts = {block.id: self._split(block.id, block.instructions) for block in reached}
        self.entry = self.starts[function.blocks[0].id]
        self._find_lifetimes()
        self.slots = self._find_slots() if "alloca" in function.ops else set()
        starts = (x for x in function.instructions() if x.op == "llvm.lifetime.start")
        self.scoped = {x.operands[-1] for x in starts}  # the allocas that are dead at first

    def next_round(self, header: int) -> Priority:
        """The priority of rows that took a back edge: after all else in the loop."""
        return (*self.starts[header].priority[:-1], len(self.starts))

    def loop_control(self, header: int) -> LoopControl:
        """What decides the branches in a loop."""
        if header not in self._controls:
            inside = [each for each in self._segments if header in self.loops.around[each.block]]
            sites = {site.inst.id: site for each in inside for site in each.sites}
            sites |= {site.inst.id: site for each in inside for site, _ in each.phis}
            tested = [key for each in inside for key in each.sites[-1].keys]
            found = sites.keys() & reachable(tested, lambda k: sites[k].keys if k in sites else ())
            own = self.starts[header].phis
            phis = [index for index, (site, _) in enumerate(own) if site.inst.id in found]
            ops = {sites[key].inst.op for key in found} - {"phi"}
            closed = all(opcode(op).effect == "none" for op in ops)
            self._controls[header] = LoopControl(phis, closed)
        return self._controls[header]

    def _key(self, operand: Operand) -> int:
        if isinstance(operand, int):
            return operand
        if (key := self._keys.get(operand)) is None:
            key = self._keys[operand] = ~len(self.constants)
            self.constants.append(operand)
        return key

    def _split(self, block: int, instructions: tuple[Instruction, ...]) -> Segment:
        loops, types = self.loops.around[block], self._types
        priority = tuple(self.loops.rank[each] for each in (*loops, block))
        first = segment = Segment(block, priority, bool(loops))
        self._segments.append(first)
        for inst in instructions:
            operands = [x for x in inst.operands if not isinstance(x, int) or x in types]
            keys = tuple(map(self._key, operands))
            if inst.op == "phi":
                sources = {self._key(x): k for x, k in zip(inst.operands[1::2], keys, strict=True)}
                segment.phis.append((Site(inst, (inst.type,), keys), sources))
                continue
            found = tuple([types[x] if isinstance(x, int) else x.type for x in operands])
            segment.sites.append(Site(inst, found, keys, has_promises=_has_promises(inst)))
            segment.work += _work_of(inst)
            if _is_barrier(inst):
                segment.after_barrier = Segment(block, segment.priority, segment.in_loop)
                segment = segment.after_barrier
                self._segments.append(segment)
        last = instructions[-1].operands
        segment.labels = [x for x in last if isinstance(x, int) and x not in types]
        return first

    def _find_slots(self) -> set[int]:
        lasting = itertools.takewhile(lambda x: x.inst.op != "llvm.stacksave", self.entry.sites)
        made = (site.inst for site in lasting if site.inst.op == "alloca")
        slots = {inst.id: inst for inst in made if not inst.operands and _fits_a_slot(inst)}
        sites = [x for each in self._segments for x in (*each.sites, *(y for y, _ in each.phis))]
        for site in sites:
            for position, key in enumerate(site.keys):
                if key in slots and not _uses_whole(site, position, slots[key]):
                    del slots[key]
        for site in sites:
            found = slots.get(site.keys[-1] if site.keys else site.inst.id)
            if found and found.details.element:
                site.slot = found.id, found.details.element
        return set(slots)

    def _find_lifetimes(self) -> None:
        escaping: set[int] = set()
        for segment in self._segments:
            own = {site.inst.id for site in segment.sites}
            escaping.update(key for site in segment.sites for key in site.keys if key not in own)
            escaping.update(key for site, _ in segment.phis for key in site.keys)
        for segment in self._segments:
            segment.body = segment.sites[: None if segment.sites[-1].inst.op == "invoke" else -1]
            read_later: set[int] = set()
            for site in reversed(segment.sites):
                site.escapes = site.inst.id in escaping
                site.last_reads = tuple(set(site.keys) - escaping - read_later)
                read_later.update(site.last_reads)


def _is_barrier(inst: Instruction) -> bool:
    """For gfx908, MLIR writes its barrier as inline assembly."""
    if assembly := inst.details.call and inst.details.call.assembly:
        return bool(_BARRIER.search(assembly.text) and ONLY_WAITS.fullmatch(assembly.text))
    return opcode(inst.op).barrier


def _fits_a_slot(alloca: Instruction) -> bool:
    type = alloca.details.element
    return bool(type and (type.format or type.kind == "int" or type.text == "ptr"))


def _uses_whole(site: Site, position: int, alloca: Instruction) -> bool:
    inst, details = site.inst, site.inst.details
    if inst.op not in ("load", "store"):
        return inst.op in ("llvm.lifetime.start", "llvm.lifetime.end")
    type = inst.type if inst.op == "load" else site.types[0]
    is_plain = not details.volatile and not details.atomic and details.align <= alloca.details.align
    return is_plain and position == len(site.keys) - 1 and type == alloca.details.element


def _has_promises(inst: Instruction) -> bool:
    if call := inst.details.call:
        if any(x.has_any(*OF_VALUES) for x in (call.result_attributes, *call.operand_attributes)):
            return True
    return any(each.kind in OF_VALUES for each in inst.metadata)


def _work_of(inst: Instruction) -> int:
    inner = inst.operands[3] if inst.op == "llvm.matrix.multiply" else None
    return inst.type.lanes * (2 * int(inner.number or 0) if isinstance(inner, Const) else 1)


_PREPARED: weakref.WeakKeyDictionary[Function, Program] = weakref.WeakKeyDictionary()


def prepare(function: Function) -> Program:
    if function not in _PREPARED:
        _PREPARED[function] = Program(function)
    return _PREPARED[function]
