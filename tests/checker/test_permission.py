"""Pairs of functions whose verdict follows from LangRef."""

import re

import numpy as np
import pytest

import workbench as wb
from tests.helpers.pairs import define, sampled
from workbench.checker.comparison import Comparison
from workbench.checker.inputs.numbers import Numbers
from workbench.checker.inputs.open import first_batch
from workbench.checker.question import Context, Question
from workbench.targets.chips import get_target

PARAMETERS = "float %a, float %b, float %c, float %d"
FUSED = "%r = call float @llvm.fma.f32(float %a, float %b, float %c)"
MAD = "%r = call float @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %c)"


def function(body, parameters=PARAMETERS):
    """Short for `%m = fmul contract float %a, %b` is `m = fmul contract a b`."""
    lines = []
    for line in map(str.strip, body.split(";")):
        if found := re.fullmatch(r"(\w+) = (f\w+(?: [a-z]{3,})*) (\S+)(?: (\S+))?", line):
            name, op, *operands = filter(None, found.groups())
            listed = ", ".join(f"%{x}" if x[0].isalpha() else x for x in operands)
            line = f"%{name} = {op} float {listed}"
        lines.append(line)
    return "\n".join([f"define float @f({parameters}) {{", *lines, "ret float %r", "}"])


def kind(before, after, **options):
    return wb.check(function(before), function(after), **options).kind


