"""What was made up for one trial, in words."""

from collections.abc import Iterator

from workbench.ir.constants import scalar_text
from workbench.sim.faults import Ending
from workbench.sim.world.outside import Outside
from workbench.sim.world.trial import Drawn, Trial

_MOST_OF_ONE_OBJECT = 6
_ENDINGS = {Ending.UNWOUND: "unwinds", Ending.STOPPED: "does not return"}


def story(outside: Outside, index: int) -> Iterator[str]:
    trial, row = outside.world.trial(index), index * outside.m.rows.per_trial
    if (launch := outside.m.launch) is not outside.m.rows:
        yield f"it is run by one thread{launch.describe(trial.thread_in(launch.count))}"
    for contents in list(trial.contents.values()):
        drawn = sorted(contents.drawn, key=lambda each: each.offset)
        shown = []
        for each in drawn if contents.holds_arguments else drawn[:_MOST_OF_ONE_OBJECT]:
            own = contents.label_at(each.offset)
            is_poison = contents.cells[each.offset] >> 8
            text = f"{each.type} poison" if is_poison else _spelt(outside, trial, each, own)
            if each.offset in contents.names:
                yield from [f"{own} is {text}"] if text else []
            else:
                shown.append(f"{text or 'a pointer of its own'} at {each.offset:+}")
        if shown:
            more = ", and more" if len(drawn) > _MOST_OF_ONE_OBJECT else ""
            yield f"{contents.label} holds {', '.join(shown)}{more}"
    for turn, effect in enumerate(outside.calls.get(row, ()), 1):
        visit = effect.visits[row]
        if visit.ending != Ending.RETURNED:
            yield f"call {turn}, of {effect.name}, {_ENDINGS[visit.ending]}"
        elif visit.returned:
            escaped = visit.windows[visit.returned].region.label
            yield f"call {turn}, of {effect.name}, returns its pointer to {escaped}"
    if trial.rarity == "placement" and outside.placement:
        yield from outside.placement.story(trial)
    if trial.rarity == "refusals":
        yield "every allocation fails"
    if trial.refused is not None:
        yield f"an allocation of {trial.refused:,} bytes fails"


def _spelt(outside: Outside, trial: Trial, drawn: Drawn, own: str) -> str:
    """Empty for a pointer that is like any other."""
    _, type, bits = drawn
    if type.format:
        return f"{type} {type.format.decode(bits)!r}"
    if type.kind != "ptr":
        return f"{type} {scalar_text(type, bits) if type.is_integer else hex(bits)}"
    if not bits:
        return "null"
    if variable := outside.m.addresses.nearest(bits):
        return f"{variable.name}{bits - variable.base:+}".removesuffix("+0")
    found = trial.object_at(bits)
    if found and found.label == own and bits == found.origin:
        return f"aligned to only {bits & -bits}" if trial.skew and bits % 64 else ""
    return f"{found.label}{bits - found.origin:+}".removesuffix("+0") if found else f"{bits:#x}"
