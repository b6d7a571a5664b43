"""What it costs to cover a whole product with one instruction."""

from typing import NamedTuple

from workbench.targets.matrix_instructions import MatrixInstruction


class Tiling(NamedTuple):
    """The instruction's blocks stand side by side in a grid, which makes one tile."""

    instruction: MatrixInstruction
    block_rows: int  # of that grid
    product: tuple[int, int, int]  # M, N and K

    @property
    def tile(self) -> tuple[int, int, int]:
        chosen, rows = self.instruction, self.block_rows
        return chosen.m * rows, chosen.n * chosen.blocks // rows, chosen.k

    @property
    def steps(self) -> list[int]:
        """How many tiles it takes along M, N and K."""
        return [-(-whole // part) for whole, part in zip(self.product, self.tile, strict=True)]

    @property
    def calls(self) -> int:
        down, across, deep = self.steps
        return down * across * deep

    @property
    def cycles(self) -> int:
        return self.calls * self.instruction.cycles

    @property
    def useful(self) -> float:
        """The share of the work that is not padding."""
        m, n, k = self.product
        return 2 * m * n * k / (self.calls * self.instruction.operations)

    @property
    def cost(self) -> tuple[int, ...]:
        """Cycles; then fewer instructions, and fewer values to load for each."""
        return self.cycles, self.calls, self.instruction.registers("A"), sum(self.tile)

    def __str__(self) -> str:
        return f"{self.calls:,} × {self.instruction.cycles} = {self.cycles:,} cycles"


def tilings(instruction: MatrixInstruction, product: tuple[int, int, int]) -> list[Tiling]:
    """One for each grid that the instruction's blocks can form."""
    shifts = range(instruction.blocks.bit_length())
    return [Tiling(instruction, 1 << shift, product) for shift in shifts]


def cheapest_tiling(instruction: MatrixInstruction, product: tuple[int, int, int]) -> Tiling:
    return min(tilings(instruction, product), key=lambda each: each.cost)
