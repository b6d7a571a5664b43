"""Float arithmetic on arrays in a denormal mode. Call it under `np.errstate(all="ignore")`."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from workbench.numerics import fused
from workbench.numerics.arrays import (
    Array,
    all_above_normal,
    flush,
    format_of,
    magnitude_bits,
    smallest_normal,
    zeroed,
)
from workbench.numerics.denormals import IEEE, DenormalMode

# Which number a processor holds against the smallest normal one, to decide whether to flush:
# the exact result, that rounded as if exponents had no lower limit, or the IEEE result.
Tininess = Literal["exact", "unbounded", "rounded"]


@dataclass(frozen=True)
class Arithmetic:
    """Rounds to nearest, ties to even. The mode `dynamic` keeps denormals."""

    mode: DenormalMode = IEEE
    tininess: Tininess = "unbounded"

    def read(self, a: Array) -> Array:
        """An operand as an instruction sees it."""
        return flush(a, self.mode.inputs)

    def write(self, result: Array) -> Array:
        """A result that needed no rounding near the smallest normal number."""
        return flush(result, self.mode.outputs)

    def add(self, a: Array, b: Array) -> Array:
        return self.write(self.read(a) + self.read(b))

    def sub(self, a: Array, b: Array) -> Array:
        return self.write(self.read(a) - self.read(b))

    def mul(self, a: Array, b: Array) -> Array:
        a, b = self.read(a), self.read(b)
        return self.write_rounded(a * b, operator.mul, a, b)

    def div(self, a: Array, b: Array) -> Array:
        a, b = self.read(a), self.read(b)
        return self.write_rounded(a / b, operator.truediv, a, b)

    def sqrt(self, a: Array) -> Array:
        root: Array = np.sqrt(self.read(a))
        return root

    def fma(self, a: Array, b: Array, c: Array) -> Array:
        a, b, c = self.read(a), self.read(b), self.read(c)
        return self.write_rounded(fused.fma(a, b, c), lambda x, y, z: x * y + z, a, b, c)

    def mad(self, a: Array, b: Array, c: Array) -> Array:
        """AMD's unfused multiply-add, which flushes whatever the mode."""
        return flush(flush(flush(a) * flush(b)) + flush(c))

    def write_rounded(
        self, result: Array, exact: Callable[..., Fraction], *operands: Array
    ) -> Array:
        """Flush an IEEE result. The rules differ only where that is the smallest normal number."""
        if self.mode.outputs in ("ieee", "dynamic") or all_above_normal(result):
            return result
        fraction_bits = format_of(result.dtype).fraction_bits
        size, edge = magnitude_bits(result), 1 << fraction_bits
        tiny = size - 1 < edge
        if not tiny.any():
            return result
        limit = Fraction(smallest_normal(result.dtype))
        if self.tininess == "unbounded":
            limit -= limit / (4 << fraction_bits)
        doubtful = size == edge
        tiny[doubtful] = False
        if self.tininess != "rounded" and doubtful.any():
            columns = [np.broadcast_to(x, size.shape)[doubtful].tolist() for x in operands]
            cases = list(zip(*columns, strict=True))
            below = {case: abs(exact(*map(Fraction, case))) < limit for case in set(cases)}
            tiny[doubtful] = [below[case] for case in cases]
        return zeroed(result, tiny, self.mode.outputs)
