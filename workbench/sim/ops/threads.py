"""What a thread can ask about its launch: its ids, the sizes, and HIP's implicit arguments."""

import math
import struct

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.machine import Extent, Machine
from workbench.sim.memory import Allocation
from workbench.sim.ops.integers import ones_in
from workbench.sim.ops.pointers import constant_offset
from workbench.sim.ops.table import handles, handles_family, immediate, name_of
from workbench.sim.program import Site
from workbench.sim.values import Datum, Value, derived, dtype_of
from workbench.sim.waves import lane_ids, thread_ids, wave_size

_AXES = "xyz"


def _column(site: Site, numbers: Array | int) -> Value:
    return Value(np.reshape(numbers, (-1, 1)).astype(dtype_of(site.inst.type)))


def _coordinate(flat: Array, extent: Extent, axis: int) -> Array | int:
    return flat // math.prod(extent[:axis]) % extent[axis] if extent[axis] > 1 else 0


def _query(m: Machine, name: str, axis: int) -> Array | int:
    """By OpenCL's name for it."""
    rows, index = m.launch, m.rows.index
    if m.outside and rows is not m.rows:
        index = np.array([m.outside.trial_of(row).thread_in(rows.count) for row in index.tolist()])
    if axis >= len(_AXES):
        return int(not name.endswith("_id"))
    local = _coordinate(index, rows.group, axis)
    group = _coordinate(index // rows.threads, rows.grid, axis)
    answers = {"local_id": local, "group_id": group, "global_id": group * rows.group[axis] + local}
    answers |= {"local_size": rows.group[axis], "num_groups": rows.grid[axis]}
    return answers.get(name, rows.group[axis] * rows.grid[axis])


_REGISTERS = {
    "llvm.amdgcn.workitem.id": "local_id",
    "llvm.amdgcn.workgroup.id": "group_id",
    "llvm.nvvm.read.ptx.sreg.tid": "local_id",
    "llvm.nvvm.read.ptx.sreg.ctaid": "group_id",
    "llvm.nvvm.read.ptx.sreg.ntid": "local_size",
    "llvm.nvvm.read.ptx.sreg.nctaid": "num_groups",
}
_QUERIES = ("local_id", "group_id", "global_id", "local_size", "num_groups", "global_size")


@handles(" ".join(f"{name}.{axis}" for name in _REGISTERS for axis in _AXES))
def read_register(m: Machine, site: Site) -> Value:
    name, _, axis = site.inst.op.rpartition(".")
    return _column(site, _query(m, _REGISTERS[name], _AXES.index(axis)))


@handles_family(rf"(__ockl_|_Z\d+)get_({'|'.join(_QUERIES)})j?")
def ask_library(m: Machine, site: Site, axis: Value) -> Value:
    """The functions of OpenCL and of AMD's device library, where they were not linked in."""
    name = next(each for each in _QUERIES if each in name_of(site.inst))
    return _column(site, _query(m, name, immediate(axis)))


@handles("llvm.amdgcn.wavefrontsize llvm.nvvm.read.ptx.sreg.warpsize")
def size_of_wave(m: Machine, site: Site) -> Value:
    return _column(site, wave_size(m))


@handles("llvm.amdgcn.wave.id")
def wave_id(m: Machine, site: Site) -> Value:
    return _column(site, thread_ids(m) // wave_size(m))


@handles("llvm.nvvm.read.ptx.sreg.laneid")
def lane_id(m: Machine, site: Site) -> Value:
    return _column(site, lane_ids(m))


@handles("llvm.amdgcn.mbcnt.lo llvm.amdgcn.mbcnt.hi")
def count_lower_lanes(m: Machine, site: Site, mask: Value, start: Value) -> Value:
    lower = (np.uint64(1) << lane_ids(m).astype(np.uint64)[:, None]) - 1
    half = (lower >> (32 if site.inst.op.endswith("hi") else 0)).astype(np.uint32)
    return derived(ones_in(mask.data & half) + start.data, mask, start)


def _dimensions(m: Machine) -> int:
    sizes = zip(m.launch.grid, m.launch.group, strict=True)
    return max((axis + 1 for axis, size in enumerate(sizes) if size != (1, 1)), default=1)


def _table(m: Machine, name: str, bytes: bytes) -> Value:
    if name not in m.globals:
        contents = Value(np.frombuffer(bytes, np.uint8)[None])
        m.globals[name] = Allocation(name, contents, 1, m.rows.count)
        m.globals[name].read_only = True
        m.addresses.add(m.globals[name], "global", 64)
    return constant_offset(m.globals[name].base)


@handles("llvm.amdgcn.implicitarg.ptr")
def implicit_arguments(m: Machine, site: Site) -> Value:
    """As code object version 5 has them: the grid, the group's size, and at byte 64 the rank."""
    fields = struct.pack("<3I3H46xH190x", *m.launch.grid, *m.launch.group, _dimensions(m))
    return _table(m, "the implicit arguments", fields)


@handles("llvm.amdgcn.dispatch.ptr")
def dispatch_packet(m: Machine, site: Site) -> Value:
    threads = [groups * size for groups, size in zip(m.launch.grid, m.launch.group, strict=True)]
    fields = struct.pack("<2xH3H2x3I40x", _dimensions(m), *m.launch.group, *threads)
    return _table(m, "the dispatch packet", fields)


@handles_family(
    r"llvm\.amdgcn\.(s\.wait.*|sched\..*|iglp\.opt|s\.(setprio|nop|sleep|sethalt|barrier\.signal)"
    r"|wave\.barrier|(wait\.)?asyncmark|s\.prefetch\.data|buffer\.wbinvl1.*|s\.dcache\..*)"
    r"|llvm\.nvvm\.(membar\..*|bar\.warp\.sync)"
)
def scheduling_hint(m: Machine, site: Site, *operands: Datum) -> None:
    """Every access is complete before the next instruction starts, so there is nothing to await."""
