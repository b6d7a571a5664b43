"""Where a miscompile came from: a rewrite in the log, and the rule of LangRef that it breaks."""

from dataclasses import replace

from workbench.checker.comparison import Comparison
from workbench.checker.permission.loose_flags import with_flags_on_operands
from workbench.checker.question import Question
from workbench.rewrite.assemble import replay
from workbench.rewrite.remarks import Remark
from workbench.sim.choices import OTHER_FORM
from workbench.sim.values import POISON, UNDEF

_LOOSE_FLAGS = (
    'LangRef, "Rewrite-based flags": a rewrite needs its flag on every instruction that it '
    "involves. This one would be allowed if each flag also stood on the instructions that feed "
    "the one that has it; LLVM's passes often look only at the last."
)
_OTHER_ZERO = (
    'LangRef, "Fast-Math Flags": `nsz` lets a zero have either sign. The new version was run '
    "with the other one, which the original's flags do not allow."
)
_NAN_OR_INFINITY = (
    'LangRef, "Fast-Math Flags": under `nnan` a NaN, and under `ninf` an infinity, makes the '
    "result poison, whether it is an operand or the result. The original's result is not poison."
)
_POISON = 'LangRef, "Poison Values": poison may be replaced by any value, but no value by poison.'
_UNDEF = 'LangRef, "Undefined Values": undef may be replaced by a value, but no value by undef.'
_UNDEF_ARGUMENT = (
    'LangRef, "Undefined Values": an argument without `noundef` may be undef, and each use of it '
    "may then see another value."
)
_POISON_ARGUMENT = (
    'LangRef, "Poison Values": an argument without `noundef` may be poison, which is harmless '
    "until a branch, an address or a divisor depends on it."
)
_OTHER_FORM = (
    "LangRef, `llvm.fmuladd`: it may be fused or not. The new version was run the other way than "
    "this chip would take, which the original does not allow."
)
_RARE = {
    "poison": (
        'LangRef, "Poison Values": memory may hold poison, and a load that covers any of it gives '
        "poison."
    ),
    "placement": (
        'LangRef, "Pointer Aliasing Rules": a pointer reaches only the object that it is based on, '
        "even if it equals a pointer to another. Objects may lie at any aligned addresses."
    ),
}


def guilty_rewrite(question: Question, failed: Comparison) -> Remark:
    """By bisection: the rewrite before which the function is right, and after which it is wrong."""
    log = question.context.log
    right, wrong = 0, len(log)
    while wrong - right > 1:
        middle = (right + wrong) // 2
        module = replay(question.before, log[:middle], question.after.next_id)
        _, after = replace(question, after=module, new=module.by_name[question.old.name]).programs
        after = replace(after, flips_zeros=failed.after.flips_zeros, choice=failed.after.choice)
        compared = Comparison(failed.before, after, failed.inputs, work=failed.work)
        right, wrong = (right, middle) if compared.wrong.any() else (middle, wrong)
    return log[wrong - 1].remark


def rules_broken(failed: Comparison, *, by_llvm: bool) -> list[str]:
    """The rule of LangRef that makes it a fault, where that is more than another value."""
    trial = int(failed.wrong.argmax())
    if failed.after.flips_zeros:
        return [_OTHER_ZERO]
    if failed.after.choice == OTHER_FORM:
        return [_OTHER_FORM]
    world = failed.inputs.world
    if world and (rule := _RARE.get(world.trial(trial).rarity)):
        return [rule]
    given = [x.value().has for x in failed.inputs.take([trial]).stores if x.marks is not None]
    for mark, rule in ((POISON, _POISON_ARGUMENT), (UNDEF, _UNDEF_ARGUMENT)):
        if any(has(mark).any() for has in given):
            return [rule]
    outputs = list(zip(failed.new, failed.forbidden, strict=True))
    if any((new.value.has(POISON) & where)[trial].any() for new, where in outputs):
        return [_NAN_OR_INFINITY if failed.after.flags & {"nnan", "ninf"} else _POISON]
    if any((new.value.has(UNDEF) & where)[trial].any() for new, where in outputs):
        return [_UNDEF]
    if by_llvm and (loose := with_flags_on_operands(failed.before)):
        compared = Comparison(loose, failed.after, failed.inputs, work=failed.work)
        if len(compared.inputs) and not compared.wrong.any() and not compared.doubt:
            return [_LOOSE_FLAGS]
    return []
