"""The inputs that sampling looks for, and what it says of code that none of them reached."""

import pytest

import workbench as wb
from tests.helpers.pairs import changed, define, sampled


@pytest.mark.parametrize(
    "computed",
    [
        "%m = mul i32 %a, 10; %c = icmp eq i32 %m, 7654",
        "%m = add i32 %a, -70000; %c = icmp ult i32 %m, 3",
        "%s = lshr i32 %a, 9; %m = xor i32 %s, 999; %c = icmp eq i32 %m, 31337",
        "%m = urem i32 %a, 100003; %c = icmp eq i32 %m, 777",
        "%m = call i32 @llvm.ctpop.i32(i32 %a); %c = icmp eq i32 %m, 29",
        "%m = add i32 %a, 4321; %e = icmp eq i32 %m, %b; %n = icmp ugt i32 %a, 99;"
        "%c = and i1 %e, %n",
    ],
)
def test_a_comparison_is_made_to_come_out_both_ways(computed):
    before = define("i1 (i32 %a, i32 %b)", f"{computed}; ret i1 %c")
    example = changed(before, "ret i1 %c", "ret i1 false").example
    assert wb.simulate(before, *example.arguments).value


NESTED = define(
    "i32 (i32 %a, i32 %b, i32 %c)",
    "%x = icmp eq i32 %a, 1001; br i1 %x, label %one, label %out;"
    "one: %y = icmp eq i32 %b, -2002; br i1 %y, label %two, label %out;"
    "two: %z = icmp eq i32 %c, 3003; br i1 %z, label %deep, label %out;"
    "deep: %r = add i32 %a, %a; ret i32 %r; out: ret i32 0",
)


def test_inputs_are_steered_through_nested_conditions():
    assert changed(NESTED, "add i32 %a, %a", "shl i32 %a, 1").kind == "identical"
    assert changed(NESTED, "add i32", "sub i32").example.arguments == (1001, -2002, 3003)


RARE = define(
    "i32 (i32 %a)",
    "%u = add i32 %a, 2; %s = mul i32 %a, %a; %c = icmp eq i32 %s, 152399025;"
    "br i1 %c, label %rare, label %usual; rare: %r = add i32 %a, 1; ret i32 %r; usual: ret i32 %u",
)


def test_a_changed_block_that_no_input_reached_is_unchecked():
    verdict = changed(RARE, "ret i32 %r", "store i32 0, ptr null\nret i32 %r")
    assert (verdict.kind, verdict.cause) == ("unchecked", "unreached")
    assert "%rare" in verdict.reason and "%usual" not in verdict.reason
    assert changed(RARE, "br i1 %c", "br i1 false").kind == "unchecked"


def test_an_unreached_block_does_not_count_if_it_is_the_same_or_dead():
    assert changed(RARE, "%a, 2", "2, %a").method == "sampling"
    assert changed(RARE.replace("br i1 %c", "br i1 false"), "%a, 1", "%a, 7").kind == "identical"


def test_a_value_in_an_unreached_block_is_checked_alone():
    verdict = changed(RARE, "%a, 1", "1, %a")
    assert (verdict.kind, verdict.method) == ("identical", "changed-values")


def counting(term):
    return define(
        "i32 (i32 %n)",
        "e: br label %l; l: %i = phi i32 [0, %e], [%j, %l]; %s = phi i32 [0, %e], [%t, %l];"
        f"{term}; %t = add i32 %s, %u; %j = add i32 %i, 1; %c = icmp slt i32 %j, %n;"
        "br i1 %c, label %l, label %x; x: ret i32 %t",
    )


@pytest.mark.parametrize(
    ("term", "kind"),
    [
        ("%u = call i32 @llvm.smin.i32(i32 %i, i32 600)", "miscompile"),
        ("%b = trunc i32 %i to i8; %u = zext i8 %b to i32", "miscompile"),
        ("%u = and i32 %i, 65535", "unchecked"),
    ],
)
def test_a_loop_runs_past_the_constants_that_its_counter_meets(term, kind):
    assert sampled(counting("%u = add i32 %i, 0"), counting(term)).kind == kind


def test_a_loop_with_long_strides_goes_round_again():
    before = counting("%u = add i32 %i, 1").replace("%j = add i32 %i, 1", "%j = add i32 %i, 256")
    assert changed(before, "add i32 %s, %u", "add i32 0, %u").kind == "miscompile"


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("%r = select i1 %a, i1 %b, i1 false", "%r = and i1 %a, %b", "poison"),
        ("%f = freeze i1 %a; %r = xor i1 %f, %f", "%r = xor i1 %a, %a", "poison"),
        ("%r = xor i1 %a, false", "%s = xor i1 %a, %b; %r = xor i1 %s, %b", "poison"),
    ],
)
def test_an_argument_may_be_poison_unless_it_is_noundef(before, after, word):
    versions = [define("i1 (i1 %a, i1 %b)", f"{each}; ret i1 %r") for each in (before, after)]
    verdict = sampled(*versions)
    assert {"poison", "undef"} & set(map(str, verdict.example.arguments))
    assert "LangRef" in verdict.notes[0]
    assert sampled(*versions, inputs=verdict.example.inputs).kind == "miscompile"
    defined = [
        each.replace("(i1 %a, i1 %b)", "(i1 noundef %a, i1 noundef %b)") for each in versions
    ]
    assert sampled(*defined).kind == "identical"


def test_a_function_without_parameters_still_gets_many_inputs():
    body = "%v = call i8 @next(); %r = icmp ugt i8 %v, 6; ret i1 %r"
    assert changed(define("i1 ()", body, "declare i8 @next()"), "ugt", "uge").kind == "miscompile"


