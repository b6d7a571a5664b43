"""The bits of undef and of frozen poison. LangRef allows any; `Machine.choice` says which."""

import numpy as np

from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.sim.machine import Machine
from workbench.sim.values import POISON, UNDEF, Value, derived, make, wrapped

# Choice 0 leaves the bits that are there. These are the others.
ALL_ONES, SCATTERED, LEAST = 1, 2, 3
OTHER_FORM = 4  # as SCATTERED; and `llvm.fmuladd` is fused just where the chip would not fuse it


def with_chosen_bits(m: Machine, value: Value, type: Type, mark: int, kind: str) -> Value:
    """The lanes that have the mark get other bits. Only a run that is compared has a choice."""
    if value.marks is None or not m.outside or not (open := value.marks & mark != 0).any():
        return value
    m.chose(kind, open)
    if not m.choice:
        return value
    bits = min(m.layout.bits(type.scalar), 64) if type.scalar.kind == "ptr" else type.scalar.bits
    chosen = wrapped(_pattern(m, value, bits), bits)
    chosen = chosen.view(value.data.dtype) if type.is_float else chosen.astype(value.data.dtype)
    return make(np.where(open, chosen, value.data), value.marks)


def unspecified(m: Machine, value: Value, type: Type, where: Array) -> Value:
    """Some value, but unlike undef the same at every use. A user's own run shows it as undef."""
    if not m.outside:
        return value.marked(UNDEF, where)
    open = with_chosen_bits(m, Value(value.data).marked(POISON, where), type, POISON, "result")
    return derived(open.data, value)


def _pattern(m: Machine, value: Value, bits: int) -> Array:
    assert m.outside
    if m.choice == ALL_ONES:
        return np.full((1, 1), -1)
    if m.choice == LEAST:  # of one bit, all ones is 1 already
        return (value.has(UNDEF) & ~value.has(POISON) & (bits > 1)).astype(np.uint8)
    seeds = m.outside.world.seeds.repeat(m.rows.per_trial)[:, None] + abs(m.instruction.id)
    spread = seeds * np.uint64(0x9E37_79B9_7F4A_7C15)
    return np.asarray(spread ^ spread >> 29)
