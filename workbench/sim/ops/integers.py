"""Integer arithmetic, and the poison that its flags give."""

import operator
from collections.abc import Callable

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.machine import Machine
from workbench.sim.ops.table import handles, immediate
from workbench.sim.program import Site
from workbench.sim.values import (
    ANY_UNDEF,
    POISON,
    Datum,
    Value,
    derived,
    is_single,
    partly_undef,
    signed,
    wrapped,
)

Binary = Callable[[Array, Array], Array]

_WRAPPING: dict[str, Binary] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_BITWISE: dict[str, Binary] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")}


def _width(site: Site) -> int:
    return site.types[0].scalar.bits or 64


def overflows(op: str, a: Array, b: Array, result: Array, bits: int, is_signed: bool) -> Array:
    if op == "mul":
        return _product_overflows(a, b, bits, is_signed)
    if not is_signed:
        return result < a if op == "add" else a < b
    wrong_sign = (a ^ result) & (b ^ result if op == "add" else a ^ b)
    return wrong_sign >= 1 << (bits - 1)


def _product_overflows(a: Array, b: Array, bits: int, is_signed: bool) -> Array:
    if is_signed:
        a, b = signed(a, bits), signed(b, bits)
    limit = 1 << (bits - is_signed)
    if bits <= 64:
        # Doubles settle all but the products close to the limit.
        size = np.abs(a.astype(np.float64) * b.astype(np.float64))
        if not (np.abs(size - float(limit)) <= limit * 2.0**-40).any():
            return size > float(limit)
    product = a.astype(object) * b.astype(object)
    return (product >= limit) | (product < -limit)


@handles("add sub mul")
def wrapping(m: Machine, site: Site, a: Value, b: Value) -> Value:
    op, bits = site.inst.op, _width(site)
    if is_single(a) and is_single(b):
        x, y = a.data.item(), b.data.item()
        # Loop counters: nothing here wraps, whether it is read as signed or not.
        if (exact := _WRAPPING[op](x, y)) >= 0 and (x | y | exact) >> (bits - 1) == 0:
            return Value(np.array([[exact]], a.data.dtype))
    data = wrapped(_WRAPPING[op](a.data, b.data), bits)
    result = derived(data, a, b)
    for flag in site.inst.flags:
        result = result.marked(POISON, overflows(op, a.data, b.data, data, bits, flag == "nsw"))
    return partly_undef(result) if op == "mul" else result


@handles("and or xor")
def bitwise(m: Machine, site: Site, a: Value, b: Value) -> Value:
    op = site.inst.op
    result = derived(_BITWISE[op](a.data, b.data), a, b)
    if result.marks is not None and op != "xor":
        absorbing = 0 if op == "and" else (1 << _width(site)) - 1
        decided = ((a.data == absorbing) & ~a.undef) | ((b.data == absorbing) & ~b.undef)
        result = Value(result.data, result.marks & ~(decided * np.uint8(ANY_UNDEF)))
        result = partly_undef(result) if _width(site) > 1 else result
    return result.marked(POISON, a.data & b.data != 0) if site.inst.flags else result


@handles("shl lshr ashr")
def shift(m: Machine, site: Site, a: Value, b: Value) -> Value:
    op, flags, bits = site.inst.op, site.inst.flags, _width(site)
    broken = b.data >= bits
    count = np.minimum(b.data, bits - 1)
    data = _shifted(op, a.data, count, bits)
    for flag in flags:
        back = {"nuw": "lshr", "nsw": "ashr", "exact": "shl"}[flag]
        broken = broken | (_shifted(back, data, count, bits) != a.data)
    return partly_undef(derived(data, a, b)).marked(POISON, broken)


def _shifted(op: str, data: Array, count: Array, bits: int) -> Array:
    if op == "ashr":
        data = signed(data, bits)
        return wrapped(data >> count.astype(data.dtype), bits)
    return wrapped(data << count, bits) if op == "shl" else data >> count


@handles("udiv urem sdiv srem")
def divide(m: Machine, site: Site, a: Value, b: Value) -> Value:
    op, bits = site.inst.op, _width(site)
    m.require_defined(b, "the divisor")
    broken = b.data == 0
    m.fault("division", "division by zero", broken)
    x, y = a.data, b.data | broken.astype(b.data.dtype)
    if op[0] == "s":
        sign = 1 << (bits - 1)
        too_large = ((x == sign) | a.poison) & (y == 2 * sign - 1)
        m.fault("division", "the most negative number divided by -1 overflows", too_large)
        broken, x_negative, y_negative = broken | too_large, x >= sign, y >= sign
        x, y = _negated(x, x_negative, bits), _negated(y, y_negative, bits)
    data = x // y if op.endswith("div") else x % y
    if op[0] == "s":
        data = _negated(data, x_negative ^ y_negative if op == "sdiv" else x_negative, bits)
    if site.inst.flags:
        broken = broken | (x % y != 0)
    return partly_undef(derived(data, a, b)).marked(POISON, broken)


def _negated(data: Array, where: Array, bits: int) -> Array:
    return np.where(where, wrapped(-data, bits), data)


