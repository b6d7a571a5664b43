"""The choices with which the original is replayed, until one gives the new version's results."""

from collections.abc import Iterator
from fractions import Fraction

from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.programs import Program
from workbench.checker.permission import folded_constants
from workbench.checker.permission.algebra import Algebra
from workbench.checker.permission.reassociation import Strategy
from workbench.checker.permission.record import Record
from workbench.checker.permission.replay import Replay

_MOST_ROUNDS = 8  # of regions and rounded values in turn


class Replays:
    """The ways to run the original again, likeliest first."""

    def __init__(
        self, before: Program, inputs: Inputs, record: Record, denormals_free: bool
    ) -> None:
        self._before, self._inputs, self._record = before, inputs, record
        self._denormals_free = denormals_free
        types = {inst.type.scalar for inst in before.instructions() if "reassoc" in inst.flags}
        self._algebra = Algebra(record, inputs.ordinary, types) if types else None

    def __iter__(self) -> Iterator[Replay]:
        algebra = self._algebra
        if algebra:
            algebra.add(None, self._readings(frozenset())[0])
            yield self._replay(Strategy(exits_only=True))
        yield (replay := self._replay(Strategy()))
        if algebra:
            yield from self._deeper(algebra, replay)
            yield self._replay(Strategy(merges=True))
            yield self._replay(Strategy(trust_unchanged=False))
        if "llvm.fmuladd" in self._before.ops or self._before.flags & {"contract", "arcp"}:
            yield self._replay(Strategy(last_form=True))
        elif not algebra:
            return
        yield self._replay(Strategy(trust_unchanged=False, earliest=True))

    def _deeper(self, algebra: Algebra, replay: Replay) -> Iterator[Replay]:
        """Each replay finds more of the values that must be rounded, and so more cuts."""
        for _ in range(_MOST_ROUNDS):
            assert replay.regrouping
            matched, rounded = replay.regrouping.matched, replay.regrouping.rounded_values()
            readings = [{}, *self._readings(frozenset(replay.regrouping.constants))]
            if not sum(algebra.add(cuts, each) for cuts in (rounded, None) for each in readings):
                return
            yield (replay := self._replay(Strategy()))
            if not replay.regrouping or replay.regrouping.matched <= matched:
                return

    def _replay(self, strategy: Strategy) -> Replay:
        strategy = strategy._replace(denormals_free=self._denormals_free)
        return Replay(self._before, self._inputs, self._record, self._algebra, strategy)

    def _readings(self, computed: frozenset[float]) -> list[dict[float, Fraction]]:
        """A few ways to give the new constants exact values."""
        old = (self._before.float_constants | computed) - {0.0}
        found: dict[float, list[Fraction]] = {}
        for format, sizes in self._record.program.float_constants_by_format.items():
            found |= folded_constants.readings(sizes - old, old, format)
        ways = max(map(len, found.values()), default=0) or 1
        return [
            {size: each[min(way, len(each) - 1)] for size, each in found.items() if each}
            for way in range(ways)
        ]
