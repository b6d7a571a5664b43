"""Float arithmetic, comparisons and the exactly specified float intrinsics."""

import operator
from collections.abc import Callable

import numpy as np

from workbench.numerics.arithmetic import Arithmetic
from workbench.numerics.arrays import Array, bits_of, format_of, is_denormal, magnitude_bits
from workbench.sim.choices import OTHER_FORM, unspecified
from workbench.sim.machine import Machine
from workbench.sim.modes import fmuladd_form
from workbench.sim.ops.table import handles
from workbench.sim.program import Site
from workbench.sim.values import POISON, Datum, Value, derived, each_member, signed, wrapped

_LARGEST_HALF = 65504.0
# By the name that a reduction or an atomic update has for it.
EXTREMES = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}

_ARITHMETIC: dict[str, Callable[..., Array]] = {
    "fadd": Arithmetic.add,
    "fsub": Arithmetic.sub,
    "fmul": Arithmetic.mul,
    "llvm.fma": Arithmetic.fma,
    "llvm.amdgcn.fmad.ftz": Arithmetic.mad,
    "llvm.sqrt": Arithmetic.sqrt,
}


def ruled_out(flags: frozenset[str], data: Array) -> Array:
    """Where `nnan` or `ninf` is broken. At least one of them is among the flags."""
    if "ninf" not in flags:
        return np.isnan(data)
    return ~np.isfinite(data) if "nnan" in flags else np.isinf(data)


def fast_math_poison(site: Site, result: Value, *operands: Value) -> Value:
    """Poison where the result or an operand violates `nnan` or `ninf`."""
    flags = site.inst.flags
    if "nnan" not in flags and "ninf" not in flags:
        return result
    broken = np.zeros((1, 1), bool)
    for value in (result, *operands):
        if value.data.dtype.kind not in "uO":
            here = ruled_out(flags, value.data)
            fits = here.shape[1] == result.data.shape[1]
            broken = broken | (here if fits else here.any(axis=1, keepdims=True))
    return result.marked(POISON, broken)


def fast_math_members(site: Site, result: Datum, *operands: Datum) -> Datum:
    """As `fast_math_poison`, for the instructions that may give a struct or an array."""
    if not site.inst.flags:
        return result
    plain = [each for each in operands if isinstance(each, Value)]
    return each_member(lambda member: fast_math_poison(site, member, *plain), result)


def clamped(data: Array, *sources: Array) -> Array:
    """A half that overflowed from finite sources becomes the largest one of its sign."""
    overflowed = np.isinf(data)
    for source in sources:
        overflowed = overflowed & np.isfinite(source)
    return np.where(overflowed, np.copysign(_LARGEST_HALF, data), data)


def float_result(site: Site, data: Array, *operands: Value) -> Value:
    return fast_math_poison(site, derived(data, *operands), *operands)


@handles(" ".join(_ARITHMETIC))
def arithmetic(m: Machine, site: Site, *operands: Value) -> Value:
    inst = site.inst
    data = _ARITHMETIC[inst.op](m.arithmetic(inst.type), *[value.data for value in operands])
    if m.clamps_overflow and data.dtype == np.float16:
        data = clamped(data, *[value.data for value in operands])
    # These never make a finite result from an operand that is not finite.
    if inst.flags.isdisjoint(("nnan", "ninf")) or np.isfinite(data).all():
        return derived(data, *operands)
    return float_result(site, data, *operands)


@handles("fdiv")
def divide(m: Machine, site: Site, a: Value, b: Value) -> Value:
    return float_result(site, m.arithmetic(site.inst.type).div(a.data, b.data), a, b)


@handles("frem")
def remainder(m: Machine, site: Site, a: Value, b: Value) -> Value:
    mode = m.arithmetic(site.inst.type)
    exact = np.fmod(widened(m, site, a), widened(m, site, b))
    return float_result(site, mode.write(exact.astype(a.data.dtype)), a, b)


def widened(m: Machine, site: Site, value: Value) -> Array:
    """An operand of the first operand's type, as doubles."""
    return m.arithmetic(site.types[0]).read(value.data).astype(np.float64)


@handles("llvm.fmuladd")
def multiply_add(m: Machine, site: Site, a: Value, b: Value, c: Value) -> Value:
    mode = m.arithmetic(site.inst.type)
    match fmuladd_form(m.function, site.inst.type, m.target, other=m.choice == OTHER_FORM):
        case "fma":
            data = mode.fma(a.data, b.data, c.data)
        case "mad":
            data = mode.mad(a.data, b.data, c.data)
        case "separate":
            data = mode.add(mode.mul(a.data, b.data), c.data)
    return float_result(site, data, a, b, c)


@handles("fneg llvm.fabs llvm.copysign")
def change_sign(m: Machine, site: Site, a: Value, *other: Value) -> Value:
    """These work on bits, so they never flush."""
    sign = format_of(a.data.dtype).sign_bit
    bits = bits_of(a.data) ^ sign if site.inst.op == "fneg" else magnitude_bits(a.data)
    if other:
        bits = bits | bits_of(other[0].data) & sign
    return fast_math_poison(site, derived(bits.view(a.data.dtype), a, *other), *other)


