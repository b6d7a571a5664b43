"""`nofpclass` and `range` on an argument or a result: a value that breaks them is poison."""

import re

import numpy as np

from workbench.numerics.arrays import Array
from workbench.sim.ops.floats import class_bits
from workbench.sim.values import POISON, Datum, each_member, wrapped

_CLASSES = {"snan": 1, "qnan": 2, "nan": 3, "all": 1023}
for _rank, _name in enumerate(("zero", "sub", "norm", "inf")):
    _CLASSES |= {f"n{_name}": 32 >> _rank, f"p{_name}": 64 << _rank}
    _CLASSES[_name] = 32 >> _rank | 64 << _rank
_EXCLUDED = re.compile(r"nofpclass\(([a-z ]+)\)")
_RANGE = re.compile(r"\brange\(i(\d+) (-?\d+), (-?\d+)\)")


def range_of(attributes: str) -> tuple[int, int, int] | None:
    """The width, the first value as unsigned, and how many values there are."""
    if found := _RANGE.search(attributes):
        bits, low, high = map(int, found.groups())
        return bits, low % 2**bits, (high - low) % 2**bits
    return None


def excluded(attributes: str, data: Array) -> Array:
    """Where the attributes rule the value out."""
    if found := _EXCLUDED.search(attributes):
        classes = sum(_CLASSES[word] for word in found[1].split())
        return classes >> class_bits(data) & 1 != 0
    if bounds := range_of(attributes):
        bits, low, count = bounds
        return wrapped(data - low, bits) >= count
    return np.zeros(data.shape, bool)


def has_promises(attributes: str) -> bool:
    return "nofpclass(" in attributes or "range(i" in attributes


def kept_to(attributes: str, datum: Datum) -> Datum:
    if not has_promises(attributes):
        return datum
    return each_member(lambda x: x.marked(POISON, excluded(attributes, x.data)), datum)
