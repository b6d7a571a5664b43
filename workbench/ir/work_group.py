"""What a kernel's header says about its work-groups: their size, and how many it needs."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from workbench.ir.address_spaces import SHARED_SPACE
from workbench.ir.core import Function, Header, Module
from workbench.ir.metadata import attached

_FLAT_SIZE = "amdgpu-flat-work-group-size"
_GRID = "workbench-grid"
_DEFAULT_SIZES = range(1, 1025)


class Launch(NamedTuple):
    """How to start a kernel, as `simulate` takes it."""

    threads: int
    grid: tuple[int, int, int] = (1, 1, 1)
    # Along these axes the size is an argument, and any number of work-groups shares out the tiles.
    free_axes: tuple[int, ...] = ()

    def __repr__(self) -> str:
        text = f"threads={self.threads}, grid={self.grid}"
        if self.free_axes:
            axes = " and ".join("xyz"[axis] for axis in self.free_axes)
            text += f"  # any number of groups along {axes}; one for each tile is fastest"
        return text


def required_shape(function: Function, module: Module) -> list[int] | None:
    """The threads along x, y and z, from `!reqd_work_group_size`."""
    node = attached(function.header.metadata, "reqd_work_group_size")
    return module.metadata[node].integers if node else None


def stated_sizes(function: Function) -> range | None:
    """The numbers of threads that its attribute allows."""
    low, _, high = map(str.strip, function.attributes.string(_FLAT_SIZE).partition(","))
    return range(int(low), int(high) + 1) if low.isdecimal() and high.isdecimal() else None


def group_sizes(function: Function, module: Module) -> range:
    """The numbers of threads that may run it together."""
    if shape := required_shape(function, module):
        return range(math.prod(shape), math.prod(shape) + 1)
    stated = stated_sizes(function)
    return _DEFAULT_SIZES if stated is None else stated


def tile_shapes(module: Module, names: Collection[str]) -> Iterator[tuple[int, int]]:
    """A two-dimensional array in shared memory mostly has a thread for each element, or row."""
    for each in module.globals:
        if each.name in names and each.address_space == SHARED_SPACE and each.type.kind == "array":
            if (row := each.type.members[0]).kind == "array" and row.count and each.type.count:
                x, y = (1 << count.bit_length() - 1 for count in (row.count, each.type.count))
                yield from ((x, y), (x, max(y // 4, 1)), (y, y))


def with_threads(header: Header, threads: int) -> Header:
    # Other functions may share the group, so the attributes are printed inline.
    attributes = header.attributes.with_string(_FLAT_SIZE, f"{threads},{threads}")
    return header._replace(attributes=attributes, group="")


def with_launch(header: Header, launch: Launch) -> Header:
    sizes = ("*" if axis in launch.free_axes else size for axis, size in enumerate(launch.grid))
    header = with_threads(header, launch.threads)
    grid = ",".join(map(str, sizes))
    return header._replace(attributes=header.attributes.with_string(_GRID, grid))


def launch_of(function: Function) -> Launch | None:
    """Of a kernel whose header states its grid."""
    sizes, threads = function.attributes.string(_GRID).split(","), stated_sizes(function)
    if len(sizes) != 3 or not threads or not all(x == "*" or x.isdecimal() for x in sizes):
        return None
    x, y, z = (1 if size == "*" else int(size) for size in sizes)
    return Launch(threads[-1], (x, y, z), tuple(i for i, size in enumerate(sizes) if size == "*"))
