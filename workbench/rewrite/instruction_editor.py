"""The editor's core: it changes instructions and logs each change, which is the provenance."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from workbench.ir.constants import Const, Number, constant
from workbench.ir.core import Block, Function, Global, Header, Instruction, Module, Operand
from workbench.ir.forms import Extras, make_form
from workbench.ir.function_attributes import denormal_mode
from workbench.ir.metadata import Attachments, MetadataNode
from workbench.ir.tokens import quoted
from workbench.ir.types import VOID, Type, parse_type
from workbench.numerics.denormals import DenormalMode
from workbench.rewrite.body import Body
from workbench.rewrite.build import VALUE_TYPES, New, Value, checked_flags, copy_of
from workbench.rewrite.merge import merged
from workbench.rewrite.nodes import BlockNode, Node
from workbench.rewrite.remarks import Declined, Remark, RemarkKind, Rewrite
from workbench.support.errors import WorkbenchError
from workbench.targets.chips import Target


@dataclass
class Session:
    """What the editors of one pass over one module share."""

    module: Module
    target: Target
    pass_name: str
    next_id: int
    remarks: list[Remark] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)


class InstructionEditor:
    def __init__(self, function: Function, session: Session) -> None:
        self.original, self.module, self.target = function, session.module, session.target
        self.focus: tuple[str, Node | None] = "", None  # the rule and node at work, for errors
        self._session, self._body = session, Body(function, session.module)
        self._names = {node.name for node in self._body.nodes.values()}
        self._name_counts: Counter[str] = Counter()
        self._modes: dict[Type, DenormalMode] = {}
        self._grouping = False
        self._start_rewrite()

    def _start_rewrite(self) -> None:
        self._edits: list[tuple[Any, ...]] = []
        self._matched: list[Instruction] = []
        self._created: dict[Node, None] = {}
        self._erased: list[Instruction] = []
        self._replaced: list[tuple[int, Operand]] = []
        self._because = ""

    # Reading

    @property
    def header(self) -> Header:
        return self._body.header

    @property
    def blocks(self) -> list[BlockNode]:
        return list(self._body.blocks)

    @property
    def arguments(self) -> list[Node]:
        return [self._body.nodes[parameter.id] for parameter in self.header.parameters]

    def __iter__(self) -> Iterator[Node]:
        """Every instruction, in order."""
        for block in self.blocks:
            yield from block

    @property
    def last_visited(self) -> Node | None:
        return self._body.last_visited

    def node(self, ref: Operand) -> Node:
        return self._body.node(ref)

    def constant(self, type: Type | str, value: Number | Literal["undef", "poison"]) -> Node:
        """A float is rounded once, and an integer wraps."""
        type = parse_type(type) if isinstance(type, str) else type
        if isinstance(value, str) and value in ("undef", "poison"):
            return self.node(Const(type, value))
        if isinstance(value, str) or not (type.format or type.is_integer):
            raise WorkbenchError(f"{value!r} is no constant of the type {type}")
        return self.node(constant(type, value))

    def denormals(self, type: Type) -> DenormalMode:
        """The mode in which this function computes on `type`."""
        if type not in self._modes:
            self._modes[type] = denormal_mode(self.original, type)
        return self._modes[type]

    def snapshot(self) -> Function:
        """The function as it is now, for an analysis."""
        return self._body.snapshot()

    # Saying why

    def remark(
        self, kind: RemarkKind, code: str, text: str, node: Node | None = None, *, rule: str = ""
    ) -> Remark:
        id = node.instruction.id if node and node.instruction else None
        place = repr(node) if node else ""
        remark = Remark(
            kind, code, text, self._session.pass_name, rule, self.header.name, place, id
        )
        self._session.remarks.append(remark)
        return remark

    @contextlib.contextmanager
    def rewrite(
        self, rule: str, root: Node | None, because: str, matched: Iterable[Node] = ()
    ) -> Iterator[None]:
        """The edits inside are one rewrite. A failed `require` before them becomes the remark."""
        self.begin(rule, root, matched)
        try:
            yield
        except Declined as declined:
            self.remark("declined", declined.code, declined.text, root, rule=rule)
        self.end(because)

    def begin(self, rule: str, root: Node | None, matched: Iterable[Node]) -> None:
        self.focus, self._grouping = (rule, root), True
        self._matched = [node.instruction for node in (root, *matched) if node and node.instruction]

    def end(self, because: str) -> Rewrite | None:
        """Log the edits since the last rewrite, if there are any."""
        rule, root = self.focus
        self.focus, self._grouping = ("", None), False
        if not self._edits:
            self._matched = []
            return None
        rule = rule or self._session.pass_name
        created = [node.instruction for node in self._created if node.block and node.instruction]
        matched: dict[int, Instruction] = {}
        for inst in self._matched:
            matched.setdefault(inst.id, inst)
        rewrite = Rewrite(
            self.remark("fired", rule, self._because or because, root, rule=rule),
            tuple(matched.values()),
            tuple(created),
            tuple(self._erased),
            tuple(self._replaced),
            tuple(self._edits),
        )
        self._session.rewrites.append(rewrite)
        self._start_rewrite()
        return rewrite

    # Changing

    def insert(self, value: Value, *, before: Node) -> Node:
        """Place a `new(...)`, and those among its operands. Before a block means at its end."""
        return self._place(value, before, None)

    def clone(self, node: Node, *, before: Node, using: Mapping[Node, Node] | None = None) -> Node:
        """Insert a copy. `using` gives what stands for an operand in it, blocks included."""
        self._check_live(node)
        operands = [(using or {}).get(each, each) for each in node.operands]
        return self.insert(copy_of(node, *operands), before=before)

    def move(self, node: Node, *, before: Node, because: str = "") -> None:
        """Before a block means at its end. Whether it may move is for the pass to ask."""
        inst = self._check_live(node)
        block, successor = self._position(before)
        if successor is not node and (node.block, node.next) != (block, successor):
            self._matched.append(inst)
            self._edit("move", node.ref, block.ref, successor and successor.ref)
            self._commit(node, because or f"moved to {block}")

    def replace(self, node: Node, by: Value | Number, *, because: str = "") -> Node:
        """Put `by` in place of `node`, and erase `node` and the operands that only it used."""
        self._check_live(node)
        if not isinstance(by, VALUE_TYPES):
            if not isinstance(by, int | float) or not (node.type.format or node.type.is_integer):
                raise WorkbenchError(
                    f"{node} cannot be replaced by {by!r}: give a node or new(...)"
                )
            by = constant(node.type, by)
        if by is node:
            return node
        if by.type != node.type:
            raise WorkbenchError(f"{node} has the type {node.type}, but its replacement {by.type}")
        anchor = node if isinstance(by, New) and by.op == "phi" else node.past_phis
        result = self._place(by, anchor, node)
        if result.name != node.name and result in self._created and result.next is node:
            # Keeping the name keeps every user's line as it was.
            self._edit("update", self._check_live(result)._replace(name=node.name))
        if isinstance(by, New):
            self._because = self._because or by.because
        self._replace_uses(node, result, spare_by=False)
        self._erase(node)
        self._commit(node, because or f"replaced by {result}")
        return result

    def replace_uses(self, node: Node, by: Node, *, because: str = "") -> None:
        """As `replace`, but `node` stays, and `by` may use it."""
        self._replace_uses(node, by, spare_by=True)
        self._commit(node, because or f"its users now use {by}")

    def erase(self, node: Node, *, because: str = "") -> None:
        """Erase an unused instruction, and the operands that only it used."""
        self._check_live(node)
        self._erase(node)
        self._commit(node, because or "erased")

    def set_operand(self, node: Node, slot: int, value: Value, *, because: str = "") -> None:
        inst = self._check_live(node)
        operands = list(inst.operands)
        operands[slot] = self._place(value, node, None).ref
        self._update(node, inst._replace(operands=tuple(operands)), because or "operand changed")

    def set_flags(self, node: Node, flags: Iterable[str], *, because: str = "") -> None:
        inst = self._check_live(node)._replace(flags=checked_flags(flags))
        self._update(node, inst, because or "flags changed")

    def set_header(self, header: Header, *, because: str = "") -> None:
        self._edit("set_header", header)
        self._commit(None, because or "signature changed")

    def define(self, name: str, definition: Global | MetadataNode) -> None:
        """Add a global variable or a node such as `!7` to the module, or replace that one."""
        self._edit("define", name, definition)
        self._commit(None, f"{name} defined")

    def new_metadata_name(self) -> str:
        number = self._new_id()
        while f"!{number}" in self.module.metadata:
            number = self._new_id()
        return f"!{number}"

    def blank(self) -> Self:
        """An editor of an empty function with the same header, to write a body for `set_body`."""
        op, void, details = make_form("ret", (), Extras())
        end = Instruction(self._new_id(), "", op, void, (), frozenset(), details)
        function = Function(self.header, (Block(self._new_id(), "%entry", (end,)),))
        blank = type(self)(function, replace(self._session, remarks=[], rewrites=[]))
        blank._grouping = True
        return blank

    def set_body(self, written: Self, *, because: str = "") -> None:
        """Take what was written in a `blank()`. Instructions that read as before keep their ids."""
        self._session.next_id = max(self._session.next_id, written._session.next_id)
        place = _attachments(self.focus[1], "dbg")
        blocks, created, erased = merged(self.snapshot(), written.snapshot(), place)
        self._edit("set_blocks", blocks)
        self._names |= written._names
        written._body.close()
        self._created.update((self._body.nodes[id], None) for id in created)
        self._erased += erased
        self._commit(None, because or "written anew")

    def _edit(self, method: str, *arguments: object) -> None:
        getattr(self._body, method)(*arguments)
        self._edits.append((method, *arguments))

    def _commit(self, root: Node | None, because: str) -> None:
        if not self._grouping:
            self.focus = "", root
            if root and root.instruction:
                known = [each for each in self._matched if each.id == root.id]
                self._matched.insert(0, known[0] if known else root.instruction)
            self.end(because)

    def _update(self, node: Node, inst: Instruction, because: str) -> None:
        if inst != node.instruction:
            self._change(node, inst)
            self._commit(node, because)

    def _change(self, node: Node, inst: Instruction) -> None:
        if inst != node.instruction:
            if node not in self._created:
                self._matched.append(self._check_live(node))
            self._edit("update", inst)

    def _replace_uses(self, node: Node, by: Node, *, spare_by: bool) -> None:
        if node.type != VOID:
            self._edit("replace_uses", node.ref, by.ref, spare_by)
            self._replaced.append((node.id, by.ref))

    def _erase(self, root: Node) -> None:
        if users := root._uses and [user for user, _ in root._uses if user is not root]:
            raise WorkbenchError(f"{root} cannot be erased: `{users[0].text}` still uses it")
        dead = [root]
        while dead:
            node = dead.pop()
            operands = node.operands
            if node.instruction and node not in self._created:
                self._erased.append(node.instruction)
            self._edit("remove", node.ref)
            for operand in operands:
                if not operand._uses and operand.block and operand.is_removable:
                    if operand not in dead:
                        dead.append(operand)

    def _place(self, value: Value, anchor: Node, replaced: Node | None) -> Node:
        if not isinstance(value, New):
            return self._own(value)
        placed: dict[New, Node] = {}
        pending = [value]
        while pending:
            top, operands, waiting = pending[-1], [], []
            for each in top.operands:
                if not isinstance(each, New):
                    operands.append(self._own(each))
                elif each in placed:
                    operands.append(placed[each])
                else:
                    waiting.append(each)
            if waiting:
                pending += reversed(waiting)
            elif pending.pop() not in placed:
                if replaced in operands:
                    raise WorkbenchError(f"the replacement of {replaced} uses {replaced} itself")
                inherits = top is value and anchor is replaced
                placed[top] = self._insert(top, operands, anchor, anchor.name if inherits else "")
        return placed[value]

    def _insert(self, spec: New, operands: list[Node], anchor: Node, name: str) -> Node:
        block, successor = self._position(anchor)
        near = (self._grouping and self.focus[1]) or successor or block.last
        if not name and spec.type != VOID:
            name = self._unique(spec.name or spec.op.rpartition(".")[2])
        id, refs = self._new_id(), tuple([operand.ref for operand in operands])
        metadata = _attachments(near, "dbg")
        if anchor.op == spec.op == "br":  # it takes over the loop's pragmas
            metadata += _attachments(anchor, "llvm.loop")
        inst = Instruction(id, name, spec.op, spec.type, refs, spec.flags, spec.details, metadata)
        self._edit("insert", inst, block.ref, successor and successor.ref)
        node = self._body.nodes[id]
        self._created[node] = None
        return node

    def _position(self, before: Node) -> tuple[BlockNode, Node | None]:
        if isinstance(before, BlockNode):
            return before, before.terminator
        self._check_live(before)
        assert before.block
        return before.block, before

    def _own(self, value: Node | Const) -> Node:
        if isinstance(value, Const):
            return self._body.node(value)
        if value._body is not self._body:
            raise WorkbenchError(f"{value} belongs to another function or an earlier run")
        if value.instruction and not value.block:
            self._check_live(value)
        return value

    def _check_live(self, node: Node) -> Instruction:
        if not isinstance(node, Node) or not node.instruction:
            raise WorkbenchError(f"{node!r} is no instruction")
        if not node.block:
            raise WorkbenchError(
                f"`{node.text}` has been erased already, by itself or along with its last user"
            )
        return node.instruction

    def _new_id(self) -> int:
        self._session.next_id += 1
        return self._session.next_id - 1

    def _unique(self, hint: str) -> str:
        stem = hint.lstrip("%").replace('"', "")
        stem = f"v{stem}" if not stem or stem[0].isdigit() else stem
        name = f"%{quoted(stem)}"
        quote = '"' * name.endswith('"')
        while name in self._names:
            self._name_counts[stem] += 1
            name = f"%{quote}{stem}.{self._name_counts[stem]}{quote}"
        self._names.add(name)
        return name


def _attachments(node: Node | None, kind: str) -> Attachments:
    metadata = node.instruction.metadata if node and node.instruction else ()
    return tuple([each for each in metadata if each.kind == kind]) if metadata else ()