def test_a_frozen_value_is_free_but_is_one_value():
    body = "%f = freeze i8 undef; %r = xor i8 %f, %f; %s = add i8 %r, %a; ret i8 %s"
    before = define("i8 (i8 %a)", body)
    assert changed(before, "%r, %a", "0, %a").kind == "identical"
    assert changed(before, "%r, %a", "1, %a").kind == "miscompile"


def test_undef_does_not_excuse_every_value():
    before = define("i32 ()", "%r = and i32 undef, 1; ret i32 %r")
    assert changed(before, "ret i32 %r", "ret i32 0").kind in ("identical", "permitted")
    for value in ("900", "poison"):
        assert changed(before, "ret i32 %r", f"ret i32 {value}").kind == "unchecked"


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        ("%e = sext i32 %i to i64; %g = getelementptr i32, ptr %p, i64 %e;"
         "%r = load i32, ptr %g; ret i32 %r", "sext", "zext"),
        ("%c = icmp eq ptr %p, null; br i1 %c, label %n, label %y; n: ret i32 0;"
         "y: %r = load i32, ptr %p; ret i32 %r", "br i1 %c", "br i1 false"),
        ("store i32 1, ptr @g; store i32 %i, ptr %p; %r = load i32, ptr @g; ret i32 %r",
         "ret i32 %r", "ret i32 1"),
        ("%q = load ptr, ptr %p; %s = load ptr, ptr %q; %r = load i32, ptr %s; ret i32 %r",
         "ptr %s\n", "ptr %q\n"),
    ],
    ids=["negative index", "null", "a global", "pointers in memory"],
)  # fmt: skip
def test_pointers_as_callers_pass_them(body, old, new):
    verdict = changed(define("i32 (ptr %p, i32 %i)", body, "@g = global i32 0"), old, new)
    assert verdict.kind == "miscompile" and "%p" in str(verdict)


def test_an_internal_variable_keeps_what_earlier_calls_left():
    rest = "@n = internal global i32 0 define void @set(i32 %v) { store i32 %v, ptr @n ret void }"
    before = define("i32 ()", "%r = load i32, ptr @n; ret i32 %r", rest)
    assert changed(before, "ret i32 %r", "ret i32 0").kind == "unchecked"


def test_two_roundings_are_not_one():
    body = "%s = fptrunc double %a to float; %r = fptrunc float %s to half; ret half %r"
    assert changed(define("half (double %a)", body), "float %s to", "double %a to").example


def test_past_its_budget_a_function_is_unchecked(monkeypatch):
    monkeypatch.setattr("workbench.checker.execution.programs._STEPS", 500)
    before = counting("%u = add i32 %i, 0").replace("%j, %n", "%j, 300")
    after = counting("%u = add i32 %i, 0\nfence seq_cst").replace("%j, %n", "%j, 300")
    verdict = sampled(before, after)
    assert verdict.cause == "cannot-run" and "500 steps" in verdict.reason
    assert wb.check(before, before.replace("%s, %u", "%u, %u"), effort=8).kind == "miscompile"


def test_the_search_for_an_input_ends_where_calls_nest_deeply():
    """Each level's result rests on three branches, and none of them on an argument."""
    levels = ["define i1 @g0() { ret i1 false }"]
    for level in range(1, 7):
        tests = (
            f"b{i}: %c{i} = call i1 @g{level - 1}() br i1 %c{i}, label %yes, label %b{i + 1}"
            for i in range(3)
        )
        body = "\n".join([*tests, "b3: ret i1 false", "yes: ret i1 true"])
        levels.append(f"define i1 @g{level}() {{\n{body}\n}}")
    before = define(
        "i32 (i32 %a)",
        "%c = call i1 @g6(); br i1 %c, label %y, label %n; y: %v = call i32 @u(i32 1); ret i32 %v;"
        "n: ret i32 0",
        "\n".join([*levels, "declare i32 @u(i32)"]),
    )
    verdict = changed(before, "@u(i32 1)", "@u(i32 2)", function="f")
    assert (verdict.kind, verdict.cause) == ("unchecked", "unreached")


def test_what_is_not_tried_is_stated():
    copy = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %q, ptr align 4 %p, i64 4, i1 false)"
    before = define("void (ptr %p, ptr %q)", f"{copy}; ret void")
    after = define("void (ptr %p, ptr %q)", "%v = load i32, ptr %p; store i32 %v, ptr %q; ret void")
    assert "Memory holds no poison on entry." in sampled(before, after).assumptions


@pytest.mark.parametrize("effort", [0, 1])
@pytest.mark.parametrize(
    ("word", "old", "new"),
    [
        ("poison", "select i1 %a, i1 %b, i1 false", "and i1 %a, %b"),
        ("undef", "xor i1 %a, %b", "select i1 %a, i1 %n, i1 %b"),
    ],
)
def test_a_test_of_alive2s_may_rule_inputs_out(word, old, new, effort):
    before = define("i1 (i1 %a, i1 %b)", f"%n = xor i1 %b, true; %r = {old}; ret i1 %r")
    stated = f"; TEST-ARGS: -disable-{word}-input\n{before}"
    verdict = wb.check(stated, stated.replace(old, new), effort=effort)
    assert verdict.kind == "identical"
    assert f"No input is {word}, as its TEST-ARGS line says." in verdict.assumptions
    if word == "poison":
        assert wb.check(before, before.replace(old, new), effort=effort).kind == "miscompile"