SAME = "%r = bitcast float %a to float"
CASES = {
    "commuted": ("r = fadd a b", "r = fadd b a", "identical"),
    "doubled": ("r = fmul a 2.0", "r = fadd a a", "identical"),
    "minus zero dropped": ("r = fadd a -0.0", SAME, "identical"),
    "fused": ("m = fmul contract a b; r = fadd contract m c", FUSED, "permitted"),
    "fused, add unflagged": ("m = fmul contract a b; r = fadd m c", FUSED, "miscompile"),
    "fused, product unflagged": ("m = fmul a b; r = fadd contract m c", FUSED, "miscompile"),
    "fused under reassoc alone": (
        "m = fmul reassoc a b; r = fadd reassoc m c",
        FUSED,
        "miscompile",
    ),
    "fused, half of it fast": ("m = fmul fast a b; r = fadd reassoc m c", FUSED, "miscompile"),
    "fused with the wrong sign": ("m = fmul fast a b; r = fsub fast m c", FUSED, "miscompile"),
    "fma split": (FUSED, "m = fmul a b; r = fadd m c", "miscompile"),
    "fmuladd split": (FUSED.replace("fma", "fmuladd"), "m = fmul a b; r = fadd m c", "permitted"),
    "flag downstream": (
        "m = fmul a b; s = fadd m c; r = fmul fast s d",
        FUSED.replace("%r", "%s") + "; r = fmul fast s d",
        "miscompile",
    ),
    "flag downstream of a fusion that seldom shows": (
        "m = fmul a b; s = fadd m c; t = fadd s 300.0; r = fmul fast t d",
        FUSED.replace("%r", "%s") + "; t = fadd s 300.0; r = fmul fast t d",
        "miscompile",
    ),
    "constant factors kept in an fmuladd": (
        "%s = call fast float @llvm.fmuladd.f32(float 3.0, float 0x3FB99999A0000000, float %a); "
        "t = fadd fast s b; r = fadd fast t c",
        "%s = call fast float @llvm.fmuladd.f32(float 3.0, float 0x3FB99999A0000000, float %a); "
        "t = fadd fast s c; r = fadd fast t b",
        "permitted",
    ),
    "flag upstream": (
        "a2 = fadd fast a d; m = fmul a2 b; r = fadd m c",
        "a2 = fadd fast a d; " + FUSED.replace("%a", "%a2"),
        "miscompile",
    ),
    "the unflagged of two products fused": (
        "m = fmul a b; n = fmul contract c d; r = fadd contract m n",
        "n = fmul contract c d; " + FUSED.replace("%c", "%n"),
        "miscompile",
    ),
    "one of two equal sums fused": (
        "m = fmul contract a b; x = fadd contract m c; y = fadd contract m c; r = fdiv x y",
        "m = fmul a b; x = fadd m c; " + FUSED.replace("%r", "%y") + "; r = fdiv x y",
        "permitted",
    ),
    "regrouped": (
        "s = fadd reassoc a b; r = fadd reassoc s c",
        "s = fadd b c; r = fadd a s",
        "permitted",
    ),
    "regrouped under contract": (
        "s = fadd contract a b; r = fadd contract s c",
        "s = fadd contract b c; r = fadd contract a s",
        "miscompile",
    ),
    "regrouped past an unflagged sum": (
        "s = fadd a b; r = fadd fast s c",
        "s = fadd fast b c; r = fadd fast a s",
        "miscompile",
    ),
    "two regions round a firm value": (
        "s = fadd fast a b; t = fadd fast s c; u = fdiv t d; v = fmul fast u a; r = fmul fast v b",
        "s = fadd c b; t = fadd s a; u = fdiv t d; v = fmul a b; r = fmul v u",
        "permitted",
    ),
    "distributed": (
        "s = fadd fast a b; r = fmul fast s c",
        "m = fmul fast b c; %r = call fast float @llvm.fma.f32(float %a, float %c, float %m)",
        "permitted",
    ),
    "cancelled": ("s = fadd fast a b; r = fsub fast s b", SAME, "permitted"),
    "a tiny term dropped": (
        "t = fmul fast b 0x3E70000000000000; r = fadd fast a t",
        SAME,
        "unchecked",
    ),
    "constants folded": (
        "t = fmul fast a 0x3FB99999A0000000; r = fmul fast t 3.0",
        "r = fmul fast a 0x3FD3333340000000",
        "permitted",
    ),
    "constants folded wrongly": (
        "t = fmul fast a 0x3FB99999A0000000; r = fmul fast t 3.0",
        "r = fmul fast a 0.25",
        "miscompile",
    ),
    "rounded to half on the way": (
        "s = fadd fast a b; r = fadd fast s c",
        "s = fadd a b; %h = fptrunc float %s to half; %w = fpext half %h to float; r = fadd w c",
        "miscompile",
    ),
    "a guard against NaN dropped from a regrouped sum": (
        "s = fadd reassoc a b; t = fadd reassoc s c; %n = fcmp uno float %t, 0.0; "
        "%r = select i1 %n, float 0.0, float %t",
        "s = fadd b c; r = fadd s a",
        "miscompile",
    ),
    "a NaN that cancels": (
        "s = fadd reassoc a b; t = fsub reassoc s b; %n = fcmp uno float %t, 0.0; "
        "%r = select i1 %n, float 0.0, float %t",
        "%n = fcmp uno float %a, 0.0; %r = select i1 %n, float 0.0, float %a",
        "permitted",
    ),
    "zero dropped": ("r = fadd a 0.0", SAME, "miscompile"),
    "zero dropped under nsz": ("r = fadd nsz a 0.0", SAME, "permitted"),
    "zero dropped, nsz elsewhere": (
        "n = fadd nsz b c; %p = fcmp olt float %n, 1.0; z = fadd a 0.0; "
        "%r = select i1 %p, float %z, float %d",
        "n = fadd nsz b c; %p = fcmp olt float %n, 1.0; %r = select i1 %p, float %a, float %d",
        "miscompile",
    ),
    "a free sign decides an infinity": (
        "z = fadd nsz a 0.0; r = fdiv b z",
        "r = fdiv b a",
        "permitted",
    ),
    "x - x": ("r = fsub a a", "%r = bitcast i32 0 to float", "miscompile"),
    "x - x under nnan": ("r = fsub nnan a a", "%r = bitcast i32 0 to float", "permitted"),
    "nnan invented": ("r = fdiv a b", "r = fdiv nnan a b", "miscompile"),
    "nnan dropped": ("r = fdiv nnan a b", "r = fdiv a b", "identical"),
    "reciprocal": ("r = fdiv arcp a b", "i = fdiv 1.0 b; r = fmul a i", "permitted"),
    "reciprocal of a constant": (
        "r = fdiv arcp a 3.0",
        "r = fmul a 0x3FD5555560000000",
        "permitted",
    ),
    "reciprocal without arcp": (
        "r = fdiv contract a b",
        "i = fdiv 1.0 b; r = fmul a i",
        "miscompile",
    ),
    "quotient turned": (
        "q = fdiv arcp b c; r = fdiv arcp a q",
        "q = fdiv c b; r = fmul a q",
        "permitted",
    ),
    "roots merged": (
        "%x = call fast float @llvm.sqrt.f32(float %a); "
        "%y = call fast float @llvm.sqrt.f32(float %b); r = fmul fast x y",
        "m = fmul fast a b; %r = call fast float @llvm.sqrt.f32(float %m)",
        "unchecked",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name):
    before, after, expected = CASES[name]
    assert kind(before, after) == expected


@pytest.mark.parametrize("flags", ["", "contract", "fast"])
def test_a_mad_needs_denormals_flushed(flags):
    pair = f"m = fmul {flags} a b; r = fadd {flags} m c".replace("  ", " ")
    assert kind(pair, MAD, target="gfx900") == "miscompile"
    assert kind(pair, MAD, target="gfx900", denormals="dynamic") == "miscompile"
    assert kind(pair, MAD, target="gfx900", denormals="flush") == "identical"


def test_a_flush_gives_zero_or_keeps_the_denormal():
    tiny = "r = fmul 0x37D0000000000000 1.0"
    kinds = [
        kind(tiny, f"%r = bitcast float {value} to float", denormals="flush", effort=0)
        for value in ("0.0", "0x37D0000000000000", "7.0", "0x37E0000000000000")
    ]
    assert kinds[:2] == ["identical", "permitted"] and "permitted" not in kinds[2:]
    clamped = "%n = call i1 @llvm.is.fpclass.f32(float %a, i32 144); %r = select i1 %n, float 7.0, float %a"  # noqa: E501
    assert kind("r = fadd a -0.0", clamped, denormals="flush") == "miscompile"


def test_flushing_leaves_denormals_open_and_nothing_else():
    assert kind("r = fmul a 1.0", SAME, denormals="flush") == "permitted"
    assert kind("r = fadd a 0.0", SAME, denormals="flush") == "miscompile"


@pytest.mark.parametrize(("flag", "expected"), [("contract", "permitted"), ("", "miscompile")])
def test_a_widened_product(flag, expected):
    parameters = "half %a, half %b, float %c"
    before = f"%m = fmul {flag} half %a, %b; %w = fpext half %m to float; r = fadd contract w c"
    after = (
        "%x = fpext half %a to float; %y = fpext half %b to float; "
        "%r = call float @llvm.fma.f32(float %x, float %y, float %c)"
    )
    assert wb.check(function(before, parameters), function(after, parameters)).kind == expected


@pytest.mark.parametrize(
    ("mask", "expected"), [("1, i32 0", "permitted"), ("0, i32 1", "miscompile")]
)
def test_fusion_through_a_swizzle(mask, expected):
    v = "<2 x float>"
    head = f"define {v} @f({v} %a, {v} %b, {v} %c) {{"
    before = f"""{head}
      %m = fmul contract {v} %a, %b
      %s = shufflevector {v} %m, {v} poison, <2 x i32> <i32 1, i32 0>
      %r = fadd contract {v} %s, %c
      ret {v} %r }}"""
    after = f"""{head}
      %x = shufflevector {v} %a, {v} poison, <2 x i32> <i32 1, i32 0>
      %y = shufflevector {v} %b, {v} poison, <2 x i32> <i32 {mask}>
      %r = call {v} @llvm.fma.v2f32({v} %x, {v} %y, {v} %c)
      ret {v} %r }}"""
    assert wb.check(before, after).kind == expected


@pytest.mark.parametrize(("flag", "expected"), [("contract", "permitted"), ("", "miscompile")])
def test_a_fused_sum_may_change_how_long_a_loop_runs(flag, expected):
    def loop(step):
        return f"""define i32 @f(float %a, float %b) {{
        entry:
          %m = fmul {flag} float %a, %b
          %c = fneg float %m
          br label %loop
        loop:
          %n = phi i32 [ 0, %entry ], [ %next, %loop ]
          {step}
          %next = add i32 %n, 1
          %rest = fcmp ogt float %r, 0.0
          %few = icmp ult i32 %n, 3
          %again = and i1 %rest, %few
          br i1 %again, label %loop, label %exit
        exit:
          ret i32 %n }}"""

    assert wb.check(loop("%r = fadd contract float %m, %c"), loop(FUSED)).kind == expected


def test_integers_may_wrap_only_where_nsw_made_poison():
    def compare(flag):
        return f"""define i1 @f(i32 %x) {{
          %y = add {flag} i32 %x, 1
          %r = icmp sgt i32 %y, %x
          ret i1 %r }}"""

    always = "define i1 @f(i32 %x) { ret i1 true }"
    assert wb.check(compare("nsw"), always).kind == "permitted"
    assert wb.check(compare(""), always).example.inputs == {"x": 2**31 - 1}


def test_a_division_that_was_guarded_must_stay_guarded():
    before = """define i32 @f(i32 %x, i32 %y) {
      %zero = icmp eq i32 %y, 0
      %safe = select i1 %zero, i32 1, i32 %y
      %r = udiv i32 %x, %safe
      ret i32 %r }"""
    after = "define i32 @f(i32 %x, i32 %y) { %r = udiv i32 %x, %y\n ret i32 %r }"
    verdict = wb.check(before, after)
    assert (verdict.kind, verdict.example.inputs["y"]) == ("miscompile", 0)
    assert "udiv" in verdict.example.fault
    assert wb.check(after, before).kind == "identical"


def test_regrouping_is_not_accused_on_a_batch_without_ordinary_inputs():
    signature, add = "float (float %a, float %b, float %c)", "fadd reassoc nsz float"
    before, after = (
        wb.load(define(signature, f"%s = {add} {x}, %b; %r = {add} %s, {y}; ret float %r"))
        for x, y in (("%a", "%c"), ("%c", "%a"))
    )
    context = Context(get_target("haswell"))
    programs = Question(before, before.function(), after, after.function(), context).programs
    inputs = first_batch(Numbers(programs))
    found = Comparison(*programs, inputs.take(np.flatnonzero(~inputs.ordinary)))
    assert found.changed.any() and not found.wrong.any()


def test_the_sign_of_a_zero_may_change_a_structure_that_a_call_returns():
    before = define(
        "double (double %x)",
        "%z = fmul nnan nsz double %x, -0.0; %s = call {double, double} @g(double %z);"
        "%r = extractvalue {double, double} %s, 0; ret double %r",
        "declare {double, double} @g(double) memory(none) nounwind willreturn",
    )
    assert sampled(before, before.replace("@g(double %z)", "@g(double 0.0)")).kind != "miscompile"
