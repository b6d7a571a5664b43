"""The launch that is profiled: the user's, or one made up from what the kernel says of itself."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench.analysis.pointers import Pointers
from workbench.backend.resources import used_by
from workbench.ir.core import Function, Module, Parameter
from workbench.ir.layout import Layout
from workbench.ir.opcodes import kind_of
from workbench.ir.work_group import group_sizes, required_shape, tile_shapes
from workbench.kernels.profile.recording import Recording
from workbench.kernels.simulation import rows_of
from workbench.sim.arguments import Arguments
from workbench.sim.launch import Argument, Probe
from workbench.sim.machine import Rows
from workbench.sim.values import Value, columns_of, dtype_of
from workbench.support.errors import WorkbenchError
from workbench.support.wording import counted, listed
from workbench.targets.chips import Target

_USUAL_THREADS = 256
_MOST_THREADS = 1024
# For integer arguments, which are mostly sizes and strides. The first that runs is taken.
_INTEGERS, _LARGER_INTEGERS = (256, 16, 1), (1024, 4096)
_MADE_UP_STEPS = 100_000


class Launch(NamedTuple):
    """`threads` and `grid` are as `simulate` takes them."""

    threads: tuple[int, ...]
    grid: tuple[int, ...]
    made_up: tuple[str, ...]  # what was not given, in words

    def __repr__(self) -> str:
        groups = "1 work-group" if self.grid == (1,) else f"{_times(self.grid)} work-groups"
        text = f"{groups} of {_times(self.threads)} threads"
        return f"{text}. Made up: {'; '.join(self.made_up)}" if self.made_up else text


class _Attempt(NamedTuple):
    launch: Launch
    recording: Recording

    @property
    def merit(self) -> tuple[bool, int]:
        return not self.recording.stopped, len(self.recording.trails)


def record(
    module: Module, kernel: Function, target: Target, given: Sequence[Any], threads: Any, grid: Any
) -> _Attempt:
    """Of the launches made up, the first that runs. A fault of the user's own is raised."""
    layout = Layout(module)
    arguments = Arguments(kernel, given, layout) if given else None
    if arguments and arguments.trials not in (None, 1):
        raise WorkbenchError("a profile is of one launch, so give each argument one value")
    shapes, guessed = ([threads], False) if threads is not None else _shapes(kernel, module)

    def attempt(shape: Any, integer: int) -> _Attempt:
        rows, said = rows_of(1, grid, shape), ["the size of the work-group"] if guessed else []
        if arguments:
            values, steps = arguments.values, None
        else:
            values = [_made_up(each, integer, layout) for each in kernel.parameters]
            said, steps = [*said, *_described(kernel, integer)], _MADE_UP_STEPS
        recording = Recording(target, rows).run(module, kernel, values, steps)
        return _Attempt(_launch(rows, said), recording)

    has_sizes = not arguments and any(each.type.is_integer for each in kernel.parameters)
    failed = []
    for integer, shape in itertools.product(_INTEGERS if has_sizes else _INTEGERS[:1], shapes):
        if not (best := attempt(shape, integer)).recording.stopped:
            break
        failed.append(best)
    else:
        best = max(failed, key=lambda each: each.merit)
        if arguments and best.recording.stopped:
            raise best.recording.stopped
        return best
    # A size may have masked some lanes off, and some accesses with them.
    for larger in _LARGER_INTEGERS if has_sizes and integer == _INTEGERS[0] else ():
        if best.recording.rows.threads > integer or _skipped_an_access(kernel, best.recording):
            other = attempt(shape, integer := larger)
            if other.merit < best.merit:
                break
            best, gained = other, other.merit > best.merit
            if not gained:
                break
    return best


def _skipped_an_access(kernel: Function, recording: Recording) -> bool:
    accesses = (x for x in kernel.instructions() if kind_of(x.op) == "memory" and x.op != "alloca")
    return any(each.id not in recording.reached for each in accesses)


def _launch(rows: Rows, made_up: list[str]) -> Launch:
    def short(extent: tuple[int, ...]) -> tuple[int, ...]:
        return extent if len(extent) == 1 or extent[-1] > 1 else short(extent[:-1])

    return Launch(short(rows.group), short(rows.grid), tuple(made_up))


def _shapes(kernel: Function, module: Module) -> tuple[list[tuple[int, ...]], bool]:
    """The likely shapes of a work-group, and whether they are guesses."""
    if shape := required_shape(kernel, module):
        return [tuple(shape)], False
    if (build := module.source.build) and build.threads:
        return [(build.threads,)], False
    sizes, names = group_sizes(kernel, module), used_by(kernel, module)
    # A bound below the chip's own is what the author meant to launch.
    meant = sizes and (sizes[-1] < _MOST_THREADS or len(sizes) == 1)
    total = sizes[-1] if meant else _USUAL_THREADS
    shapes: list[tuple[int, ...]] = [(total >> halvings,) for halvings in range(4)]
    if "llvm.amdgcn.workitem.id.y" in names:
        tiles: list[tuple[int, ...]] = [*tile_shapes(module, names), (32, 8), (16, 16), (8, 8)]
        if "llvm.amdgcn.workitem.id.z" in names:
            tiles = [(8, 8, 4), (4, 4, 4), *tiles]
        shapes = [*tiles, *shapes]
    allowed = [each for each in dict.fromkeys(shapes) if math.prod(each) in sizes]
    return allowed or [(total,)], len(sizes) > 1 or len(allowed) > 1


def with_fields_as_parameters(module: Module, kernel: Function) -> Module:
    """Each load from a structure that is passed by value becomes a parameter, to be made up."""
    pointers = Pointers(kernel, module)
    structures = {each.id for each in kernel.parameters if "byref" in each.attributes}
    fields = {
        inst.id: Parameter(inst.id, inst.name, inst.type)
        for inst in kernel.instructions()
        if inst.op == "load" and pointers.origin(inst.operands[0]).base in structures
    }
    blocks = tuple(
        block._replace(instructions=tuple(x for x in block.instructions if x.id not in fields))
        for block in kernel.blocks
    )
    header = kernel.header._replace(parameters=(*kernel.parameters, *fields.values()))
    functions = (Function(header, blocks) if each is kernel else each for each in module.functions)
    return replace(module, functions=tuple(functions))


def _made_up(parameter: Parameter, integer: int, layout: Layout) -> Argument:
    def datum(type: Any) -> Any:
        if type.kind in ("struct", "array"):
            members = type.members if type.kind == "struct" else type.members * type.count
            return [datum(layout.resolve(member)) for member in members]
        number = 1 if type.is_float else 0
        if type.is_integer:
            number = min(integer, 2 ** max(type.scalar.bits - 2, 0))
        return Value(np.full((1, columns_of(type)), number, dtype_of(type)))

    return Probe() if parameter.type.kind == "ptr" else datum(layout.resolve(parameter.type))


def _described(kernel: Function, integer: int) -> Iterator[str]:
    types = {each.name: each.type for each in kernel.parameters}
    if integers := [name for name, type in types.items() if type.is_integer]:
        yield f"{listed(integers)} = {integer}"
    if floats := [name for name, type in types.items() if type.is_float]:
        yield f"{listed(floats)} = 1.0"
    if pointers := sum(type.kind == "ptr" for type in types.values()):
        yield f"zeros behind {counted(pointers, 'aligned pointer')}"


def _times(extent: tuple[int, ...]) -> str:
    return "x".join(map(str, extent))
