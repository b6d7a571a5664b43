"""How matrix cores add up a dot product. Call these under `np.errstate(all="ignore")`.

Each takes A[..., m, k], B[..., k, n] and C[..., m, n] as doubles, and gives D as floats. The rules
for gfx908, gfx90a and gfx942 are those that MMA-Sim (Xie et al., arXiv 2511.10909) found.
"""

from collections.abc import Iterator

import numpy as np

from workbench.numerics.arrays import Array, DType, flush
from workbench.numerics.fused import fma, sum_to_odd, two_sum

_FLOAT_LOWEST = -126  # the exponent of a denormal float; gfx942 gives it to a zero of any format
_FLOAT_END = 2.0**128


def _groups(a: Array, b: Array, size: int) -> Iterator[tuple[Array, Array]]:
    """The factors of each run of k, which broadcast to [k, ..., m, n]."""
    a, b = np.moveaxis(a, -1, 0)[..., None], np.moveaxis(b, -2, 0)[..., None, :]
    for start in range(0, len(a), size):
        yield a[start : start + size], b[start : start + size]


def one_by_one(a: Array, b: Array, c: Array, dtype: DType) -> Array:
    """A fused multiply-add for each k."""
    total = c.astype(dtype)
    for x, y in _groups(a.astype(dtype), b.astype(dtype), 1):
        total = fma(x[0], y[0], total)
    return total


def pairwise(a: Array, b: Array, c: Array, group: int, *, flushes: bool) -> Array:
    """gfx908 and gfx90a: the rounded products of a group are added as a tree, and then to C."""
    kind = "preserve-sign" if flushes else "ieee"
    total = flush(c.astype(np.float32), "positive-zero" if flushes else "ieee")
    for x, y in _groups(a.astype(np.float32), b.astype(np.float32), group):
        terms = flush(x * y, kind)
        while len(terms) > 1:
            terms = flush(terms[0::2] + terms[1::2], kind)
        total = flush(total + terms[0], kind)
    return total


def _exponents(x: Array, lowest: int) -> Array:
    return np.where(x == 0, _FLOAT_LOWEST, np.maximum(np.frexp(x)[1] - 1, lowest)).astype(np.int32)


def _down(x: Array, exponent: Array) -> Array:
    result: Array = np.ldexp(np.floor(np.ldexp(x, -exponent)), exponent)
    return result


def _cut_and_added(products: Array, exponents: Array) -> tuple[Array, Array]:
    largest = exponents.max(axis=0)
    whole = np.trunc(products * np.ldexp(1.0, 24 - largest)).sum(axis=0)
    return np.ldexp(whole, largest - 24), largest


def aligned(
    a: Array, b: Array, c: Array, group: int, lowest: tuple[int, int], *, bytes: bool
) -> Array:
    """gfx942: a group's products are cut to the places of the largest, and added exactly.

    `lowest` has the smallest exponents of the formats of A and B, and `bytes` says they are fp8.
    """
    total = c
    powers = _groups(_exponents(a, lowest[0]), _exponents(b, lowest[1]), group)
    can_overflow = not np.abs(a).max() * np.abs(b).max() < _FLOAT_END
    for (x, y), (x_power, y_power) in zip(_groups(a, b, group), powers, strict=True):
        products, exponents = x * y, x_power + y_power
        if can_overflow:
            products = np.where(np.abs(products) >= _FLOAT_END, products * np.inf, products)
        if bytes:
            even, odd = (_cut_and_added(products[i::2], exponents[i::2]) for i in (0, 1))
            largest = np.maximum(even[1], odd[1])
            added = _down(even[0], largest - 24) + _down(odd[0], largest - 24)
        else:
            added, largest = _cut_and_added(products, exponents)
        own = _exponents(total, _FLOAT_LOWEST)
        top = np.maximum(largest, own)
        if bytes:
            total = np.where((own < top - 25) & np.isfinite(total), 0.0, total)
        total = (_down(added, top - 31) + _down(total, top - 24)).astype(np.float32).astype(float)
    return total.astype(np.float32)


def idealised(a: Array, b: Array, c: Array, dtype: DType) -> Array:
    """For chips whose rounding is not known: summed to about 100 bits, and rounded once."""
    total, lost = c, np.zeros(1)
    if _adds_exactly(a, b):
        return sum_to_odd(a @ b, c).astype(dtype)
    for x, y in _groups(a, b, 1):
        total, error = two_sum(total, x[0] * y[0])
        lost = lost + error
    result: Array = np.where(np.abs(lost) > 0, sum_to_odd(total, lost), total)
    return result.astype(dtype)


def _adds_exactly(a: Array, b: Array) -> bool:
    """Whether every partial sum fits a double, given that no input has over 11 significant bits."""
    spread = float(a.shape[-1])
    for x in map(np.abs, (a, b)):
        spread *= x.max() / x.min(where=x > 0, initial=np.inf) * 2.0**11
    return bool(spread < 2.0**53)
