"""Calls of what the module does not define: events with made-up results, writes and endings."""

from collections.abc import Sequence

import numpy as np

from workbench.ir.attributes import NO_ATTRIBUTES, Attributes, ModRef
from workbench.ir.types import I8, PTR, Type, vector
from workbench.sim import access
from workbench.sim.faults import Ending
from workbench.sim.library.names import is_library
from workbench.sim.machine import Machine
from workbench.sim.places import numbers_of
from workbench.sim.program import Site
from workbench.sim.values import Datum, Value, each_member, filled, row_marks
from workbench.sim.world.behaviour import Behaviour, behaviour_of
from workbench.sim.world.effects import Effect, Leaf, Slot, Visit, Window, leaves
from workbench.sim.world.outside import Outside
from workbench.sim.world.queries import query_key
from workbench.sim.world.regions import as_bytes
from workbench.sim.world.trial import Contents, Trial, mixed, number_of, pick
from workbench.sim.world.windows import Shown

_LARGEST_TYPED_COPY = 256  # bytes of a `byval` argument


def made_up(
    m: Machine, type: Type, promised: Attributes, sources: dict[int, tuple[Contents, int]]
) -> Datum:
    """A value for each row that has a source, from that offset of it."""
    if type.kind == "other":
        return filled(type)
    size = m.layout.store_size(type)
    cells = np.zeros((m.rows.count, size), np.int32)
    if sources and size:
        drawn = [each.fetch(offset, size, type, promised) for each, offset in sources.values()]
        cells[list(sources)] = drawn
    return access.decode(m.layout, as_bytes(cells), type)


def pointers_in(m: Machine, values: Sequence[Leaf]) -> list[tuple[Slot, list[int]]]:
    """Each lane that could hold an address, by row."""
    width = m.layout.bits(PTR)
    return [
        ((None, index, lane), numbers_of(m, Value(value.data[:, lane:].astype(np.uint64))).tolist())
        for index, (_, type, value) in enumerate(values)
        if type.scalar.kind == "ptr" or (type.is_integer and type.scalar.bits == width <= 64)
        for lane in range(type.lanes)
    ]


def call_unknown(m: Machine, site: Site, callee: str, operands: Sequence[Datum]) -> Datum | None:
    """`callee` is empty for inline assembly, and for a pointer that leads to no known function."""
    outside, inst = m.outside, site.inst
    assert outside and inst.details.call
    call = inst.details.call
    if (behaviour := m.site_cache.get((site, callee))) is None:
        behaviour = behaviour_of(inst, callee, m.function, outside.world)
        m.site_cache[site, callee] = behaviour
    name = f"@{callee}" if callee else "a pointer"
    if call.assembly:
        name = f'the assembly "{call.assembly.text}", "{call.assembly.constraints}"'
    values, attributes = [], []
    for index, (type, datum) in enumerate(zip(site.types, operands, strict=False)):
        position = index - call.arguments.start
        stated = behaviour.arguments[position] if index in call.arguments else NO_ATTRIBUTES
        if position < 0 and callee:
            continue
        if (copied := stated.type("byval")) and isinstance(datum, Value):
            (type, datum), stated = _copy_of(m, datum, copied), NO_ATTRIBUTES
        label = "the address" if position < 0 else f"argument {position + 1}"
        found = list(leaves(m.layout, label, type, datum))
        values += found
        attributes += [stated] * len(found)
    for index, (type, datum) in enumerate(m.variadic[-1] if inst.op == "llvm.va_start" else (), 1):
        values += leaves(m.layout, f"further argument {index}", type, datum)
    attributes += [NO_ATTRIBUTES] * (len(values) - len(attributes))
    result = run_event(m, name, values, attributes, behaviour, inst.type)
    returned = (i for i, each in enumerate(behaviour.arguments) if "returned" in each)
    if (index := next(returned, -1)) >= 0 and site.types[call.arguments[index]] == inst.type:
        return operands[call.arguments[index]]
    return result


def _copy_of(m: Machine, pointer: Value, type: Type) -> tuple[Type, Datum]:
    size = m.layout.store_size(type)
    bytes = access.read(m, pointer, size, type) if size else Value(np.zeros((1, 0), np.uint8))
    if size > _LARGEST_TYPED_COPY:
        return vector(size, I8), bytes
    return type, access.decode(m.layout, bytes, type)


