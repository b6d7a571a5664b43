"""The edges from blocks that were reached to those that were not, and new trials for each."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from workbench.checker.comparison import Comparison
from workbench.checker.execution.batch import Inputs, Store, joined
from workbench.checker.execution.programs import Program
from workbench.checker.inputs.numbers import Draw
from workbench.checker.steering.goals import ANY, Goals
from workbench.checker.steering.repairs import repair
from workbench.checker.steering.trace import Path, Trace
from workbench.ir.core import Function
from workbench.sim.faults import Fault
from workbench.sim.values import wrapped
from workbench.sim.world.edits import Edits

_PARENTS = 5  # for each edge
_MOST_CHILDREN = 20  # likewise
_MOST_EDGES = 16  # in one batch
_MOST_ATTEMPTS = 4  # batches that aim at one edge
_MOST_ALONE = 4  # batches of one trial
_BEYOND_REPAIR = ("step-limit", "round-limit", "endless", "trap")
_REPAIRS_OF_ONE = 2  # of a promising trial
_MOST_REPAIRED, _MOST_REPAIRS = 24, 6  # trials in one batch; batches in a row that have no others


class Edge(NamedTuple):
    program: Program
    function: Function
    source: int
    target: int


class Frontier:
    def __init__(self, original: Program, draw: Draw) -> None:
        self._original, self._draw = original, draw
        self._dice = random.Random(draw.numbers.seed)
        self._attempts: Counter[Edge] = Counter()
        self._repairs = self._run_alone = 0

    def batch(self, edges: Sequence[Edge], tried: Sequence[Comparison]) -> Inputs | None:
        """`tried` have made-up memory. None once every edge has had its turns."""
        promising = self._promising(edges, tried[-1]) if tried else []
        if alone := self._crowded_out(tried[-1], promising) if self._attempts else None:
            return alone
        open = (edge for edge in edges if self._attempts[edge] < _MOST_ATTEMPTS)
        parents = {edge: found for edge in open if (found := self._parents(edge, tried))}
        chosen = sorted(parents, key=self._attempts.__getitem__)[:_MOST_EDGES]
        self._attempts.update(chosen)
        count = min(self._draw.trials // max(len(chosen), 1), _MOST_CHILDREN)
        children: list[Inputs] = []
        for program in dict.fromkeys(edge.program for edge in chosen):
            own = {edge: parents[edge] for edge in chosen if edge.program is program}
            children += self._aimed(program, own, count)
        self._repairs = 0 if children else self._repairs + 1
        mostly_lost = sum(each.left_out - 4 * len(each.inputs) for each in tried) > 0
        if tried and self._repairs <= (_MOST_REPAIRS if mostly_lost or promising else 1):
            children += self._repaired(tried[-1], promising)
        return joined(children) if children else None

    def _promising(self, edges: Sequence[Edge], latest: Comparison) -> list[int]:
        """Trials that ran a wanted block of the original, and were left out for what came after."""
        wanted = {(edge.function, edge.target) for edge in edges}
        masks = [latest.run_by_original[key] for key in wanted & latest.run_by_original.keys()]
        return list(np.flatnonzero(np.any(masks, axis=0)).tolist())

    def _crowded_out(self, latest: Comparison, promising: list[int]) -> Inputs | None:
        """Trials share one budget of steps, so one that ran out of it may end when run alone."""
        stopped = (x for x in latest.undefined if x.kind == "step-limit" and x.trials.sum() > 1)
        slow = _trials_of(stopped)
        slow = [each for each in slow if each in promising] or slow
        if not slow or self._run_alone == _MOST_ALONE:
            return None
        self._run_alone += 1
        return joined([latest.offered.take(self._some(slow, 1))])

    def _parents(self, edge: Edge, tried: Sequence[Comparison]) -> list[tuple[Comparison, int]]:
        found = [
            (each, trial)
            for each in tried
            if (mask := each.reached.get((edge.function, edge.source))) is not None
            for trial in np.flatnonzero(mask & ~each.inputs.has_undefined_arguments).tolist()
        ]
        # The latest are the children of earlier attempts, which may have come half of the way.
        latest = [each for each in found if each[0] is found[-1][0]]
        return self._some(latest, 2) + self._some(found, _PARENTS - 2)

    def _some(self, items: Sequence[Any], count: int) -> list[Any]:
        return self._dice.sample(items, min(len(items), count))

    def _aimed(
        self, program: Program, parents: dict[Edge, list[tuple[Comparison, int]]], count: int
    ) -> Iterator[Inputs]:
        rows = {x: i for i, x in enumerate(dict.fromkeys(x for y in parents.values() for x in y))}
        trace = Trace(program, joined([each.inputs.take([trial]) for each, trial in rows]))
        paths = [Path(trace, row) for row in range(len(rows))]
        for edge, own in parents.items():
            for turn in range(count):
                path = paths[rows[own[turn % len(own)]]]
                yield from self._child(path, methodcaller("reach", *edge[1:]))

    def _repaired(self, comparison: Comparison, promising: list[int]) -> Iterator[Inputs]:
        """Not those that ran too long, which would cost as much again."""
        lost = _trials_of(x for x in comparison.undefined if x.kind not in _BEYOND_REPAIR)
        if not lost:
            return
        first = self._some([each for each in promising if each in lost], _MOST_REPAIRED)
        rest = self._some(
            [each for each in lost if each not in first], _MOST_REPAIRED - len(first) // 2
        )
        inputs = joined([comparison.offered.take(first + rest)])
        trace = Trace(self._original, inputs)
        for fault in trace.machine.faults:
            for row in np.flatnonzero(fault.trials).tolist():
                for _ in range(_REPAIRS_OF_ONE if row < len(first) else 1):
                    yield from self._child(Path(trace, row), partial(repair, fault))

    def _child(self, path: Path, change: Callable[[Goals], bool]) -> Iterator[Inputs]:
        edits = Edits(path.trace.machine, path.row, self._dice.getrandbits(64))
        goals = Goals(path, edits, self._dice)
        if change(goals):
            child = replace(path.trace.inputs.take([path.row]), world=edits.world())
            for index, goal in goals.arguments.items():
                self._set(child.stores[child.places[index].store], goal)
            yield child

    def _set(self, store: Store, goal: Any) -> None:
        lane = self._dice.randrange(store.data.shape[1])
        if goal is ANY or not isinstance(goal, int | float):
            store.data[0, lane] = self._dice.choice(self._draw.values(store.element, 1)[:, 0])
        elif store.element.is_integer:
            store.data[0, lane] = wrapped(np.array([int(goal)], object), store.element.bits)[0]
        else:
            with np.errstate(all="ignore"):
                store.data[0, lane] = goal


def _trials_of(faults: Iterable[Fault]) -> list[int]:
    return [trial for fault in faults for trial in np.flatnonzero(fault.trials).tolist()]
