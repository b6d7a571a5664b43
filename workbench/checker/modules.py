"""The verdict on two versions of a module: function by function, or else rewrite by rewrite."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.checker.comparison import Comparison
from workbench.checker.judge import judge, programs
from workbench.checker.programs import function_flags, reached_from
from workbench.checker.slices import Change, Inseparable, changes
from workbench.checker.verdict import Verdict, worst_of
from workbench.ir.attributes import denormal_mode
from workbench.ir.constants import Const
from workbench.ir.core import Details, Function, Instruction, Module
from workbench.ir.types import DOUBLE, FLOAT
from workbench.rewrite.remarks import Remark, Rewrite
from workbench.targets.chips import Target

_NUMBERED = re.compile(r" [#!]\d+")
_LOCAL = {"internal", "private"}


def signature_of(function: Function) -> str:
    types = ", ".join(parameter.type.text for parameter in function.parameters)
    return f"{function.header.returns} ({types})"


def shape_of(function: Function) -> tuple[object, ...]:
    """All that decides what it computes, whatever its values are called."""
    ids = [each.id for each in function.parameters]
    for block in function.blocks:
        ids += [block.id, *(inst.id for inst in block.instructions)]
    position = {id: index for index, id in enumerate(ids)}
    body = [
        (inst.op, inst.type, inst.flags, _said(inst), *(position.get(x, x) for x in inst.operands))  # type: ignore[arg-type]
        for inst in function.instructions()
    ]
    modes = [denormal_mode(function, type) for type in (FLOAT, DOUBLE)]
    return signature_of(function), function_flags(function), *modes, *body


def _said(inst: Instruction) -> Details:
    """LLVM renumbers attribute groups and metadata whenever it prints."""
    template = inst.details.template
    if "#" in template or "!" in template:
        return inst.details._replace(template=_NUMBERED.sub("", template))
    return inst.details


def is_unchanged(before: Module, old: Function, after: Module, new: Function) -> bool:
    """The same instructions, in it and in what it calls."""
    olds, news = reached_from(before, old), reached_from(after, new)
    if len(olds) != len(news):
        return False
    if any(a is not b and shape_of(a) != shape_of(b) for a, b in zip(olds, news, strict=True)):
        return False
    operands = (x for each in olds for inst in each.instructions() for x in inst.operands)
    return before.globals == after.globals or not any(
        isinstance(x, Const) and "@" in x.text for x in operands
    )


def entry_points(before: Module) -> list[Function]:
    """A local function may come to rely on its callers, so it is judged through them."""
    outer = [each for each in before.definitions if _LOCAL.isdisjoint(each.header.prefix.split())]
    inner = {callee for each in outer for callee in reached_from(before, each)}
    return outer + [each for each in before.definitions if each not in inner]


def combined(verdicts: Sequence[Verdict]) -> Verdict:
    if len(verdicts) == 1:
        return verdicts[0]
    worst = worst_of(verdicts)
    others = len(verdicts) - 1
    if worst.kind == "identical":
        more = f" for @{worst.function}, and no difference in {others} more function"
        worst = replace(worst, reason=worst.reason + more + "s" * (others > 1))
    return replace(worst, parts=verdicts)


def judge_rewrites(
    before: Module, after: Module, rewrites: Sequence[Rewrite], target: Target, why: Verdict
) -> Verdict:
    """Each rewrite alone. `why` is the verdict that says why the function cannot be run whole."""
    known: dict[object, Verdict] = {}
    verdicts = []
    for name in dict.fromkeys(each.remark.function for each in rewrites):
        own = [each for each in rewrites if each.remark.function == name]
        verdicts += [_alone(change, target, known) for change in changes(before, after, own)]
    worst, kinds = worst_of(verdicts), Counter(each.kind for each in verdicts)
    count = f"{len(verdicts):,} rewrite{'s' * (len(verdicts) > 1)}"
    reason = f"{count} checked alone, with free operands"
    if worst.kind == "unchecked":
        reason = f"{why.reason}; and {kinds['unchecked']:,} of {count} cannot be checked alone"
    elif worst.kind == "permitted" and len(verdicts) > 1:
        reason += f"; {kinds['permitted']:,} change bits, and for the one shown"
    notes = [f"The function cannot be run whole: {why.reason}"] * (worst.kind != "unchecked")
    return replace(
        worst,
        reason=f"{reason}: {worst.reason}",
        function=why.function,
        notes=[*notes, *worst.notes],
    )


def _alone(change: Change, target: Target, known: dict[object, Verdict]) -> Verdict:
    """A rewrite that fails on free operands gets a second try, with what computes them."""
    remark, verdicts = change.rewrite.remark, []
    try:
        for old, new in change.values():
            try:
                verdict = _judge_slices(*change.slices(old, new, wide=False), target, known)
            except Inseparable:
                verdict = Verdict("unchecked")
            if verdict.kind in ("miscompile", "unchecked"):
                wider = _judge_slices(*change.slices(old, new, wide=True), target, known)
                verdict = verdict if wider.kind == verdict.kind == "miscompile" else wider
            verdicts.append(verdict)
    except Inseparable as error:
        verdicts.append(Verdict("unchecked", f"of {remark.rule} at {remark.place}, {error}"))
    worst = worst_of(verdicts or [Verdict("identical", "only unused values went")])
    return replace(worst, guilty=remark) if worst.kind == "miscompile" else worst


def _judge_slices(
    before: Module, after: Module, target: Target, known: dict[object, Verdict]
) -> Verdict:
    old, new = before.functions[0], after.functions[0]
    key = shape_of(old), shape_of(new)
    if key[0] == key[1]:
        return Verdict("identical", "the same instructions on the same operands")
    if key not in known:
        known[key] = judge(*programs(before, old, after, new, target))
    return known[key]


def guilty_rewrite(
    failed: Comparison, rewrites: Sequence[Rewrite], snapshot: Callable[[int], Module]
) -> Remark:
    """By bisection: the rewrite before which the function is right, and after which it is wrong."""
    before = failed.before
    right, wrong = 0, len(rewrites)
    while wrong - right > 1:
        middle = (right + wrong) // 2
        module = snapshot(middle)
        function = module.by_name[before.function.name]
        _, after = programs(before.module, before.function, module, function, before.target)
        compared = Comparison(before, after, failed.inputs, work=failed.work)
        right, wrong = (right, middle) if compared.wrong.any() else (middle, wrong)
    return rewrites[wrong - 1].remark
