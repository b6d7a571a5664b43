"""`nofpclass` and `range` on a parameter or a result: a value that breaks them is poison."""

import re

from workbench.ir.types import Type
from workbench.sim.ops.floats import class_bits
from workbench.sim.values import POISON, Datum, Value, wrapped

_CLASSES = {"snan": 1, "qnan": 2, "nan": 3, "all": 1023}
for _rank, _name in enumerate(("zero", "sub", "norm", "inf")):
    _CLASSES |= {f"n{_name}": 32 >> _rank, f"p{_name}": 64 << _rank}
    _CLASSES[_name] = 32 >> _rank | 64 << _rank
_EXCLUDED = re.compile(r"nofpclass\(([a-z ]+)\)")
_RANGE = re.compile(r"\brange\(i\d+ (-?\d+), (-?\d+)\)")


def kept_to(attributes: str, type: Type, value: Datum) -> Datum:
    if "(" not in attributes or not isinstance(value, Value):
        return value
    if found := _EXCLUDED.search(attributes):
        excluded = sum(_CLASSES[word] for word in found[1].split())
        return value.marked(POISON, excluded >> class_bits(value.data) & 1 != 0)
    if found := _RANGE.search(attributes):
        bits, low, high = type.scalar.bits, int(found[1]), int(found[2])
        above_low = wrapped(value.data - low % 2**bits, bits)
        return value.marked(POISON, above_low >= (high - low) % 2**bits)
    return value
