"""Proof as a method of the checker. It follows the others, and changes nothing if it gives up."""

from dataclasses import replace

from workbench.checker.proof.counterexample import Counterexample
from workbench.checker.proof.decide import Decision, budget_for, decide, not_undef
from workbench.checker.proof.exhaustive import by_exhaustion
from workbench.checker.proof.rewrites import each_rewrite_proved
from workbench.checker.proof.smt import terms as t
from workbench.checker.proof.survey import Pair, poison_arguments
from workbench.checker.question import Context, Question
from workbench.checker.sampling.judge import sample
from workbench.checker.verdict import Cause, Verdict
from workbench.sim.values import POISON, UNDEF
from workbench.support.errors import WorkbenchError, described
from workbench.support.wording import listed

FAILED = "the prover failed"


def with_proof(question: Question, verdict: Verdict) -> Verdict:
    """`verdict` is the other methods'."""
    context = question.context
    is_settled = verdict.proved or verdict.kind == "miscompile" or verdict.method == "interface"
    if is_settled or not context.effort or context.requested or context.inputs is not None:
        return verdict
    try:
        return _attempted(question, verdict)
    except Exception as error:  # a fault of the prover's takes nothing from what runs have shown
        return replace(verdict, why_unproved=f"{FAILED}: {described(error)}")


def _attempted(question: Question, verdict: Verdict) -> Verdict:
    effort = question.context.effort
    if outside := _changed_outside(question):
        return replace(verdict, why_unproved=f"proofs do not model a change to {outside}")
    pair = Pair(question.before, question.old, question.after, question.new)
    whole = _decided(pair, question.context)
    if whole.status == "proved" and not whole.undef:
        return _proved(verdict, whole, "solver")
    if found := whole.counterexample:
        shown = _replayed(question, found, refuted=whole.status == "refuted")
        if shown and shown.kind == "miscompile":
            return shown
        if whole.status == "refuted":
            return _unconfirmed(verdict, found, was_run=shown is not None)
    if whole.undef:
        names = listed(whole.undef, "or")
        doubt = f"it is right unless {names} is undef, which `noundef` would rule out"
        if whole.undef_refutes:
            reason = f"{doubt}; with undef the solver finds it wrong, in a way that no run can show"
            verdict = _in_doubt(verdict, reason, "undef")
        return replace(verdict, why_unproved=doubt)
    if pieces := each_rewrite_proved(question, budget_for(effort)):
        return _proved(verdict, pieces, "solver-by-rewrite")
    return by_exhaustion(question, whole) or replace(verdict, why_unproved=whole.why)


def _decided(pair: Pair, context: Context) -> Decision:
    budget = budget_for(context.effort)
    if not context.ruled_out:
        return decide(pair, budget)
    with t.scope(budget.terms):
        premise = t.not_(poison_arguments(pair)) if context.ruled_out & POISON else t.TRUE
        found = decide(pair, budget, premise=premise, with_undef=not context.ruled_out & UNDEF)
    return replace(found, undef=()) if context.ruled_out & UNDEF else found


def _changed_outside(question: Question) -> str:
    """The encoding holds the function's own text to account, and takes the rest to be the same."""
    own = f" of @{question.old.name}"
    return next((each.text for each in question.changes if not each.text.endswith(own)), "")


def _proved(verdict: Verdict, decision: Decision, method: str) -> Verdict:
    same_bits = decision.same_bits and not verdict.changed
    if decision.over_the_reals:
        seen = f"{verdict.reason}; " if verdict.kind == "permitted" else ""
        reason = f"{seen}the two are equal over the reals"
        method = "algebra" if method == "solver" else method
    elif same_bits:
        reason = "the same bits on every input on which the original is defined"
    elif verdict.kind == "permitted":
        reason = f"{verdict.reason}, and that is proved for every input"
    else:
        reason = "on every input, results differ only as the original allows"
    return replace(
        verdict,
        kind="identical" if same_bits else "permitted",
        reason=reason,
        method=method,
        proved=True,
        cause="",
        assumptions=[*decision.assumptions, *not_undef(decision.plain)],
        notes=(),
    )


def _replayed(question: Question, found: Counterexample, *, refuted: bool) -> Verdict | None:
    """The simulator's verdict on the solver's input. None if it cannot be given that input."""
    try:
        context = replace(question.context, inputs=found.as_inputs(), refuted=refuted)
        verdict = sample(replace(question, context=context))
    except WorkbenchError:
        return None
    if verdict.kind != "miscompile":
        return verdict if verdict.trials else None
    return replace(
        verdict, reason=f"on an input that the solver found, {_fault(verdict)}", method="solver"
    )


def _fault(verdict: Verdict) -> str:
    example = verdict.example
    if example and not example.differences:
        return "it goes wrong where the original is defined"
    return "results differ in a way that no flag allows"


def _unconfirmed(verdict: Verdict, found: Counterexample, *, was_run: bool) -> Verdict:
    if was_run and found.must_replay:
        reason = (
            f"the solver finds it wrong on {found.text}, and the simulator does not. That is a "
            "fault of the workbench's"
        )
    else:
        reason = (
            "the solver finds that it may go wrong by a choice that no run made, such as the "
            "value of an undef or the bits of a NaN"
        )
    return _in_doubt(verdict, reason, "unexplained")


def _in_doubt(verdict: Verdict, reason: str, cause: Cause) -> Verdict:
    return replace(
        verdict, kind="unchecked", reason=reason, method="solver", cause=cause, assumptions=[]
    )
