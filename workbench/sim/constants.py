"""Constants as values, and the globals that they point to, which are allocated on first use."""

import functools

import numpy as np

from workbench.ir.address_spaces import SHARED_SPACE
from workbench.ir.constants import Const, members
from workbench.ir.core import Global, Instruction
from workbench.ir.details import Details
from workbench.ir.types import pointer
from workbench.sim.access import encode, member_offsets
from workbench.sim.choices import with_chosen_bits
from workbench.sim.faults import NoModel
from workbench.sim.lifetimes import address_of
from workbench.sim.machine import Machine
from workbench.sim.memory import Allocation, check_size, uniform_bytes
from workbench.sim.ops.table import handler_for
from workbench.sim.program import Site
from workbench.sim.values import (
    POISON,
    UNDEF,
    Datum,
    Value,
    concatenated,
    dtype_of,
    filled,
    moved,
    unsigned_dtype,
)
from workbench.sim.world.trial import number_of

DYNAMIC_SHARED = "dynamic shared memory"
_MARKS = {"poison": POISON, "undef": UNDEF, "zeroinitializer": 0, "null": 0, "none": 0}
_DEFAULT_SHARED_BYTES = 48 * 1024
_UNSTATED_BYTES = 4096  # of an array that another module defines


def evaluate(m: Machine, const: Const) -> Datum:
    type, text = m.layout.resolve(const.type), const.text
    if type.kind in ("struct", "array"):
        if text in _MARKS:
            parts = [Const(member, text) for member, _ in member_offsets(m.layout, type)]
        elif (string := const.string) is not None:
            parts = [Const(type.members[0], str(byte)) for byte in string]
        else:
            parts = members(const)
        return [evaluate(m, part) for part in parts]
    if (value := _literal(const)) is not None:
        return with_chosen_bits(m, value, type, UNDEF, "undef")
    if const.symbol:
        return _address(m, const.symbol)
    if text.startswith(("<", "splat")):
        lanes = [evaluate(m, part) for part in members(const)]
        repeats = type.lanes // len(lanes)
        return moved(lambda *parts: concatenated(*parts * repeats), *lanes)  # type: ignore[arg-type]
    return _expression(m, const)


@functools.lru_cache(maxsize=4096)
def _literal(const: Const) -> Value | None:
    dtype = dtype_of(const.type)
    if const.text in _MARKS:
        return filled(const.type, _MARKS[const.text])
    if (lanes := const.lanes) is None:
        return None
    bits = [[0 if isinstance(lane, str) else lane for lane in lanes]]
    data = np.array(bits, unsigned_dtype(const.type.scalar.bits or 64))
    if len(set(lanes)) == 1:  # numpy then treats it as one number, which is much faster
        data = np.broadcast_to(data[:, :1], data.shape)
    marks = np.array([[_MARKS[lane] if isinstance(lane, str) else 0 for lane in lanes]], np.uint8)
    return Value(data.view(dtype) if const.type.is_float else data, marks if marks.any() else None)


def _expression(m: Machine, const: Const) -> Datum:
    op, flags = const.expression or ("", frozenset())
    if op in ("", "blockaddress", "ptrauth"):
        raise NoModel(f"the constant {const} is not simulated")
    parts = members(const)
    details = Details(op, "", element=parts.pop(0).type if op == "getelementptr" else None)
    inst = Instruction(-1, "", op, const.type, tuple(parts), flags, details)
    site = Site(inst, tuple(part.type for part in parts))
    operands = [evaluate(m, part) for part in parts]
    active, m.active = m.active, m.alive  # rows that come to it later use the same value
    result: Datum = handler_for(inst)(m, site, *operands)
    m.active = active
    return result


def _address(m: Machine, name: str) -> Datum:
    found = m.module.globals_by_name.get(name)
    if found and found.kind == "alias" and found.initializer:
        return evaluate(m, found.initializer)
    address, function = address_of(allocation_of(m, name)), m.module.by_name.get(name)
    linkage = found.linkage if found else function and function.header.linkage
    if m.outside and linkage == "extern_weak":  # no module need define it
        exists = (m.outside.world.seeds + number_of(name)) % 4 != 0
        return Value(address.data * exists.repeat(m.rows.per_trial)[:, None])
    return address


def allocation_of(m: Machine, name: str) -> Allocation:
    """A function has an address too, with no bytes behind it."""
    if name in m.globals:
        return m.globals[name]
    found, rows, label = m.module.globals_by_name.get(name), m.rows, f"@{name}"
    size, given = m.layout.size(found.type) if found else 0, m.given_globals.get(name)
    if found and not found.initializer and not size and found.address_space != SHARED_SPACE:
        size = _UNSTATED_BYTES
    shared = found is not None and found.address_space == SHARED_SPACE
    if shared and not size:  # all arrays sized at launch are one
        if DYNAMIC_SHARED in m.globals:
            return m.globals.setdefault(name, m.globals[DYNAMIC_SHARED])
        label, size = DYNAMIC_SHARED, m.target.shared_memory or _DEFAULT_SHARED_BYTES
    # What another module defines is unknown here, as undef is.
    contents = uniform_bytes(size, UNDEF) if given is None else Value(given)
    copies = rows.trials * rows.groups if shared and given is None else rows.trials
    allocation = m.globals[name] = Allocation(label, contents, copies, rows.count)
    if label == DYNAMIC_SHARED:
        m.globals[label] = allocation
    key = m.outside.world.placement_key(found) if m.outside and found and not shared else ""
    bits = m.layout.bits(pointer(found.address_space if found else 0))
    m.addresses.add(allocation, "shared" if shared else "global", bits, key)
    allocation.read_only = not found or (found.kind == "constant" and not shared)
    allocation.exact = bool(found and found.initializer)
    if found and not shared:
        allocation.align = found.align
        _fill(m, allocation, found)
    return allocation


def _fill(m: Machine, allocation: Allocation, variable: Global) -> None:
    """Only once it has an address, because the initial value may hold that."""
    if variable.name in m.given_globals:
        if m.outside:
            m.outside.windows.dense.append(allocation)
    elif m.outside and m.outside.world.is_made_up(variable):
        m.outside.memory.make_up(allocation)
    elif variable.initializer:
        check_size(allocation.name, allocation.size, 1)
        allocation.contents = _initial_bytes(m, allocation, variable.initializer)
        allocation.initial = allocation.contents


def _initial_bytes(m: Machine, allocation: Allocation, initial: Const) -> Value:
    if initial.text in _MARKS:
        return uniform_bytes(allocation.size, _MARKS[initial.text])
    if (string := initial.string) is not None:
        return Value(np.frombuffer(string, np.uint8)[None])
    bytes = encode(m.layout, evaluate(m, initial), initial.type)
    padding = (0, 0), (0, allocation.size - bytes.data.shape[1])
    return moved(lambda array: np.pad(array, padding), bytes)
