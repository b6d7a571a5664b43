"""One rewrite cut out of its function, as two small functions of the values that it starts from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from workbench.ir.constants import Const
from workbench.ir.core import Block, Function, Header, Instruction, Module, Operand, Parameter
from workbench.ir.effects import effect, is_removable
from workbench.ir.forms import Extras, make_form
from workbench.rewrite.body import Body
from workbench.rewrite.remarks import Rewrite

_VALUE_EDITS = {"insert", "update", "replace_uses", "remove"}
_WIDEST = 200  # instructions, when a slice takes in what computes its operands

Lookup = Callable[[int], Instruction | None]


class Inseparable(Exception):
    """The rewrite means nothing outside its function; the message says why."""


class Change:
    """A rewrite that has just been made on `body`. Use it before the next one is."""

    def __init__(self, rewrite: Rewrite, body: Body, declarations: Sequence[Function]) -> None:
        self.rewrite, self._body, self._declarations = rewrite, body, declarations
        self._updated = [edit[1].id for edit in rewrite.edits if edit[0] == "update"]
        touched = [inst.id for inst in rewrite.matched + rewrite.erased] + self._updated
        touched += [old for old, _ in rewrite.replaced]
        self._old = {id: inst for id in touched if (inst := self._current(id))}
        for method, *arguments in rewrite.edits:
            getattr(body, method)(*arguments)

    def values(self) -> list[tuple[Operand, Operand]]:
        """Each value that changed, and what stands for it now."""
        if any(edit[0] not in _VALUE_EDITS for edit in self.rewrite.edits):
            raise Inseparable("it changes the function's blocks or signature")
        for inst in self.rewrite.created + self.rewrite.erased:
            if not is_removable(inst, self._body.module):
                raise Inseparable(f"it adds or removes a {inst.op}, which has effects")
        heirs: dict[Operand, Operand] = dict(self.rewrite.replaced)
        created = {inst.id for inst in self.rewrite.created}
        pairs = []
        for old, new in heirs.items():
            while new in heirs and not self._body.nodes[new].block:
                new = heirs[new]
            if old in self._old or (self._current(old) is None and old not in created):
                pairs.append((old, new))
        for id in dict.fromkeys(self._updated):
            if id in self._old and self._body.nodes[id].block:
                pairs += self._updated_values(self._old[id])
        return pairs

    def slices(self, old: Operand, new: Operand, *, wide: bool) -> tuple[Module, Module]:
        """The two ways to compute one value. `wide` takes in what computes their operands too."""
        own = {*self._old, *(inst.id for inst in self.rewrite.created)}
        if wide:
            own |= self._ancestors(own)
        before, inputs = self._cone(old, own, lambda id: self._old.get(id) or self._current(id))
        after, needed = self._cone(new, own, self._current)
        if not set(needed) <= set(inputs):
            stranger = self._body.nodes[next(id for id in needed if id not in inputs)]
            raise Inseparable(f"it relies on what {stranger.name} holds")
        nodes = self._body.nodes
        parameters = tuple(Parameter(id, nodes[id].name, nodes[id].type) for id in inputs)
        return self._module(parameters, before, old), self._module(parameters, after, new)

    def _current(self, id: Operand) -> Instruction | None:
        node = self._body.nodes.get(id)
        return node.instruction if node else None

    def _computes(self, inst: Instruction) -> bool:
        return effect(inst, self._body.module) == "none"

    def _updated_values(self, old: Instruction) -> list[tuple[Operand, Operand]]:
        if self._computes(old):
            return [(old.id, old.id)]
        new = self._current(old.id)
        assert new
        if (old.flags, old.details) != (new.flags, new.details):
            raise Inseparable(f"it changes a {old.op}, which cannot run alone")
        return [pair for pair in zip(old.operands, new.operands, strict=True) if pair[0] != pair[1]]

    def _ancestors(self, ids: set[int]) -> set[int]:
        found = dict.fromkeys(sorted(ids))
        queue = list(found)
        for id in queue:
            inst = self._old.get(id) or self._current(id)
            if inst and self._computes(inst) and len(found) < len(ids) + _WIDEST:
                fresh = [x for x in inst.operands if isinstance(x, int) and x not in found]
                found.update(dict.fromkeys(fresh))
                queue += fresh
        return set(found)

    def _cone(
        self, root: Operand, own: set[int], lookup: Lookup
    ) -> tuple[list[Instruction], list[int]]:
        """The instructions of `own` that compute `root`, in order, and their inputs."""
        order: list[Instruction] = []
        inputs, seen = [], set()
        pending: list[tuple[Operand, Instruction | None]] = [(root, None)]
        while pending:
            id, finished = pending.pop()
            if finished:
                order.append(finished)
            elif isinstance(id, int) and id not in seen:
                seen.add(id)
                inst = lookup(id) if id in own else None
                if inst and self._computes(inst):
                    pending += [(id, inst), *((each, None) for each in reversed(inst.operands))]
                else:
                    inputs.append(id)
        return order, inputs

    def _module(
        self, parameters: tuple[Parameter, ...], body: list[Instruction], result: Operand
    ) -> Module:
        type = result.type if isinstance(result, Const) else self._body.nodes[result].type
        op, void, details = make_form("ret", (type,), Extras())
        ret = Instruction(-1, "", op, void, (result,), frozenset(), details)
        source = self._body.header
        header = Header(source.name, type, parameters, attributes=source.attributes)
        function = Function(header, (Block(-2, "%alone", (*body, ret)),))
        called = {inst.details.callee for inst in body}
        declared = [each for each in self._declarations if each.name in called]
        return replace(self._body.module, functions=(function, *declared))


def changes(before: Module, after: Module, rewrites: Sequence[Rewrite]) -> Iterator[Change]:
    """The rewrites of one function, in the order in which they were made."""
    known = {**after.by_name, **before.by_name}
    declarations = [function for function in known.values() if not function.blocks]
    module = replace(before, functions=tuple(known.values()))
    body = Body(before.by_name[rewrites[0].remark.function], module)
    for rewrite in rewrites:
        yield Change(rewrite, body, declarations)
