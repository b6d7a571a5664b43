"""Where each float came from, through shuffles, selects, phis, calls and memory.

An observer gives a number to every float that a run computes, and keeps those numbers beside the
values as they move. A number is checked against its value when it is used, so a move that is not
followed here only makes the value look like an input.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from workbench.checker.execution.accesses import access_of
from workbench.checker.execution.programs import Program, function_flags
from workbench.checker.permission.shadow import Column, ShadowMemory
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Operand
from workbench.ir.opcodes import opcode, ops_where
from workbench.ir.types import Type
from workbench.numerics.arithmetic import Arithmetic
from workbench.numerics.arrays import Array
from workbench.numerics.denormals import FLUSH, IEEE, DenormalMode
from workbench.sim.choices import OTHER_FORM
from workbench.sim.launch import apply
from workbench.sim.machine import Event
from workbench.sim.modes import arithmetic_for, fmuladd_form
from workbench.sim.ops.table import immediate
from workbench.sim.values import Datum, Value

MAD = "llvm.amdgcn.fmad.ftz"
ARITHMETIC = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "llvm.fma": "fma"}
# They keep their first operand's size.
COPIES = {"fneg", "llvm.fabs", "llvm.copysign", "fpext", "llvm.canonicalize"}
EXTREMES = {f"llvm.{m}{kind}" for m in ("min", "max") for kind in ("num", "imum", "imumnum")}
KEEPS = {"freeze", "bitcast", "llvm.arithmetic.fence"}
# By opcode, the operands whose lanes it rearranges.
REARRANGES = {
    op: opcode(op).copies
    for op in ops_where(lambda row: row.copies) - KEEPS - {"extractvalue", "insertvalue"}
} | {"llvm.vector.reverse": (0,)}
_REDUCTIONS = {"llvm.vector.reduce.fadd": "add", "llvm.vector.reduce.fmul": "mul"}
_NO_MARKS = np.zeros((1, 1), np.uint8)


class Lanes(NamedTuple):
    """Floats with their numbers. `ids` is (rows, lanes); the others may have one row."""

    ids: Array
    data: Array
    marks: Array = _NO_MARKS

    def take(self, lanes: Array | slice) -> "Lanes":
        marks = self.marks if self.marks.shape[1] == 1 else self.marks[:, lanes]
        return Lanes(self.ids[:, lanes], self.data[:, lanes], marks)


class Dot(NamedTuple):
    """Two factors' numbers, as [wavefront, block, row, column], and where the product goes."""

    a: Array
    b: Array
    lane: Array
    slot: Array


class Operation(NamedTuple):
    """One rounding at most, on each lane."""

    kind: str  # add, sub, mul, div, fma, dot, narrow or copy; leaf for a value from elsewhere
    arguments: tuple[Lanes, ...] = ()
    live: Array | None = None  # where it really ran; None is everywhere
    flags: frozenset[str] = frozenset()
    mode: Arithmetic = Arithmetic()
    instruction: Instruction | None = None
    exact: bool = False  # it cannot round, short of overflow and underflow
    inner: bool = False  # a step on the way to its instruction's result
    dot: Dot | None = None  # what it adds to its argument