def run_event(
    m: Machine,
    name: str,
    values: list[Leaf],
    attributes: list[Attributes],
    behaviour: Behaviour,
    returns: Type,
    result_of: str = "",
) -> Datum | None:
    """`attributes` has those of each value. `result_of` tells callees with one event apart."""
    outside = m.outside
    assert outside
    effect = Effect("call", name, m.instruction, m.function, m.active_rows(), values)
    call = _Call(outside, effect, attributes, behaviour, number_of(name + result_of))
    sources, endings = {}, np.zeros(m.rows.count, np.uint8)
    for row in effect.rows.tolist():
        contents, endings[row] = call.query(row) if call.is_query(row) else call.make(row)
        sources[row] = contents, 0
        if endings[row] == Ending.UNWOUND:
            outside.throw(row, contents.seed)
    effect.rows = np.array(list(effect.visits), np.intp)
    if effect.visits:
        outside.record(effect)
    m.steps += len(sources)
    if call.broken:
        m.breach(
            "attribute", "the callee writes what the call says it does not", m.mask_of(call.broken)
        )
    if endings.any():
        if any("willreturn" in each.attributes for each in (m.function, *m.callers)):
            text = "the callee does not return, in a function that is `willreturn`"
            m.fault("attribute", text, endings == Ending.STOPPED)
        m.thrown = endings == Ending.UNWOUND
        m.stopped |= (stopped := m.trials_of(endings == Ending.STOPPED))
        m.end(stopped)
    if returns.kind == "void":
        return None
    result = made_up(m, returns, behaviour.result, sources)
    if isinstance(result, Value) and (anchors := _returned_anchors(effect)):
        result.data[list(anchors), 0] = list(anchors.values())
    if not effect.visits:  # it depends on its arguments, so on what is open about them
        return each_member(lambda x: x.inheriting(*(row_marks(y.value) for y in values)), result)
    return result


def _returned_anchors(effect: Effect) -> dict[int, int]:
    visits = effect.visits.items()
    return {
        row: x.windows[x.returned].anchor
        for row, x in visits
        if x.returned and x.returned in x.windows
    }