_ORDERED: dict[str, Callable[[Array, Array], Array]] = {
    "oeq": operator.eq,
    "ogt": operator.gt,
    "oge": operator.ge,
    "olt": operator.lt,
    "ole": operator.le,
    "one": lambda a, b: (a < b) | (a > b),
    "ord": lambda a, b: (a == a) & (b == b),
    "false": lambda a, b: (a < b) & False,
}
_OPPOSITES = {"une": "oeq", "ule": "ogt", "ult": "oge", "uge": "olt", "ugt": "ole", "ueq": "one"}
_OPPOSITES |= {"uno": "ord", "true": "false"}


@handles("fcmp")
def compare(m: Machine, site: Site, a: Value, b: Value) -> Value:
    mode, predicate = m.arithmetic(site.types[0]), site.inst.details.predicate
    holds = _ORDERED[_OPPOSITES.get(predicate, predicate)](mode.read(a.data), mode.read(b.data))
    return float_result(site, (~holds if predicate in _OPPOSITES else holds).view(np.uint8), a, b)


def extreme(name: str, a: Array, b: Array) -> Array:
    """`minnum`, `maximum` and their like. In all of them -0 is less than +0."""
    if ((a < b) | (a > b)).all():
        return np.minimum(a, b) if name.startswith("min") else np.maximum(a, b)
    low, high = (a, b) if name.startswith("min") else (b, a)
    first = (low < high) | ((low == high) & np.signbit(low))
    return np.where(first | np.isnan(b if name.endswith("num") else a), a, b)


@handles("minnum maxnum minimum maximum minimumnum maximumnum", "llvm.")
def minimum_or_maximum(m: Machine, site: Site, a: Value, b: Value) -> Value:
    mode, name = m.arithmetic(site.inst.type), site.inst.op.removeprefix("llvm.")
    return float_result(site, mode.write(extreme(name, mode.read(a.data), mode.read(b.data))), a, b)


@handles("llvm.amdgcn.fmed3")
def median(m: Machine, site: Site, *operands: Value) -> Value:
    mode = m.arithmetic(site.inst.type)
    a, b, c = (mode.read(value.data) for value in operands)
    low, high = extreme("minnum", a, b), extreme("maxnum", a, b)
    middle = extreme("maxnum", low, extreme("minnum", high, c))
    has_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
    return float_result(site, np.where(has_nan, extreme("minnum", low, c), middle), *operands)


def _half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": _half_away,
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), np.rint),
}


@handles(" ".join(_ROUNDINGS), "llvm.")
def round_to_whole(m: Machine, site: Site, a: Value) -> Value:
    data = m.arithmetic(site.inst.type).read(a.data)
    return float_result(site, _ROUNDINGS[site.inst.op.removeprefix("llvm.")](data), a)


@handles("lrint llrint lround llround", "llvm.")
def round_to_integer(m: Machine, site: Site, a: Value) -> Value:
    whole = (np.rint if site.inst.op.endswith("rint") else _half_away)(widened(m, site, a))
    bits = site.inst.type.scalar.bits
    end = np.ldexp(1.0, bits - 1)
    fits = (whole >= -end) & (whole < end)  # if not, LangRef allows any result
    return unspecified(m, derived(wrapped(whole.astype(np.int64), bits), a), site.inst.type, ~fits)


@handles("llvm.canonicalize")
def canonicalize(m: Machine, site: Site, a: Value) -> Value:
    return float_result(site, m.arithmetic(site.inst.type).mul(a.data, np.ones_like(a.data)), a)


@handles("llvm.ldexp")
def scale(m: Machine, site: Site, a: Value, power: Value) -> Value:
    powers = signed(power.data, site.types[1].scalar.bits).astype(np.int64).clip(-5000, 5000)
    data = np.ldexp(widened(m, site, a), powers.astype(np.int32)).astype(a.data.dtype)
    mode = m.arithmetic(site.inst.type)
    data = mode.write_rounded(data, lambda x, n: x * 2**n, a.data, powers)
    return float_result(site, data, a, power)


@handles("llvm.frexp llvm.amdgcn.frexp.mant llvm.amdgcn.frexp.exp")
def split_exponent(m: Machine, site: Site, a: Value) -> Datum:
    fraction, power = np.frexp(widened(m, site, a))
    type, mantissa = site.inst.type, derived(fraction.astype(a.data.dtype), a)
    if type.is_float:
        return mantissa
    bits = (type if type.is_integer else type.members[1]).scalar.bits
    exponent = derived(wrapped(np.where(np.isfinite(fraction), power, 0), bits), a)
    return exponent if type.is_integer else [mantissa, exponent]


@handles("llvm.modf")
def split_whole(m: Machine, site: Site, a: Value) -> Datum:
    return [derived(part.astype(a.data.dtype), a) for part in np.modf(widened(m, site, a))]


@handles("llvm.is.fpclass llvm.amdgcn.class")
def classify(m: Machine, site: Site, a: Value, classes: Value) -> Value:
    return derived((classes.data >> class_bits(a.data) & 1).astype(np.uint8), a, classes)


def class_bits(data: Array) -> Array:
    """Bits 0 and 1 are the NaNs; bits 2 to 9 run from -infinity to +infinity."""
    format, size = format_of(data.dtype), magnitude_bits(data)
    rank = np.select([size == 0, is_denormal(data), size < format.infinity], [0, 1, 2], 3)
    bit = np.where(np.signbit(data), 5 - rank, 6 + rank)
    return np.where(size > format.infinity, size & format.quiet_bit != 0, bit)
