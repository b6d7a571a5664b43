"""A function opened for change: linked blocks with use lists, and the few edits that exist."""

from collections.abc import Iterator, Mapping, Sequence

from workbench.ir.constants import Const, poison
from workbench.ir.core import (
    Block,
    DebugRecord,
    Function,
    Global,
    Header,
    Instruction,
    Module,
    Operand,
    Parameter,
)
from workbench.ir.metadata import MetadataNode
from workbench.ir.opcodes import TERMINATORS
from workbench.ir.types import VOID
from workbench.rewrite.nodes import BlockNode, Node


class Body:
    """Edits take ids, so that a logged call can be made again on a fresh `Body`."""

    def __init__(self, function: Function, module: Module) -> None:
        self.module, self.header = module, function.header
        self.nodes: dict[Operand, Node] = {}
        self.blocks: list[BlockNode] = []
        self.last_visited: Node | None = None  # where a pass was, should it raise
        self.graph_changes = 0  # counts the edits to blocks and branches
        self._records = dict(function.debug_records)
        self._stands_for: dict[Operand, Operand] = {}
        self.set_header(function.header)
        self._open(function.blocks)

    def _open(self, blocks: Sequence[Block]) -> None:
        nodes = self.nodes
        for each in blocks:
            block = nodes[each.id] = BlockNode(self, each.id, each.name)
            self.blocks.append(block)
            last = None
            for inst in each.instructions:
                node = nodes[inst.id] = Node(self, inst.id, inst.op, inst.type, inst.name, inst)
                node.block, node.previous = block, last
                if last:
                    last.next = node
                else:
                    block.first = node
                last = node
            block.last = last
        for each in blocks:
            self._add_uses(*each.instructions)

    def close(self) -> None:
        """Undo the links, so that the nodes are freed now and not by the cycle collector."""
        for node in self.nodes.values():
            node._uses.clear()
            node.block = node.previous = node.next = None
        self.nodes.clear()
        self.blocks.clear()
        self.last_visited = None

    def node(self, ref: Operand) -> Node:
        found = self.nodes.get(ref)
        if found is None:
            assert isinstance(ref, Const)
            found = self.nodes[ref] = Node(self, ref, "constant", ref.type, ref.text)
        return found

    def values(self) -> Mapping[int, Parameter | Instruction]:
        """As a snapshot's, but it follows the edits."""
        return _Values(self)

    def set_header(self, header: Header) -> None:
        self.header = header
        for id, name, type, _ in header.parameters:
            node = self.nodes.setdefault(id, Node(self, id, "argument", type, name))
            node.name, node.type = name, type

    def set_blocks(self, blocks: Sequence[Block]) -> None:
        for node in self.nodes.values():
            node._uses.clear()
            node.block = None
        self.blocks, self._records = [], {}
        self.graph_changes += 1
        self._open(blocks)

    def define(self, name: str, definition: Global | MetadataNode) -> None:
        """It is the module that changes: `assemble` reads this edit from the log."""

    def insert(self, inst: Instruction, block: int, before: int | None) -> None:
        node = self.nodes[inst.id] = Node(self, inst.id, inst.op, inst.type, inst.name, inst)
        self._link(node, self._block(block), None if before is None else self.nodes[before])
        self._add_uses(inst)

    def update(self, inst: Instruction) -> None:
        node = self.nodes[inst.id]
        self._drop_uses(node)
        node.instruction, node.name, node.op, node.type = inst, inst.name, inst.op, inst.type
        self._add_uses(inst)

    def replace_uses(self, old: int, new: Operand, spare_new: bool) -> None:
        node, by = self.nodes[old], self.node(new)
        self.graph_changes += isinstance(node, BlockNode)
        for use in list(node._uses):
            user, slot = use
            if spare_new and user is by:
                continue
            assert user.instruction
            id, name, op, type, operands, flags, details, metadata = user.instruction
            operands = (*operands[:slot], new, *operands[slot + 1 :])
            user.instruction = Instruction(id, name, op, type, operands, flags, details, metadata)
            del node._uses[use]
            by._uses[use] = None
        if self._records:
            self._stands_for[old] = new

    def remove(self, id: int) -> None:
        node = self.nodes[id]
        self._drop_uses(node)
        self._leave(node)

    def move(self, id: int, block: int, before: int | None) -> None:
        node = self.nodes[id]
        self._leave(node)
        self._link(node, self._block(block), None if before is None else self.nodes[before])

    def remove_blocks(self, ids: frozenset[int]) -> None:
        """Empty ones."""
        self.blocks = [block for block in self.blocks if block.id not in ids]

    def add_block(self, id: int, name: str, after: int) -> None:
        block = self.nodes[id] = BlockNode(self, id, name)
        self.blocks.insert(self.blocks.index(self._block(after)) + 1, block)

    def move_tail(self, first: int, block: int) -> None:
        """Move an instruction, and all after it in its block, to the end of another block."""
        node: Node | None = self.nodes[first]
        self.graph_changes += 1
        while node:
            following = node.next
            self._unlink(node)
            self._link(node, self._block(block), None)
            node = following

    def snapshot(self) -> Function:
        blocks = tuple(
            Block(block.ref, block.name, tuple([node.instruction for node in block.nodes()]))  # type: ignore[arg-type,misc]
            for block in self.blocks
        )
        records = {
            id: tuple(DebugRecord(r.template, tuple(map(self._survivor, r.operands))) for r in each)
            for id, each in self._records.items()
        }
        return Function(self.header, blocks, records)

    def _leave(self, node: Node) -> None:
        """The debug records before it stay where they are."""
        if node.id in self._records:
            records = self._records.pop(node.id)
            if heir := node.next or node.previous:
                self._records[heir.id] = records + self._records.get(heir.id, ())
        self._unlink(node)

    def _survivor(self, ref: Operand) -> Operand:
        while isinstance(ref, int) and self.nodes[ref].instruction and not self.nodes[ref].block:
            ref = self._stands_for.get(ref, poison(VOID))
        return ref

    def _block(self, id: int) -> BlockNode:
        block = self.nodes[id]
        assert isinstance(block, BlockNode)
        return block

    def _add_uses(self, *instructions: Instruction) -> None:
        nodes = self.nodes
        for id, _, op, _, operands, _, _, _ in instructions:
            node = nodes[id]
            if op in TERMINATORS:
                self.graph_changes += 1
            for slot, ref in enumerate(operands):
                (nodes[ref] if ref in nodes else self.node(ref))._uses[node, slot] = None

    def _drop_uses(self, node: Node) -> None:
        assert node.instruction
        self.graph_changes += node.op in TERMINATORS
        for slot, ref in enumerate(node.instruction.operands):
            del self.nodes[ref]._uses[node, slot]

    @staticmethod
    def _link(node: Node, block: BlockNode, before: Node | None) -> None:
        previous = before.previous if before else block.last
        node.block, node.previous, node.next = block, previous, before
        if previous:
            previous.next = node
        else:
            block.first = node
        if before:
            before.previous = node
        else:
            block.last = node

    @staticmethod
    def _unlink(node: Node) -> None:
        assert node.block
        if node.previous:
            node.previous.next = node.next
        else:
            node.block.first = node.next
        if node.next:
            node.next.previous = node.previous
        else:
            node.block.last = node.previous
        node.block = node.previous = node.next = None


class _Values(Mapping[int, Parameter | Instruction]):
    def __init__(self, body: Body) -> None:
        self._nodes = body.nodes
        self._parameters = {each.id: each for each in body.header.parameters}

    def __getitem__(self, id: int) -> Parameter | Instruction:
        return self._nodes[id].instruction or self._parameters[id]

    def __iter__(self) -> Iterator[int]:
        yield from self._parameters
        yield from (node.id for node in self._nodes.values() if node.block)

    def __len__(self) -> int:
        return sum(1 for _ in self)
