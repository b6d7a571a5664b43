"""The checker's one door: the verdict on two versions of a module."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.checker.callers import through_callees
from workbench.checker.changes import ModuleChanges
from workbench.checker.execution.programs import reached_from
from workbench.checker.launches.judge import any_launch, large_launch
from workbench.checker.promises.compare import Promises
from workbench.checker.promises.objection import Objection
from workbench.checker.proof.method import with_proof
from workbench.checker.proof.sameness import SAME, same_instructions
from workbench.checker.question import Context, Question, signature_of
from workbench.checker.regions.judge import each_changed_value, each_rewrite
from workbench.checker.sampling.blame import guilty_rewrite, rules_broken
from workbench.checker.sampling.judge import sample
from workbench.checker.sampling.rare import in_rare_surroundings
from workbench.checker.vector_lengths import at_each_length
from workbench.checker.verdict import Verdict, worst_of
from workbench.ir.core import Function, Module
from workbench.support.errors import WorkbenchError, described
from workbench.support.wording import counted

# It is given the first answer that any method gave, and returns None if it has nothing to say.
Method = Callable[[Question, Verdict], Verdict | None]


def _unanswered(verdict: Verdict) -> bool:
    return verdict.method == "none"


def _unchecked(verdict: Verdict) -> bool:
    return verdict.kind == "unchecked"


def _cannot_run(verdict: Verdict) -> bool:
    return verdict.cause == "cannot-run"


def _not_run_whole(verdict: Verdict) -> bool:
    return verdict.cause in ("cannot-run", "unreached")


def _same_signature(question: Question, earlier: Verdict) -> Verdict | None:
    old, new = signature_of(question.old), signature_of(question.new)
    if old == new:
        return None
    return Verdict("unchecked", f"its signature changed from {old} to {new}")


def _as_requested(question: Question, earlier: Verdict) -> Verdict | None:
    if not question.context.requested:
        return None
    return Verdict("permitted", "the settings need no permission")


# In order. Each is tried if the verdict so far meets its condition, and its answer replaces that.
METHODS: Sequence[tuple[str, Callable[[Verdict], bool], Method]] = (
    ("interface", _unanswered, _same_signature),
    ("same-instructions", _unanswered, same_instructions),
    ("work-groups", _unanswered, large_launch),
    ("sampling", _unanswered, sample),
    ("vector-lengths", _cannot_run, at_each_length),
    ("work-groups", _unchecked, any_launch),
    ("requested", _cannot_run, _as_requested),
    ("changed-values", _not_run_whole, each_changed_value),
    ("rewrites", _not_run_whole, each_rewrite),
)


def judge(before: Module, after: Module, context: Context, function: str | None = None) -> Verdict:
    """Whether `after` refines `before`: in that function, or else the worst verdict of all."""
    olds = entry_points(before) if function is None else [before.function(function)]
    promises = Promises(ModuleChanges(before, after), context.target)
    questions, verdicts = [], []
    for old in _without_specialised(olds, after):
        if new := _counterpart(before, old, after, alone=len(olds) == 1):
            questions.append(Question(before, old, after, new, context, promises))
        elif function is not None or not old.is_discardable:
            lost = "the new version does not define it"
            verdicts.append(Verdict("unchecked", lost, old.name, method="interface"))
    verdicts[:0] = through_callees(questions, _answer)
    if function is None and not context.requested:
        found = ((name, _objecting([each])) for name, each in promises.to_variables())
        verdicts += [replace(verdict, function=name) for name, verdict in found if verdict]
    if not verdicts:
        return Verdict("identical", SAME, method="same-instructions")
    return combined(verdicts)


def entry_points(module: Module) -> list[Function]:
    """A local function may come to rely on its callers, so it is judged through them."""
    outer = [each for each in module.definitions if not each.is_local]
    inner = {callee for each in outer for callee in reached_from(module, each)}
    return outer + [each for each in module.definitions if each not in inner]


def _without_specialised(olds: list[Function], after: Module) -> list[Function]:
    """A local function whose signature now suits its direct callers is judged through them."""
    news = {old: new for old in olds if (new := after.by_name.get(old.name)) and new.blocks}
    changed = {x for x in news if x.is_local and signature_of(x) != signature_of(news[x])}
    callers = (news[each] for each in news.keys() - changed) if changed else ()
    called = {callee for each in callers for callee in reached_from(after, each)}
    return [each for each in olds if each not in changed or news[each] not in called]


def _counterpart(before: Module, old: Function, after: Module, *, alone: bool) -> Function | None:
    """By name, except that a lone function may have been renamed."""
    if (new := after.by_name.get(old.name)) and new.blocks:
        return new
    news = entry_points(after) if alone else []
    return news[0] if len(news) == 1 and news[0].name not in before.by_name else None


def _answer(question: Question) -> Verdict:
    first = verdict = Verdict("unchecked")
    try:
        for name, applies, method in METHODS:
            if applies(verdict) and (found := method(question, first)):
                verdict = replace(found, method=name)
                first = verdict if _unanswered(first) else first
        verdict = in_rare_surroundings(question, first, with_proof(question, verdict))
        verdict = _held_to_promises(question, _blamed(question, verdict))
    except Exception as error:  # a fault of the checker's must not take a trace with it
        if isinstance(error, WorkbenchError) and question.context.inputs is not None:
            raise
        verdict = Verdict("unchecked", f"the checker failed: {described(error)}")
    return replace(verdict, function=verdict.function or question.old.name)


def _held_to_promises(question: Question, verdict: Verdict) -> Verdict:
    """An input that shows a fault says more than an objection; a run that shows none says less."""
    if verdict.kind == "miscompile" or verdict.method == "interface":
        return verdict
    compared = verdict.evidence.comparisons if verdict.evidence else ()
    reached = {key for each in compared for key in each.reached}
    objected = _objecting([each.given(reached) for each in question.objections])
    is_slight = verdict.cause in ("unreached", "undef")
    if not objected or (verdict.kind == objected.kind and not is_slight):
        return verdict
    return objected


def _objecting(objections: Sequence[Objection]) -> Verdict | None:
    for weight, text, *_ in sorted(objections, key=lambda each: each.weight):
        if weight == "broken":
            return Verdict("miscompile", text, method="interface")
        if weight == "unknown":
            reason = f"{text}, and no run tests that"
            return Verdict("unchecked", reason, method="interface", cause="promise")
    return None


def _blamed(question: Question, verdict: Verdict) -> Verdict:
    """A miscompile with the rule that it breaks, and with the rewrite that made it."""
    failed = verdict.evidence and verdict.evidence.failed
    if not failed or verdict.guilty:
        return verdict
    rules = rules_broken(failed, by_llvm=not question.rewrites)
    verdict = replace(verdict, notes=[*rules, *verdict.notes])
    if not question.rewrites:
        return verdict
    if verdict.method in ("sampling", "solver", "exhaustive"):
        return replace(verdict, guilty=guilty_rewrite(question, failed))
    alone = each_rewrite(question, verdict)
    return replace(verdict, guilty=alone.guilty if alone else None)


def combined(verdicts: Sequence[Verdict]) -> Verdict:
    if len(verdicts) == 1:
        return verdicts[0]
    worst = worst_of(verdicts)
    others = sum(each.method != "same-instructions" for each in verdicts) - 1
    if worst.kind == "identical" and others > 0:
        more = f"; no difference in {counted(others, 'more function')}"
        worst = replace(worst, reason=worst.reason + more)
    return replace(worst, parts=verdicts)
