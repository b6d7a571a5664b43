"""How long a run may go on: its steps, the rounds of a loop, its depth, and the values computed."""

from typing import NamedTuple

from workbench.sim.faults import OverBudget
from workbench.sim.machine import Machine
from workbench.sim.program import Segment

MAX_CALL_DEPTH = 10_000
# With no limit given: a nest of short loops gets more steps than one loop that goes on and on.
_USUAL_STEPS, _STEPS_IN_SHORT_LOOPS, _SHORT_LOOP = 1_000_000, 8_000_000, 4096
# An instruction on this many rows takes about twice the time that it takes on one.
_ROWS_PER_STEP = 1024
_FRAMES_PER_ROUND = 4  # recursion is limited as a loop is, and each level may take several calls


class Limits(NamedTuple):
    steps: int | None = None
    rounds: int | None = None  # of one loop
    work: int | None = None  # values computed, in all rows


class Meter:
    def __init__(self, m: Machine, limits: Limits) -> None:
        self._m, self._limits = m, limits
        self.work = 0
        self._reprieve = 0.1  # of the limit on steps

    def charge(self, segment: Segment) -> None:
        m, most = self._m, self._limits.work
        self.work += segment.work * m.rows.count
        if most and self.work > most:
            raise OverBudget(
                f"one run computes more than its budget of {most:,} values; effort= raises that"
            )
        if segment.in_loop or m.callers:
            m.steps += len(segment.sites) * (1 + m.rows.count / _ROWS_PER_STEP)

    def check_loop(self, rounds: int) -> None:
        if (most := self._limits.rounds) and rounds > most:
            self._m.fault("round-limit", f"the loop goes round more than {most:,} times")
        self._check_steps("loop", _STEPS_IN_SHORT_LOOPS if rounds < _SHORT_LOOP else _USUAL_STEPS)

    def check_call(self) -> None:
        rounds, depth = self._limits.rounds, len(self._m.callers) + 1
        if depth >= (rounds * _FRAMES_PER_ROUND if rounds else MAX_CALL_DEPTH):
            self._m.fault("step-limit", f"endless recursion? Calls are nested {depth:,} deep")
        self._check_steps("recursion", _USUAL_STEPS)

    def _check_steps(self, what: str, usual: int) -> None:
        m = self._m
        if m.steps > (limit := self._limits.steps or usual):
            m.fault(
                "step-limit",
                f"an endless {what}? It is still running after {limit:,} steps; "
                "if it does end, raise max_steps=",
            )
            # The trials that have left this loop get some room to finish.
            m.steps, self._reprieve = limit * (1 - self._reprieve), self._reprieve * 0.8
