"""The threads and work-groups that run each version of a function."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from workbench.checker.execution.programs import Program, reached_from
from workbench.ir.address_spaces import SHARED_SPACE
from workbench.ir.constants import Const
from workbench.ir.core import Function, Module
from workbench.ir.opcodes import opcode
from workbench.ir.work_group import (
    group_sizes,
    launch_of,
    required_shape,
    stated_sizes,
    tile_shapes,
)
from workbench.sim.machine import Extent, Rows
from workbench.sim.waves import lanes_in_step
from workbench.targets.chips import Target

_SEES_OTHER_LANES = re.compile(
    r"llvm\.amdgcn\.(workitem|mbcnt|s?mfma|s?wmma|ds\.|update\.dpp|mov\.dpp|read\w*lane|writelane"
    r"|permlane|(inverse\.)?ballot|[if]cmp|wave\.(id|reduce))|amdgpu\.\w*(mfma|wmma)"
    r"|llvm\.nvvm\.(read\.ptx\.sreg\.(tid|laneid)|shfl)|(__ockl_|_Z\d+)get_(local|global)_id"
)
# The axis is in the name, or else it is the argument.
_THREAD_ID = re.compile(r"llvm\..*\.(?:workitem\.id|tid)\.([xyz])|\w+get_(?:local|global)_id")
_GROUP_ID = re.compile(r"llvm\..*\.(?:workgroup\.id|ctaid)\.([xyz])|\w+get_(?:group|global)_id")
_THREADS_OF_A_CPU = 32  # for OpenCL that names no GPU
_LARGEST_GROUP = 512  # a limit above this is a default, and says nothing about the launch
_MANY_GROUPS = 5
_WIDEST_TILE, _USUAL_TILE = 32, (16, 16)  # of a wider one, each thread has several elements
_MOST_THREADS = 4096  # of a stated grid that is run whole, if both versions have the same


def sees_other_lanes(module: Module, function: Function) -> bool:
    reached = reached_from(module, function)
    names = {op for each in reached for op in each.ops}
    if "call" in names:
        names |= {inst.details.callee for each in reached for inst in each.instructions()}
    return any(map(_SEES_OTHER_LANES.match, names))


def threads_needed(module: Module, function: Function, target: Target) -> int:
    """One, unless the function can tell its lanes apart: then a wavefront, or its work-group."""
    if not sees_other_lanes(module, function):
        return 1
    if shape := required_shape(function, module):
        return math.prod(shape)
    sizes = stated_sizes(function)
    if sizes and (len(sizes) == 1 or sizes[-1] <= _LARGEST_GROUP):
        return sizes[-1]
    return lanes_in_step(target) or _THREADS_OF_A_CPU


def launched(before: Program, after: Program) -> tuple[Program, Program]:
    """An original that cannot tell lanes apart is run by one thread, whatever it has become."""
    both = before, after
    counts = [threads_needed(each.module, each.function, each.target) for each in both]
    stated = [launch_of(each.function) for each in both]
    if stated[0] != stated[1] and stated[1]:  # the work is dealt out anew
        first = _on(before, _shape(both, counts[0]), stated[0].grid if stated[0] else (1, 1, 1))
        return first, _on(after, (stated[1].threads, 1, 1), stated[1].grid)
    axes = {axis for each in both for axis in _axes_read(each, _GROUP_ID)}
    x, y, z = (2 if axis in axes else 1 for axis in range(3))
    if launch := stated[0]:
        whole = math.prod(launch.grid) * launch.threads <= _MOST_THREADS
        sizes = (2 if i in launch.free_axes else n for i, n in enumerate(launch.grid))
        x, y, z = (size if whole else min(size, 2) for size in sizes)
    if not launch and (tile := _group_for_tiles(before)):
        return _on(before, tile, (x, y, z)), _on(after, tile, (x, y, z))
    later = counts[0] if counts[0] > 1 else counts[1]
    return _on(before, _shape(both, counts[0]), (x, y, z)), _on(
        after, _shape(both, later), (x, y, z)
    )


def with_group_of(program: Program, threads: int) -> Program:
    return _on(program, _shape((program,), threads), program.grid)


def thread_by_thread(before: Program, after: Program) -> tuple[Program, Program] | None:
    """With one thread of the launch in each trial. None if threads work together."""
    is_same = (before.shape, before.grid) == (after.shape, after.grid)
    if not before.shape or not is_same or _cooperates(before) or _cooperates(after):
        return None
    launch = Rows(1, before.grid, before.shape)
    first, second = (
        replace(each, threads=1, grid=(1, 1, 1), shape=None, within=launch)
        for each in (before, after)
    )
    return first, second


def _cooperates(program: Program) -> bool:
    names = [inst.details.callee for inst in program.instructions()]
    if any(_SEES_OTHER_LANES.match(x) and not _THREAD_ID.match(x) for x in names):
        return True
    types = {each.type for each in program.constants}
    types |= {each.type for function in program.reached for each in function.values().values()}
    shares = any(each.scalar.address_space == SHARED_SPACE for each in types)
    return shares or any(opcode(op).barrier for op in program.ops)


def enlarged(program: Program, original: Program) -> Program:
    """The largest work-group that the original allows, and more of them along each axis used."""
    threads = group_sizes(original.function, original.module)[-1]
    x, y, z = (_MANY_GROUPS if size > 1 else 1 for size in program.grid)
    return _on(program, _shape((original, program), threads), (x, min(y, 3), min(z, 3)))


def _group_for_tiles(program: Program) -> Extent | None:
    """The shape that its arrays in shared memory suggest, if it states none."""
    module, function = program.module, program.function
    if set(_axes_read(program, _THREAD_ID)) != {0, 1} or required_shape(function, module):
        return None
    names = {name for each in program.reached for name in each.symbols}
    shapes = (x if max(x) <= _WIDEST_TILE else _USUAL_TILE for x in tile_shapes(module, names))
    return next(((x, y, 1) for x, y in shapes if x * y in group_sizes(function, module)), None)


def _on(program: Program, group: Extent, grid: Extent) -> Program:
    threads = math.prod(group) * math.prod(grid)
    if threads == program.threads == 1:
        return program
    return replace(program, threads=threads, grid=grid, shape=group)


def _shape(programs: tuple[Program, ...], threads: int) -> Extent:
    """Each id that is read varies, and no two alike."""
    if threads == 1:
        return 1, 1, 1
    for each in programs:
        if (stated := required_shape(each.function, each.module)) and math.prod(stated) == threads:
            return stated[0], stated[1], stated[2]
    axes = {axis for each in programs for axis in _axes_read(each, _THREAD_ID)}
    y = math.gcd(threads, 4) if 1 in axes else 1
    z = math.gcd(threads // y, 2) if 2 in axes else 1
    return threads // (y * z), y, z


def _axes_read(program: Program, query: re.Pattern[str]) -> Iterator[int]:
    if "call" not in program.ops and not any(map(query.match, program.ops)):
        return
    for inst in program.instructions():
        if inst.details.callee and (found := query.match(inst.details.callee)):
            if found[1]:
                yield "xyz".index(found[1])
            elif inst.operands and isinstance(axis := inst.operands[0], Const):
                yield int(axis.number or 0)
