"""A matrix that comes through a phi: one phi for each register, or a stack slot if it is large."""

from collections.abc import Callable

from workbench.ir.constants import poison
from workbench.passes.matrix.emit import Emitter
from workbench.passes.matrix.intrinsics import Shape
from workbench.passes.matrix.loops import is_large, new_slot, spill, write
from workbench.passes.matrix.memory import Memory
from workbench.passes.matrix.pieces import cuts_of, held_in, picked
from workbench.passes.matrix.recurrences import is_delayed_by_shuffles
from workbench.passes.matrix.values import Flat, Matrix
from workbench.passes.matrix.vectors import padded, type_of
from workbench.rewrite.build import Value, new
from workbench.rewrite.nodes import BlockNode, Node


class Phi:
    def __init__(self, out: Emitter, node: Node, rows: int) -> None:
        self._out, self._node, self._rows = out, node, rows
        # Loops may split the predecessors later on, but each keeps its terminator.
        self._ends = [block.last for block in node.operands[1::2] if isinstance(block, BlockNode)]
        self._inbox: Memory | None = None
        self._parts: dict[range, Node] = {}
        self.value: Matrix
        whole = Flat(out, node.type.scalar, node.type.lanes, node)
        if is_large(whole):
            # Copied out at once: a predecessor may fill the slot and then branch elsewhere.
            self._inbox = new_slot(out, whole.element, whole.size)
            self.value = spill(self._inbox)
            return
        shape = Shape(rows, whole.size // rows)
        options = cuts_of(whole, shape)
        is_delayed = any(is_delayed_by_shuffles(user, out.fn.target) for user in node.uses)
        if is_delayed or rows != padded(rows):
            options = tuple(cut for cut in options if not cut.is_flat)
        for run in min(options, key=lambda cut: len(cut.runs)).runs:
            operands: list[Value] = list(node.operands)
            operands[::2] = [poison(type_of(whole.element, padded(len(run))))] * len(self._ends)
            name = "carried" if node.name[1:].isdigit() else node.name
            self._parts[run] = out.insert(new("phi", *operands, flags=node.flags, name=name), node)
        vectors = list(map(out.plan.existing, self._parts.values()))
        self.value = held_in(whole, rows, list(self._parts), vectors)

    def connect(self, matrix_of: Callable[[Node], Matrix]) -> None:
        """Give it its incoming values, once all of them are lowered."""
        out = self._out
        for number, end in enumerate(self._ends):
            if end is None or end not in out.writes.positions:
                continue  # never reached
            out.move_to(end)
            matrix = matrix_of(self._node.operands[2 * number])
            if self._inbox:
                write(matrix, self._inbox)
                continue
            pieces = picked(matrix, list(self._parts), self._rows)
            for part, piece in zip(self._parts.values(), pieces, strict=True):
                out.fn.set_operand(part, 2 * number, out.place(piece))
