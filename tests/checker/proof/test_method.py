"""What a proof makes of a verdict."""

import json

import pytest

import workbench as wb
from tests.helpers.pairs import define
from tests.helpers.proofs import decided, is_proved
from workbench.checker.judge import judge
from workbench.checker.proof import decide, method
from workbench.checker.proof.rewrites import each_rewrite_proved
from workbench.checker.question import Context, Question
from workbench.cli import main

HASH = "%p = mul i32 %x, 1103515245; %h = lshr i32 %p, 16; %m = xor i32 %p, %h;"
NEEDLE = HASH + "%r = icmp eq i32 %m, 231782945; ret i1 %r"  # just if x is 123456789
SHIFT = "%r = udiv i32 %x, 4\n=>\n%r = lshr i32 %x, 2"
ADDS = "%s = fadd {0} float %a, %b; %r = fadd {0} float %s, %c; ret float %r"
FLOATS = "float (float %a, float %b, float %c)"


def test_a_proof_says_how_it_was_reached():
    verdict = wb.check(SHIFT)
    assert (verdict.kind, verdict.proved, verdict.method) == ("identical", True, "solver")
    assert verdict.assumptions == [] and "✓ proved" in str(verdict)
    sampled = wb.check(SHIFT, effort=0)
    assert (sampled.proved, sampled.method) == (False, "sampling")
    assert "proved" not in sampled._repr_html_() and "✓ proved" in verdict._repr_html_()
    assert not wb.check(SHIFT, inputs={"x": 1}).proved


def test_the_one_input_that_sampling_misses_is_found_and_replayed():
    pair = [define("i1 (i32 %x)", body) for body in (NEEDLE, "ret i1 false")]
    assert wb.check(*pair, effort=0).kind == "identical"
    verdict = wb.check(*pair)
    assert (verdict.kind, verdict.method, verdict.proved) == ("miscompile", "solver", False)
    assert verdict.example.inputs == {"x": 123456789}


def test_so_is_one_in_memory():
    load = "%q = getelementptr i32, ptr %a, i64 2; %x = load i32, ptr %q;"
    pair = [define("i1 (ptr %a)", load + body) for body in (NEEDLE, "ret i1 false")]
    assert wb.check(*pair, effort=0).kind == "identical"
    verdict = wb.check(*pair)
    assert (verdict.kind, verdict.method) == ("miscompile", "solver")
    assert verdict.example.inputs["a"][2] == 123456789


def test_an_input_that_the_simulator_does_not_confirm_is_our_fault(monkeypatch):
    monkeypatch.setattr(
        method, "decide", lambda pair, budget: decide.decide(pair._replace(new=wrong), budget)
    )
    wrong = wb.load(define("i32 (i32 %x)", "ret i32 0")).function("f")
    verdict = wb.check(SHIFT)
    assert (verdict.kind, verdict.proved) == ("unchecked", False)


def test_a_solver_that_gives_up_or_fails_changes_nothing(monkeypatch):
    hard = "%p = mul i64 %x, %y\n%r = udiv i64 %p, 3\n=>\n"
    hard += "%o = or i64 %x, %y\n%a = and i64 %x, %y\n%p = mul i64 %o, %a\n%u = xor i64 %x, %a\n"
    hard += "%v = xor i64 %y, %a\n%q = mul i64 %u, %v\n%s = add i64 %p, %q\n%r = udiv i64 %s, 3"
    sampled, tried = wb.check(hard, effort=0), wb.check(hard, effort=0.2)
    assert (tried.summary, tried.proved) == (sampled.summary, False) and tried.why_unproved
    monkeypatch.setattr(method, "decide", lambda *_: 1 / 0)
    failed = wb.check(SHIFT)
    assert (failed.kind, failed.proved) == ("identical", False)
    assert failed.why_unproved.startswith(method.FAILED)


def test_an_argument_that_may_be_undef_stands_in_the_way():
    pair = [define("i8 (i8 %x)", f"%r = {x}; ret i8 %r") for x in ("mul i8 %x, 2", "add i8 %x, %x")]
    verdict = wb.check(*pair)
    assert (verdict.kind, verdict.cause, verdict.proved) == ("unchecked", "undef", False)
    assert wb.check(*(each.replace("(i8 %x", "(i8 noundef %x") for each in pair)).proved


def test_poison_in_place_of_undef_is_refuted():
    pair = [define("i32 ()", f"ret i32 {x}") for x in ("undef", "poison")]
    verdict = wb.check(*pair)
    assert (verdict.kind, verdict.example.after) == ("miscompile", "poison")
    assert wb.check(*reversed(pair)).proved


def test_regrouping_is_proved_over_the_reals():
    before = define(FLOATS, ADDS.format("reassoc"))
    verdict = wb.check(before, before.replace("%a, %b\n", "%a, %c\n").replace("%s, %c", "%s, %b"))
    assert (verdict.kind, verdict.proved, verdict.method) == ("permitted", True, "algebra")
    assert "equal over the reals" in verdict.reason


def test_a_rare_use_of_a_flag_is_not_called_the_same_bits():
    body = f"{HASH} %c = icmp eq i32 %m, 231782945; %z = select i1 %c, float -0.0, float 1.0;"
    before = define("float (i32 noundef %x)", body + "%r = fadd nsz float %z, 0.0; ret float %r")
    verdict = wb.check(before, define("float (i32 noundef %x)", body + "ret float %z"))
    assert (verdict.kind, verdict.proved, verdict.changed) == ("permitted", True, 0)


