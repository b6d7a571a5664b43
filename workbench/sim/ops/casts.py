"""Conversions between types."""

import numpy as np

from workbench.numerics.arrays import Array, DType, format_of
from workbench.numerics.fused import sum_to_odd
from workbench.sim.access import decode_value, encode
from workbench.sim.addresses import is_local
from workbench.sim.faults import NoModel
from workbench.sim.machine import Machine
from workbench.sim.ops.floats import clamped, float_result, widened
from workbench.sim.ops.table import handles
from workbench.sim.program import Site
from workbench.sim.values import (
    POISON,
    Value,
    columns_of,
    derived,
    dtype_of,
    partly_undef,
    row_marks,
    signed,
    unsigned_dtype,
    wrapped,
)


@handles("trunc zext sext")
def resize(m: Machine, site: Site, a: Value) -> Value:
    old, new = site.types[0].scalar.bits, site.inst.type.scalar.bits
    data = wrapped(signed(a.data, old) if site.inst.op == "sext" else a.data, new)
    result = Value(data, a.marks)
    for flag in site.inst.flags:
        if flag == "nneg":
            result = result.marked(POISON, a.data >= 1 << (old - 1))
        else:
            back = wrapped(signed(data, new) if flag == "nsw" else data, old)
            result = result.marked(POISON, back != a.data)
    return partly_undef(result) if new > old else result


@handles("ptrtoint ptrtoaddr")
def pointer_to_integer(m: Machine, site: Site, a: Value) -> Value:
    data = a.data
    if data.shape[1] != site.inst.type.lanes:
        words = data.astype(object)
        data = words[:, :1] | words[:, 1:2] << 64
        data = data << 32 | words[:, 2:] if words.shape[1] == 3 else data
        a = row_marks(a)
    else:
        source = site.types[0].scalar
        bits = m.layout.index_bits(source) if site.inst.op == "ptrtoaddr" else m.layout.bits(source)
        if m.outside:
            m.chose("address", is_local(data, m.layout.bits(source)))
        data = wrapped(m.seen_address(a), min(bits, 64))
    return derived(wrapped(data, site.inst.type.scalar.bits), a)


@handles("inttoptr")
def integer_to_pointer(m: Machine, site: Site, a: Value) -> Value:
    type = site.inst.type
    if columns_of(type) == type.lanes:
        result = derived(wrapped(a.data, min(m.layout.bits(type.scalar), 64)).astype(np.uint64), a)
        if m.outside and m.rows.per_trial == 1:
            m.outside.adopt(result)
        return result
    number = a.data.astype(object)
    words = [number, number >> 64]
    if columns_of(type) == 3:
        words = [number >> 32, number >> 96, number & 0xFFFF_FFFF]
    return derived(wrapped(np.hstack(words), 64), a)


@handles("addrspacecast")
def change_space(m: Machine, site: Site, a: Value) -> Value:
    """All spaces share one range of addresses. A descriptor becomes a fat pointer at offset 0."""
    added = columns_of(site.inst.type) - a.data.shape[1]
    if not added:
        return a
    if (a.data.shape[1], added) != (2, 1):
        raise NoModel("of the casts of buffer pointers, only that from space 8 to 7 is simulated")
    return derived(np.pad(a.data, ((0, 0), (0, 1))), row_marks(a))


@handles("bitcast")
def bitcast(m: Machine, site: Site, a: Value) -> Value:
    source, type = site.types[0], site.inst.type
    if source.lanes == type.lanes:
        return a if source.scalar == type.scalar else Value(a.data.view(dtype_of(type)), a.marks)
    return decode_value(m.layout, encode(m.layout, a, source), type)


@handles("fpext fptrunc")
def resize_float(m: Machine, site: Site, a: Value) -> Value:
    source = m.arithmetic(site.types[0]).read(a.data)
    data = source.astype(dtype_of(site.inst.type))
    if m.clamps_overflow and data.dtype == np.float16:
        data = clamped(data, source)
    return float_result(site, m.arithmetic(site.inst.type).write_rounded(data, abs, source), a)


@handles("sitofp uitofp")
def integer_to_float(m: Machine, site: Site, a: Value) -> Value:
    bits = site.types[0].scalar.bits
    numbers = signed(a.data, bits) if site.inst.op == "sitofp" else a.data
    result = derived(rounded_once(numbers, dtype_of(site.inst.type)), a)
    return result.marked(POISON, a.data >= 1 << (bits - 1)) if "nneg" in site.inst.flags else result


def rounded_once(numbers: Array, dtype: DType) -> Array:
    if numbers.dtype.kind == "O":
        bits: Array = np.frompyfunc(format_of(dtype).encode, 1, 1)(numbers)
        return bits.astype(unsigned_dtype(8 * dtype.itemsize)).view(dtype)
    if numbers.itemsize < 8 or dtype.itemsize == 8:
        return numbers.astype(np.float64).astype(dtype)
    low = numbers & 0xFFFF_FFFF
    return sum_to_odd((numbers - low).astype(np.float64), low.astype(np.float64)).astype(dtype)


@handles("fptosi fptoui llvm.fptosi.sat llvm.fptoui.sat")
def float_to_integer(m: Machine, site: Site, a: Value) -> Value:
    bits, is_signed = site.inst.type.scalar.bits, "fptosi" in site.inst.op
    whole = np.trunc(widened(m, site, a))
    end = np.ldexp(1.0, bits - is_signed)
    below, above = whole < (-end if is_signed else 0), whole >= end
    fits = np.isfinite(whole) & ~below & ~above
    inside = np.where(fits, whole, 0)
    if bits > 64:
        data = wrapped(np.frompyfunc(int, 1, 1)(inside), bits)
    else:
        data = wrapped(inside.astype(np.int64 if is_signed else np.uint64), bits)
    if not site.inst.op.endswith("sat"):
        return derived(data, a).marked(POISON, ~fits)
    data[below], data[above] = is_signed << (bits - 1), (1 << (bits - is_signed)) - 1
    return derived(data, a)
