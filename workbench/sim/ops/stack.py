"""A function's own memory: `alloca`, its lifetime, and the copies that `byval` makes."""

from typing import Any

import numpy as np

from workbench.ir.core import Function
from workbench.ir.types import I8
from workbench.sim import lifetimes
from workbench.sim.machine import Machine
from workbench.sim.ops.memory import read_bytes, write_bytes
from workbench.sim.ops.table import handles
from workbench.sim.places import by_allocation, numbers_of, uniform_number
from workbench.sim.program import Site, prepare
from workbench.sim.values import POISON, UNDEF, Value, filled, require_fixed_size


@handles("alloca")
def allocate(m: Machine, site: Site, *count: Value) -> Value:
    inst = site.inst
    assert inst.details.element
    require_fixed_size(inst.details.element)
    sizes: Any = m.layout.size(inst.details.element)
    if count:
        m.require_defined(count[0], "the length")
        sizes = np.minimum(count[0].data[:, 0].astype(object) * sizes, 2**62).astype(np.int64)
    found = lifetimes.allocate(m, inst.name, "stack", sizes, inst.type)
    found.align = inst.details.align
    if m.outside and inst.id in prepare(m.function).scoped:
        found.dead = np.ones(m.rows.count, bool)
    return lifetimes.address_of(found)


def copy_byval(m: Machine, callee: Function, arguments: list[Any]) -> list[Any]:
    copies = list(arguments)
    for index, parameter in enumerate(callee.parameters):
        if copied := parameter.attributes.type("byval"):
            size = m.layout.size(copied)
            found = lifetimes.allocate(m, parameter.name, "stack", size, parameter.type)
            copies[index] = lifetimes.address_of(found)
            if size:
                write_bytes(m, copies[index], read_bytes(m, arguments[index], size, I8), I8)
    return copies


@handles("llvm.lifetime.start llvm.lifetime.end")
def mark_lifetime(m: Machine, site: Site, *operands: Value) -> None:
    """A user's own run goes on as a machine would, and only forgets what was there at a start."""
    starts, address = site.inst.op.endswith("start"), uniform_number(m, operands[-1])
    found = None if address is None else m.addresses.nearest(address)
    if found and found.kind == "stack" and (starts or m.outside):
        rows = m.active_rows()
        lifetimes.blank(m, found, rows, UNDEF if starts else POISON)
        if m.outside:
            lifetimes.set_alive(m, found, rows, starts)


@handles("llvm.stacksave")
def save_stack(m: Machine, site: Site) -> Value:
    """An empty slot marks the height."""
    if not m.outside:
        return filled(site.inst.type)
    return lifetimes.address_of(lifetimes.allocate(m, site.inst.name, "stack", 0, site.inst.type))


@handles("llvm.stackrestore")
def restore_stack(m: Machine, site: Site, saved: Value) -> None:
    marks = by_allocation(m, numbers_of(m, saved), m.active_rows()) if m.outside else ()
    for mark, rows in marks:
        for each in m.stack[m.stack.index(mark) + 1 :] if mark and mark in m.stack else ():
            lifetimes.blank(m, each, rows, POISON)
            lifetimes.set_alive(m, each, rows, False)
