"""A function with all that it needs to run, and what a run leaves behind."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.breaches import Breach, breaches_in
from workbench.checker.execution.global_variables import outlives_the_call
from workbench.checker.execution.outputs import Output, outputs_of_memory, outputs_of_value, typed
from workbench.checker.execution.results import Result
from workbench.ir.constants import Const
from workbench.ir.core import Function, Instruction, Module
from workbench.ir.metadata import attached
from workbench.ir.opcodes import kind_of
from workbench.ir.types import Type
from workbench.numerics.formats import FloatFormat
from workbench.sim.faults import Ending
from workbench.sim.launch import execute
from workbench.sim.library.names import is_folded
from workbench.sim.machine import Event, Extent, Observer, Rows, Watcher
from workbench.sim.values import POISON, Datum, Value
from workbench.targets.chips import Target

# For one run of one version: instructions that the simulator steps through, and values computed.
_STEPS, _VALUES = 100_000, 400_000_000
_MORE_ROUNDS = 4  # how many times the original's rounds a new version's loop may take

_BY_ATTRIBUTE = {"no-nans-fp-math": "nnan", "no-infs-fp-math": "ninf"}
_BY_ATTRIBUTE |= {"no-signed-zeros-fp-math": "nsz"}


class Unrunnable(Exception):
    """The function cannot be checked by running it; the message says why."""


@dataclass(frozen=True, eq=False)
class Program:
    module: Module
    function: Function
    target: Target
    threads: int = 1  # in all the work-groups of one trial
    # The global variables whose contents are made up: the type and the number of their elements.
    variables: Mapping[str, tuple[Type, int]] = field(default_factory=dict)
    grid: Extent = (1, 1, 1)
    shape: Extent | None = None  # of a work-group, if its threads do not all lie along x
    within: Rows | None = None  # a launch of which each trial is just one thread
    flips_zeros: bool = False  # each zero that has `nsz` gets the other sign
    choice: int = 0  # which way it goes where LangRef leaves one open
    effort: float = 1  # its budget of work is multiplied by this
    refuted: bool = False  # by the solver, so that an undef of its own stands for no poison

    @property
    def group(self) -> int:
        """The threads of one work-group."""
        return self.threads // math.prod(self.grid)

    @property
    def budget(self) -> int:
        return int(_STEPS * self.effort)

    @property
    def over_budget(self) -> str:
        return f"one run takes more than its budget of {self.budget:,} steps; effort= raises that"

    @functools.cached_property
    def reached(self) -> list[Function]:
        return reached_from(self.module, self.function)

    def instructions(self) -> Iterator[Instruction]:
        return (inst for function in self.reached for inst in function.instructions())

    @functools.cached_property
    def ops(self) -> frozenset[str]:
        return frozenset().union(*(function.ops for function in self.reached))

    @functools.cached_property
    def sees_outside(self) -> bool:
        """It mentions a global variable, or calls what the module does not define."""
        defined = {each.name for each in self.reached}
        names = (name for each in self.reached for name in each.symbols)
        return any(name not in defined and not name.startswith("llvm.") for name in names)

    @functools.cached_property
    def calls_outside(self) -> bool:
        """Such a call is made up trial by trial, which is slow."""
        defined = {each.name for each in self.reached}
        calls = self.instructions() if self.ops & {"call", "invoke"} else ()
        names = (inst.details.callee for inst in calls if inst.op in ("call", "invoke"))
        return any(name not in defined and not is_folded(name) for name in names)

    @functools.cached_property
    def breaches(self) -> list[Breach]:
        return [each for function in self.reached for each in breaches_in(self.module, function)]

    @property
    def may_never_end(self) -> bool:
        """Else a loop without an end is undefined, and a pass may delete it."""
        if any(each.attributes.has_any("mustprogress", "willreturn") for each in self.reached):
            return False
        return not any(attached(inst.metadata, "llvm.loop") for inst in self.instructions())

    @functools.cached_property
    def has_undef(self) -> bool:
        """Other than in the spare bits of a stored value, which the simulator calls undef too."""
        spelt = any("undef" in str(each) for each in self.constants)
        return spelt or self.sees_outside or "alloca" in self.ops

    @functools.cached_property
    def flags(self) -> frozenset[str]:
        """Every flag that stands anywhere in it."""
        stated = {inst.flags for inst in self.instructions()}
        return frozenset().union(*stated, *map(function_flags, self.reached))

    @functools.cached_property
    def constants(self) -> list[Const]:
        found = (x for inst in self.instructions() for x in inst.operands if type(x) is Const)
        return list(dict.fromkeys(found))

    @functools.cached_property
    def float_constants_by_format(self) -> dict[FloatFormat, set[float]]:
        """The sizes of those that are finite and not zero."""
        found: dict[FloatFormat, set[float]] = {}
        for const in self.constants:
            if format := const.type.format:
                sizes = (abs(format.decode(x)) for x in const.lanes or () if isinstance(x, int))
                found.setdefault(format, set()).update(x for x in sizes if 0 < x < math.inf)
        return found

    @functools.cached_property
    def float_constants(self) -> frozenset[float]:
        return frozenset().union(*self.float_constants_by_format.values())

    def run(
        self,
        inputs: Inputs,
        observer: Observer | None = None,
        max_steps: int | None = None,
        *,
        original: Result | None = None,
        watcher: Watcher | None = None,
    ) -> Result:
        """A new version runs in what was made up for the `original`, where that finished."""
        arguments, buffers = inputs.for_simulator()
        rounds = inputs.max_rounds
        run = execute(
            self.module,
            self.function,
            arguments,
            target=self.target,
            trials=len(inputs),
            threads=self.shape or self.threads,
            grid=self.grid,
            observer=_flipping_zeros(observer) if self.flips_zeros else observer,
            watcher=watcher,
            max_steps=max_steps or self.budget,
            max_work=int(_VALUES * self.effort),
            max_rounds=rounds * _MORE_ROUNDS if rounds and original else rounds,
            variables={store.name[1:]: store.as_bytes() for store in inputs.variables},
            world=inputs.world,
            original=original and original.run,
            choice=self.choice,
            within=self.within,
        )
        outputs = outputs_of_value(run, self.function.header, len(inputs), self.threads)
        for index, buffer in buffers.items():
            if not inputs.stores[index].discarded:
                outputs += outputs_of_memory(run.memory[buffer], inputs, index)
        for store in inputs.variables:
            if outlives_the_call(self.module, self.function, store.name[1:]):
                bytes = run.global_bytes(store.name[1:])
                outputs.append(Output(store.name, store.element, typed(bytes, store.element), True))
        stopped = (run.endings == Ending.STOPPED)[:, None]  # so no caller looks
        return Result(run, [x._replace(value=x.value.marked(POISON, stopped)) for x in outputs])


def _flipping_zeros(observer: Observer | None) -> Observer:
    def observe(event: Event) -> Datum | None:
        result = event.result
        if "nsz" in event.instruction.flags and event.instruction.type.format and result:
            assert isinstance(result, Value)
            result = result._replace(data=np.where(result.data == 0, -result.data, result.data))
        return (observer and observer(event._replace(result=result))) or result

    return observe


def reached_from(module: Module, function: Function) -> list[Function]:
    """The function, and the definitions that it calls, however indirectly."""
    found = [function]
    for caller in found:
        if not caller.ops.isdisjoint(("call", "invoke")):
            names = dict.fromkeys(inst.details.callee for inst in caller.instructions())
            callees = (module.by_name.get(name) for name in names)
            found += [each for each in callees if each and each.blocks and each not in found]
    return found


def accesses_memory(op: str) -> bool:
    return op in ("call", "invoke") or (kind_of(op) == "memory" and op != "alloca")


def is_matrix_instruction(inst: Instruction) -> bool:
    return "mfma" in inst.op or "wmma" in inst.op


def function_flags(function: Function) -> frozenset[str]:
    """The flags that its attributes give to every instruction."""
    return frozenset(
        f for key, f in _BY_ATTRIBUTE.items() if function.attributes.string(key) == "true"
    )
