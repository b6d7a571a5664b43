"""Undef, frozen poison and unspecified results: the original's other ways to go."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.outputs import allows, any_by_trial, stretches_undef
from workbench.checker.execution.programs import Program
from workbench.checker.execution.results import Pairs, Result, pairs_of
from workbench.numerics.arrays import Array
from workbench.sim.choices import ALL_ONES, LEAST, SCATTERED
from workbench.sim.faults import place
from workbench.sim.machine import PARTLY
from workbench.sim.values import ANY_UNDEF, POISON, UNDEF


class Choices(NamedTuple):
    """By trial."""

    matched: Array  # one of the ways gives the new results
    open: Array  # none that was tried does, but another may


def other_choices(before: Program, after: Program, inputs: Inputs, steps: int | None) -> Choices:
    first = before.run(inputs, max_steps=steps)
    new = after.run(inputs, original=first)
    matched, varies = np.zeros((2, len(inputs)), bool)
    for choice in (ALL_ONES, SCATTERED, LEAST):
        other = replace(before, choice=choice).run(inputs, max_steps=steps)
        matched |= ~other.finished | _agree(pairs_of(other, new)) & new.finished
        varies |= ~_agree(pairs_of(other, first))
    # A choice picks among values. It does not make a value poison, or the run undefined.
    lost = (
        b.value.has(POISON | UNDEF) & ~a.value.has(POISON | ANY_UNDEF)
        for a, b in pairs_of(first, new).both()
    )
    is_defined = new.finished & ~any_by_trial(lost, len(inputs))
    return Choices(matched, varies & is_defined & ~matched)


def uses_of_undef(
    after: Program, inputs: Inputs, old: Result, new: Result
) -> Iterator[tuple[str, Array]]:
    """Where only the new version branches on undef, or the like, with the trials.

    A run only knows that some bits may be undef. They are, if another choice changes the value.
    """
    others = (each for kind, each in new.run.choices.items() if kind not in (PARTLY, "undef"))
    excused = any_by_trial([*others, old.run.choices.get(PARTLY, ~old.finished)], len(inputs))
    uses = new.run.machine.partly_undef_uses if after.threads == 1 else {}
    if not (rows := [row for row in uses if not excused[row]]):
        return
    again = replace(after, choice=0 if after.choice else ALL_ONES).run(inputs, original=old)
    found: defaultdict[str, Array] = defaultdict(lambda: np.zeros(len(inputs), bool))
    for row in rows:
        function, inst, _ = uses[row]
        if (other := again.run.machine.partly_undef_uses.get(row)) and other[1] is inst:
            if _relative(new, uses[row][2]) != _relative(again, other[2]):
                found[f"{place(function, inst)} allows no undef bits, and gets some"][row] = True
    yield from found.items()


def _relative(result: Result, lanes: list[Any]) -> list[Any]:
    """Each choice puts the stack somewhere else."""
    nearest = result.run.machine.addresses.nearest
    return [x - found.base if isinstance(x, int) and (found := nearest(x)) else x for x in lanes]


def _agree(pairs: Pairs) -> Array:
    apart = [
        ~allows(a.value, b.value, free_may_be_poison=False) | stretches_undef(a.value, b.value)
        for a, b in pairs.both()
    ]
    return ~any_by_trial([*apart, *(trials for _, trials in pairs.mismatches)], pairs.trials)
