"""The verdict on two versions of one function, by running both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from workbench.checker.comparison import Comparison
from workbench.checker.execution.launches import thread_by_thread
from workbench.checker.execution.programs import Program, Unrunnable
from workbench.checker.inputs.numbers import FEWEST_TRIALS
from workbench.checker.permission.flushing import flushes
from workbench.checker.question import Question, signature_of
from workbench.checker.sampling.coverage import Spot
from workbench.checker.sampling.search import CANNOT_RUN, Search
from workbench.checker.verdict import Cause, Verdict, first_few
from workbench.checker.witness.evidence import Evidence
from workbench.ir.opcodes import FAST
from workbench.numerics.arrays import Array
from workbench.sim.values import Value
from workbench.support.wording import counted

_PERMISSIONS = ("contract", "reassoc", "arcp", "nsz", "nnan", "ninf")


def sample(question: Question, earlier: Verdict | None = None) -> Verdict:
    try:
        search = _searched(question)
    except CANNOT_RUN as error:
        return Verdict("unchecked", str(error), cause="cannot-run")
    defined = [each for each in search.counted if len(each.inputs)]
    if not defined:
        return Verdict("unchecked", _why_none_was_compared(search.counted), cause="cannot-run")
    found, notes = _counted(question, defined), list(_notes(search))
    if search.failed:
        return replace(miscompile(question, defined), notes=notes)
    made_up = question.context.inputs is None
    notes += _gaps(defined[0], made_up=made_up)
    missed = [] if question.context.requested else search.unreached()
    if missed and made_up and _hold_for_any_caller(question, missed):
        missed = []
    if missed and not made_up:
        notes.append(f"The inputs that were given do not reach {_named(missed, search)}.")
    if doubt := _doubt(search, defined, missed if made_up else []):
        return replace(found, reason=doubt[1], cause=doubt[0], notes=notes)
    found = replace(found, notes=notes, assumptions=list(_assumptions(search)))
    inputs = counted(found.trials, "input")
    if not found.changed:
        return replace(found, kind="identical", reason=f"the same bits on {inputs}")
    allowed = "the settings ask" if question.context.requested else _what_permits(search.before)
    reason = f"results differ on {found.changed:,} of {inputs}, only as {allowed}"
    return replace(found, kind="permitted", reason=reason)


def _searched(question: Question) -> Search:
    try:
        (search := Search(question)).run()
    except Unrunnable:
        alone = thread_by_thread(*question.programs)
        if not alone or question.context.inputs is not None:
            raise
        (search := Search(question, alone)).run()
    return search


def miscompile(question: Question, comparisons: Sequence[Comparison]) -> Verdict:
    """One of them shows it."""
    found, failed = _counted(question, comparisons), next(x for x in comparisons if x.wrong.any())
    return replace(found, kind="miscompile", reason=_fault(failed, found.trials))


def _counted(question: Question, comparisons: Sequence[Comparison]) -> Verdict:
    return Verdict(
        "unchecked",
        trials=sum(len(each.inputs) for each in comparisons),
        changed=sum(int(each.changed.sum()) for each in comparisons),
        evidence=Evidence(question, comparisons),
    )


def _hold_for_any_caller(question: Question, missed: Sequence[Spot]) -> bool:
    """All are in local callees, which are reached whole, and the same, on inputs of their own."""
    if any(each.function in (question.old, question.new) for each in missed):
        return False
    for name in dict.fromkeys(each.function.name for each in missed):
        old, new = (each.by_name.get(name) for each in (question.before, question.after))
        if not (old and new) or signature_of(old) != signature_of(new):
            return False
        try:
            search = Search(replace(question, old=old, new=new))
            search.run()
        except CANNOT_RUN:
            return False
        defined = [each for each in search.counted if len(each.inputs)]
        if not defined or any(each.changed.any() or each.wrong.any() for each in defined):
            return False
        if _doubt(search, defined, search.unreached()):
            return False
    return True


def _why_none_was_compared(comparisons: Sequence[Comparison]) -> str:
    if doubt := next((each.doubt for each in comparisons if each.doubt), ""):
        return doubt
    fault = max(comparisons[0].undefined, key=lambda each: each.trials.sum(), default=None)
    return f"the original stops on every input tried, at {fault}"


def _fault(failed: Comparison, trials: int) -> str:
    wrong = f"{int(failed.wrong.sum()):,} of {counted(trials, 'input')}"
    if any((fault.trials & failed.wrong).any() for fault in failed.faults):
        return f"it goes wrong on {wrong}, on which the original is defined"
    complaints = (text for text, where in failed.complaints if (where & failed.wrong).any())
    return next(complaints, f"results differ on {wrong} in a way that no flag allows")


def _doubt(
    search: Search, comparisons: Sequence[Comparison], missed: list[Spot]
) -> tuple[Cause, str] | None:
    if doubt := next((each.doubt for each in comparisons if each.doubt), search.doubt):
        return "unexplained", doubt
    if all(each.unjudged.all() for each in comparisons):
        return "unexplained", "results differ, and on every input the original has a free choice"
    if missed:
        return "unreached", f"no input reached {_named(missed, search)}, which changed"
    return None


def _named(spots: list[Spot], search: Search) -> str:
    """The new version's blocks, or else the original's."""
    program = search.after if spots[0].is_new else search.before
    names = [
        block.name if function is program.function else f"{block.name} of @{function.name}"
        for function, block, is_new, _ in spots
        if is_new == spots[0].is_new
    ]
    return f"{first_few(names)} of the {'new version' if spots[0].is_new else 'original'}"


def _assumptions(search: Search) -> Iterator[str]:
    yield "Inputs that were not tried behave like those that were."
    if search.after.threads > 1 or search.after.within:
        yield "The work-groups that were run stand for every launch."
    if search.apart:
        yield f"No other pointer overlaps {', '.join(search.apart.values())}."


def _what_permits(program: Program) -> str:
    has = ["fast"] if program.flags >= FAST else [x for x in _PERMISSIONS if x in program.flags]
    parts = [f"the input's flags ({', '.join(has)})"] if has else []
    if "llvm.fmuladd" in program.ops:
        parts.append("llvm.fmuladd")
    if flushes(program):
        parts.append("the denormal mode")
    verb = "allow" if has or len(parts) > 1 else "allows"
    return f"{' and '.join(parts) or 'what the input leaves undefined'} {verb}"


def _notes(search: Search) -> Iterator[str]:
    shown = next((each for each in search.counted if each.wrong.any()), search)
    before, after = shown.before, shown.after
    if before.threads != after.threads:
        yield (
            f"The original was run by {counted(before.threads, 'thread')} and the new version by "
            f"{after.threads:,}. A matrix instruction counts as an exact dot product, which "
            "`reassoc contract` allows."
        )
    elif before.within:
        yield f"Each input was run by one thread, out of {before.within.count:,}."
    elif before.threads > 1:
        groups = counted(before.threads // before.group, "work-group")
        yield f"Both versions were run by {groups} of {counted(before.group, 'thread')}."
    if search.apart:
        yield f"As the kernel assumes, {', '.join(search.apart.values())} never overlapped."
    if count := sum(int((each.unjudged & each.changed).sum()) for each in search.counted):
        yield f"Not judged: {counted(count, 'input')} with too many choices, or beyond the budget."
    faults = [fault for each in search.counted for fault in each.undefined]
    if faults and (count := sum(each.left_out for each in search.counted)):
        yield f"{count:,} more inputs were left out, where the original stops: {faults[0]}"


def _gaps(first: Comparison, *, made_up: bool) -> Iterator[str]:
    """Where the test was thin."""
    if made_up and len(first.inputs) + first.left_out == FEWEST_TRIALS:
        yield (
            f"Only {FEWEST_TRIALS} inputs were made up, because it computes so many values. "
            "wb.check with another seed= tries others."
        )
    blank = [x.name for x in first.old[: first.fixed] if _is_blank(x.value).all(axis=0).any()]
    if made_up and blank and len(first.inputs) > 1:
        names = ", ".join(blank)
        yield f"Poison or NaN on every input, which hides any fault: some or all of {names}."


def _is_blank(value: Value) -> Array:
    with np.errstate(invalid="ignore"):
        return value.poison | (value.data != value.data)
