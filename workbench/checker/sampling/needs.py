"""Which kinds of input could tell two versions apart, so that the others are not run."""

import functools
from collections import Counter

from workbench.analysis.effects import may_write
from workbench.checker.execution.programs import Program
from workbench.checker.execution.timeline import Timeline
from workbench.checker.inputs.argument_uses import has_loops
from workbench.checker.inputs.overlap import order_of_accesses
from workbench.ir.core import Function
from workbench.ir.opcodes import kind_of, opcode

_FLOAT_ARITHMETIC = ("multiply", "add", "multiply-add", "other float", "matrix")
_ON_ADDRESSES = {"icmp", "select", "ptrtoint", "ptrtoaddr", "inttoptr", "llvm.ptrmask", "call"}


class Needs:
    def __init__(self, before: Program, after: Program) -> None:
        self._before, self._after = before, after

    @functools.cached_property
    def changed_ops(self) -> set[str]:
        """The opcodes of the instructions that came or went, whatever their operands."""
        old, new = (
            Counter((x.op, x.type, x.flags, x.details) for x in each.instructions())
            for each in (self._before, self._after)
        )
        return {op for op, *_ in (old - new) + (new - old)}

    @property
    def only_floats_changed(self) -> bool:
        ops = self.changed_ops
        return bool(ops) and all(kind_of(op) in _FLOAT_ARITHMETIC for op in ops)

    @functools.cached_property
    def accesses_changed(self) -> bool:
        return order_of_accesses(self._before) != order_of_accesses(self._after)

    @property
    def overlap_matters(self) -> bool:
        takes_pointers = any(x.type.kind == "ptr" for x in self._before.function.parameters)
        return takes_pointers and (not self.only_floats_changed or self.accesses_changed)

    @property
    def is_strict(self) -> bool:
        """Poison in any argument that the new version uses makes all of the original's poison."""
        old, new = self._before.function, self._after.function
        rows = [opcode(op) for op in (old.ops | new.ops) - {"ret"}]
        if not all(row.lanewise and not row.copies and not row.may_trap for row in rows):
            return False
        takes_pointers = any(each.type.scalar.kind == "ptr" for each in old.parameters)
        return not takes_pointers and _arguments_used(new) <= _arguments_used(old)

    @property
    def addresses_matter(self) -> bool:
        """Else each version makes the same accesses wherever its pointers lead."""
        versions = self._before, self._after
        if any(len(each.function.blocks) > 1 or each.sees_outside for each in versions):
            return True
        ops = self._before.ops | self._after.ops
        return "getelementptr" in self.changed_ops or not _ON_ADDRESSES.isdisjoint(ops)

    def hidden_aliases_matter(self, *, arrays_met: bool) -> bool:
        """A write may fall on a global, or where a loaded pointer or one of another type leads."""
        before = self._before
        if self.only_floats_changed:
            return False
        loads = any(x.op == "load" and x.type.kind == "ptr" for x in before.instructions())
        takes = any(each.type.kind == "ptr" for each in before.function.parameters)
        may_meet = loads or (takes and (before.sees_outside or not arrays_met))
        return may_meet and any(may_write(each, before.module) for each in before.instructions())

    @property
    def flips_zeros(self) -> bool:
        """The new version has `nsz` where the original may not."""
        if "nsz" not in self._after.flags:
            return False
        floats = [x for x in self._before.instructions() if x.type.format and x.op != "load"]
        return not floats or not all("nsz" in each.flags for each in floats)

    @property
    def gained_fmuladd(self) -> bool:
        return "llvm.fmuladd" in self._after.ops and "llvm.fmuladd" in self.changed_ops

    @property
    def read_more_often(self) -> list[int]:
        """The positions of the integer arguments that may be undef, and now have more reads."""
        old, new = self._before.function, self._after.function
        open = [
            index
            for index, each in enumerate(old.parameters)
            if each.type.is_integer and "noundef" not in each.attributes
        ]
        if not open or has_loops(self._before) or has_loops(self._after):
            return []
        was, now = _reads(old), _reads(new)
        return [index for index in open if now[index] > was[index] > 0]

    @property
    def may_race_outside(self) -> bool:
        """A store may be new on some path, or an access may have crossed an ordered one."""
        before, after = self._before, self._after
        if not self.accesses_changed or not all(map(Timeline.sees_all_of, (before, after))):
            return False
        is_ordered = any(inst.details.atomic for inst in before.instructions())
        has_paths = len(before.function.blocks) > 1 or "select" in before.ops | after.ops
        return is_ordered or ("store" in after.ops and (has_paths or "store" in self.changed_ops))

    @functools.cached_property
    def new_constants(self) -> set[int]:
        """The sizes of the integers that are neither the original's nor next to them."""
        old, new = (
            {abs(int(x.number or 0)) for x in each.constants if x.type.is_integer}
            for each in (self._before, self._after)
        )
        return new - {each + step for each in old for step in (-1, 0, 1)}

    @property
    def lost_a_barrier(self) -> bool:
        old, new = (
            sum(opcode(inst.op).barrier for inst in each.instructions())
            for each in (self._before, self._after)
        )
        return new < old


def _reads(function: Function) -> list[int]:
    """For each parameter, the ways by which it gets to a result or an effect."""
    counts = Counter[object]()
    for inst in reversed(list(function.instructions())):
        row = opcode(inst.op)
        passes_on = row.effect == "none" and not row.terminator and inst.op != "freeze"
        for operand in inst.operands:
            counts[operand] += counts[inst.id] if passes_on else 1
    return [counts[each.id] for each in function.parameters]


def _arguments_used(function: Function) -> set[int]:
    """The positions of those that the result depends on."""
    needed: set[object] = set()
    for inst in reversed(list(function.instructions())):
        if inst.op == "ret" or inst.id in needed:
            needed.update(inst.operands)
    return {index for index, each in enumerate(function.parameters) if each.id in needed}
