import pytest

import workbench as wb


def function(name, linkage=""):
    return f"define {linkage} i32 @{name}(i32 %x) {{\n  ret i32 %x\n}}\n"


@pytest.mark.parametrize(("linkage", "kind"), [("", "unchecked"), ("linkonce_odr", "identical")])
def test_a_function_that_is_gone_is_not_called_identical(linkage, kind):
    kept = function("f") + function("h")
    verdict = wb.check(kept + function("g", linkage), kept)
    assert verdict.kind == kind
    assert ("does not define" in verdict.summary) == (kind == "unchecked")


def test_an_integer_of_over_4300_digits_is_read_and_written():
    @wb.rule(wb.Op("add", "x", "c"))
    def subtract_instead(x, c):
        return wb.new("sub", x, -c.number)

    digits = "1" + "0" * 4400
    source = f"define i16384 @f(i16384 %x) {{\n %r = add i16384 %x, {digits}\n ret i16384 %r\n}}"
    assert f"sub i16384 %x, -{digits}\n" in str(wb.run(source, [subtract_instead]).module)


@pytest.mark.parametrize(
    ("result", "limit", "kind"),
    [("%a", 9, "identical"), ("1", 9, "miscompile"), ("%a", 8, "miscompile")],
)
def test_a_callback_that_loses_an_argument_is_judged_through_its_caller(result, limit, kind):
    def module(parameters, call, result, limit):
        return f"""
        define internal i32 @g({parameters}) {{
          %c = icmp ult i32 %a, {limit}
          %r = select i1 %c, i32 {result}, i32 0
          ret i32 %r
        }}
        define i32 @f(i32 noundef %x) {{
          %slot = alloca ptr
          store ptr @g, ptr %slot
          %p = load ptr, ptr %slot
          %r = call i32 {call}
          ret i32 %r
        }}"""

    before = module("i32 %a, i32 %unused", "%p(i32 %x, i32 0)", "%a", 9)
    assert wb.check(before, module("i32 %a", "@g(i32 %x)", result, limit)).kind == kind
