"""What a function wants of its arguments: which integers control it, and what memory it touches."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.analysis.dominators import successors
from workbench.analysis.loops import Loops
from workbench.checker.execution.accesses import access_of, alias_tag
from workbench.checker.execution.programs import Program, Unrunnable
from workbench.checker.inputs.packed_floats import packed_floats
from workbench.ir.attributes import Attributes, parse_attributes
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Parameter
from workbench.ir.opcodes import opcode
from workbench.ir.types import I8, Type
from workbench.numerics.arrays import Array
from workbench.sim.launch import Argument, Probe, Run, execute
from workbench.sim.machine import Event
from workbench.sim.memory import MAX_BYTES
from workbench.sim.values import Value

_MOST_FIELDS = 64
_MOST_COMPARISONS = 64

_ADDRESSING = re.compile(r"getelementptr|alloca|llvm\.mem|.*buffer")


@dataclass
class PointerUse:
    """What one pointer argument must point to. Offsets are in bytes from the pointer."""

    low: int = 0
    high: int = 0
    element: Type = I8
    align: int = 1
    written: bool = False
    touched: set[int] = field(default_factory=set)  # some of the elements that it reads or writes
    reads: set[int] = field(default_factory=set)  # where accesses of any kind start
    writes: set[int] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)
    fields: dict[int, Type] = field(default_factory=dict)


@dataclass
class Footprint:
    """The memory and the work that a function needs."""

    needs: dict[int, PointerUse]  # by the parameter's position
    work: int  # values computed in one trial
    max_steps: int
    unfinished: float = 0.0  # the share of trials that needed more steps


def control_values(program: Program) -> dict[int, int]:
    """The ids of the values that decide addresses or trip counts, each with its least value."""
    function = program.function
    values, loops = function.values(), has_loops(program)
    pending: list[tuple[object, int]] = []
    for inst in function.instructions():
        if slot := opcode(inst.op).stride:
            pending.append((inst.operands[slot], _number(inst.operands[slot + 2])))
        elif _ADDRESSING.match(inst.op) or (loops and inst.op in ("br", "switch", "call")):
            pending += [(operand, 0) for operand in inst.operands]
        elif inst.op == "store" and "alloca" in function.ops and inst.operands[0] in values:
            if loops or "getelementptr" in function.ops:
                pending.append((inst.operands[0], 0))
    least: dict[int, int] = {}
    while pending:
        id, bound = pending.pop()
        if isinstance(id, int) and id in values and least.get(id, -1) < bound:
            least[id] = bound
            if isinstance(value := values[id], Instruction):
                pending += [(operand, bound) for operand in value.operands]
    return least


def _number(operand: object) -> int:
    return int(operand.number or 0) if isinstance(operand, Const) else 0


def _has_loop(function: Function) -> bool:
    recursive = any(inst.details.callee == function.name for inst in function.instructions())
    return recursive or bool(Loops(successors(function)).back_edges)


def work_of(inst: Instruction) -> int:
    if inst.op == "llvm.matrix.multiply":
        return 2 * inst.type.lanes * _number(inst.operands[3])
    return inst.type.lanes


def has_loops(program: Program) -> bool:
    return any(map(_has_loop, program.reached))


def measure_footprint(
    program: Program, draw: Callable[[], tuple[int, dict[int, Value]]], max_steps: int
) -> Footprint:
    """Run it on endless memory, with some trials drawn for the other parameters."""
    parameters = program.function.parameters
    if not any(each.type.kind == "ptr" for each in parameters) and not has_loops(program):
        work = program.threads * sum(map(work_of, program.instructions()))
        return Footprint({}, work, program.budget)
    (trials, numbers), watcher = draw(), _Watcher()
    arguments: list[Argument] = [numbers.get(index, Probe()) for index in range(len(parameters))]
    run = execute(
        program.module,
        program.function,
        arguments,
        target=program.target,
        trials=trials,
        threads=program.shape or program.threads,
        grid=program.grid,
        observer=watcher,
        max_steps=max_steps,
    )
    needs = {index: _pointer_use(run, index, parameters[index], watcher) for index in run.touched}
    packed = packed_floats(program) if program.threads > 1 else {}
    for need in needs.values():
        if need.element in packed and not need.written and not need.fields:
            need.element = packed[need.element]
            need.align = max(need.align, need.element.bits // 8)
    unfinished = sum(int(f.trials.sum()) for f in run.faults if f.kind == "step-limit")
    return Footprint(needs, watcher.work * program.threads, max_steps, unfinished / trials)


class _Watcher:
    def __init__(self) -> None:
        self.work = 0
        self._comparisons = 0  # of pointers into the memory of different arguments
        self.seen: dict[tuple[int, int], tuple[Instruction, Type, Array]] = {}
        self.passed: set[tuple[int, Attributes]] = set()  # addresses given to calls

    def __call__(self, event: Event) -> None:
        inst = event.instruction
        self.work += work_of(inst)
        if inst.op == "icmp" and event.types[0].kind == "ptr":
            a, b = (int(each.data[0, 0]) for each in event.operands if isinstance(each, Value))
            self._comparisons += min(a, b, abs(a - b)) > 2 * MAX_BYTES
            if self._comparisons > _MOST_COMPARISONS:
                raise Unrunnable("it loops from one pointer to another")
        stated = inst.details.call.operand_attributes if inst.details.call else ()
        passed = zip(stated, event.types, event.operands, strict=False)
        for slot, (attributes, type, value) in enumerate(passed):
            if type.kind == "ptr" and isinstance(value, Value):
                if event.entering and slot < len(event.entering.parameters):
                    attributes |= event.entering.parameters[slot].attributes
                if inst.op.startswith("llvm.memcpy"):
                    attributes |= parse_attributes("noalias")
                self.passed.add((int(value.data[0, 0]), attributes))
        if (access := access_of(event)) and (event.active is None or event.active.any()):
            row = 0 if event.active is None else int(event.active.argmax())
            addresses = access.addresses[row % len(access.addresses)]
            self.seen[inst.id, int(addresses[0])] = inst, access.element, addresses


def _pointer_use(run: Run, index: int, parameter: Parameter, watcher: _Watcher) -> PointerUse:
    touched = run.touched[index]
    if any(type.kind == "ptr" for type in touched.types):
        raise Unrunnable(f"it keeps pointers in the memory at {parameter.name}")
    usable = Counter({t: n for t, n in touched.types.items() if t.bits in (8, 16, 32, 64)})
    # Integers are often only the means of copying floats.
    element = max(usable, key=lambda type: (type.is_float, type != I8, usable[type]), default=I8)
    promised = map(parameter.attributes.number, ("dereferenceable", "dereferenceable_or_null"))
    need = PointerUse(
        low=int(touched.low.min()),
        high=max([int(touched.high.max()), *promised]),
        element=element,
        align=max(element.bits // 8, parameter.attributes.number("align")),
        written=touched.written,
        reads=touched.starts[False],
        writes=touched.starts[True],
    )
    for address, attributes in watcher.passed:
        if touched.is_near(address):
            need.align = max([need.align, attributes.number("align")])
            need.tags |= {f"?{index}"} if "noalias" in attributes else set()
    usual: set[int] = set()
    for inst, type, addresses in watcher.seen.values():
        if touched.is_near(int(addresses[0])):
            need.align = max(need.align, inst.details.align or run.machine.layout.align(type))
            need.tags.add(alias_tag(inst))
            offsets = (addresses - touched.base).tolist()
            need.touched.update(offsets)
            if type == element:
                usual.update(offsets)
            elif type in usable and len(need.fields) < _MOST_FIELDS:
                need.fields.update(dict.fromkeys(offsets[:_MOST_FIELDS], type))
    need.fields = {
        offset: type
        for offset, type in need.fields.items()
        if usual.isdisjoint(range(offset - element.bits // 8 + 1, offset + type.bits // 8))
        and need.low <= offset <= need.high - type.bits // 8
    }
    return need
