"""Arithmetic on addresses, and the poison that `inbounds`, `nusw` and `nuw` give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.addresses import in_buffers
from workbench.sim.choices import ALL_ONES
from workbench.sim.machine import Machine
from workbench.sim.ops.table import handles, immediate
from workbench.sim.places import inside, numbers_of, plainly_inside, rows_in
from workbench.sim.program import Site
from workbench.sim.values import POISON, Value, derived, require_fixed_size, signed, wrapped

FAT_COLUMNS = 3
_SMALL = 2**24  # a product of two such numbers is far from wrapping in 64 bits
_BEYOND_ANY_OBJECT = 2**60


def offset_by(pointer: Value, bytes: Value, *, fat: bool = True) -> Value:
    if pointer.data.shape[1] == FAT_COLUMNS and fat:
        step = bytes.data * np.array([0, 0, 1], np.uint64)
        return derived(pointer.data + step, pointer, bytes)
    return derived(pointer.data + bytes.data, pointer, bytes)


def constant_offset(bytes: int) -> Value:
    return Value(np.array([[bytes]], np.uint64))


class _Steps(NamedTuple):
    """Of a getelementptr: for each index, the offset of its field or else its stride."""

    fields: list[int]
    strides: list[int]
    bits: int  # in which it computes
    is_plain: bool  # an address, and no buffer's descriptor


def _steps(m: Machine, site: Site, pointer: Value, indices: Sequence[Value]) -> _Steps:
    layout, type, fields, strides = m.layout, site.inst.details.element, [], []
    assert type
    for position, index in enumerate(indices):
        if position and (type := layout.resolve(type)).kind == "struct":
            fields.append(layout.offsets(type)[immediate(index)])
            strides.append(0)
            type = type.members[immediate(index)]
        else:
            is_lane, type = position and type.is_vector, type.members[0] if position else type
            require_fixed_size(type)
            fields.append(0)
            strides.append(layout.store_size(type) if is_lane else layout.size(type))
    is_plain = pointer.data.shape[1] == site.types[0].lanes
    return _Steps(fields, strides, min(layout.index_bits(site.inst.type), 64), is_plain)


@handles("getelementptr")
def element_address(m: Machine, site: Site, pointer: Value, *indices: Value) -> Value:
    if (steps := m.site_cache.get(site)) is None:
        steps = m.site_cache[site] = _steps(m, site, pointer, indices)
    fixed, varying = sum(steps.fields), []
    for index, type, stride in zip(indices, site.types[1:], steps.strides, strict=True):
        sign = 1 << (type.scalar.bits - 1)
        if index.data.size == 1:
            fixed += ((index.data.item() ^ sign) - sign) * stride
        else:
            varying.append(wrapped(signed(index.data, type.scalar.bits), 64) * (stride % 2**64))
    offset = derived(sum(varying, constant_offset(fixed % 2**64).data), *indices)
    result = offset_by(pointer, offset, fat=not steps.is_plain)
    if m.outside and m.outside.placement:
        m.outside.placement.note_step(offset)
    if steps.bits < 64 and steps.is_plain:
        low = np.uint64((1 << steps.bits) - 1)
        result = Value(pointer.data & ~low | result.data & low, result.marks)
    if not (m.outside and site.inst.flags and steps.is_plain):
        return result
    if _size_is_unknown(m, pointer) and (m.rows.per_trial > 1 or offset.data.max() < _SMALL):
        return result
    is_forward = not varying and all(each.data.item() < _SMALL for each in indices)
    if is_forward and steps.bits == 64 and fixed < _SMALL and _are_wide(site):
        return result.marked(POISON, _beyond(m, site, pointer, fixed))
    return result.marked(POISON, _broken_flags(m, site, steps, pointer, indices))


def _are_wide(site: Site) -> bool:
    """So a small index is not negative, and one address comes out."""
    return site.inst.type.kind == "ptr" and all(each.bits >= 32 for each in site.types[1:])


def _beyond(m: Machine, site: Site, pointer: Value, offset: int) -> Array:
    """The usual case, a field, is quicker than `_broken_flags`."""
    if "inbounds" not in site.inst.flags:
        return np.asarray(pointer.data > 2**64 - 1 - offset)
    if not offset or plainly_inside(m, pointer, 0, offset):
        return np.zeros((1, 1), bool)
    rows = rows_in(m, None if pointer.marks is None else ~pointer.poison[:, 0])
    return ~inside(m, numbers_of(m, pointer), 0, offset, rows)[:, None]


def _size_is_unknown(m: Machine, pointer: Value) -> bool:
    """Arrays that a run is given stand for objects of any size."""
    if pointer.data.size > 1:
        return m.rows.per_trial > 1 or bool(in_buffers(pointer.data).all())
    found = m.addresses.nearest(pointer.data.item())
    return found is not None and found.kind in ("argument", "shared")


def _broken_flags(
    m: Machine, site: Site, steps: _Steps, pointer: Value, indices: Sequence[Value]
) -> Array:
    numbers = [
        signed(index.data, type.scalar.bits)
        for index, type in zip(indices, site.types[1:], strict=True)
    ]
    flags, least = site.inst.flags, 0 if "nuw" in site.inst.flags else -_SMALL
    is_small = "inbounds" in flags and steps.bits == 64 and max([0, *steps.strides]) < _SMALL
    is_small = is_small and all(least <= x.min() and x.max() < _SMALL for x in numbers)
    total: Any = 0
    low, high, broken = total, total, np.zeros((1, 1), bool)
    if not is_small:
        broken = _wraps(flags, steps, pointer, numbers, site)
    for number, field, stride in zip(numbers, steps.fields, steps.strides, strict=True):
        exact = number.astype(np.int64) if is_small else _as_index(number, steps.bits)
        total = total + (exact * stride if stride else field)
        low, high = np.minimum(low, total), np.maximum(high, total)
    if "inbounds" not in flags or not np.any(low != high):
        return broken
    shape = m.rows.count, site.inst.type.lanes
    reach = (
        np.clip(x, -_BEYOND_ANY_OBJECT, _BEYOND_ANY_OBJECT).astype(np.int64) for x in (low, high)
    )
    bases, lows, highs = (
        np.broadcast_to(x, shape).T for x in (pointer.data.view(np.int64), *reach)
    )
    moves = ~np.broadcast_to(broken | pointer.poison, shape).T & (lows != highs)
    lanes = zip(bases, lows, highs, moves, strict=True)
    return broken | ~np.stack([inside(m, *x[:3], rows_in(m, x[3])) for x in lanes], axis=1)


def _as_index(number: Array, bits: int) -> Array:
    half = 1 << (bits - 1)
    return (number.astype(object) + half) % (2 * half) - half


def _wraps(
    flags: frozenset[str], steps: _Steps, pointer: Value, numbers: list[Array], site: Site
) -> Array:
    """In the truncation of an index, in a product, in the sum of the offsets, or in the address."""
    size, half = 1 << steps.bits, 1 << (steps.bits - 1)
    address, broken = pointer.data.astype(object) % size, np.zeros((1, 1), bool)
    total: Any = 0
    unsigned: Any = 0
    terms = zip(numbers, site.types[1:], steps.fields, steps.strides, strict=True)
    for number, type, field, stride in terms:
        index = _as_index(number, steps.bits)
        total, unsigned = total + index * stride + field, unsigned + index % size * stride + field
        if flags & {"inbounds", "nusw"}:
            broken = broken | (index != number) | (address + total < 0) | (address + total >= size)
            for each in (index * stride, total):
                broken = broken | (each < -half) | (each >= half)
        if "nuw" in flags:
            whole = number.astype(object) % (1 << type.scalar.bits)
            broken = broken | (whole >= size) | (address + unsigned >= size)
    return broken


@handles("llvm.ptrmask")
def mask_pointer(m: Machine, site: Site, pointer: Value, mask: Value) -> Value:
    above = np.uint64(2**64 - (1 << min(site.types[1].scalar.bits, 64)))
    return derived(pointer.data & (wrapped(mask.data, 64) | above), pointer, mask)


@handles("llvm.objectsize")
def object_size(m: Machine, site: Site, pointer: Value, least: Value, *options: Value) -> Value:
    """It may always say that it does not know."""
    m.chose("object size")
    sizes = np.full(m.rows.count, 0 if immediate(least) else -1)
    for row, address in enumerate(numbers_of(m, pointer).tolist() if m.choice == ALL_ONES else ()):
        if (found := m.addresses.nearest(address)) and found.exact:
            left = found.base + found.size_in(row) - address
            sizes[row] = max(left, 0) if address >= found.base else 0
        elif not address and not immediate(options[0]):
            sizes[row] = 0
    return Value(wrapped(sizes[:, None], site.inst.type.bits))


@handles("llvm.amdgcn.is.shared llvm.amdgcn.is.private")
def which_space(m: Machine, site: Site, pointer: Value) -> Value:
    test = m.addresses.is_shared if site.inst.op.endswith("shared") else m.addresses.is_stack
    return derived(test(pointer.data).view(np.uint8), pointer)
