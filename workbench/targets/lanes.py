"""Which lane holds which element of a matrix operand, from formulas.

A *slot* is an index into one lane's operand vector, so an element starts at bit `slot * width` of
that lane's registers. Matrices are A[block, i, k], B[block, k, j] and D[block, i, j].
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.ir.mlir_types import element_bits
from workbench.targets.matrix_calls import NO_MODIFIERS, Modifiers
from workbench.targets.matrix_instructions import SCALE_GROUP, MatrixInstruction, Operand

Indices = NDArray[np.intp]


class Places(NamedTuple):
    """Two arrays of the matrix's shape: `registers[..., lane, slot]` gathers the matrix."""

    lane: Indices
    slot: Indices


def matrix_shape(instruction: MatrixInstruction, operand: Operand) -> tuple[int, int, int]:
    m, n, k = instruction.m, instruction.n, instruction.k
    return instruction.blocks, *{"A": (m, k), "B": (k, n), "D": (m, n)}[operand]


def copies(instruction: MatrixInstruction, operand: Operand) -> range:
    """What to add to a lane of `places` for each lane that must hold the same element."""
    repeated = instruction.cores.layout == "rdna3" and operand != "D"
    return range(0, instruction.wave if repeated else 1, 16)


@functools.lru_cache(maxsize=512)
def places(
    instruction: MatrixInstruction, operand: Operand, modifiers: Modifiers = NO_MODIFIERS
) -> Places:
    """Where the instruction reads each element of A, B or C, and writes each of D."""
    block, row, column = np.indices(matrix_shape(instruction, operand))
    if operand == "D":
        lane, slot = _result_place(instruction, block, row, column)
        slot = slot + modifiers.high_half * instruction.half_used
    elif operand == "A":
        block = (block >> modifiers.cbsz << modifiers.cbsz) + modifiers.abid
        lane, slot = _input_place(instruction, instruction.a, block, row, column)
    else:
        lane, slot = _input_place(instruction, instruction.b, block, column, row)
        lane = _broadcast_lane(lane, modifiers.blgp)
    lane.flags.writeable = slot.flags.writeable = False
    return Places(lane, slot)


def scale_lanes(instruction: MatrixInstruction) -> Indices:
    """At [x, k], the lane whose scale applies to A[x, k], and whose other one to B[k, x]."""
    x, k = np.indices((instruction.m, instruction.k))
    lanes: Indices = x + instruction.m * (k // SCALE_GROUP)
    return lanes


def _input_place(
    instruction: MatrixInstruction, element: str, block: Indices, x: Indices, k: Indices
) -> Places:
    """Of A[x, k] or B[k, x]."""
    m, bits = instruction.m, element_bits(element)
    if instruction.cores.layout == "rdna3":
        return Places(x, k)
    if instruction.cores.layout == "rdna4":
        run = min(64 // bits, instruction.k // 2)
        narrow = Places(x + 16 * (k // run % 2), k % run + run * (k // (2 * run)))
        return _widened(instruction, narrow, instruction.k // 2, bits)
    if instruction.takes_scales and bits == 8:
        groups = 64 // m
        return Places(x + m * (k // 16 % groups), k % 16 + 16 * (k // (16 * groups)))
    length = instruction.length("A")
    return Places(x + m * (block + instruction.blocks * (k // length)), k % length)


def _result_place(instruction: MatrixInstruction, block: Indices, i: Indices, j: Indices) -> Places:
    m, n, bits = instruction.m, instruction.n, element_bits(instruction.d)
    if instruction.cores.layout == "rdna3":
        groups = instruction.wave // 16
        return Places(j + 16 * (i % groups), i // groups * (32 // bits))
    if instruction.cores.layout == "rdna4":
        return _widened(instruction, Places(j + 16 * (i // 8), i % 8), 8, bits)
    if bits == 64:
        return Places(j + n * block + 16 * (i % 4), i // 4)
    four_rows, groups = (block * m + i) // 4, 64 // n
    return Places(j + n * (four_rows % groups), 4 * (four_rows // groups) + i % 4)


def _widened(instruction: MatrixInstruction, narrow: Places, length: int, bits: int) -> Places:
    """At wave64 the upper half of a vector moves up 32 lanes, unless it is only one register."""
    if instruction.wave == 32 or length * bits == 32:
        return narrow
    upper, slot = np.divmod(narrow.slot, length // 2)
    return Places(narrow.lane + 32 * upper, slot)


def _broadcast_lane(lane: Indices, blgp: int) -> Indices:
    if blgp >= 4:
        return lane % 16 + 16 * (blgp - 4)
    return (lane, lane % 32, lane % 32 + 32, (lane + 16) % 64)[blgp]
