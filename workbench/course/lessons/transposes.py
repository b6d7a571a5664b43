"""Lesson 6: folding transposes."""

from random import Random
from typing import Any

import numpy as np

from workbench.course.answers import items_of
from workbench.course.exercise import Exercise
from workbench.course.programs import Program, floats, leaves
from workbench.course.result import expect

_TRANSPOSE = "llvm.matrix.transpose"


def transpose_mask() -> Exercise:
    exercise = Exercise(
        "A transpose is a shuffle",
        "Write `mask(rows, columns)`. For a matrix of that shape it returns a list that says, "
        "for each lane of the transpose, which lane of the matrix it comes from.",
        hints=[
            "Element (i, j) of the matrix is in lane `j * rows + i`.",
            "The transpose's first column is the matrix's first row. Walk along the rows.",
        ],
    )

    def judge(answer: Any, shapes: list[tuple[int, int]]) -> None:
        for rows, columns in shapes:
            lanes = np.arange(rows * columns).reshape(rows, columns, order="F")
            right = lanes.T.ravel(order="F").tolist()
            found = items_of(answer(rows, columns), "`mask` should return a list of lanes.")
            expect(found == right, f"`mask({rows}, {columns})` is {found}, not {right}.")

    @exercise.part()
    def square(answer: Any, rng: Random) -> None:
        """Square matrices."""
        judge(answer, [(size, size) for size in (2, 3, rng.randint(4, 9))])

    @exercise.part(points=2)
    def oblong(answer: Any, rng: Random) -> None:
        """All other shapes."""
        judge(answer, [(2, 3), (3, 2), (1, 4), (rng.randint(2, 5), rng.randint(6, 9))])

    return exercise


def _matrix(rng: Random, size: int) -> tuple[Program, int, int]:
    """Never square, where a mistaken shape would not show."""
    rows, columns = rng.sample(range(2, 6), 2) if size else (2, 3)
    return Program(rng, size, floats(rows * columns)), rows, columns


def cancel_transposes() -> Exercise:
    exercise = Exercise(
        "Cancel two transposes",
        "Write a rule that replaces the transpose of a transpose of `x` by `x`, when that is "
        "right.",
        hints=[
            "The pattern in the cell captures the four sizes. `.number` gives each one's value.",
            "If the inner one takes an R×C matrix, what shape does it give?",
            "Does a second use of the inner transpose matter, if you do not touch it?",
        ],
    )

    @exercise.fires(goal=leaves(0, _TRANSPOSE), programs=4)
    def there_and_back(rng: Random, size: int) -> str:
        """It cancels an R×C transpose followed by a C×R one."""
        p, rows, columns = _matrix(rng, size)
        return p.returning(p.transpose(p.transpose(p.value(), rows, columns), columns, rows))

    @exercise.fires(goal=leaves(1, _TRANSPOSE), programs=3)
    def inner_shared(rng: Random, size: int) -> str:
        """It does so even if the inner one has another use."""
        p, rows, columns = _matrix(rng, size)
        inner = p.transpose(p.value(), rows, columns)
        p.store(inner)
        return p.returning(p.transpose(inner, columns, rows))

    @exercise.declines(points=2, programs=4)
    def reshaped(rng: Random, size: int) -> str:
        """It declines when the second reads the lanes in another shape."""
        p, rows, columns = _matrix(rng, size)
        again = rows, columns
        if size == 3:
            p, rows, columns, again = Program(rng, size, floats(12)), 2, 6, (3, 4)
        return p.returning(p.transpose(p.transpose(p.value(), rows, columns), *again))

    return exercise


def repair_the_fold() -> Exercise:
    exercise = Exercise(
        "Repair the fold",
        "The pass in the next cell turns `Aᵀ + Bᵀ` into `(A + B)ᵀ`, which saves a transpose. Its "
        "author's tests all passed. Run the check, read the program that fails, and mend the pass.",
        hints=[
            "Which instruction does the pass change in place? Who else may be looking at it?",
            "Either decline when that transpose has another use, or leave it as it is and build a "
            "new one.",
        ],
    )

    def summed(p: Program, *shapes: tuple[int, int], stored: int | None = None) -> str:
        matrices = [p.argument() for _ in shapes]
        pair = [p.transpose(each, *shape) for each, shape in zip(matrices, shapes, strict=True)]
        if stored is not None:
            p.store(pair[stored])
        return p.returning(p.binary("fadd", *pair))

    @exercise.fires(goal=leaves(1, _TRANSPOSE), programs=3)
    def single_uses(rng: Random, size: int) -> str:
        """It still folds when each transpose has one use."""
        p, rows, columns = _matrix(rng, size)
        return summed(p, (rows, columns), (rows, columns))

    @exercise.preserves(points=3, programs=4)
    def second_use(rng: Random, size: int) -> str:
        """It keeps the numbers when a transpose has a second use."""
        p, rows, columns = _matrix(rng, size)
        return summed(p, (rows, columns), (rows, columns), stored=size % 2)

    @exercise.declines(programs=3)
    def other_shapes(rng: Random, size: int) -> str:
        """It still declines transposes of different shapes."""
        p, rows, columns = _matrix(rng, size)
        return summed(p, (rows, columns), (columns, rows))

    return exercise
