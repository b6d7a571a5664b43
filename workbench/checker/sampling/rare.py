"""What the usual inputs leave out, tried last, where no proof has covered it."""

import contextlib
from dataclasses import replace

import numpy as np

from workbench.checker.comparison import Comparison
from workbench.checker.inputs.numbers import FEWEST_TRIALS, Draw, Numbers
from workbench.checker.inputs.open import open_batch, with_undef_argument
from workbench.checker.question import Question
from workbench.checker.sampling.judge import miscompile
from workbench.checker.sampling.needs import Needs
from workbench.checker.sampling.rarities import Rarities
from workbench.checker.sampling.search import CANNOT_RUN, is_light
from workbench.checker.verdict import Verdict
from workbench.sim.values import PARTLY_UNDEF, POISON, UNDEF

_TRIALS, _WORK = 64, 20_000  # for each rarity; the latter is of all its trials together
_ROUNDS, _REACH = 12, 6
_UNDEF_TRIALS = 32


def in_rare_surroundings(question: Question, sampled: Verdict, verdict: Verdict) -> Verdict:
    """`sampled` is the first method's answer, and `verdict` that of all so far."""
    context = question.context
    if verdict.proved or verdict.kind == "miscompile" or sampled.method != "sampling":
        return verdict
    if not sampled.evidence or context.requested or context.inputs is not None:
        return verdict
    compared, needs = sampled.evidence.comparisons, Needs(*question.programs)
    work, rarities = compared[0].work, Rarities(*question.programs, needs)
    tried = rarities.worth_trying if is_light(*question.programs, work) else []
    tried = [each for each in tried if each != "poison" or not context.ruled_out & POISON]
    with contextlib.suppress(*CANNOT_RUN):
        if tried:
            each = min(_TRIALS, max(_WORK // work, FEWEST_TRIALS))
            draw = Draw(Numbers(question.programs, seed=context.seed), each * len(tried), salt=9)
            world = draw.world(rarities=tried)
            inputs = open_batch(draw, _ROUNDS, reach=_REACH, wild=0, world=world)
            if (found := Comparison(*question.programs, inputs, work)).wrong.any():
                return replace(miscompile(question, [*compared, found]), method="sampling")
        if verdict.kind != "unchecked" and not context.ruled_out & UNDEF:
            for name in filter(None, (_if_it_shows(compared[0], x) for x in needs.read_more_often)):
                reason = f"it reads {name} more often, which may be wrong if that is undef"
                return replace(
                    verdict, kind="unchecked", reason=reason, cause="undef", assumptions=[]
                )
    if verdict.kind == "unchecked":
        return verdict
    return replace(verdict, assumptions=[*verdict.assumptions, *rarities.assumed(tried)])


def _if_it_shows(first: Comparison, index: int) -> str:
    """The argument's name, if with undef there the original fixes some bits of a result.

    Each read of undef may see another value, which no run shows.
    """
    few = first.inputs.take(np.arange(min(len(first.inputs), _UNDEF_TRIALS)))
    found = first.on(with_undef_argument(few, index))
    shows = any((x.value.has(PARTLY_UNDEF) & ~x.value.poison).any() for x in found.old)
    return few.parameters[index].name if shows else ""
