"""What can be told of a pair of functions before anything is encoded."""

from collections import Counter
from typing import NamedTuple

from workbench.analysis.dominators import successors
from workbench.analysis.loops import Loops
from workbench.checker.changes import metadata_of
from workbench.checker.proof.encoding.instructions import RULES
from workbench.checker.proof.encoding.rounding import REWRITE_FLAGS
from workbench.checker.proof.encoding.values import NotModelled
from workbench.checker.proof.smt import terms as t
from workbench.checker.proof.smt.terms import Term
from workbench.ir.core import Function, Instruction, Module
from workbench.ir.opcodes import FAST, kind_of, opcode

_ARITHMETIC = {"fadd", "fsub", "fmul", "fdiv", "llvm.fma", "llvm.fmuladd", "llvm.amdgcn.fmad.ftz"}
_ARITHMETIC |= {"llvm.matrix.multiply", "llvm.vector.reduce.fadd", "llvm.vector.reduce.fmul"}
_EXACT = {"fneg", "fcmp", "fpext", "llvm.fabs", "llvm.copysign"}
_READS_ONCE = {"extractelement", "extractvalue", "insertvalue", "bitcast", "ret"}


class Pair(NamedTuple):
    before: Module
    old: Function
    after: Module
    new: Function


def poison_arguments(pair: Pair) -> Term:
    """That one of them is poison, in some lane."""
    return t.or_(
        *(
            t.variable(f"argument{index}.{lane}.poison", t.BOOL)
            for index, parameter in enumerate(pair.old.parameters)
            for lane in range(parameter.type.lanes)
        )
    )


def loop_count(function: Function) -> int:
    if len(function.blocks) == 1:
        return 0
    return len({head for _, head in Loops(successors(function)).back_edges})


def lane_count(function: Function) -> int:
    """A lower bound on the work of encoding it."""
    return sum(inst.type.lanes for inst in function.instructions())


def require_comparable(pair: Pair) -> None:
    """Refuses what would only be refused after the work of encoding it."""
    if metadata_of(pair.before, [pair.old.header]) != metadata_of(pair.after, [pair.new.header]):
        raise NotModelled("a change to its metadata")
    old, new = (_opaque_calls(each) for each in (pair.old, pair.new))
    for callee in sorted(new - old):
        raise NotModelled(f"the new call of @{callee}")
    for flag in sorted(rewrite_flags(pair.new) - rewrite_flags(pair.old)):
        raise NotModelled(f"`{flag}`, which only the new version has")


def _opaque_calls(function: Function) -> set[str]:
    calls = (inst for inst in function.instructions() if inst.details.call)
    return {inst.details.callee for inst in calls if inst.op not in RULES}


def has_promises(inst: Instruction) -> bool:
    call = inst.details.call
    return bool(call and any((call.result_attributes, *call.operand_attributes)))


def rewrite_flags(function: Function) -> frozenset[str]:
    """Those that permit a rewrite, rather than make poison."""
    return frozenset().union(*map(permissions_of, function.instructions()))


def permissions_of(inst: Instruction) -> frozenset[str]:
    return inst.flags & REWRITE_FLAGS | ({"contract"} if inst.op == "llvm.fmuladd" else set())


def granted_flags(function: Function) -> frozenset[str]:
    """The rewrite flags that stand on everything in it that rounds."""
    rounding = [inst.flags for inst in function.instructions() if _rounds(inst)]
    return REWRITE_FLAGS.intersection(*rounding) if rounding else frozenset()


def roundings_in(function: Function) -> int:
    return sum(map(_rounds, function.instructions()))


def _rounds(inst: Instruction) -> bool:
    computes = inst.op in _ARITHMETIC or kind_of(inst.op) == "other float"
    return computes and inst.type.is_float and inst.op not in _EXACT and "itofp" not in inst.op


def regrouping_flags(function: Function) -> tuple[frozenset[str], bool]:
    """The flags on all its `reassoc` arithmetic, and whether it has no other."""
    arithmetic = [x for x in function.instructions() if x.op in _ARITHMETIC and x.type.is_float]
    loose = [each for each in arithmetic if "reassoc" in each.flags]
    flags = FAST.intersection(*[each.flags | permissions_of(each) for each in loose])
    if any(kind_of(each.op) == "multiply-add" for each in loose):
        flags |= {"contract"}
    return flags if loose else frozenset(), len(loose) == len(arithmetic)


def may_fuse_unseen(function: Function) -> bool:
    """A run follows a product through these to its add, and the encoding does not."""
    hiding = ("select", "phi", "store", "freeze", "bitcast", "call", "fptrunc")
    return "contract" in rewrite_flags(function) and not function.ops.isdisjoint(hiding)


def read_repeatedly(pair: Pair) -> list[int]:
    """The parameters whose being undef could matter.

    If the new version looks at one only once, it acts as on some plain value, which the original
    may choose at all its uses. So a proof for plain values covers it.
    """
    counts = Counter[object]()
    is_straight = len(pair.new.blocks) == 1
    at_the_end = (
        2 if "freeze" in pair.old.ops or "noundef" in pair.new.header.result_attributes else 1
    )
    for inst in reversed(list(pair.new.instructions())):
        own = at_the_end if inst.op == "ret" else counts[inst.id] if is_straight else 2
        reads = 1 if inst.op == "freeze" and is_straight else own if _reads_once(inst) else 2
        for operand in inst.operands:
            counts[operand] += reads
    return [
        index
        for index, (old, new) in enumerate(
            zip(pair.old.parameters, pair.new.parameters, strict=True)
        )
        if "noundef" not in old.attributes
        if counts[new.id] > 1 or new.attributes.has_any("noundef", "returned")
    ]


def _reads_once(inst: Instruction) -> bool:
    """Each lane of its operands goes to one lane of its result, and nothing traps on it."""
    row, call = opcode(inst.op), inst.details.call
    promises = (call.result_attributes, *call.operand_attributes) if call else ()
    if row.may_trap or any("noundef" in each for each in promises):
        return False
    return (
        inst.op in _READS_ONCE or (row.lanewise and inst.op != "select") or _is_scalar_select(inst)
    )


def _is_scalar_select(inst: Instruction) -> bool:
    return inst.op == "select" and inst.type.kind in ("int", "float", "ptr")


def reads_nan_bits(function: Function) -> bool:
    """Whether it can tell one NaN from another. If so, its parts cannot be proved one by one."""
    types = {id: each.type for id, each in function.values().items()}
    return not function.ops.isdisjoint(("llvm.copysign", "llvm.is.fpclass")) or any(
        inst.op == "bitcast" and types.get(inst.operands[0], inst.type).is_float  # type: ignore[arg-type]
        for inst in function.instructions()
    )
