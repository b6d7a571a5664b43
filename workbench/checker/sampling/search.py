"""The batches of inputs that are tried, in order, until one shows a fault."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.checker.comparison import Comparison
from workbench.checker.execution.batch import Inputs
from workbench.checker.execution.global_variables import written_internals
from workbench.checker.execution.launches import enlarged, thread_by_thread, with_group_of
from workbench.checker.execution.programs import Program, Unrunnable, is_matrix_instruction
from workbench.checker.inputs.argument_uses import has_loops, work_of
from workbench.checker.inputs.generate import Generator
from workbench.checker.inputs.numbers import FEWEST_TRIALS, Draw, Numbers
from workbench.checker.inputs.open import open_batch, with_undefined_arguments
from workbench.checker.inputs.samples import EDGES
from workbench.checker.inputs.trip_counts import least_steps, limits_in_loops, longest_stride
from workbench.checker.promises.headers import becomes_kernel
from workbench.checker.question import Question
from workbench.checker.sampling.coverage import Coverage, Spot
from workbench.checker.sampling.needs import Needs
from workbench.checker.steering.frontier import Edge, Frontier
from workbench.ir.core import Function
from workbench.ir.work_group import group_sizes, launch_of
from workbench.sim.choices import OTHER_FORM, SCATTERED
from workbench.sim.faults import NoModel, Unsupported
from workbench.sim.waves import lanes_in_step

CANNOT_RUN = (Unrunnable, Unsupported, NoModel)
LONGEST_LOOP = 1100  # rounds

_MATRIX_WORK = 16  # what a matrix instruction costs for each element of its result
_OPEN_TRIALS, _EDGE_TRIALS, _EDGE_TRIALS_WITH_MEMORY = 96, 192, 48
_OPEN_ROUNDS, _EDGE_ROUNDS = 40, 12
_LIGHT_WORK = 20_000  # values in one trial, up to which more batches are cheap
_STEERING_WORK, _MOST_STEERING_ROUNDS = 300_000, 24  # values in one trial, over all the batches
_STEERED_ROUNDS, _MOST_STEERED_ROUNDS = 72, 300  # of a loop that is unrolled and vectorised
_NUMERICAL = {"fmul", "fadd", "llvm.fma", "llvm.fmuladd"}  # a loop with these counts its rounds
_NEGATIVE_REACH = -8
_WATCHED_TRIALS, _WATCHED_WORK = 24, 30_000  # the latter in all of them
_NEVER_COUNTED_TO = 2**20  # a larger constant is a guard against overflow, or a mask


class Search:
    """`counted` has the comparisons that a verdict reports. Others count if they show more."""

    def __init__(self, question: Question, programs: tuple[Program, Program] | None = None) -> None:
        self._question, self._context = question, question.context
        self.before, self.after = programs = programs or question.programs
        self._numbers = Numbers(programs, self._context.inputs, self._context.seed)
        self._numbers.aims.elsewhere.update({x: None for y in question.objections for x in y.aims})
        self._coverage = Coverage(self.before, self.after, question.promises.inferences)
        self._needs = Needs(self.before, self.after)
        self._generator: Generator | None = None
        self._tame, self._work = False, 1
        self.counted: list[Comparison] = []
        self._tried: list[Comparison] = []
        self.doubt = ""
        self.apart = assumed_apart(self.before, self.after)

    def run(self) -> None:
        for program in (self.before, self.after):
            if least_steps(program) > program.budget:
                raise Unrunnable(program.over_budget)
        self._usual()
        stages = [self._colliding, self._freedom]
        if self._context.inputs is None and not self._context.requested:
            stages += [self._ties, self._edges, self._aliases, self._long_loops, self._threads]
            stages += [self._other_threads, self._larger_launch]
            stages += [self._steered, self._one_thread, self._internal_variables]
        for stage in stages:
            if not self.failed:
                with contextlib.suppress(*CANNOT_RUN):  # what that leaves unreached is reported
                    stage()

    @property
    def failed(self) -> bool:
        return any(each.wrong.any() for each in self.counted)

    def unreached(self) -> list[Spot]:
        return self._coverage.unreached(self._reached)

    @property
    def _reached(self) -> set[tuple[Function, int]]:
        return {key for each in self._tried for key in each.reached}

    def _try(
        self,
        inputs: Inputs | None,
        *,
        counts: bool = False,
        after: Program | None = None,
        races: bool = False,
    ) -> Comparison | None:
        if inputs is None or self.failed:
            return None
        steps = self._generator.footprint.max_steps if self._generator and len(inputs) > 1 else None
        limits = self._work, steps, self._context.requested
        return self._add(
            Comparison(self.before, after or self.after, inputs, *limits, races=races), counts
        )

    def _add(self, comparison: Comparison, counts: bool) -> Comparison:
        # One that shows the original defined for the first time has something to report.
        is_first = len(comparison.inputs) and not any(len(each.inputs) for each in self.counted)
        self._tried.append(comparison)
        if counts or is_first or comparison.wrong.any() or self._differs_further_on(comparison):
            self.counted.append(comparison)
        return comparison

    def _differs_further_on(self, comparison: Comparison) -> bool:
        """Bits differ, as they may, on inputs that reach a block which no counted ones did."""
        if comparison.after is not self.after or not comparison.changed.any():
            return False
        changed = comparison.changed & ~comparison.inputs.has_undefined_arguments
        known = {key for each in self.counted for key in each.reached}
        return any((x & changed).any() for key, x in comparison.reached.items() if key not in known)

    def _usual(self) -> None:
        """On plain arrays if it can be; else on memory that is made up as it is used."""
        if self.before.within:
            return self._usual_open()
        try:
            self._generator = generator = Generator(self._numbers, self.apart)
            generator.learn_types_from(self.after)
        except CANNOT_RUN as error:
            if self.after.threads > 1 or (
                str(error) == self.before.over_budget and not self._may_end_early()
            ):
                raise
            self._generator = None
            return self._usual_open()
        later = self.after.threads * sum(
            work_of(inst) * (_MATRIX_WORK if is_matrix_instruction(inst) else 1)
            for inst in self.after.instructions()
        )
        self._work = max(
            generator.footprint.work, later // (1 if self.after.threads == 1 else _MATRIX_WORK)
        )
        for self._tame in (False, True):
            work, overlap = max(self._work, later // 4), self._needs.overlap_matters
            batches = generator.batches(work, tame=self._tame, overlap=overlap)
            first = self._try(batches[0], counts=True)
            if first and first.doubt and not len(first.inputs):  # the new version never finished
                raise Unrunnable(first.doubt)
            for batch in batches[1:]:
                self._try(batch, counts=True)
            if not first or 2 * len(first.inputs) >= len(batches[0]) or self._numbers.all_given:
                break
        return None

    def _may_end_early(self) -> bool:
        """Memory that reads as zeros can keep a loop going that other memory would end."""
        return "load" in self.before.ops and self.before.ops.isdisjoint(_NUMERICAL)

    def _usual_open(self) -> None:
        rounds = max(_OPEN_ROUNDS, 3 * longest_stride(self.before))
        draw = Draw(self._numbers, _OPEN_TRIALS)
        first = self._try(
            open_batch(draw, rounds, reach=max(12, rounds // 2 - 8), wild=0.4), counts=True
        )
        assert first
        self._work = first.work
        if not len(first.inputs) and has_loops(self.before):  # its trip counts may be constants
            self._try(open_batch(Draw(self._numbers, 0), LONGEST_LOOP, wild=0), counts=True)

    @property
    def _is_light(self) -> bool:
        return is_light(self.before, self.after, self._work)

    def _aliases(self) -> None:
        """Pointers into a global, or into what another pointer leads to, which arrays never are."""
        met = bool(self._generator and self._generator.overlaps_all)
        if self._is_light and self._needs.hidden_aliases_matter(arrays_met=met):
            draw = Draw(self._numbers, _EDGE_TRIALS_WITH_MEMORY, salt=8)
            self._try(open_batch(draw, _EDGE_ROUNDS, wild=0, world=draw.world(overlaps=100)))

    def _colliding(self) -> None:
        if self._generator and self._generator.footprint.needs and self._needs.accesses_changed:
            # Bytes read as another type are wild values, on which only sameness can be judged.
            same = not any(each.changed.any() for each in self.counted)
            trials = (len(self.counted[0].inputs) + self.counted[0].left_out) // 2
            self._try(self._generator.colliding(trials, tame=self._tame, mix_types=same))

    def _freedom(self) -> None:
        """The new version, taking the other ways that its own flags and `freeze` leave open."""
        flips, first = self._needs.flips_zeros, self.counted[0]
        if (flips or first.new_has_choices) and len(first.inputs) and not self._context.requested:
            other = replace(self.after, flips_zeros=flips, choice=SCATTERED)
            self._try(
                first.inputs.take(np.arange(min(len(first.inputs), _EDGE_TRIALS))), after=other
            )
        if self._needs.gained_fmuladd and len(first.inputs) and not self._context.requested:
            self._try(first.inputs, after=replace(self.after, choice=OTHER_FORM))

    def _ties(self) -> None:
        if self._generator and self._is_light and "fptrunc" in self._needs.changed_ops:
            self._try(self._generator.near_ties(4 * len(self.counted[0].inputs)))

    def _edges(self) -> None:
        """Poison, undef, null, any index, and memory no larger than the original needs."""
        needs, numbers, first = self._needs, self._numbers, self.counted[0].inputs
        if not self._is_light or not (numbers.parameters or self.before.module.globals):
            return
        if not self._question.objections and (needs.only_floats_changed or needs.is_strict):
            return
        pointers = [each for each in numbers.parameters if each.type.kind == "ptr"]
        is_slow = pointers and not self._question.objections
        draw = Draw(
            numbers, _EDGE_TRIALS_WITH_MEMORY if is_slow else _EDGE_TRIALS, families=EDGES, salt=1
        )
        if not self._arrays_suffice:
            inputs = open_batch(draw, _EDGE_ROUNDS, reach=6)
        elif len(pointers) < len(numbers.parameters):
            inputs = first.take(np.arange(_EDGE_TRIALS))
        else:
            return
        inputs = with_undefined_arguments(inputs, draw.random, self._context.ruled_out)
        if self._try(inputs) and "freeze" in self.after.ops:
            self._try(inputs, after=replace(self.after, choice=SCATTERED))

    @property
    def _arrays_suffice(self) -> bool:
        """The first batch left out nothing but poison and undef."""
        if not self._generator or self._numbers.controls or self._question.objections:
            return False
        uses = self._generator.footprint.needs.values()
        if len(self.counted[0].inputs) < _EDGE_TRIALS or self.before.sees_outside:
            return False
        return not uses or (
            all(x.reads or x.writes for x in uses) and not self._needs.addresses_matter
        )

    def _long_loops(self) -> None:
        """Past the constants that counters are compared with, and round the new version's loops."""
        if not self._numbers.controls or not has_loops(self.before):
            return
        limits = [set(limits_in_loops(each)) for each in (self.before, self.after)]
        stated = limits[0] | limits[1] | self._needs.new_constants
        within = [each for each in stated if each <= LONGEST_LOOP]
        reach = max([2 * longest_stride(self.after) + 3, *(each + 3 for each in within)])
        if beyond := [x for x in limits[0] ^ limits[1] if LONGEST_LOOP < x < _NEVER_COUNTED_TO]:
            if not any(abs(min(beyond) - each) == 1 for each in beyond):
                self.doubt = f"a loop's counter now meets {min(beyond):,}, and no run got that far"
        if reach <= (self._generator.reach if self._generator else _OPEN_ROUNDS // 2):
            return
        if self._generator:
            longer = Generator(self._numbers, self.apart, reach)
            self._try(longer.batches(2**30, tame=self._tame)[0], counts=True)
        else:
            draw = Draw(self._numbers, 2 * FEWEST_TRIALS, salt=2)
            self._try(open_batch(draw, reach + _EDGE_ROUNDS, reach=reach, wild=0), counts=True)

    def _other_threads(self) -> None:
        """Those of the program round it, which no run has."""
        if self._is_light and self._needs.may_race_outside and len(first := self.counted[0].inputs):
            count = min(len(first), _WATCHED_TRIALS, _WATCHED_WORK // self._work + 1)
            self._try(first.take(np.arange(count)), races=True)

    def _larger_launch(self) -> None:
        """A kernel that states no launch may get the largest work-group, and many of them."""
        before, after = self.before, self.after
        if before.threads == 1 or self._needs.only_floats_changed or self._work > _LIGHT_WORK:
            return
        if before.function.is_kernel and not any(launch_of(x.function) for x in (before, after)):
            before, after = (enlarged(each, self.before) for each in (before, after))
            inputs = self._few_inputs_for(before, after)
            self._add(Comparison(before, after, inputs, before.threads, races=True), False)

    def _few_inputs_for(self, before: Program, after: Program) -> Inputs:
        numbers = Numbers((before, after), seed=self._context.seed)
        return Generator(numbers, self.apart).batches(2**30, tame=self._tame)[0]

    def _threads(self) -> None:
        """Negative indices, a lost barrier, and pointers that are equal."""
        if self._is_light or not self._generator:
            return
        if self._numbers.controls and {"sext", "zext"} <= self._needs.changed_ops:
            with contextlib.suppress(*CANNOT_RUN):
                self._try(Generator(self._numbers, self.apart, _NEGATIVE_REACH).batches(2**30)[0])
        if self.after.threads > 1 and self._needs.accesses_changed:
            self._races()
            self._try(self._generator.in_place(tame=self._tame), races=True)

    def _races(self) -> None:
        """It takes two wavefronts to race, if the function may be run by that many."""
        before, after, first = self.before, self.after, self.counted[0]
        two = 2 * lanes_in_step(before.target)
        if (
            before.group < two
            and before.threads > 1
            and two in group_sizes(before.function, before.module)
        ):
            before, after = with_group_of(before, two), with_group_of(after, two)
            inputs = self._few_inputs_for(before, after)
        elif len(first.inputs) and after.threads > two // 2:
            inputs = first.inputs
        else:
            return
        found = Comparison(before, after, inputs.take([0]), self._work, races=True)
        if found.wrong.any() and found.complaints:
            self._add(found, True)
        elif not len(found.inputs) and self._needs.lost_a_barrier:
            self.doubt = "it lost a barrier, and no run without a race shows whether that matters"

    def _steered(self) -> None:
        """Inputs that got next to a changed block are changed, until it is reached."""
        if self.after.threads > 1 or self.apart or not self.unreached():
            return
        if self._generator:
            draw = Draw(self._numbers, _OPEN_TRIALS, salt=3)
            self._try(open_batch(draw, _OPEN_ROUNDS), counts=True)
        self._steer(0, partial(self._try, counts=True))

    def _steer(self, first: int, run: Callable[[Inputs], Comparison | None]) -> None:
        """From the trials of that comparison and the later ones. It ends if `run` gives None."""
        frontier, work = Frontier(self.before, Draw(self._numbers, _OPEN_TRIALS, salt=4)), 0
        rounds = min(max(_STEERED_ROUNDS, 2 * longest_stride(self.after) + 8), _MOST_STEERED_ROUNDS)
        while not self.failed and work < _STEERING_WORK * self.before.effort:
            edges = [
                Edge(self.after if spot.is_new else self.before, spot.function, id, spot.block.id)
                for spot in self._coverage.leading_to_unreached(self._reached)
                for id in spot.predecessors
            ]
            tried = [each for each in self._tried[first:] if each.inputs.is_all_made_up]
            tried = [each for each in tried if each.after is self.after]
            if not self.unreached() or (batch := frontier.batch(edges, tried)) is None:
                return
            if not (found := run(replace(batch, max_rounds=rounds))):
                return
            work += max(found.work, _STEERING_WORK // _MOST_STEERING_ROUNDS)

    def _one_thread(self) -> None:
        """Many threads get only arrays, too small for the indices that a kernel finds in memory."""
        if (programs := thread_by_thread(self.before, self.after)) and self.unreached():
            alone = Search(self._question, programs)
            alone.run()
            self._tried += alone._tried
            self.counted += [each for each in alone.counted if each.changed.any() or each.doubt]
            self.doubt = self.doubt or alone.doubt

    def _internal_variables(self) -> None:
        """An earlier call may have left anything there, or only values that a pass relied on."""
        if not self._is_light or self._needs.only_floats_changed:
            return
        used = (name for each in self.before.reached for name in each.symbols)
        if names := written_internals(self.before.module, used):
            draw = Draw(self._numbers, _EDGE_TRIALS_WITH_MEMORY, salt=2)
            inputs = open_batch(draw, _EDGE_ROUNDS, world=draw.world(internals=True))
            first, run = len(self._tried), partial(self._try_with_open, names[0])
            if run(inputs) and self.unreached():
                self._steer(first, run)

    def _try_with_open(self, variable: str, inputs: Inputs) -> Comparison | None:
        found = Comparison(self.before, self.after, inputs, self._work)
        if not found.wrong.any():
            return self._add(found, False)
        self._tried.append(found)
        self.doubt = f"results differ for values of @{variable} that earlier calls may leave"
        return None


def is_light(before: Program, after: Program, work: int) -> bool:
    """It can afford memory that is made up trial by trial, where any pointers may meet."""
    return work <= _LIGHT_WORK and after.threads == 1 and not assumed_apart(before, after)


def assumed_apart(before: Program, after: Program) -> dict[int, str]:
    """Making a kernel of a function assumes that its pointers do not overlap, and says so."""
    if not becomes_kernel(before.function, after.function):
        return {}
    pairs = enumerate(zip(before.function.parameters, after.function.parameters, strict=True))
    return {
        i: a.name
        for i, (a, b) in pairs
        if "noalias" in b.attributes and "noalias" not in a.attributes
    }
