"""The function attributes that a body has earned: `nounwind`, `nofree`, `memory` and their like."""

import functools
from collections.abc import Callable, Iterator

from workbench.analysis.dominators import reachable, successors
from workbench.analysis.effects import call_attributes, is_volatile
from workbench.analysis.loops import Loops
from workbench.analysis.pointer_access import (
    access_allowed,
    access_made,
    argument_attributes,
    bases_of,
)
from workbench.checker.promises.objection import Culprit
from workbench.ir.address_spaces import CONSTANT_SPACE
from workbench.ir.attributes import Attributes, Memory, ModRef
from workbench.ir.core import Function, Instruction, Module, Operand, Parameter
from workbench.ir.opcodes import opcode
from workbench.targets.resolve import family_of

_REPLACEABLE = ("weak", "linkonce")  # the linker may pick another body


def body_of(inst: Instruction, module: Module) -> Function | None:
    """The definition that a direct call is sure to run."""
    callee = module.by_name.get(inst.details.callee)
    return (
        callee if callee and callee.blocks and callee.header.linkage not in _REPLACEABLE else None
    )


class Inference:
    """It believes what callees promise; each of those promises is compared on its own."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.culprit = functools.cache(self._culprit)

    def _culprit(self, promise: str, function: Function) -> Culprit | None:
        """An instruction, here or in a callee, that keeps the function from having earned it."""
        if promise in ("willreturn", "mustprogress") and _ends_for_lack_of_effects(function):
            return None
        promise = "willreturn" if promise == "mustprogress" else promise
        reached, breaks = [function], _RULES[promise]
        for caller in reached:
            if promise == "willreturn" and (latch := _a_latch(caller)):
                return caller, latch
            for inst in caller.instructions():
                callee = body_of(inst, self.module)
                if promise in ("willreturn", "norecurse") and callee in (function, caller):
                    return caller, inst
                if not breaks(inst, call_attributes(inst, self.module)):
                    continue
                if not callee or (promise == "willreturn" and self._is_recursive(callee)):
                    return caller, inst
                reached += [] if callee in reached else [callee]
        return None

    def _is_recursive(self, function: Function) -> bool:
        def callees(caller: Function) -> Iterator[Function]:
            return filter(None, (body_of(inst, self.module) for inst in caller.instructions()))

        return function in reachable(callees(function), callees)

    def may_unwind(self, inst: Instruction) -> bool:
        if "nounwind" in call_attributes(inst, self.module):
            return False
        callee = body_of(inst, self.module)
        return not callee or self.culprit("nounwind", callee) is not None

    def keeps_to(self, function: Function, promised: Memory) -> bool:
        return all(used & promised == used for used in self._memory_used(function))

    def _memory_used(self, function: Function) -> Iterator[Memory]:
        values, none = function.values(), ModRef.NONE
        for inst in function.instructions():
            if is_volatile(inst):
                yield Memory(none, ModRef.READWRITE, none, none)
            if site := inst.details.call:
                memory = call_attributes(inst, self.module).memory
                if inst.op not in _NO_REAL_ACCESS:
                    yield memory._replace(arguments=none)
                for slot in site.arguments:
                    allowed = access_allowed(argument_attributes(inst, slot, self.module))
                    yield from self._through(
                        inst.operands[slot], memory.arguments & allowed, values
                    )
            elif (address := opcode(inst.op).address) is not None:
                yield from self._through(inst.operands[address], access_made(inst), values)
            elif inst.op in ("fence", "va_arg"):
                yield Memory()

    def _through(
        self, pointer: Operand, access: ModRef, values: dict[int, Parameter | Instruction]
    ) -> Iterator[Memory]:
        none = ModRef.NONE
        for base in bases_of(pointer, values) if access else ():
            if base.type.scalar.kind != "ptr" or (
                type(base) is Instruction and base.op == "alloca"
            ):
                continue
            if access == ModRef.READ and self._is_constant_space(base.type.scalar.address_space):
                continue
            if isinstance(base, Parameter):
                yield Memory(access, none, none, none)
            elif isinstance(base, Instruction):
                site = base.details.call  # what `malloc` returns is no argument's
                is_fresh = site and "noalias" in site.result_attributes
                yield Memory(none if is_fresh else access, none, none, access)
            elif not all(map(self._is_constant, base.symbols)):
                yield Memory(none, none, none, access)

    def _is_constant_space(self, space: int) -> bool:
        return space == CONSTANT_SPACE and family_of(self.module.triple) in ("amdgpu", "nvptx")

    def _is_constant(self, name: str) -> bool:
        variable = self.module.globals_by_name.get(name)
        return variable is not None and variable.kind == "constant"


def _ends_for_lack_of_effects(function: Function) -> bool:
    attributes = function.attributes
    return "mustprogress" in attributes and ModRef.WRITE not in attributes.memory.anywhere


def _a_latch(function: Function) -> Instruction | None:
    latches = {source for source, _ in Loops(successors(function)).back_edges}
    return next((x.instructions[-1] for x in function.blocks if x.id in latches), None)


def _unwinds(inst: Instruction, called: Attributes) -> bool:
    if inst.op == "invoke":  # its landing pad decides
        return False
    return inst.op in ("resume", "cleanupret", "catchswitch") or _lacks(inst, called, "nounwind")


def _frees(inst: Instruction, called: Attributes) -> bool:
    return _lacks(inst, called, "nofree") and ModRef.WRITE in called.memory.anywhere


def _synchronises(inst: Instruction, called: Attributes) -> bool:
    atomic = inst.details.atomic
    if is_volatile(inst) or (atomic and atomic.scope != "singlethread" and _orders(inst)):
        return True
    touches = bool(called.memory.anywhere) or "convergent" in called
    return _lacks(inst, called, "nosync") and touches and opcode(inst.op).length is None


def _orders(inst: Instruction) -> bool:
    atomic = inst.details.atomic
    return atomic is not None and (atomic.acquires or atomic.releases)


def _may_call_back(inst: Instruction, called: Attributes) -> bool:
    return _lacks(inst, called, "norecurse") and "nocallback" not in called


def _may_not_return(inst: Instruction, called: Attributes) -> bool:
    return _lacks(inst, called, "willreturn") or (inst.op == "store" and is_volatile(inst))


def _lacks(inst: Instruction, called: Attributes, promise: str) -> bool:
    return inst.details.call is not None and promise not in called


_NO_REAL_ACCESS = ("llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.pseudoprobe")
_RULES: dict[str, Callable[[Instruction, Attributes], bool]] = {
    "nounwind": _unwinds,
    "nofree": _frees,
    "nosync": _synchronises,
    "norecurse": _may_call_back,
    "nocallback": lambda inst, called: _lacks(inst, called, "nocallback"),
    "willreturn": _may_not_return,
}
INFERRED = frozenset({*_RULES, "mustprogress"})