class _Call:
    """One call, row by row."""

    def __init__(
        self,
        outside: Outside,
        effect: Effect,
        attributes: list[Attributes],
        behaviour: Behaviour,
        number: int,
    ) -> None:
        self._outside, self._effect, self._behaviour = outside, effect, behaviour
        m = self._m = outside.m
        self._number, self._pointers = number, pointers_in(m, effect.values)
        self._uses = [
            _use(behaviour, *each) for each in zip(effect.values, attributes, strict=True)
        ]
        site = m.instruction.details.call
        self._is_tail_call = bool(site and site.tail in ("tail", "musttail")) and not m.callers
        self._alone = m.rows.per_trial == 1
        # A write would break what the program promises of itself, and so waste the trial.
        restrained = any("memory" in each.attributes for each in (m.function, *m.callers))
        restrained |= any("noalias" in each and not behaviour.writes(each) for each in attributes)
        self._may_write = not (restrained or outside.hints.has_invariants)
        self.broken: list[int] = []  # the rows in which the original's call did more than this may

    def _script(self, row: int) -> Visit | None:
        """The original's call of the same number, if it is of the same callee."""
        outside = self._outside
        calls, turn = (
            outside.original.calls[row] if outside.original else [],
            len(outside.calls[row]),
        )
        if turn < len(calls) and calls[turn].name == self._effect.name:
            return calls[turn].visits[row]
        return None

    def is_query(self, row: int) -> bool:
        """A pass may drop an attribute from a call, or add one; the original's decides."""
        if not (original := self._outside.original):
            return self._behaviour.only_reads
        if self._effect.name in original.queries[row]:
            return self._behaviour.only_reads or not self._script(row)
        return self._behaviour.only_reads and not self._script(row)

    def query(self, row: int) -> tuple[Contents, Ending]:
        """A call that only reads gives the same for the same arguments and memory."""
        outside, effect, behaviour = self._outside, self._effect, self._behaviour
        if "speculatable" not in behaviour.attributes or not outside.original:
            outside.queries[row].setdefault(effect.name, effect)
        readable = [numbers[row] for slot, numbers in self._pointers if self._uses[slot[1]][0]]
        key, is_sure = query_key(outside, row, effect, behaviour.memory, readable)
        trial = outside.trial_of(row)
        contents = self._result(trial, (self._number, key), f"the result of {effect.name}")
        can_end = is_sure or not behaviour.may_return
        return contents, self._ending(trial, contents.seed) if can_end else Ending.RETURNED

    def make(self, row: int) -> tuple[Contents, Ending]:
        outside, effect = self._outside, self._effect
        trial, turn = outside.trial_of(row), len(outside.calls[row]) + 1
        label = f"the result of call {turn}, of {effect.name}"
        contents = self._result(trial, (self._number, turn, 0), label)
        if outside.original is None:
            visit = self._explore(row, turn, trial, contents.seed)
        elif script := self._script(row):
            visit = self._follow(row, turn, script)
        else:
            visit = Visit(ending=Ending.RETURNED if self._behaviour.may_return else Ending.STOPPED)
        effect.visits[row] = visit
        outside.calls[row].append(effect)
        return contents, visit.ending

    def _result(self, trial: Trial, key: tuple[int, ...], label: str) -> Contents:
        contents = trial.contents_of(key, label, None)
        contents.names[0] = label
        contents.may_be_poison = trial.has_poison_results and self._behaviour.may_give_poison
        return contents

    def _ending(self, trial: Trial, seed: int) -> Ending:
        behaviour, roll = self._behaviour, mixed(seed, 2) % 100
        if not behaviour.may_return:
            return Ending.UNWOUND if behaviour.may_unwind and roll < 90 else Ending.STOPPED
        if trial.rarity == "endings" and roll < 50:
            if behaviour.may_unwind and (roll % 2 or not behaviour.may_stop):
                return Ending.UNWOUND
            if behaviour.may_stop:
                return Ending.STOPPED
        if trial.eventful and self._alone:
            if behaviour.may_unwind and roll < (25 if self._m.catching else 8):
                return Ending.UNWOUND
            if behaviour.may_stop and roll >= 94:
                return Ending.STOPPED
        return Ending.RETURNED

    def _explore(self, row: int, turn: int, trial: Trial, seed: int) -> Visit:
        outside, memory = self._outside, self._behaviour.memory
        shown = [
            Shown(slot, numbers[row], *self._uses[slot[1]]) for slot, numbers in self._pointers
        ]
        public = self._alone and ModRef.READ in memory.other
        visit = outside.windows.explore(row, turn, shown, public=public)
        earlier = outside.calls[row]
        visit.state = earlier[-1].visits[row].state if earlier else 0
        visit.state = turn if ModRef.WRITE in memory.inaccessible else visit.state
        if self._is_tail_call and any(self._is_on_the_stack(x) for x in visit.windows.values()):
            outside.dubious[row // self._m.rows.per_trial] = True  # it promised not to look there
        if self._may_be_dead(visit, earlier):
            text = f"{self._effect.name} does more than write what nothing reads"
            outside.guess(text, self._m.mask_of(row))
        visit.ending, visit.may_unwind = self._ending(trial, seed), self._behaviour.may_unwind
        if visit.may_unwind and turn in trial.throws:
            visit.ending = Ending.UNWOUND
        if trial.rarity == "escapes" and self._may_return_any_pointer:
            escaped = (x.key for x in visit.windows.values() if x.captured)
            visit.returned = pick(seed, [x for x in escaped if isinstance(x, tuple)] or [None])
        eager = self._may_write and (
            turn in trial.writes or (trial.clobbers and mixed(seed, 3) % 3 != 0)
        )
        everything = eager and public and ModRef.WRITE in memory.other
        keys = [each.key for each in outside.windows.captured(row)] if everything else []
        for each in shown:
            if each.writes and (window := visit.shown.get(each.slot)):
                # What has never been written is there for the callee to fill.
                if eager or each.initialises or window.region.is_blank:
                    keys.append(window.key)
        outside.windows.overwrite(row, turn, visit, keys, everything)
        return visit

    @property
    def _may_return_any_pointer(self) -> bool:
        inst, promised = self._m.instruction, self._behaviour.result
        return (
            inst.type == PTR and "noalias" not in promised and not is_library(inst.details.callee)
        )

    def _is_on_the_stack(self, window: Window) -> bool:
        found = self._m.addresses.nearest(window.anchor)
        return found is not None and found.kind == "stack"

    def _may_be_dead(self, visit: Visit, earlier: list[Effect]) -> bool:
        """A pass may drop a call that only writes locals, or only writes what it has before."""
        behaviour, memory = self._behaviour, self._behaviour.memory
        # One that reads nothing that it writes ends as it did before, too.
        writes_in_reach = ModRef.WRITE in memory.arguments | memory.other
        is_repeatable = ModRef.READ not in memory.anywhere or not writes_in_reach
        if is_repeatable and ModRef.READ not in memory.inaccessible:
            if any(x.name == self._effect.name for x in earlier):
                return True
        if behaviour.may_unwind or behaviour.may_stop:
            return False
        written = (x for slot, x in visit.shown.items() if self._may_write_to(slot))
        only_arguments = ModRef.WRITE not in memory.other | memory.inaccessible
        return only_arguments and all(isinstance(each.key, tuple) for each in written)

    def _follow(self, row: int, turn: int, script: Visit) -> Visit:
        windows, memory = self._outside.windows, self._behaviour.memory
        visit = windows.follow(row, script, {slot: each[row] for slot, each in self._pointers})
        windows.overwrite(row, turn, visit, script.written, script.wrote_public)
        if ModRef.WRITE not in memory.other:
            writable = {x.key for slot, x in script.shown.items() if self._may_write_to(slot)}
            if script.wrote_public or not writable.issuperset(script.written):
                self.broken.append(row)
        return visit

    def _may_write_to(self, slot: Slot) -> bool:
        return slot[1] >= len(self._uses) or self._uses[slot[1]][1]


def _use(behaviour: Behaviour, leaf: Leaf, stated: Attributes) -> tuple[bool, bool, bool, bool]:
    """As `Shown` has it. An address inside another value is captured, and no argument's own."""
    if leaf.type.kind != "ptr" or "." in leaf.name:
        return False, False, True, False
    initialises = stated.has_any("sret", "initializes")
    return behaviour.reads(stated), behaviour.writes(stated), "captures" not in stated, initialises