class Flow:
    """Subclasses see each operation in `settle`, and may give it another result."""

    splits_fmuladd = False  # even where the target fuses it

    def __init__(self, program: Program, trials: int) -> None:
        self.program, self.rows = program, trials * program.threads
        self.trial = np.arange(self.rows)[:, None] // program.threads
        self.values = Column(np.float64, np.array(-1).view(np.float64))  # no float has those bits
        self.memory = ShadowMemory(trials, program.threads)
        self.returned = np.zeros((1, 1), np.intp)
        self.lost_track = False  # a computed float went where its number could not follow
        self._ids: dict[Operand, Array] = {}
        self._entering: list[tuple[int, Array | None, Array | None]] = []
        self._flags = {function: function_flags(function) for function in program.reached}
        self._narrowing = {id for function in program.reached for id in _narrowing(function)}
        self._modes: dict[object, Arithmetic] = {}

    def settle(self, operation: Operation, ids: Array, data: Array) -> tuple[Array, Array]:
        """The result and its marks."""
        return data, _NO_MARKS

    def __call__(self, event: Event) -> Datum | None:
        self.follow(event)
        return None

    def follow(self, event: Event) -> Lanes | None:
        """The settled result, if the instruction is float arithmetic."""
        inst = event.instruction
        if inst.op == "phi":  # all of a block's phis read before any of them writes
            chosen = inst.operands[inst.operands.index(event.source) - 1]
            self._entering.append((inst.id, self._ids.get(chosen), event.active))
            return None
        while self._entering:
            self._bind(*self._entering.pop(0))
        result = self._computed(event) if inst.type.format and not event.entering else None
        self._bind(inst.id, result.ids if result else self._moved(event), event.active)
        return result

    def flags_of(self, event: Event) -> frozenset[str]:
        return event.instruction.flags | self._flags.get(event.function, frozenset())

    def mode_of(self, event: Event, slot: int | None = None) -> Arithmetic:
        type = event.instruction.type if slot is None else event.types[slot]
        key = event.function, type.text
        if key not in self._modes:
            self._modes[key] = arithmetic_for(event.function, type, self.program.target)
        return self._modes[key]

    def denormal_mode(self, event: Event) -> DenormalMode:
        """The one that decides whether the instruction flushes."""
        slot = next((i for i, type in enumerate(event.types) if type.format), None)
        mode = self.mode_of(event, slot).mode if slot is not None else IEEE
        narrows = event.instruction.op == "fptrunc"
        return self.mode_of(event).mode if narrows and mode == IEEE else mode

    def operate(self, operation: Operation, data: Array | None = None) -> Lanes:
        if data is None:
            data = getattr(operation.mode, operation.kind)(*(x.data for x in operation.arguments))
        shape = self.rows, data.shape[1]
        ids = np.arange(len(self.values), len(self.values) + shape[0] * shape[1]).reshape(shape)
        data, marks = self.settle(operation, ids, data)
        self.values.append(data, shape)
        return Lanes(ids, data, marks)

    def operand(self, event: Event, slot: int) -> Lanes:
        value, key = event.operands[slot], event.instruction.operands[slot]
        assert isinstance(value, Value)
        ids = self._ids.get(key)
        if ids is None:
            ids = self._ids[key] = self.operate(Operation("leaf"), value.data).ids
        elif not isinstance(key, Const):
            stale = self.values[ids].view(np.int64) != value.data.astype(np.float64).view(np.int64)
            if event.active is not None:
                stale &= event.active[:, None]
            if stale.any():
                leaf = self.operate(Operation("leaf", live=stale), value.data)
                ids = self._ids[key] = np.where(stale, leaf.ids, ids)
        return Lanes(ids, value.data, _NO_MARKS if value.marks is None else value.marks)

    def _bind(self, id: int, ids: Array | None, active: Array | None) -> None:
        if active is not None and id in self._ids:
            ids = np.where(active[:, None], 0 if ids is None else ids, self._ids[id])
        if ids is None:
            self._ids.pop(id, None)
        else:
            whole = len(ids) == self.rows  # broadcasting is slow, even where it changes nothing
            self._ids[id] = ids if whole else np.broadcast_to(ids, (self.rows, ids.shape[1]))

    def _computed(self, event: Event) -> Lanes | None:
        inst, op = event.instruction, event.instruction.op
        handler = _ARITHMETIC_OPS.get(op)
        if op == "fptrunc" and inst.id in self._narrowing:
            handler = Flow._simple
        if handler is None or not isinstance(event.result, Value):
            return None
        live = None if event.active is None else event.active[:, None]
        base = Operation("copy", (), live, self.flags_of(event), self.mode_of(event), inst)
        return handler(self, event, base, event.result.data)

    def _simple(self, event: Event, base: Operation, result: Array) -> Lanes:
        inst = event.instruction
        kind = ARITHMETIC.get(inst.op, "copy")
        count = len(event.operands) if inst.op in ARITHMETIC else 1
        arguments = tuple([self.operand(event, slot) for slot in range(count)])
        exact = kind == "copy" or _never_rounds(inst)
        return self.operate(base._replace(kind=kind, arguments=arguments, exact=exact), result)

    def _multiply_add(self, event: Event, base: Operation, result: Array) -> Lanes:
        inst, form = event.instruction, "mad"
        if inst.op != MAD:
            other = self.program.choice == OTHER_FORM
            form = fmuladd_form(event.function, inst.type, self.program.target, other=other)
        if form == "mad":
            base = base._replace(mode=Arithmetic(FLUSH, "rounded"))
        a, b, c = (self.operand(event, slot) for slot in range(3))
        if form == "fma" and not self.splits_fmuladd:
            return self.operate(base._replace(kind="fma", arguments=(a, b, c)), result)
        product = self.operate(base._replace(kind="mul", arguments=(a, b), inner=True))
        return self.operate(base._replace(kind="add", arguments=(product, c)))

    def _matrix_product(self, event: Event, base: Operation, result: Array) -> Lanes:
        a, b = self.operand(event, 0), self.operand(event, 1)
        height, depth, width = (immediate(x) for x in event.operands[2:] if isinstance(x, Value))
        column, row = np.divmod(np.arange(height * width), height)
        total = None
        for k in range(depth):
            factors = a.take(k * height + row), b.take(column * depth + k)
            term = self.operate(base._replace(kind="mul", arguments=factors, inner=depth > 1))
            summed = base._replace(kind="add", arguments=(total or term, term), inner=k < depth - 1)
            total = self.operate(summed) if total else term
        assert total
        return total

    def _reduction(self, event: Event, base: Operation, result: Array) -> Lanes:
        total, vector = self.operand(event, 0), self.operand(event, 1)
        kind = _REDUCTIONS[event.instruction.op]
        for lane in range(vector.ids.shape[1]):
            term = vector.take(slice(lane, lane + 1))
            total = self.operate(base._replace(kind=kind, arguments=(total, term)))
        return total

    def _moved(self, event: Event) -> Array | None:
        inst, op = event.instruction, event.instruction.op
        known = [self._ids.get(operand) for operand in inst.operands]
        if event.entering:
            # An indirect call has its callee first.
            passed = known[len(known) - len(event.operands) :]
            for parameter, ids in zip(event.entering.parameters, passed, strict=False):
                self._bind(parameter.id, ids, event.active)
        elif op in REARRANGES:
            return self._rearranged(event, known)
        elif op in KEEPS and event.types[0].lanes == inst.type.lanes:
            return known[0]
        elif op in EXTREMES:
            a, b = self.operand(event, 0), self.operand(event, 1)
            assert isinstance(event.result, Value)
            return np.where(event.result.data == a.data, a.ids, b.ids)
        elif op == "call" and inst.type.format and self.returned.shape[1] == inst.type.lanes:
            return self.returned
        elif op != "getelementptr":
            return self._through_memory_or_out(event, known)
        return None

    def _rearranged(self, event: Event, known: list[Array | None]) -> Array | None:
        inst, slots = event.instruction, REARRANGES[event.instruction.op]
        if all(known[slot] is None for slot in slots):
            return None
        operands = list(event.operands)
        for slot in slots:
            ids = known[slot]
            operands[slot] = Value(
                np.zeros((1, event.types[slot].lanes), np.intp) if ids is None else ids
            )
        program, plain = self.program, inst._replace(flags=frozenset())
        return apply(
            program.module,
            event.function,
            plain,
            operands,
            target=program.target,
            types=event.types,
        ).data

    def _through_memory_or_out(self, event: Event, known: list[Array | None]) -> Array | None:
        inst = event.instruction
        floats = [slot for slot, type in enumerate(event.types) if type.format]
        if inst.op in ("bitcast", "insertvalue") or inst.op.startswith(("llvm.amdgcn", "amdgpu")):
            self.lost_track |= any(known[slot] is not None for slot in floats)
        for slot in floats:
            known[slot] = self.operand(event, slot).ids
        if inst.op == "ret" and floats and (ids := known[0]) is not None:
            if event.active is not None and self.returned.shape == ids.shape:
                ids = np.where(event.active[:, None], ids, self.returned)
            self.returned = ids
            return None
        loaded = self.memory.follow(event, access_of(event), known[0] if known else None)
        if inst.op == "load" and not inst.type.format and self.memory.written():
            self.lost_track |= inst.type.scalar.kind not in ("int", "ptr") or (
                loaded is not None and bool(loaded.any())
            )
        return loaded


