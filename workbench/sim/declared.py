"""Calls of a function that has no body here: by a model of it, or as an event."""

from collections.abc import Callable
from typing import Any

from workbench.analysis.effects import call_attributes
from workbench.ir.constants import poison
from workbench.ir.core import Function
from workbench.ir.opcodes import op_of_callee
from workbench.numerics.arrays import Array
from workbench.sim.constants import evaluate
from workbench.sim.faults import NoModel, Unknown
from workbench.sim.library import heap, numbers, output, strings  # noqa: F401  (they enter models)
from workbench.sim.library.names import is_annotated, is_folded, is_library
from workbench.sim.library.table import model_of
from workbench.sim.machine import Machine, both, either
from workbench.sim.ops.table import handler_for
from workbench.sim.program import Site
from workbench.sim.promises import enforce
from workbench.sim.values import Datum, blend_members, each_member, frozen
from workbench.sim.world.calls import call_unknown


def call_declared(m: Machine, site: Site, name: str, operands: list[Any]) -> Datum | None:
    """By the simulator's model of the function, or else as an event that both versions share."""
    call, declared = site.inst.details.call, m.module.by_name.get(name)
    assert call
    if name.startswith("llvm.") or not declared:
        return _modelled_or_made_up(m, site, name, operands)
    operands = list(operands)
    if m.outside and is_library(name):  # what a pass adds to it was true all along
        declared = m.outside.world.after.by_name.get(name, declared)
    for slot, parameter in zip(call.arguments, declared.parameters, strict=False):
        if parameter.type == site.types[slot]:
            what = f"argument {slot - call.arguments.start + 1}"
            operands[slot] = enforce(m, parameter.attributes, operands[slot], parameter.type, what)
    result = _modelled_or_made_up(m, site, name, operands)
    if result is None or declared.header.returns != site.inst.type:
        return result
    active, m.active = m.active, m.returning()
    result = enforce(m, declared.header.result_attributes, result, site.inst.type, "the result")
    m.active = m.living(active)
    return result


def _modelled_or_made_up(m: Machine, site: Site, name: str, operands: list[Any]) -> Datum | None:
    inst, call = site.inst, site.inst.details.call
    assert call
    try:
        if not name and not call.assembly:
            raise Unknown("the pointer does not lead to a function of the module")
        direct = _as_direct_call(m, site, name)
        handler = model_of(m, direct) or handler_for(direct.inst)
        arguments = operands[call.arguments.start : call.arguments.stop]
        result: Datum | None = handler(m, direct, *arguments)
        return result
    except Unknown as unknown:
        if m.outside and unknown.rows is not None and not unknown.rows[m.active_rows()].all():
            return _apart(m, unknown.rows, lambda: _modelled_or_made_up(m, site, name, operands))
        if m.probing and m.rows.per_trial > 1 and not name.startswith("llvm."):
            void = inst.type.kind == "void"
            return None if void else each_member(frozen, evaluate(m, poison(inst.type)))
        if not m.outside:
            raise
    if name.startswith("llvm.vscale") or (name.startswith("llvm.") and m.rows.per_trial > 1):
        # Neither the length of a vector nor what other lanes hold can be made up.
        raise NoModel(f"the simulator has no model of {name}")
    has_floats = any(each.is_float for each in (inst.type, *site.types))
    # LLVM knows what such a function does even where no attribute says so yet.
    stated = call_attributes(inst, m.module)
    is_bare = (is_annotated(name) and not stated) or stated.has_any("allockind", "allocsize")
    is_known = name.startswith("llvm.") or is_bare or is_folded(name, has_floats=has_floats)
    if (declared := m.module.by_name.get(name)) and not fits_signature(site, declared):
        m.outside.guess(f"@{name} takes other types than it is declared to")
    elif is_known and not _is_left_alone(m, name):
        m.outside.guess(f"@{name} is an unknown function, and it has no model")
    return call_unknown(m, site, name, operands)


def fits_signature(site: Site, callee: Function) -> bool:
    call, header = site.inst.details.call, callee.header
    assert call
    passed = site.types[call.arguments.start : call.arguments.stop][: len(header.parameters)]
    return (site.inst.type, *passed) == (header.returns, *(x.type for x in header.parameters))


def _apart(m: Machine, rows: Array, call: Callable[[], Datum | None]) -> Datum | None:
    """What a call does in one trial must not depend on which others are run with it."""
    active, results, thrown = m.active, [], None
    for part in (rows, ~rows):
        m.active, m.thrown = both(active, part), None
        results.append(call())
        thrown = either(thrown, m.thrown)
    m.active, m.thrown = m.living(active), thrown
    first, second = results
    return first and second and blend_members(rows[:, None], first, second)


def _is_left_alone(m: Machine, name: str) -> bool:
    """All that LLVM may do with some calls is to drop them, and here it has dropped none."""
    if not m.outside or not name.startswith(("llvm.va_", "__cxa_atexit", "atexit")):
        return False
    world = m.outside.world
    versions = (each.by_name.get(m.function.name) for each in (world.before, world.after))
    counts = [f and sum(x.details.callee == name for x in f.instructions()) for f in versions]
    return counts[0] == counts[1]


def _as_direct_call(m: Machine, site: Site, name: str) -> Site:
    inst, call = site.inst, site.inst.details.call
    assert call
    if inst.op != "invoke" and inst.details.callee == name and not call.bundles:
        return site
    if (found := m.site_cache.get((site, name, "direct"))) is None:
        part = slice(call.arguments.start, call.arguments.stop)
        own = call._replace(
            arguments=range(len(call.arguments)),
            operand_attributes=call.operand_attributes[part],
            bundles=(),
        )
        details = inst.details._replace(callee=name, call=own)
        direct = inst._replace(op=op_of_callee(name), operands=inst.operands[part], details=details)
        found = m.site_cache[site, name, "direct"] = Site(direct, site.types[part])
    assert isinstance(found, Site)
    return found
