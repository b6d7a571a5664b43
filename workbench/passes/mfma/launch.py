"""What a kernel's header says about the size of its work-group."""

import math
import re

from workbench.ir.attributes import attribute, without
from workbench.ir.core import Function, Header, Module

_GROUP_SIZE = "amdgpu-flat-work-group-size"
_REQUIRED_SIZE = re.compile(r"!reqd_work_group_size (!\d+)")


def group_sizes(function: Function, module: Module) -> range:
    """The numbers of threads that may run it together."""
    if named := _REQUIRED_SIZE.search(function.header.suffix):
        line = next((each for each in module.metadata if each.startswith(f"{named[1]} =")), "")
        threads = math.prod(map(int, re.findall(r"i\d+ (\d+)", line)))
        return range(threads, threads + 1)
    stated = re.fullmatch(r" *(\d+) *, *(\d+) *", attribute(function, _GROUP_SIZE) or "")
    return range(int(stated[1]), int(stated[2]) + 1) if stated else range(1, 1025)


def for_one_wavefront(header: Header, wave: int) -> Header:
    attributes = (*without(header.attributes, {_GROUP_SIZE}), f'"{_GROUP_SIZE}"="{wave},{wave}"')
    # Other functions may share the group, so the attributes are printed inline.
    return header._replace(attributes=attributes, group="")
