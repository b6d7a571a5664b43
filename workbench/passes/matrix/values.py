"""A matrix on its way to being lowered: something that can give any of its lanes as a vector.

Transposes, loads and lane-wise operations cost nothing until a user picks lanes from them. That
is how a transpose folds into a multiply, a load or a store.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench.ir.constants import Const, from_lanes, poison
from workbench.ir.types import Type, integer
from workbench.passes.matrix.emit import Emitter, Index
from workbench.passes.matrix.intrinsics import Shape, lanewise_like
from workbench.passes.matrix.machine import is_regular
from workbench.passes.matrix.vectors import Lane, Vector, lanes_of, padded, type_of
from workbench.rewrite.build import Value, new
from workbench.rewrite.nodes import Node


def is_run(indices: Sequence[int]) -> bool:
    return list(indices) == list(range(indices[0], indices[0] + len(indices)))


@dataclass(eq=False)
class Matrix:
    out: Emitter
    element: Type
    size: int

    @property
    def height(self) -> int:
        """The length of the columns in which it is held; 0 if any will do."""
        return 0

    @property
    def inputs(self) -> Sequence["Matrix"]:
        """What it is still to be computed from."""
        return ()

    @functools.cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.inputs), default=0)

    @property
    def is_pending(self) -> bool:
        """It holds a product that only loops can compute, so no lanes can be picked yet."""
        return any(each.is_pending for each in self.inputs)

    @functools.cached_property
    def register_lanes(self) -> int:
        return self.out.machine.lanes(self.element)

    def pick(self, indices: Sequence[int], height: int = 0) -> Vector:
        return self.out.plan.gather(self.lanes(indices, height))

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        """Scattered lanes come from registers that each hold part of one `height`-long column."""
        if len(indices) > 1 and is_run(indices):
            return self.run(indices[0], len(indices))
        return self.from_registers(indices, height)

    def from_registers(self, indices: Sequence[int], height: int) -> list[Lane]:
        height, width = height or self.size, self.register_lanes
        cells: dict[int, list[Lane]] = {}
        found = []
        for index in indices:
            row = index % height
            start = index - row % width
            if start not in cells:
                cells[start] = self.run(start, min(width, height - row + row % width))
            found.append(cells[start][index - start])
        return found

    def run(self, start: int, count: int) -> list[Lane]:
        """Consecutive lanes."""
        raise NotImplementedError

    def tile(self, row: Index, column: Index, shape: Shape) -> "Matrix":
        """A part of it. Only what `loops.tileable` gives has tiles."""
        raise NotImplementedError


@dataclass(eq=False)
class Registers(Matrix):
    held: Sequence[Lane]
    rows: int
    runs: Mapping[range, Vector] = field(default_factory=dict)  # they overlap, unlike `held`

    @property
    def height(self) -> int:
        return self.rows

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        run = range(indices[0], indices[0] + len(indices))
        if run in self.runs and is_run(indices):
            return lanes_of(self.runs[run], len(run))
        return [self.held[index] for index in indices]


@dataclass(eq=False)
class Flat(Matrix):
    """One vector of the input: an argument, a constant, or what another instruction gave."""

    value: Node

    def pick(self, indices: Sequence[int], height: int = 0) -> Vector:
        bits = self.value.constant.lanes if self.value.constant else None
        if not bits:
            return super().pick(indices, height)
        width = padded(len(indices))
        chosen = [bits[indices[at % len(indices)]] for at in range(width)]
        return self.out.plan.existing(from_lanes(type_of(self.element, width), chosen))

    def run(self, start: int, count: int) -> list[Lane]:
        width = padded(count)
        mask = [*range(start, start + count), *[None] * (width - count)]

        def make() -> Value:
            if count == 1:
                return new("extractelement", self.value, start, name="element")
            if count == width == self.size:
                return self.value
            return new("shufflevector", self.value, poison(self.value.type), mask, name="part")

        cost = 0 if start % self.register_lanes == 0 else 1 + start % width / width
        planned = Vector(self.element, width, make, cost=cost)
        return lanes_of(self.out.plan.once((self.value, start, count), planned), count)


@dataclass(eq=False)
class Splat(Matrix):
    scalar: Node | Const

    def pick(self, indices: Sequence[int], height: int = 0) -> Vector:
        bits = self.scalar.lanes if isinstance(self.scalar, Const) else None
        if not bits:
            return super().pick(indices, height)
        width = padded(len(indices))
        return self.out.plan.existing(from_lanes(type_of(self.element, width), bits * width))

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        return [(self.out.plan.existing(self.scalar), 0)] * len(indices)

    def tile(self, row: Index, column: Index, shape: Shape) -> Matrix:
        return replace(self, size=shape.size)


@dataclass(eq=False)
class Transposed(Matrix):
    source: Matrix
    source_shape: Shape

    @property
    def height(self) -> int:
        return self.source_shape.columns

    @property
    def inputs(self) -> Sequence[Matrix]:
        return (self.source,)

    def pick(self, indices: Sequence[int], height: int = 0) -> Vector:
        return self.source.pick(*self._in_source(indices, height))

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        return self.source.lanes(*self._in_source(indices, height))

    def _in_source(self, indices: Sequence[int], height: int) -> tuple[list[int], int]:
        shape = self.source_shape
        return [shape.source_lane(index) for index in indices], height and shape.rows

    def tile(self, row: Index, column: Index, shape: Shape) -> Matrix:
        return transpose(self.source.tile(column, row, shape.flipped), shape.flipped)


def transpose(matrix: Matrix, shape: Shape) -> Matrix:
    """`shape` is that in which `matrix` is read."""
    if isinstance(matrix, Transposed) and matrix.source_shape == shape.flipped:
        return matrix.source
    if shape.is_vector or isinstance(matrix, Splat):
        return matrix
    return Transposed(matrix.out, matrix.element, matrix.size, matrix, shape)


@dataclass(eq=False)
class Lanewise(Matrix):
    node: Node
    operands: Sequence[Matrix | Node]  # a node is a scalar, such as the condition of a select
    _runs: dict[tuple[int, int], Vector] = field(default_factory=dict, init=False)

    @property
    def height(self) -> int:
        return next(filter(None, (each.height for each in self.inputs)), 0)

    @property
    def inputs(self) -> Sequence[Matrix]:
        return [each for each in self.operands if isinstance(each, Matrix)]

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        if len(indices) == 1:
            return self.run(indices[0], 1)
        return super().lanes(indices, height and (self.height or height))

    def run(self, start: int, count: int) -> list[Lane]:
        plan, width, indices = self.out.plan, padded(count), range(start, start + count)
        if (key := (start, count)) not in self._runs:
            operands = [self._operand(each, indices) for each in self.operands]

            def make(*values: Value) -> Value:
                return lanewise_like(self.node, list(values), width)

            cost = self.out.machine.arithmetic_cost(self.element, width)
            planned = Vector(self.element, width, make, operands, cost)
            self._runs[key] = plan.once((self.node, *operands), planned)
        return lanes_of(self._runs[key], count)

    def _operand(self, operand: Matrix | Node, indices: range) -> Vector:
        if isinstance(operand, Matrix):
            return operand.pick(indices, operand.height)
        return self.out.plan.existing(operand)

    def tile(self, row: Index, column: Index, shape: Shape) -> Matrix:
        tiles = [x.tile(row, column, shape) if isinstance(x, Matrix) else x for x in self.operands]
        return replace(self, size=shape.size, operands=tiles)


@dataclass(eq=False)
class Widened(Matrix):
    """An integer extension that is made last, after lanes are picked or spread.

    AArch64 multiplies narrow lanes into wide ones, if nothing stands between the two.
    """

    op: str
    source: Matrix
    is_last: bool = True

    @property
    def height(self) -> int:
        return self.source.height

    @property
    def inputs(self) -> Sequence[Matrix]:
        return (self.source,)

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        source = self.source
        if not is_run(indices) and not (self.is_last and len(set(indices)) == 1):
            return super().lanes(indices, height)
        is_aligned = (
            (source.height or len(indices)) % len(indices) == 0 == indices[0] % len(indices)
        )
        if self.is_last and isinstance(source, Widened) and is_aligned:
            narrow = self.out.plan.gather(source.from_registers(indices, source.height))
        else:
            narrow = source.pick(indices, height)
        return lanes_of(self._extended(narrow), len(indices))

    def run(self, start: int, count: int) -> list[Lane]:
        return self.lanes(range(start, start + count), self.height)

    def _extended(self, narrow: Vector) -> Vector:
        def make(value: Value) -> Value:
            return new(self.op, value, type=type_of(self.element, narrow.width), name="wide")

        planned = Vector(self.element, narrow.width, make, (narrow,), 0.2)
        return self.out.plan.once((self.op, self.element, narrow), planned)

    def tile(self, row: Index, column: Index, shape: Shape) -> Matrix:
        return replace(self, size=shape.size, source=self.source.tile(row, column, shape))


def widened(matrix: Matrix, op: str, element: Type) -> Matrix:
    """In two steps where it more than doubles: the first fills whole registers."""
    if element.bits > 2 * matrix.element.bits and is_regular(element):
        matrix = Widened(matrix.out, integer(element.bits // 2), matrix.size, op, matrix, False)
    return Widened(matrix.out, element, matrix.size, op, matrix)


@dataclass(eq=False)
class Memory(Matrix):
    """Columns of `rows` elements that start `stride` elements apart."""

    pointer: Node
    align: int
    rows: int
    stride: Index
    home: Node | None = None  # the load that it stands for; None for a slot or a tile
    _columns: list[Node] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        # Made now, so that they come before every access.
        if isinstance(self.stride, Node):
            self._columns = [self.pointer]
            self._columns += map(self._column, range(1, self.size // self.rows))

    @property
    def is_dense(self) -> bool:
        return self.stride == self.rows or self.size == self.rows

    @property
    def height(self) -> int:
        return 0 if self.is_dense else self.rows

    def lanes(self, indices: Sequence[int], height: int) -> list[Lane]:
        """Only a load that may happen here can be cut up to suit its user."""
        machine, distinct = self.out.machine, list(dict.fromkeys(indices))
        first, count = distinct[0], len(distinct)
        is_broadcast = machine.vector_bits > 128 and self.out.can_reread(self.home)
        is_scalar = len(indices) == 1 and (machine.is_x86 or self.element.is_integer or height == 1)
        if is_scalar or (is_run(distinct) and is_broadcast):
            found = self.run(first, count)
            return [found[index - first] for index in indices]
        return super().lanes(indices, self.height or height)

    def run(self, start: int, count: int) -> list[Lane]:
        width, limits = padded(count), self.contiguous_around(start)
        may_widen = width <= len(limits) and self.pointer not in self.out.updated
        if start + count <= limits.stop and may_widen:
            first = min(start, limits.stop - width)  # spare lanes stay inside the matrix
            return lanes_of(self._load(first, width), count, start - first)
        return [
            lane for at, n in self.pieces(start, count) for lane in lanes_of(self._load(at, n), n)
        ]

    def contiguous_around(self, index: int) -> range:
        start = index - index % self.rows
        return range(self.size) if self.is_dense else range(start, start + self.rows)

    def pieces(self, start: int, count: int) -> list[tuple[int, int]]:
        """A run cut into accesses: each contiguous, and a power of two long."""
        found, end = [], start + count
        while start < end:
            room = min(end, self.contiguous_around(start).stop) - start
            found.append((start, 1 << room.bit_length() - 1))
            start += found[-1][1]
        return found

    def address(self, index: int) -> tuple[Value, int]:
        """The pointer to an element, and the alignment that it is sure to have."""
        column, row = divmod(index, self.rows)
        step = self.out.layout.size(self.element)
        if isinstance(self.stride, int):
            offset = column * self.stride + row
            return self._step(self.pointer, offset), math.gcd(self.align, offset * step)
        align = math.gcd(self.align, step if column else row * step)
        return self._step(self._columns[column], row), align

    def tile(self, row: Index, column: Index, shape: Shape) -> "Memory":
        out, stride = self.out, self.stride
        pointer = out.insert(self._step(self._column(column), row))
        align = math.gcd(self.align, out.layout.size(self.element))
        return Memory(out, self.element, shape.size, pointer, align, shape.rows, stride)

    def _column(self, column: Index) -> Node:
        out, offset = self.out, self.stride
        if isinstance(column, int) and isinstance(offset, int):
            offset *= column
        elif column == 0:
            offset = 0
        elif offset == 1:
            offset = column
        elif column != 1:
            offset = out.insert(new("mul", out.index(offset), out.index(column), name="offset"))
        return out.insert(self._step(self.pointer, offset))

    def _step(self, pointer: Node, count: Index) -> Value:
        if count == 0:
            return pointer
        index = self.out.index(count)
        return new("getelementptr", pointer, index, element=self.element, name="address")

    def _load(self, start: int, width: int) -> Vector:
        def make() -> Value:
            pointer, align = self.address(start)
            name = self.pointer.name if self.pointer.op == "argument" else "loaded"
            return new("load", pointer, type=type_of(self.element, width), align=align, name=name)

        planned = Vector(
            self.element,
            width,
            make,
            cost=self.out.machine.access_cost,
            is_load=True,
            home=self.home,
        )
        return self.out.plan.once((self, start, width), planned)