@handles("icmp")
def compare(m: Machine, site: Site, a: Value, b: Value) -> Value:
    predicate, x, y = site.inst.details.predicate, a.data, b.data
    bits = site.types[0].scalar.bits or min(m.layout.bits(site.types[0].scalar), 64)
    if site.types[0].scalar.kind == "ptr":
        x, y = m.seen_address(a), m.seen_address(b)
    flips_sign = x ^ y >= 1 << (bits - 1) if site.inst.flags else None
    if predicate[0] == "s":
        x, y = signed(x, bits), signed(y, bits)
    holds = _COMPARISONS[predicate[-2:]](x, y)
    if holds.shape[1] != site.inst.type.lanes:  # the words of a buffer pointer
        holds = (np.all if predicate == "eq" else np.any)(holds, axis=1, keepdims=True)
    result = derived(holds.view(np.uint8), a, b)
    return result if flips_sign is None else result.marked(POISON, flips_sign)


def extreme(name: str, a: Array, b: Array, bits: int) -> Array:
    """`smin`, `smax`, `umin` or `umax`."""
    less = signed(a, bits) < signed(b, bits) if name[0] == "s" else a < b
    return np.where(less, a, b) if name.endswith("min") else np.where(less, b, a)


@handles("smin smax umin umax", "llvm.")
def minimum_or_maximum(m: Machine, site: Site, a: Value, b: Value) -> Value:
    return partly_undef(derived(extreme(site.inst.op[5:], a.data, b.data, _width(site)), a, b))


@handles("llvm.scmp llvm.ucmp")
def three_way(m: Machine, site: Site, a: Value, b: Value) -> Value:
    x, y = (signed(v.data, _width(site)) if site.inst.op[5] == "s" else v.data for v in (a, b))
    return derived(wrapped((x > y).astype(np.int8) - (x < y), site.inst.type.scalar.bits), a, b)


@handles("llvm.abs")
def absolute(m: Machine, site: Site, a: Value, strict: Value) -> Value:
    bits = _width(site)
    result = derived(_negated(a.data, a.data >= 1 << (bits - 1), bits), a)
    return result.marked(POISON, a.data == 1 << (bits - 1)) if immediate(strict) else result


def _each(function: Callable[[int], int], data: Array) -> Array:
    result: Array = np.frompyfunc(function, 1, 1)(data.astype(object))
    return result.astype(data.dtype)


def ones_in(data: Array) -> Array:
    if data.dtype.kind == "O":
        return _each(int.bit_count, data)
    return np.bitwise_count(data).astype(data.dtype)


@handles("ctpop ctlz cttz", "llvm.")
def count_bits(m: Machine, site: Site, a: Value, *strict: Value) -> Value:
    bits, data = _width(site), a.data
    if site.inst.op == "llvm.cttz":
        data = wrapped(~data & (data - 1), bits)
    elif site.inst.op == "llvm.ctlz":
        for step in range((bits - 1).bit_length()):
            data = data | data >> (1 << step)
        data = wrapped(~data, bits)
    result = partly_undef(derived(ones_in(data), a))
    return result.marked(POISON, a.data == 0) if strict and immediate(strict[0]) else result


@handles("llvm.bswap llvm.bitreverse")
def reverse(m: Machine, site: Site, a: Value) -> Value:
    bits, unit = _width(site), 8 if site.inst.op == "llvm.bswap" else 1
    data = np.zeros_like(a.data)
    for place in range(0, bits, unit):
        data |= (a.data >> place & (1 << unit) - 1) << (bits - unit - place)
    return derived(data, a)


@handles("llvm.fshl llvm.fshr")
def funnel_shift(m: Machine, site: Site, high: Value, low: Value, by: Value) -> Value:
    bits = _width(site)
    count = by.data % bits
    left = count if site.inst.op == "llvm.fshl" else bits - count
    data = wrapped(high.data << left | low.data >> (bits - left), bits)
    return partly_undef(derived(data, high, low, by))


def _with_overflow(site: Site, a: Value, b: Value) -> tuple[Array, Array]:
    name, bits = site.inst.op.split(".")[1], _width(site)
    data = wrapped(_WRAPPING[name[1:]](a.data, b.data), bits)
    return data, overflows(name[1:], a.data, b.data, data, bits, name[0] == "s")


@handles(" ".join(f"llvm.{s}{op}.with.overflow" for s in "su" for op in _WRAPPING))
def with_overflow(m: Machine, site: Site, a: Value, b: Value) -> Datum:
    data, overflowed = _with_overflow(site, a, b)
    return [derived(data, a, b), derived(overflowed.view(np.uint8), a, b)]


@handles("sadd.sat ssub.sat uadd.sat usub.sat", "llvm.")
def saturating(m: Machine, site: Site, a: Value, b: Value) -> Value:
    (data, overflowed), bits = _with_overflow(site, a, b), _width(site)
    if site.inst.op[5] == "s":
        limit = (a.data >> (bits - 1)) + ((1 << (bits - 1)) - 1)
    else:
        limit = np.full_like(data, (1 << bits) - 1 if "add" in site.inst.op else 0)
    return derived(np.where(overflowed, limit, data), a, b)


@handles("llvm.sshl.sat llvm.ushl.sat")
def saturating_shift(m: Machine, site: Site, a: Value, b: Value) -> Value:
    bits, is_signed = _width(site), site.inst.op[5] == "s"
    count = np.minimum(b.data, bits - 1)
    data = _shifted("shl", a.data, count, bits)
    fits = _shifted("ashr" if is_signed else "lshr", data, count, bits) == a.data
    limit = (a.data >> (bits - 1)) * is_signed + ((1 << (bits - is_signed)) - 1)
    return derived(np.where(fits, data, limit), a, b).marked(POISON, b.data >= bits)
