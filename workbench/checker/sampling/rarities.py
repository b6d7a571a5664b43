"""Which rare surroundings could tell two versions apart, and which of those are not tried.

LLVM itself copies any bytes as integers, though that spreads poison and drops provenance. Where a
version may do so, those two are left out and stated as assumptions.
"""

import functools
import re
from collections import Counter

from workbench.checker.execution.programs import Program
from workbench.checker.sampling.needs import Needs
from workbench.ir.constants import Const
from workbench.ir.types import PTR, Type
from workbench.sim.library.names import OPERATOR_NEW, is_folded
from workbench.sim.machine import layout_for
from workbench.sim.world.trial import Rarity

_ALLOCATOR = re.compile(rf"[mc]alloc|realloc|aligned_alloc|strn?dup|{OPERATOR_NEW}")
_SEE_ADDRESSES = {"ptrtoint", "ptrtoaddr"}
_SEE_ALL_BITS = {"inttoptr", "llvm.ptrmask", "addrspacecast", "cmpxchg", "atomicrmw"}
_ASSUMED: dict[Rarity, str] = {
    "poison": "Memory holds no poison on entry.",
    "placement": "A pointer can stand for any other that has the same address.",
}


class Rarities:
    def __init__(self, before: Program, after: Program, needs: Needs) -> None:
        self._before, self._versions, self._needs = before, (before, after), needs
        self._ops = before.ops | after.ops

    @functools.cached_property
    def worth_trying(self) -> list[Rarity]:
        if self._needs.only_floats_changed:
            return []
        calls = self._before.calls_outside
        found: dict[Rarity, bool] = {
            "poison": self._matter["poison"] and not self._copies_changed,
            "placement": self._matter["placement"] and self._hides_no_address,
            "endings": calls,
            "escapes": calls and self._may_get_a_local_back,
            "refusals": self._allocates_as_before,
        }
        return [rarity for rarity, is_worth in found.items() if is_worth]

    def assumed(self, tried: list[Rarity]) -> list[str]:
        matter = () if self._needs.only_floats_changed else self._matter.items()
        return [_ASSUMED[rarity] for rarity, does in matter if does and rarity not in tried]

    @functools.cached_property
    def _matter(self) -> dict[Rarity, bool]:
        outer = any(x.type.scalar.kind == "ptr" for x in self._before.function.parameters)
        outer |= self._before.sees_outside
        sees = self._compares_pointers or not _SEE_ADDRESSES.isdisjoint(self._ops)
        return {"poison": outer and "load" in self._ops, "placement": outer and sees}

    @property
    def _compares_pointers(self) -> bool:
        """With another than null."""
        for function in (x for each in self._versions for x in each.reached if "icmp" in x.ops):
            values = function.values()
            for inst in function.instructions():
                if inst.op == "icmp" and (PTR, "null") not in inst.operands:
                    first = inst.operands[0]
                    if (first if isinstance(first, Const) else values[first]).type.scalar == PTR:
                        return True
        return False

    @functools.cached_property
    def _callees(self) -> list[Counter[str]]:
        return [Counter(x.details.callee for x in each.instructions()) for each in self._versions]

    @property
    def _changed_callees(self) -> set[str]:
        old, new = self._callees
        return {*(old - new), *(new - old)}

    @property
    def _copies_changed(self) -> bool:
        names = self._changed_callees
        return any(x.startswith("llvm.mem") or is_folded(x, has_floats=False) for x in names)

    @property
    def _allocates_as_before(self) -> bool:
        """A pass may drop an allocation, which then cannot fail."""
        allocates = any(map(_ALLOCATOR.fullmatch, self._callees[0]))
        return allocates and not any(map(_ALLOCATOR.fullmatch, self._changed_callees))

    @property
    def _may_get_a_local_back(self) -> bool:
        has_locals = "alloca" in self._ops or any(map(_ALLOCATOR.fullmatch, self._callees[0]))
        calls = (each for each in self._before.instructions() if each.op in ("call", "invoke"))
        return has_locals and any(each.type == PTR for each in calls)

    @property
    def _hides_no_address(self) -> bool:
        """No pointer is seen as a number but by `ptrtoint`, and all are plain and of 64 bits."""
        layout = layout_for(self._before.module, self._before.target)
        if not _SEE_ALL_BITS.isdisjoint(self._ops) or layout.index_bits(PTR) != 64:
            return False
        moved, types = set[Type](), set[Type]()
        for program in self._versions:
            if any(x.expression and "toptr" in x.text for x in program.constants):
                return False
            types.update(each.type.scalar for each in program.constants)
            for function in program.reached:
                values = function.values()
                types.update(each.type.scalar for each in values.values())
                for inst in function.instructions():
                    datum = inst.operands[0] if inst.op == "store" else inst.id
                    if inst.op in ("load", "store"):
                        moved.add((datum if isinstance(datum, Const) else values[datum]).type)
        if layout.bits(PTR) != 64 or any(each.kind == "ptr" and each != PTR for each in types):
            return False
        wide = {each.scalar for each in moved if layout.store_size(each) >= 8}
        return all(x.kind not in ("struct", "array") for x in wide) and (
            PTR not in wide or wide == {PTR}
        )
