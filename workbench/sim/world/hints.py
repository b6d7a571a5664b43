"""What a function's text says about the inputs that would exercise it."""

import functools
from collections.abc import Sequence

from workbench.analysis.dominators import reachable
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Module
from workbench.ir.layout import Layout
from workbench.ir.types import I64

_MOST_STRIDE = 512
_MOST_VARIABLES = 6
_COMPARISONS = {"memcmp", "bcmp", "strncmp"}
_INVARIANT = {"invariant.load", "invariant.group"}


class Hints:
    def __init__(
        self, module: Module, function: Function, layout: Layout, integers: Sequence[int]
    ) -> None:
        self._integers = integers
        self._module, self._function, self.layout = module, function, layout

    @functools.cached_property
    def null_is_valid(self) -> bool:
        """As it is in every address space but 0. A null does not say which space it is in."""
        if "null_pointer_is_valid" in self._function.attributes:
            return True
        types = {each.type.scalar for each in self._function.parameters}
        types |= {each.type.scalar for each in self._instructions}
        spaces = {each.address_space for each in types if each.kind == "ptr"}
        operands = (x for inst in self._instructions for x in inst.operands)
        casts = any(isinstance(x, Const) and "addrspacecast" in x.text for x in operands)
        return bool(spaces) and 0 not in spaces and not casts

    @functools.cached_property
    def _functions(self) -> list[Function]:
        by_name = self._module.by_name
        names = reachable(
            [self._function.name], lambda name: by_name[name].symbols if name in by_name else ()
        )
        others = (f for f in self._module.definitions if f.name in names)
        return [self._function, *(f for f in others if f.name != self._function.name)]

    @functools.cached_property
    def _instructions(self) -> list[Instruction]:
        return [inst for function in self._functions for inst in function.instructions()]

    def _constants(self, *ops: str) -> list[Const]:
        found = (x for inst in self._instructions if inst.op in ops for x in inst.operands)
        return list(dict.fromkeys(x for x in found if isinstance(x, Const)))

    @functools.cached_property
    def integers(self) -> list[int]:
        """Those that it compares with."""
        compared = self._constants("icmp", "switch")
        lanes = (x for c in compared if c.type.is_integer for x in c.lanes or ())
        return list(dict.fromkeys(x for x in (*lanes, *self._integers) if isinstance(x, int))) or [
            0
        ]

    @functools.cached_property
    def last_bytes(self) -> list[int]:
        """Where its comparisons of memory end."""
        calls = (x for x in self._instructions if x.details.callee in _COMPARISONS)
        sizes = (_integer(each) for call in calls for each in call.operands)
        return [each - 1 for each in sizes if each > 0] or [1, 2, 3]

    @functools.cached_property
    def floats(self) -> list[float]:
        found = (each.number for each in self._constants("fcmp") if each.type.format)
        return [float(each) for each in found if each is not None] or [1.0]

    @functools.cached_property
    def strides(self) -> list[int]:
        """The sizes of the elements that it steps over."""
        found, divisors = [], []  # the latter of a distance between two pointers, so the best hint
        for inst in self._instructions:
            number = abs(_integer(inst.operands[-1])) if inst.operands else 0
            if inst.op == "getelementptr" and len(inst.operands) == 2 and inst.details.element:
                found.append(self.layout.size(inst.details.element))
            elif "exact" in inst.flags:
                divisors.append(number if inst.op.endswith("div") else 1 << min(number, 16))
            elif inst.op == "phi" and inst.type.kind == "ptr":
                found += [
                    abs(self._steps.get(x, 0)) for x in inst.operands[::2] if isinstance(x, int)
                ]
        usable = [each for each in divisors or found if 1 < each <= _MOST_STRIDE]
        return usable + [1] * (1 in found and not usable) or [8]

    @functools.cached_property
    def _steps(self) -> dict[int, int]:
        """By id, the bytes that a getelementptr in canonical form adds."""
        return {
            inst.id: _integer(inst.operands[1])
            for inst in self._instructions
            if inst.op == "getelementptr" and len(inst.operands) == 2
        }

    @functools.cached_property
    def compares_pointers(self) -> bool:
        """As a loop from a `begin` to an `end` does."""
        for function in self._functions:
            if "ptrtoint" in function.ops:
                return True
            values = function.values() if "icmp" in function.ops else {}
            for inst in function.instructions():
                if inst.op == "icmp" and all(isinstance(x, int) for x in inst.operands):
                    if any(
                        values[x].type.kind == "ptr" for x in inst.operands if isinstance(x, int)
                    ):
                        return True
        return False

    @functools.cached_property
    def loads_pointers(self) -> bool:
        return any(inst.op == "load" and inst.type.kind == "ptr" for inst in self._instructions)

    @functools.cached_property
    def base_offsets(self) -> list[int]:
        """Where a virtual base class may lie, if it loads such a number from a vtable."""
        loaded = {x.operands[0] for x in self._instructions if x.op == "load" and x.type == I64}
        if not any(self._steps.get(each, 0) < 0 for each in loaded if isinstance(each, int)):
            return []
        stated = {each for each in self._steps.values() if each > 0 and each % 8 == 0}
        return [*sorted(stated)[-3:], 8]  # it comes after the other members

    @functools.cached_property
    def caught(self) -> list[str]:
        """The types of exception that it tells apart."""
        return [name for const in self._constants("landingpad") for name in const.symbols]

    @functools.cached_property
    def has_invariants(self) -> bool:
        """It promises that some memory stays as it is, so no callee may write blindly."""
        return any(
            inst.op == "llvm.invariant.start" or any(x.kind in _INVARIANT for x in inst.metadata)
            for inst in self._instructions
        )

    @functools.cached_property
    def stored_back(self) -> set[Instruction]:
        """Volatile loads whose value a plain store puts back. A pass may drop such a store."""
        plain = {
            x.operands for x in self._instructions if x.op == "store" and not x.details.volatile
        }
        loads = (x for x in self._instructions if x.op == "load" and x.details.volatile)
        return {each for each in loads if (each.id, *each.operands) in plain}

    @functools.cached_property
    def variables(self) -> list[str]:
        """The global variables that a pointer from outside may lead to."""
        names = dict.fromkeys(name for function in self._functions for name in function.symbols)
        found = (self._module.globals_by_name.get(name) for name in names)
        return [
            each.name
            for each in found
            if each and each.kind == "global" and not each.is_local and not each.address_space
        ][:_MOST_VARIABLES]


def _integer(operand: object) -> int:
    """0 unless it is a constant one."""
    return int(operand.number or 0) if isinstance(operand, Const) and operand.type.is_integer else 0
