"""Two versions of one function on one batch of inputs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from workbench.checker.execution.accesses import NanStores
from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.outputs import (
    Output,
    allows,
    any_by_trial,
    differs,
    poisons_undef,
    stretches_undef,
)
from workbench.checker.execution.programs import Program
from workbench.checker.execution.races import NO_RACES, Races
from workbench.checker.execution.results import Result, pairs_of
from workbench.checker.permission.choices import other_choices, uses_of_undef
from workbench.checker.permission.decide import Permission, Ruling, leaves_choices
from workbench.ir.core import Function
from workbench.numerics.arrays import Array
from workbench.sim.faults import Ending, Fault, Unsupported
from workbench.sim.world.inputs import World

_ORDINARY_TRIALS, _FEWEST_TRIALS = 32, 5
_RARELY = 1 / 8  # up to this share of trials may be left unjudged for a free choice
_MOST_VALUES = 12_000_000  # that are kept to work out what is permitted
_BEYOND_BUDGET = "bits differ, and telling what is permitted is beyond its budget of work"


class Comparison:
    """Inputs on which the original is undefined are left out; `kept` has the others' indices."""

    def __init__(
        self,
        before: Program,
        after: Program,
        inputs: Inputs,
        work: int = 1,
        max_steps: int | None = None,
        requested: bool = False,
        *,
        races: bool = False,
    ) -> None:
        """`work` is the number of values in one trial. A `requested` change may differ freely."""
        self._requested, self._races = requested, races
        self.before, self.after, self.work, self.max_steps = before, after, work, max_steps
        if inputs.world is None:
            world = World(before.module, before.function, after.module, trials=len(inputs))
            inputs = replace(inputs, world=world)
        self.offered, self.inputs, self.kept = inputs, inputs, np.arange(len(inputs))
        self.undefined: list[Fault] = []  # the original's
        self.faults: list[Fault] = []  # the new version's
        self.old: list[Output] = []
        self.new: list[Output] = []
        self.fixed = 0  # how many of those outputs every run has
        self.differing: list[Array] = []  # for each output
        self.forbidden: list[Array] = []
        self.reached: dict[tuple[Function, int], Array] = {}  # the trials that ran each block
        self.run_by_original: Mapping[tuple[Function, int], Array] = {}  # likewise, of all offered
        self.complaints: list[tuple[str, Array]] = []  # about a call, an ordering or a race
        self.doubt = ""
        self.new_has_choices = False
        self.wrong = self.changed = self.unjudged = np.zeros(0, bool)  # by trial
        with np.errstate(all="ignore"):
            self._compare()
        self.left_out = len(inputs) - len(self.inputs)

    def _compare(self) -> None:
        inputs, nans = self.inputs, NanStores(len(self.inputs), self.before.threads)
        races = Races(self.before, self.after, len(inputs)) if self._races else NO_RACES
        observer = races.observers[0] or (nans if inputs.mixes_types else None)
        old = self.before.run(inputs, observer, self.max_steps, watcher=races.watchers[0])
        self.undefined, self.work = old.run.faults, max(self.work, old.run.work // len(inputs))
        self.run_by_original = old.run.reached
        # A NaN's payload is open, and could be read through a pointer to another type.
        kept = old.finished & ~nans.found & (not races.in_original)
        spins = self._ends_endless_loops(old)
        if (kept | spins).any():
            watcher = races.watchers[1]
            new = self.after.run(inputs, races.observers[1], original=old, watcher=watcher)
            kept = self._without_unfinished(kept, new) | spins
        self.kept = np.flatnonzero(kept)
        self.inputs = inputs if kept.all() else inputs.take(self.kept)
        if not kept.any():
            return
        self._keep(old, new)
        stopped = self._by_trial([x.trials for x in self.faults] + [x for _, x in self.complaints])
        self.changed = self._by_trial(self.differing) | stopped
        self.wrong = self.unjudged = np.zeros(len(self.kept), bool)
        if self._requested:
            return
        # The simulator runs on where the original breaks its own promise, and then anything goes.
        excused = self._by_trial(where[self.kept] for _, where in _breaches(self.before, old))
        self._judge(stopped, excused | spins[self.kept], old, new)
        never = "it comes to an end where the original loops for ever", spins
        undefs = uses_of_undef(self.after, inputs, old, new)
        for text, trials in (*_breaches(self.after, new), *races.gained(), *undefs, never):
            if (where := trials[self.kept] & ~excused).any():
                self.complaints.append((text, where))
                self.wrong, self.changed = self.wrong | where, self.changed | where

    def _ends_endless_loops(self, old: Result) -> Array:
        """The trials in which the original never ends, as it may, and the new version does."""
        spins: Array = old.endless & ~old.chose
        if not spins.any() or not self.before.may_never_end:
            return np.zeros_like(spins)
        new = self.after.run(self.inputs.take(np.flatnonzero(spins)), max_steps=self.max_steps)
        spins[spins] = new.run.endings != Ending.UNFINISHED
        return spins

    def _without_unfinished(self, kept: Array, new: Result) -> Array:
        """A new version that is shown never to end is wrong; one that only takes long is not."""
        gave_up = kept & (new.run.endings == Ending.UNFINISHED) & ~new.endless
        if 2 * gave_up.sum() > (kept.sum() if self.inputs.max_rounds else 0):
            self.doubt = f"in the new version, {self.after.over_budget}"
        return np.asarray(kept & ~gave_up)

    def _keep(self, old: Result, new: Result) -> None:
        kept = self.kept
        self._pairs = pairs = pairs_of(old, new).take(kept)
        self.old, self.new, self.fixed = pairs.old, pairs.new, pairs.fixed
        self.complaints = list(pairs.mismatches)
        faults = (x._replace(trials=x.trials[kept]) for x in new.run.faults)
        ended = ~new.finished[kept]
        self.faults = [x for x in faults if (x.trials & ended).any()]
        self.differing = [differs(a.value, b.value) & ~ended[:, None] for a, b in pairs.both()]
        self.forbidden = self.differing
        reached = {**old.run.reached, **new.run.reached}
        self.reached = {key: ran for key, trials in reached.items() if (ran := trials[kept]).any()}
        self.new_has_choices = bool(new.run.choices)

    def _judge(self, stopped: Array, excused: Array, old: Result, new: Result) -> None:
        pairs = self._pairs
        self.forbidden = [
            mask & ~allows(a.value, b.value, free_may_be_poison=False) if mask.any() else mask
            for mask, (a, b) in zip(self.differing, pairs.both(), strict=True)
        ]
        if self.before.refuted:
            poisoned = [poisons_undef(a.value, b.value) for a, b in pairs.both()]
            self.differing = [x | y for x, y in zip(self.differing, poisoned, strict=True)]
            self.forbidden = [x | y for x, y in zip(self.forbidden, poisoned, strict=True)]
            self.changed = self.changed | self._by_trial(poisoned)
        self.wrong = self._by_trial(self.forbidden) | stopped
        if excused.any():
            self.wrong, stopped = self.wrong & ~excused, stopped & ~excused
            self.forbidden = [each & ~excused[:, None] for each in self.forbidden]
        if self.wrong.any() and leaves_choices(self.before):
            self._apply_permission(stopped)
        self.wrong = self.wrong & ~(old.run.dubious | new.run.dubious)[self.kept]
        for condition, trials in {**old.run.guesses, **new.run.guesses}.items():
            if (self.wrong & trials[self.kept]).any():
                self.wrong = self.wrong & ~trials[self.kept]
                self.doubt = f"results differ if {condition}"
        stretched = self._by_trial([stretches_undef(a.value, b.value) for a, b in pairs.both()])
        stretched &= ~self.inputs.has_undefined_arguments & ~self.wrong & ~self.unjudged
        stretched &= stretched.any() and self.before.has_undef
        suspects = self.wrong | stretched
        # Where the heap lies is a choice too, which shows if a pointer's bytes are read as data.
        if suspects.any() and not (self.after.choice or _has_heap(old)):
            suspects &= old.chose[self.kept]
        if suspects.any():
            stretched &= ~self._apply_choices(np.flatnonzero(suspects), set(old.run.choices))
        if stretched.any():
            self.doubt = "results differ where the original's depend on undef, which may allow it"

    def _apply_permission(self, stopped: Array) -> None:
        ordinary = self.inputs.ordinary & ~stopped
        affordable = int(_MOST_VALUES * self.before.effort) // self.work
        if affordable >= _FEWEST_TRIALS:
            # Some ordinary inputs come along, differing or not: they show which form was taken.
            witnesses = _first(ordinary, min(_ORDINARY_TRIALS, affordable * 2 // 3))
            self._rule_on(witnesses, affordable, stopped)
            return
        # So few can show that nothing allows a difference, but not that something does.
        witnesses = _first(ordinary & self.wrong, affordable)
        if not witnesses.any() or self._rule_on(witnesses, affordable, stopped).permits_all:
            self.doubt, self.wrong = _BEYOND_BUDGET, np.zeros_like(self.wrong)

    def _rule_on(self, witnesses: Array, count: int, stopped: Array) -> Ruling:
        """On those trials, and on differing ones up to that count in all."""
        chosen = witnesses | _first(self.wrong & ~witnesses, count - int(witnesses.sum()))
        trials, skipped, fixed = np.flatnonzero(chosen), self.wrong & ~chosen, self.fixed
        rest = self._by_trial(self.forbidden[fixed:]) | stopped
        permission = Permission(
            self.before, self.after, self.inputs.take(trials), stops=bool(stopped.any())
        )
        ruling = permission.rule([each[trials] for each in self.forbidden[:fixed]], rest[trials])
        rest[trials] = ruling.rest
        for whole, part in zip(self.forbidden, ruling.forbidden, strict=False):
            if whole.any():
                whole[trials] = part
        self.forbidden[fixed:] = [each & rest[:, None] for each in self.forbidden[fixed:]]
        self.unjudged = skipped.copy()
        self.unjudged[trials] = ruling.unjudged
        self.doubt = ruling.doubt or self.doubt
        self.wrong = (self._by_trial(self.forbidden) | rest) & ~skipped & (not ruling.doubt)
        return ruling

    def _apply_choices(self, trials: Array, kinds: set[str]) -> Array:
        """It gives the trials in which the original, going another way, has the new results."""
        matched, open = np.zeros((2, len(self.kept)), bool)
        inputs = self.inputs.take(trials)
        matched[trials], open[trials] = other_choices(
            self.before, self.after, inputs, self.max_steps
        )
        self.wrong, self.unjudged = self.wrong & ~matched & ~open, self.unjudged | open
        # The ways that were tried are all that a library or a pass has of ordering two strings.
        tolerated = 0 if kinds == {"comparison"} else _RARELY
        if (open & ~self.inputs.has_undefined_arguments).mean() > tolerated:
            self.doubt = "results differ, and the original has a free choice that may allow it"
        return np.asarray(matched)

    def _by_trial(self, masks: Iterable[Array]) -> Array:
        return any_by_trial(masks, len(self.kept))

    @property
    def wrong_by_value(self) -> Array:
        return np.asarray(self.wrong & self._by_trial(self.forbidden))

    def complaint_at(self, trial: int) -> str:
        """What the new version does wrong in that trial, besides giving other values."""
        faults = (str(each) for each in self.faults if each.trials[trial])
        return next(faults, next((text for text, x in self.complaints if x[trial]), ""))

    def on(self, inputs: Inputs) -> "Comparison":
        """The same two versions on other inputs."""
        limits = self.work, self.max_steps, self._requested
        return Comparison(self.before, self.after, inputs, *limits, races=self._races)

    def fails_on(self, inputs: Inputs) -> Array:
        """For each of those inputs, whether it is wrong on it; by a value, if it is so here."""
        fails = np.zeros(len(inputs), bool)
        try:
            other = self.on(inputs)
        except Unsupported:  # one of them takes a path that the first inputs did not
            return fails
        fails[other.kept] = other.wrong_by_value if self.wrong_by_value.any() else other.wrong
        return fails


def _breaches(program: Program, result: Result) -> Iterator[tuple[str, Array]]:
    for each in program.breaches:
        if (trials := result.run.reached.get((each.function, each.block))) is not None:
            yield str(each), trials


def _has_heap(result: Result) -> bool:
    return any(each.kind == "heap" for each in result.run.machine.addresses)


def _first(mask: Array, count: int) -> Array:
    return np.asarray(mask & (np.cumsum(mask) <= count))
