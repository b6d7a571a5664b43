"""The simulator's ways in: run a function over many trials, or apply one instruction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.ir.core import Function, Instruction, Module, Parameter
from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.sim.addresses import AddressSpace
from workbench.sim.choices import with_chosen_bits
from workbench.sim.constants import allocation_of
from workbench.sim.faults import Ending, Fault, NoModel, Unsupported
from workbench.sim.interpreter import Interpreter
from workbench.sim.lifetimes import address_of
from workbench.sim.limits import Limits
from workbench.sim.machine import Extent, Machine, Observer, Rows, Watcher
from workbench.sim.memory import Allocation, Footprint
from workbench.sim.ops.table import handler_for
from workbench.sim.program import Site
from workbench.sim.values import UNDEF, Datum, Value, each_member, moved
from workbench.sim.world.boundary import finish, open_arguments, place_variables
from workbench.sim.world.inputs import Open, World, completed
from workbench.sim.world.outside import Outside
from workbench.sim.world.story import story
from workbench.sim.world.trial import PRIVATE
from workbench.targets.chips import Target


@dataclass(frozen=True, eq=False)
class Buffer:
    """Memory for pointer arguments: bytes, with a row for each trial or one for all."""

    data: Array
    name: str = ""


@dataclass(frozen=True, eq=False)
class Pointer:
    buffer: Buffer
    offset: int | Array = 0  # in bytes; an array has one for each trial


@dataclass(frozen=True)
class Probe:
    """A pointer to endless memory in which every byte reads as `fill`, to learn what is touched."""

    fill: int = 0


Argument = Datum | Pointer | Probe | Open | Allocation


class Run(NamedTuple):
    value: Datum | None
    memory: dict[Buffer, Value]  # the final bytes, a row for each trial
    touched: dict[int, Footprint]  # by the position of a Probe
    machine: Machine
    endings: Array  # by trial
    work: int  # values computed, in all rows
    reached: dict[tuple[Function, int], Array]  # in a world: the trials that entered each block

    @property
    def choices(self) -> dict[str, Array]:
        """By kind: the trials in which another `choice` may have gone another way."""
        return self.machine.choices

    @property
    def guesses(self) -> dict[str, Array]:
        """By condition: the trials in which results that differ show a fault only if it holds."""
        return self.machine.outside.guesses if self.machine.outside else {}

    @property
    def dubious(self) -> Array:
        """The trials that may be undefined in a way that the simulator cannot tell."""
        outside = self.machine.outside
        return outside.dubious if outside else np.zeros(len(self.endings), bool)

    def story(self, trial: int) -> list[str]:
        """What the world made up for that trial, in words."""
        return list(story(self.machine.outside, trial)) if self.machine.outside else []

    @property
    def faults(self) -> list[Fault]:
        return self.machine.faults

    @property
    def notes(self) -> dict[str, str]:
        return self.machine.notes

    def global_bytes(self, name: str) -> Value:
        return _final_bytes(allocation_of(self.machine, name))


def execute(
    module: Module,
    function: Function,
    arguments: Sequence[Argument],
    *,
    target: Target,
    trials: int = 1,
    threads: int | Extent = 1,
    grid: int | Extent = 1,
    observer: Observer | None = None,
    watcher: Watcher | None = None,
    max_steps: int | None = None,
    max_rounds: int | None = None,
    max_work: int | None = None,
    raise_faults: bool = False,
    variables: Mapping[str, Array] = {},
    world: World | None = None,
    original: Run | None = None,
    choice: int = 0,
    within: Rows | None = None,
) -> Run:
    """Undefined behaviour stops its trial and is recorded, or is raised if `raise_faults`.

    `variables` has the bytes that global variables start with, a row for each trial. A `world`
    makes up what the module does not define, and holds the run to all of LangRef. A new version
    runs in what was made up for the `original`. `choice` is explained in `choices.py`.
    With `within`, each trial is one thread of that launch, which the world picks.
    """
    extents = [each if isinstance(each, tuple) else (each, 1, 1) for each in (grid, threads)]
    if world and module is not world.before:
        module = completed(module, world.before)
    m = Machine(module, function, target, Rows(trials, *extents))
    m.raise_faults, m.watcher, m.given_globals, m.choice = raise_faults, watcher, variables, choice
    m.launch = within or m.rows
    if world:
        m.addresses = AddressSpace(world.placements, choice)
        m.outside = Outside(m, world, original.machine.outside if original else None)
    if original and (lost := original.endings > Ending.STOPPED).any():
        m.end(lost)  # nothing is asked of it there
    interpreter = Interpreter(m, observer, Limits(max_steps, max_rounds, max_work))
    given = _Given(m)
    with np.errstate(all="ignore"):
        try:
            values = given.values(arguments)
        except NoModel as missing:
            raise Unsupported(f"cannot simulate @{function.name}: {missing}") from None
        result = interpreter.run(function, values)
        endings = _finish(m, result)
    if original:
        endings[lost] = Ending.UNFINISHED
    every = np.ones(trials, bool)
    reached = {k: every if x is None else m.trials_of(x) for k, x in interpreter.reached.items()}
    memory = {each: _final_bytes(found) for each, found in given.buffers.items()}
    return Run(result, memory, given.touched, m, endings, interpreter.meter.work, reached)


def _finish(m: Machine, result: Datum | None) -> Array:
    """How each trial ended."""
    endings = np.zeros(m.rows.trials, np.uint8)
    if m.outside:
        unwound = np.zeros(m.rows.count, bool) if m.thrown is None else m.thrown
        endings[m.trials_of(unwound)], endings[m.stopped] = Ending.UNWOUND, Ending.STOPPED
        finish(m, m.function.header.returns, result, m.active_rows(), unwound)
    for fault in m.faults:
        endings[fault.trials] = fault.ending
    return endings


class _Given:
    """The arguments as values, and the memory that they point to."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self.buffers: dict[Buffer, Allocation] = {}
        self.touched: dict[int, Footprint] = {}

    def values(self, arguments: Sequence[Argument]) -> list[Datum]:
        m = self._m
        pairs = list(zip(m.function.parameters, arguments, strict=True))
        made_up: Iterator[Datum] = iter(())
        if m.outside:
            place_variables(m)
            open = {parameter: each for parameter, each in pairs if isinstance(each, Open)}
            made_up = iter(open_arguments(m, list(open), list(open.values())))
        found = []
        for index, (parameter, given) in enumerate(pairs):
            if isinstance(given, Open):
                given = next(made_up)
            elif isinstance(given, Probe):
                given = self._probe(index, parameter, given)
            elif isinstance(given, Allocation):
                m.addresses.add(given, "argument", m.layout.bits(parameter.type))
                given = address_of(given)
            elif isinstance(given, Pointer):
                given = self._address(parameter, given)
            given = each_member(lambda value: _for_each_thread(value, m.rows), given)
            if isinstance(given, Value):
                given = with_chosen_bits(m, given, parameter.type, UNDEF, "undef")
            found.append(given)
        return found

    def _probe(self, index: int, parameter: Parameter, probe: Probe) -> Value:
        m = self._m
        m.probing = True
        self.touched[index] = Footprint(parameter.name, probe.fill, m.rows.trials, m.rows.count)
        m.addresses.add(self.touched[index], "argument", m.layout.bits(parameter.type))
        return address_of(self.touched[index])

    def _address(self, parameter: Parameter, pointer: Pointer) -> Value:
        m, buffer = self._m, pointer.buffer
        if (found := self.buffers.get(buffer)) is None:
            contents, name = Value(np.ascontiguousarray(buffer.data)), buffer.name or parameter.name
            found = self.buffers[buffer] = Allocation(name, contents, m.rows.trials, m.rows.count)
            m.addresses.add(found, "argument", m.layout.bits(parameter.type))
            if m.outside:
                found.exact, found.private = False, parameter.attributes.has_any(*PRIVATE)
                m.outside.windows.dense.append(found)
        offsets = np.asarray(pointer.offset, np.int64).reshape(-1, 1)
        return Value((offsets + found.base).view(np.uint64))


def _for_each_thread(value: Value, rows: Rows) -> Value:
    if len(value.data) in (1, rows.count):
        return value
    return moved(lambda array: array.repeat(rows.per_trial, axis=0), value)


def _final_bytes(allocation: Allocation) -> Value:
    shape = allocation.copies, allocation.size
    return moved(lambda array: np.broadcast_to(array, shape), allocation.contents)


def apply(
    module: Module,
    function: Function,
    instruction: Instruction,
    operands: Sequence[Datum],
    *,
    target: Target,
    types: Sequence[Type] | None = None,
) -> Value:
    """One pure instruction, in the denormal mode of `function`. A division by zero gives poison."""
    if types is None:
        values = function.values()
        types = [values[x].type if isinstance(x, int) else x.type for x in instruction.operands]
    trials = max((len(x.data) for x in operands if isinstance(x, Value)), default=1)
    m = Machine(module, function, target, Rows(trials))
    m.instruction = instruction
    try:
        with np.errstate(all="ignore"):
            result: Value = handler_for(instruction)(m, Site(instruction, (*types,)), *operands)
    except NoModel as missing:
        raise Unsupported(f"cannot simulate {instruction.op}: {missing}", instruction) from None
    return result
