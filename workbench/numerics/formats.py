"""The IEEE-style formats that the IR computes in, as bits and exact fractions."""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class FloatFormat:
    name: str  # LLVM's type name
    suffix: str  # as in llvm.fma.f32
    exponent_bits: int
    fraction_bits: int

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def sign_bit(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    @property
    def quiet_bit(self) -> int:
        return 1 << (self.fraction_bits - 1)

    def is_finite(self, bits: int) -> bool:
        return bits & self.infinity != self.infinity

    def encode(self, value: Fraction | float) -> int:
        """The bits of `value`, rounded once to nearest, ties to even."""
        if isinstance(value, float):
            sign = self.sign_bit if math.copysign(1, value) < 0 else 0
            if not math.isfinite(value):
                return sign | self.infinity | (self.quiet_bit if math.isnan(value) else 0)
        else:
            sign = self.sign_bit if value < 0 else 0
        size = abs(Fraction(value))
        if not size:
            return sign
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias)
        significand = round(size * Fraction(2) ** (self.fraction_bits - exponent))
        # The leading bit, and any carry out of the rounding, add into the exponent field.
        magnitude = ((exponent + self.bias - 1) << self.fraction_bits) + significand
        return sign | min(magnitude, self.infinity)

    def decode(self, bits: int) -> float:
        """The value of `bits`; exact for every format up to double."""
        field, fraction = divmod(bits & (self.sign_bit - 1), 1 << self.fraction_bits)
        if not self.is_finite(bits):
            size = math.nan if fraction else math.inf
        else:
            significand = fraction | (bool(field) << self.fraction_bits)
            size = math.ldexp(significand, max(field, 1) - self.bias - self.fraction_bits)
        return -size if bits & self.sign_bit else size


HALF = FloatFormat("half", "f16", 5, 10)
BFLOAT = FloatFormat("bfloat", "bf16", 8, 7)
FLOAT = FloatFormat("float", "f32", 8, 23)
DOUBLE = FloatFormat("double", "f64", 11, 52)
FORMATS = {each.name: each for each in (HALF, BFLOAT, FLOAT, DOUBLE)}
