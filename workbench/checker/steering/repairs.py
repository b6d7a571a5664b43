"""A trial on which the original is undefined, changed so that it may get past that place."""

import itertools

from workbench.checker.steering.goals import Goals
from workbench.sim.faults import Ending, Fault
from workbench.sim.world.edits import ELSEWHERE

_LOOKED_BACK = 80  # events
_NULL_PAGE = 2**12
_ALIGNMENT = 16
_PAST_THE_END = ("out-of-bounds", "dereferenceable")
_LONG = 2**10  # of a size


def repair(fault: Fault, goals: Goals) -> bool:
    path, events = goals.path, goals.path.trace.events
    recent = list(itertools.islice(path.own(range(len(events))[::-1]), _LOOKED_BACK))
    if not recent:
        return False
    last = path.trace.of_value.get((fault.function, fault.instruction.id), ())
    fatal = list(itertools.islice((x for x in last if x > recent[0]), 1))
    if fault.instruction.details.call and any(_shrink(goals, x, _LONG) for x in fatal):
        return True
    if fault.ending == Ending.UNDEFINED:
        for position in recent:
            event = events[position]
            if path.is_poison(event.result) and not any(map(path.is_poison, event.operands)):
                if not event.instruction.details.call and _unpoison(goals, position):
                    return True
            if event.instruction.op == "load" and path.is_undef(event.result):
                if goals.initialise(position):
                    return True
        if any(_mend_pointers(goals, position) for position in (*fatal, *recent[:4])):
            return True
        if fault.kind in _PAST_THE_END and any(_step_back(goals, each) for each in recent[:12]):
            return True
    return goals.turn_earlier(0, recent[0] + 1)


def _unpoison(goals: Goals, position: int) -> bool:
    path, event = goals.path, goals.path.trace.events[position]
    inst, small = event.instruction, goals.dice.randrange(5)
    if "exact" in inst.flags and (by := path.number(event.operands[1])) is not None:
        return goals.want(position, 0, small * by if inst.op.endswith("div") else small << by % 64)
    return _mend_pointers(goals, position) or _shrink(goals, position, 0)


def _step_back(goals: Goals, position: int) -> bool:
    """Of a getelementptr: a smaller index."""
    event = goals.path.trace.events[position]
    if event.instruction.op != "getelementptr":
        return False
    index = goals.path.number(event.operands[-1])
    return bool(index) and goals.want(position, -1, goals.dice.choice((0, index - 1)))


def _shrink(goals: Goals, position: int, least: int) -> bool:
    """The largest integer operand that can be changed, if it is at least that."""
    event = goals.path.trace.events[position]
    numbers = {
        slot: goals.path.number(operand)
        for slot, (type, operand) in enumerate(zip(event.types, event.operands, strict=False))
        if type.kind == "int"
    }
    large = sorted((x for x in numbers if numbers[x] >= least), key=lambda x: -numbers[x])
    return any(goals.want(position, slot, goals.dice.randrange(5)) for slot in large)


def _mend_pointers(goals: Goals, position: int) -> bool:
    """The first that is null, or else leads nowhere or is badly aligned."""
    path, event = goals.path, goals.path.trace.events[position]
    for slot, (type, operand) in enumerate(zip(event.types, event.operands, strict=False)):
        address = path.number(operand) if type.kind == "ptr" else None
        if address is None or event.instruction.op in ("icmp", "phi", "select"):
            continue
        if address < _NULL_PAGE or not path.leads_somewhere(address):
            if goals.want(position, slot, ELSEWHERE):
                return True
        elif address % 8 and goals.want(position, slot, _aligned(address, goals)):
            return True
    return False


def _aligned(address: int, goals: Goals) -> int:
    return address - address % _ALIGNMENT + goals.dice.choice((0, _ALIGNMENT))
