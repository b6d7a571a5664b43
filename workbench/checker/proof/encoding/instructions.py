"""One instruction that is no terminator: by its rule, or as a call that both versions must make."""

from collections.abc import Sequence

from workbench.checker.proof.encoding import accesses, floats, integers, moves
from workbench.checker.proof.encoding.machine import RULES, Machine, Site
from workbench.checker.proof.encoding.promises import (
    ON_VALUES,
    enforced,
    require_known_metadata,
    require_plain_intrinsic,
)
from workbench.checker.proof.encoding.values import NotModelled, Value, lane_types
from workbench.checker.proof.smt import terms as t
from workbench.checker.proof.smt.terms import BOOL
from workbench.ir.metadata import promises

__all__ = ["RULES", "accesses", "floats", "integers", "result_of"]  # the modules fill `RULES`

_CALLS = "A call does the same whenever it is given the same, and returns no undef."


def result_of(m: Machine, site: Site, operands: Sequence[Value]) -> Value:
    inst, call = site.inst, site.inst.details.call
    require_known_metadata(m, inst)
    if call:
        given = zip(call.operand_attributes, site.types, operands, strict=True)
        operands = [enforced(m, *each) for each in given]
    if inst.op in RULES:
        value = _by_rule(m, site, operands)
    elif call and inst.details.head.endswith("call"):
        value = _opaque_call(m, site, operands)
    else:
        raise NotModelled(f"`{inst.op}`")
    if call:
        value = enforced(m, call.result_attributes, inst.type, value)
    if inst.metadata:
        value = enforced(m, promises(inst.metadata, m.module.metadata), inst.type, value)
    return value


def _by_rule(m: Machine, site: Site, operands: Sequence[Value]) -> Value:
    inst, rule = site.inst, RULES[site.inst.op]
    for flag in sorted(site.flags - rule.flags):
        raise NotModelled(f"`{flag}` on {inst.op}")
    if inst.details.call:
        require_plain_intrinsic(inst)
    count = len(lane_types(inst.type, m.layout))
    if not rule.lanewise:
        return rule.encode(m, site, *operands)  # type: ignore[return-value]
    spread = [
        each if len(each) == count else [m.choices.read(each)[0] for _ in range(count)]
        for each in operands
    ]
    return [rule.encode(m, site, *lanes) for lanes in zip(*spread, strict=True)]  # type: ignore[misc]


def _opaque_call(m: Machine, site: Site, operands: Sequence[Value]) -> Value:
    """It may read and write all memory that it can reach, and need not return."""
    inst, call = site.inst, site.inst.details.call
    assert call
    callee = m.module.by_name.get(inst.details.callee)
    if not callee or call.bundles or call.metadata_arguments or call.tail == "musttail":
        raise NotModelled("a call that is indirect, or has bundles or metadata operands")
    # These may change locals that they were never given.
    reaches_locals = "returns_twice" in callee.attributes | call.attributes
    if reaches_locals or inst.op == "llvm.stackrestore" or callee.name == m.function.name:
        raise NotModelled(f"the call of @{callee.name}")
    m.assume(_CALLS)
    others = [
        each.without(*ON_VALUES) for each in (call.result_attributes, *call.operand_attributes)
    ]
    declared = callee.header._replace(
        group="",
        metadata=(),
        parameters=tuple(each[2:] for each in callee.parameters),  # type: ignore[misc]
    )
    signature = declared, call.attributes, call.convention, inst.type, site.flags, *others
    event = m.emit(signature, site.types, operands)
    m.clobber(event)
    m.guard = t.and_(m.guard, t.variable(f"{event}.returns", BOOL))
    return moves.under_flags(m, site, m.unknown(event, inst.type))
