"""The fused multiply-add on arrays, rounded once. Call it under `np.errstate(all="ignore")`.

Computing in a wider type and then narrowing rounds twice. Rounding the wide sum *to odd* does not:
it keeps a trace of what was lost, so the second rounding never sees a false tie.
"""

from fractions import Fraction

import numpy as np

from workbench.numerics.arrays import Array, bits_of, format_of, smallest_normal
from workbench.numerics.formats import DOUBLE

_LOW_HALF = 2**27 - 1
_CHUNK = 16_000  # elements; the temporaries of one chunk stay in the cache
# Above this, the error of a product of doubles is itself a double.
_SAFE_PRODUCT = 2.0**-900
# An addend this many binary places from the product only decides the direction of rounding.
_FAR = 200


def fma(a: Array, b: Array, c: Array) -> Array:
    """`a * b + c` for arrays of one float type, which broadcast."""
    if not a.shape == b.shape == c.shape:
        a, b, c = np.broadcast_arrays(a, b, c)
    compute = _fma_double if a.itemsize == 8 else _fma_narrow
    flat = a.reshape(-1), b.reshape(-1), c.reshape(-1)
    if a.size <= _CHUNK:
        return compute(*flat).reshape(a.shape)
    result = np.empty(a.size, a.dtype)
    for start in range(0, a.size, _CHUNK):
        result[start : start + _CHUNK] = compute(*(x[start : start + _CHUNK] for x in flat))
    return result.reshape(a.shape)


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def sum_to_odd(a: Array, b: Array) -> Array:
    """The sum of doubles; where inexact, the neighbour whose last bit is 1."""
    total, error = two_sum(a, b)
    inexact = np.abs(error) > 0  # false for the NaN that an infinite sum leaves
    rounded_away = inexact & (np.signbit(error) != np.signbit(total))
    odd: Array = (bits_of(total) - rounded_away) | inexact
    return odd.view(np.float64)


def _fma_narrow(a: Array, b: Array, c: Array) -> Array:
    product, addend = a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)
    total = product + addend
    # Only a sum that looks like a tie can round wrongly, and a tie ends in this many zeros.
    zeros = DOUBLE.fraction_bits - format_of(a.dtype).fraction_bits - 1
    if (suspect := bits_of(total) & ((1 << zeros) - 1) == 0).any():
        suspect &= ((total - product != addend) | (total - addend != product)) & np.isfinite(total)
        if len(inexact := np.flatnonzero(suspect)):
            total[inexact] = sum_to_odd(product[inexact], addend[inexact])
    return total.astype(a.dtype)


def _fma_double(a: Array, b: Array, c: Array) -> Array:
    product = a * b
    result = _fma_moderate(a, b, c, product)
    safe = (np.abs(product, out=product) > _SAFE_PRODUCT) & np.isfinite(result)
    if not safe.all():
        extreme = np.flatnonzero(~safe)
        result[extreme] = _fma_extreme(a[extreme], b[extreme], c[extreme])
    return result


def _halves(x: Array) -> tuple[Array, Array]:
    """Two doubles of 26 significant bits that add up to `x`."""
    high = bits_of(x) + (_LOW_HALF + 1) // 2
    high &= 2**64 - 1 - _LOW_HALF
    return high.view(np.float64), x - high.view(np.float64)


def _fma_moderate(a: Array, b: Array, c: Array, product: Array) -> Array:
    """Dekker's exact product, then Boldo and Melquiond's sum of three."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    lost = a_high * b_high
    lost -= product
    lost += np.multiply(a_high, b_low, out=a_high)
    lost += np.multiply(b_high, a_low, out=b_high)
    lost += np.multiply(a_low, b_low, out=a_low)
    total, error = two_sum(c, product)
    tail = np.add(error, lost, out=a_low)
    # Only a tail of one or two significant bits can put the sum on a tie.
    if len(suspect := np.flatnonzero((bits_of(tail) << 14 == 0) & (lost != 0))):
        tail[suspect] = sum_to_odd(error[suspect], lost[suspect])
    total += tail
    return total


def _fma_extreme(a: Array, b: Array, c: Array) -> Array:
    finite = np.isfinite(a) & np.isfinite(b)
    # A finite product never cancels an infinity, even if it overflows.
    result = np.where(finite & ~np.isfinite(c), c, a * b + c)
    nonzero = finite & (a != 0) & (b != 0)
    result = np.where(nonzero & (c == 0), a * b, result)
    if len(rest := np.flatnonzero(nonzero & np.isfinite(c) & (c != 0))):
        result[rest] = _fma_scaled(a[rest], b[rest], c[rest])
    return result


def _fma_scaled(a: Array, b: Array, c: Array) -> Array:
    """Moves finite operands, none of them zero, to where nothing overflows or underflows."""
    (a_part, a_power), (b_part, b_power), (c_part, c_power) = map(np.frexp, (a, b, c))
    power = a_power + b_power
    distance = c_power - power
    addend = np.ldexp(c_part, np.clip(distance, -_FAR, _FAR))
    scaled = _fma_moderate(a_part, b_part, addend, a_part * b_part)
    result = np.where(distance > _FAR, c, np.ldexp(scaled, power))
    rounded_twice = (distance <= _FAR) & (np.abs(result) <= smallest_normal(a.dtype))
    for i in np.flatnonzero(rounded_twice):
        result[i] = float(Fraction(a[i]) * Fraction(b[i]) + Fraction(c[i]))
    return result
