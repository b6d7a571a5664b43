"""`check`, and the verdict on a step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral, Real

from workbench.backend.modes import modes_lacking
from workbench.checker.inputs.given import read_given
from workbench.checker.judge import combined, entry_points, judge
from workbench.checker.question import Context
from workbench.checker.verdict import Verdict, worst_of
from workbench.ir.core import Module, Source
from workbench.ir.function_attributes import set_denormals
from workbench.loading.load import Part, load
from workbench.loading.sides import load_sides
from workbench.numerics.denormals import parse_setting
from workbench.passes import settings
from workbench.pipeline.step import Step, require_valid
from workbench.readers.run_lines import disabled_inputs
from workbench.sim.values import POISON, UNDEF
from workbench.support.cache import snapshot_cache
from workbench.support.errors import WorkbenchError
from workbench.support.wording import counted
from workbench.targets.chips import Target
from workbench.targets.resolve import choose_target

_CACHED_VERDICTS = 256
_MOST_EFFORT = 10_000
_MARKS = {"poison": POISON, "undef": UNDEF}
_LARGEST_PIPELINE = 1500  # lines of a module that is gone through again only for what is unchecked


def check(
    before: object,
    after: object = None,
    *,
    part: Part = None,
    function: str | None = None,
    target: str | Target | None = None,
    denormals: str | None = None,
    inputs: object = None,
    seed: int = 0,
    effort: float = 1,
) -> Verdict:
    """Whether `after` computes what `before` does, as far as the flags of `before` ask.

    With no `after`, `before` holds both versions: `@src` and `@tgt`, or two sides round `=>`;
    `part` chooses among several such rewrites.

    With no `function`, all are checked, and the worst verdict is given. `inputs` is a dict by
    parameter name, or a tuple with an entry for each parameter: a value as `simulate` takes it,
    or a `(low, high)` range. What it leaves out is made up from `seed`.

    `effort` multiplies the budget of work. With 0, both versions are only run.
    """
    if not isinstance(seed, Integral) or isinstance(seed, bool) or seed < 0:
        raise WorkbenchError(f"seed wants a whole number, 0 or more, not {seed!r}")
    if part is not None and after is not None:
        raise WorkbenchError("part= chooses a rewrite in one text; for two, give it to wb.load")
    sides = load_sides(before, part=part) if after is None else (load(before), load(after))
    old, new = (_in_mode(each, denormals) for each in sides)
    chip = choose_target(new if new.target and not old.target else old, target).target
    checked = (
        entry_points(old) if function is None and old.definitions else [old.function(function)]
    )
    if inputs is not None and len(checked) > 1:
        names = ", ".join(each.name for each in checked)
        raise WorkbenchError(f"inputs are for one function; choose it with function=: {names}")
    read_given(checked[0], inputs)  # bad ones are refused even if nothing has to be run
    context = Context(
        chip, inputs, int(seed), effort=checked_effort(effort), ruled_out=_ruled_out(old)
    )
    verdict = judge(old, new, context, function)
    notes = [*verdict.notes, *_guesses(old, new), *modes_lacking(old, chip)]
    verdict = _assuming(replace(verdict, notes=notes), _guesses(old, new))
    return _in_source_terms(verdict, old.source, old.source.lines.get)


def checked_effort(effort: object) -> float:
    is_number = isinstance(effort, Real) and not isinstance(effort, bool)
    if not is_number or not 0 <= effort <= _MOST_EFFORT:  # type: ignore[operator]
        raise WorkbenchError(f"effort wants a number from 0 to {_MOST_EFFORT:,}, not {effort!r}")
    return float(effort)  # type: ignore[arg-type]


def _in_mode(module: Module, denormals: str | None) -> Module:
    return module if denormals is None else set_denormals(module, parse_setting(denormals))


def verdict_of(step: Step) -> Verdict:
    if not step.check:
        return Verdict("unchecked", "checking is off")
    if not step.changed:
        return Verdict("identical", "nothing changed", method="same-instructions", proved=True)
    context = Context(
        step.target,
        log=step.rewrites,
        requested=step.name == settings.NAME,
        ruled_out=_ruled_out(step.before),
    )
    verdict = _answer(step.name, step.before, step.after, context)
    verdict = _by_its_passes(step, verdict) if step.opens and not _clears(verdict) else verdict
    # The evidence of a pass inside the step is about another snapshot.
    line_of = None if verdict.method == "passes" else step.line_of
    return _in_source_terms(verdict, step.before.source, line_of)


def _in_source_terms(
    verdict: Verdict, source: Source, line_of: Callable[[int], int | None] | None
) -> Verdict:
    if not source.is_c_family:
        return verdict
    parts = [_in_source_terms(each, source, line_of) for each in verdict.parts]
    return replace(verdict, parts=parts, demangled=source.spelt(verdict.function), line_of=line_of)


def _clears(verdict: Verdict) -> bool:
    return verdict.kind in ("identical", "permitted")


@snapshot_cache(_CACHED_VERDICTS)
def _by_its_passes(step: Step, whole: Verdict) -> Verdict:
    """Refinement is transitive, so a function that each pass refines is refined by them all."""
    parts = list(whole.parts or [whole])
    if whole.kind != "miscompile" and step.before.line_count > _LARGEST_PIPELINE:
        return whole
    try:
        better = [x if _clears(x) else _through(step.substeps, x) or x for x in parts]
    except WorkbenchError:  # LLVM's tools are not installed
        return whole
    return (
        _assuming(combined(better), _guesses(step.before, step.after)) if better != parts else whole
    )


def _through(passes: Sequence[Step], whole: Verdict) -> Verdict | None:
    name, found = whole.function, []
    for each in passes:
        if each.text_only or name not in each.before.by_name:
            return None
        context = Context(each.target, ruled_out=_ruled_out(each.before))
        found.append(judge(each.before, each.after, context, name))
        if not _clears(found[-1]):
            return None
    if not found:
        return None
    worst, changing = (
        worst_of(found),
        sum(not x.proved or x.method != "same-instructions" for x in found),
    )
    note = f"Taken as one step it is {whole.kind}: {whole.reason}"
    reason = f"pass by pass, through {counted(changing, 'change')}; for one: {worst.reason}"
    proved = all(each.proved for each in found)
    return replace(worst, reason=reason, method="passes", notes=[note, *worst.notes], proved=proved)


@snapshot_cache(_CACHED_VERDICTS)
def _answer(name: str, before: Module, after: Module, context: Context) -> Verdict:
    require_valid(name, after, context.log)
    return _assuming(judge(before, after, context), _guesses(before, after))


def _guesses(before: Module, after: Module) -> list[str]:
    words = disabled_inputs(before.source.text)
    stated = [f"No input is {word}, as its TEST-ARGS line says." for word in words]
    return list(dict.fromkeys([*before.source.guesses, *after.source.guesses, *stated]))


def _ruled_out(before: Module) -> int:
    return sum(_MARKS[word] for word in disabled_inputs(before.source.text))


def _assuming(verdict: Verdict, guesses: list[str]) -> Verdict:
    return replace(verdict, assumptions=[*verdict.assumptions, *guesses])