def test_a_changed_callee_or_table_is_not_proved():
    rest = "@t = internal constant i8 1\ndefine internal i8 @g() { ret i8 1 }"
    before = define("i8 ()", "%v = load i8, ptr @t; %w = call i8 @g(); ret i8 0", rest)
    for old, new in (("constant i8 1", "constant i8 2"), ("ret i8 1", "ret i8 2")):
        assert not wb.check(before, before.replace(old, new)).proved


def test_a_module_or_a_caller_is_proved_only_if_all_that_it_rests_on_is():
    rest = """
    define i8 @twice(i8 %x) { %r = mul i8 %x, 2  ret i8 %r }
    define float @zero(float %x) { %r = fadd nsz float %x, 0.0  ret float %r }"""
    calls = "%v = call i8 @twice(i8 %x); %w = call float @zero(float %y); ret void"
    before = define("void (i8 %x, float %y)", calls, rest)
    after = before.replace("mul i8 %x, 2", "add i8 %x, %x").replace("ret float %r", "ret float %x")
    verdict = wb.check(before, after)
    assert {x.function: x.proved for x in verdict.parts} == {
        "f": False,
        "twice": False,
        "zero": True,
    }
    assert not verdict.proved


WIDENED = "%w = fpext half %a to float; %q = fdiv float {}, %w; %r = fptrunc float %q to half;"


def test_few_inputs_are_all_run():
    before = define("half (half %a)", WIDENED.format("7.0") + "ret half %r")
    after = define("half (half %a)", "%r = fdiv half 7.0, %a; ret half %r")
    verdict = wb.check(before, after, effort=0.1)
    assert (verdict.proved, verdict.method, verdict.trials) == (True, "exhaustive", 65536)


def chain(count):
    lines = [
        f"%m{k} = fmul contract float %s{k}, %a; %s{k + 1} = fadd contract float %m{k}, %b"
        for k in range(count)
    ]
    body = f"{'; '.join(lines)}; ret float %s{count}"
    return define("float (float %s0, float %a, float %b)", body)


def question_of(step, log=None):
    old, new = step.before.function("f"), step.after.function("f")
    context = Context(step.target, log=step.rewrites if log is None else log)
    return Question(step.before, old, step.after, new, context)


def by_rewrite(step, log=None):
    return each_rewrite_proved(question_of(step, log), decide.budget_for(1))


def test_a_function_that_is_too_large_is_proved_rewrite_by_rewrite():
    step = wb.run(chain(60), ["fma"]).steps[0]
    assert not wb.check(step.before, step.after, effort=0.04).proved
    verdict = judge(step.before, step.after, Context(step.target, log=step.rewrites, effort=0.04))
    assert (verdict.kind, verdict.proved) == ("permitted", True)
    assert verdict.method == "solver-by-rewrite"


def test_a_log_proves_only_the_function_that_it_leads_to():
    step = wb.run(chain(3), ["fma"]).steps[0]
    assert by_rewrite(step) and not by_rewrite(step, step.rewrites[:-1])


@pytest.mark.parametrize(
    "edit",
    [("move", 0, 0, None), ("remove_blocks", frozenset()), ("define", "g", None), ("unheard_of",)],
)
def test_a_log_with_an_unknown_edit_proves_nothing(edit):
    step = wb.run(chain(1), ["fma"]).steps[0]
    (rewrite,) = step.rewrites
    assert not by_rewrite(step, [rewrite._replace(edits=(*rewrite.edits, edit))])


def test_what_is_right_as_a_value_may_be_wrong_in_its_place():
    @wb.function_pass("abandon")
    def abandon(fn):
        node = next(each for each in fn if each.op == "or")
        fn.replace(node, wb.ir.constants.poison(node.type))

    @wb.function_pass("divide")
    def divide(fn):
        node = next(each for each in fn if each.op == "or")
        fn.insert(wb.new("udiv", node, fn.arguments[0]), before=node.next)

    source = define("i8 (i8 %x)", "%d = or i8 %x, 1; %q = udiv i8 1, %d; ret i8 0")
    assert not any(by_rewrite(wb.run(source, [each]).steps[0]) for each in (abandon, divide))


def test_the_diff_asks_no_solver(monkeypatch):
    monkeypatch.setattr(method, "_attempted", lambda *_: pytest.fail("it waited for a proof"))
    trace = wb.run(chain(2), ["fma", "dce"])
    assert "llvm.fma" in str(trace.steps[0].diff())


def test_the_command_line_and_json_tell_a_proof_from_a_test(tmp_path, capsys):
    (path := tmp_path / "pair.ll").write_text(SHIFT)
    for effort, said in (("2", "✓ proved"), ("0", "tested on")):
        assert main(["check", str(path), "--brief", "--effort", effort]) == 0
        assert said in capsys.readouterr().out
    assert main(["check", str(path), "--effort", "-1"]) == 2
    path.write_text(chain(1))
    assert main(["opt", str(path), "-p", "fma", "--emit", "json"]) == 0
    step = json.loads(capsys.readouterr().out)["steps"][0]
    assert (step["proved"], step["method"]) == (True, "solver") and step["assumptions"]


def test_a_restored_stack_is_no_ordinary_call():
    load, restore = "%v = load i32, ptr %a", "call void @llvm.stackrestore.p0(ptr %s)"
    start = "%s = call ptr @llvm.stacksave.p0(); %a = alloca i32; store i32 %x, ptr %a"
    early, late = (
        define("i32 (i32 noundef %x)", f"{start}; {first}; {second}; ret i32 %v")
        for first, second in ((load, restore), (restore, load))
    )
    assert not is_proved(decided(early, late))
