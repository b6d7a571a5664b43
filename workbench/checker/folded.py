"""Which exact value a constant that a pass folded stands for.

Under `reassoc`, (x * 0.1) * 3 may become x * 0.3, where the new constant is a rounded product.
The algebra must take it as the product itself.
"""

import itertools
import math
import operator
from collections.abc import Collection
from fractions import Fraction

from workbench.numerics.formats import FloatFormat

_OPERATIONS = (operator.mul, operator.add, operator.sub, operator.truediv)
_MOST_TRIES = 1500
_MOST_READINGS = 3


def readings(
    new: Collection[float], old: Collection[float], format: FloatFormat
) -> dict[float, list[Fraction]]:
    """For each new size, the sums, differences, products and quotients of old ones that give it."""
    given = [(size, Fraction(size)) for size in sorted({1.0, *old})]
    found: dict[float, list[Fraction]] = {size: [] for size in new}
    level, tries = given, _MOST_TRIES
    while level and tries > 0 and not all(found.values()):
        pairs = list(itertools.islice(itertools.product(level, given), tries))
        tries -= len(pairs)
        level = []
        for (left, right), operation in itertools.product(pairs, _OPERATIONS):
            orders = [(left, right), (right, left)][: 1 + (operation is operator.truediv)]
            for x, y in orders:
                size = _rounded(abs(operation(x[0], y[0])), format)
                if 0 < size < math.inf and (exact := abs(operation(x[1], y[1]))):
                    level.append((size, exact))
        level = list(dict.fromkeys(level))
        for size, exact in level:
            known = found.get(size)
            if known is not None and exact not in known and len(known) < _MOST_READINGS:
                known.append(exact)
    return found


def _rounded(size: float, format: FloatFormat) -> float:
    if not math.isfinite(size):
        return size
    fraction, exponent = math.frexp(size)
    precision = format.fraction_bits + 1
    return math.ldexp(round(fraction * 2**precision), 1 - precision) * 2.0 ** (exponent - 1)