def _narrowing(function: Function) -> Iterator[int]:
    """Each `fptrunc` of a `reassoc` operation on widened values.

    The two together are the narrow operation, so the `fptrunc` does not end a region.
    """
    values = function.values() if "fptrunc" in function.ops else {}

    def fits(operand: Operand, type: Type) -> bool:
        if isinstance(operand, Const):
            number, format = operand.number, type.format
            return bool(
                format and number is not None and format.decode(format.encode(number)) == number
            )
        cast = values[operand]
        if not isinstance(cast, Instruction) or cast.op != "fpext":
            return False
        return isinstance(cast.operands[0], int) and values[cast.operands[0]].type == type

    for inst in values.values():
        if isinstance(inst, Instruction) and inst.op == "fptrunc":
            wide = values.get(inst.operands[0])  # type: ignore[arg-type]
            if isinstance(wide, Instruction) and wide.op in ARITHMETIC and "reassoc" in wide.flags:
                if all(fits(operand, inst.type) for operand in wide.operands):
                    yield inst.id


def _never_rounds(inst: Instruction) -> bool:
    """Adding zero, doubling, and scaling by a power of two."""
    if inst.op not in ("fadd", "fsub", "fmul", "fdiv"):
        return False
    numbers = [x.number if isinstance(x, Const) else None for x in inst.operands]
    if inst.op in ("fadd", "fsub"):
        return 0 in numbers or (inst.op == "fadd" and inst.operands[0] == inst.operands[1])
    scales = numbers[inst.op == "fdiv" :]
    return any(each and abs(np.frexp(each)[0]) == 0.5 for each in scales)


_ARITHMETIC_OPS: dict[str, Callable[[Any, Event, Operation, Array], Lanes]] = {
    **dict.fromkeys((*ARITHMETIC, *COPIES), Flow._simple),
    **dict.fromkeys(("llvm.fmuladd", MAD), Flow._multiply_add),
    **dict.fromkeys(_REDUCTIONS, Flow._reduction),
    "llvm.matrix.multiply": Flow._matrix_product,
}
