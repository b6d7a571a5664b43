"""The start and the end of a run in a made-up world: what the caller gives, and what it sees."""

from collections.abc import Sequence
from functools import partial

from workbench.ir.core import Parameter
from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.sim.constants import allocation_of
from workbench.sim.machine import Machine
from workbench.sim.places import inside, numbers_of
from workbench.sim.values import Datum, Value, each_member, make, require_fixed_size
from workbench.sim.world.calls import made_up, pointers_in
from workbench.sim.world.effects import Effect, Visit, leaves
from workbench.sim.world.inputs import Open
from workbench.sim.world.windows import Shown

_POINT_TO_A_TYPE = ("byval", "byref", "sret", "inalloca", "preallocated")  # so all of it exists
_ARGUMENTS = (-1,)  # the key of their contents


def place_variables(m: Machine) -> None:
    """A made-up pointer may lead to one that this version never names."""
    outside, known = m.outside, m.module.globals_by_name
    assert outside
    if not outside.world.before.globals and not outside.world.compared_symbols:
        return
    names = [*outside.hints.variables, *outside.world.compared_symbols]
    bases = [allocation_of(m, x).base for x in names if x in known or x in m.module.by_name]
    if not outside.world.common.trials:
        outside.world.common.variables[:] = bases
    for name in outside.original.m.globals if outside.original else ():
        if name in m.module.by_name or (name in known and known[name].kind != "alias"):
            allocation_of(m, name)


def open_arguments(
    m: Machine, parameters: Sequence[Parameter], given: Sequence[Open]
) -> list[Datum]:
    """They lie side by side as in a structure, so that neighbours can be the ends of a range."""
    outside, offset, found = m.outside, 0, []
    assert outside
    rows = range(m.rows.count if parameters else 0)
    contents = [
        outside.trial_of(row).contents_of(_ARGUMENTS, "the arguments", None) for row in rows
    ]
    for parameter, open in zip(parameters, given, strict=True):
        require_fixed_size(parameter.type)
        for each in contents:
            each.holds_arguments, each.names[offset] = True, parameter.name
        sources = {row: (each, offset) for row, each in enumerate(contents)}
        datum = made_up(m, parameter.type, parameter.attributes, sources)
        if pointee := next(filter(None, map(parameter.attributes.type, _POINT_TO_A_TYPE)), None):
            assert isinstance(datum, Value)
            inside(m, numbers_of(m, datum), 0, m.layout.size(pointee), m.active_rows())
        found.append(datum if pointee else each_member(partial(_marked, m, open), datum))
        offset += 0 if parameter.type.kind == "other" else m.layout.size(parameter.type)
    return found


def _marked(m: Machine, open: Open, value: Value) -> Value:
    if open.marks is None or not open.marks.any():
        return value
    return make(value.data, open.marks[:, :1].repeat(m.rows.count // len(open.marks), axis=0))


def finish(m: Machine, returns: Type, result: Datum | None, rows: Array, unwound: Array) -> None:
    """The caller is shown the result, and all memory that outlives the function."""
    outside = m.outside
    assert outside
    if outside.placement and not outside.original:
        outside.placement.note_overlaps()
    values = [] if result is None else list(leaves(m.layout, "result", returns, result))
    effect = outside.end = Effect("end", "", m.instruction, m.function, rows, values)
    own = [
        each.base
        for each in m.globals.values()
        if each.is_written and outside.memory.is_own_variable(each)
        if outside.world.is_kept(each.name[1:])
    ]
    outside.windows.dense.clear()  # whoever gave the arrays compares them
    script = outside.original.end if outside.original else None
    has_locals = any(each.is_local for each in m.addresses)
    gives_pointers = has_locals and any(x.type.scalar.kind == "ptr" for x in values)
    on_heap = any(each.kind == "heap" for each in m.addresses)
    if not (
        own or gives_pointers or on_heap or outside.memory.regions or (script and script.visits)
    ):
        return
    pointers, per_trial = pointers_in(m, values), m.rows.per_trial
    for row in rows.tolist():
        first = row % per_trial == 0
        roots = own + outside.memory.left_behind(row, bool(unwound[row])) if first else []
        shown = {} if unwound[row] else {slot: numbers[row] for slot, numbers in pointers}
        if script:
            old = script.visits.get(row) or Visit(saw_public=first)
            effect.visits[row] = outside.windows.follow(row, old, shown, roots)
        else:
            given = [Shown(*each) for each in shown.items()]
            effect.visits[row] = outside.windows.explore(row, 0, given, public=first, roots=roots)
