import numpy as np

import workbench as wb
from workbench import Op, new, require, rule

T = "llvm.matrix.transpose"


def cancelling(condition):
    @rule(Op(T, Op(T, "x", "rows", "columns", name="inner"), "rows2", "columns2"))
    def cancel(x, inner, rows, columns, rows2, columns2):
        first, second = (rows.number, columns.number), (rows2.number, columns2.number)
        require(condition(first, second, inner), "reshaped", "the shapes do not match")
        return x

    return cancel


def lifting(*, unshared):
    """The lesson's pass, with a one-use test on those of the operands."""

    @wb.function_pass("lift-transposes")
    def lift(fn):
        for add in fn:
            if add.op != "fadd" or any(each.op != T for each in add.operands):
                continue
            left, right = add.operands
            if any(len(add.operands[index].uses) > 1 for index in unshared):
                continue
            if left.operands[1].number == right.operands[1].number:
                total = new("fadd", left.operands[0], right.operands[0])
                with fn.rewrite("lift", add, "one transpose serves for two"):
                    fn.set_operand(left, 0, total)
                    fn.replace(add, left)

    return lift


@rule(Op(T, Op(T, "x", "r", "c"), "c", "r"))
def cancel_by_pattern(x):
    return x


@rule(Op("fadd", Op(T, "a", "r", "c"), Op(T, "b", "r", "c")))
def lift_by_building(a, b, r, c):
    return new(T, new("fadd", a, b), r, c)


ALSO_RIGHT = [
    ("transpose-mask", lambda r, c: np.arange(r * c).reshape(c, r).T.ravel()),
    ("cancel-transposes", cancel_by_pattern),
    ("repair-the-fold", lift_by_building),
]
RIGHT = {
    "transpose-mask": lambda r, c: [j * r + i for i in range(r) for j in range(c)],
    "cancel-transposes": cancelling(lambda first, second, _: first == second[::-1]),
    "repair-the-fold": lifting(unshared=[0]),
}
CANCEL = "cancel-transposes"
WRONG = [
    ("transpose-mask", lambda r, c: None, "square", "wrong"),
    ("transpose-mask", lambda r, c: RIGHT["transpose-mask"](c, r), "oblong", "wrong"),
    ("transpose-mask", lambda r, c: range(r * c), "square", "wrong"),
    (CANCEL, cancelling(lambda *_: True), "reshaped", "miscompile"),
    (CANCEL, cancelling(lambda a, b, _: a != b), "reshaped", "miscompile"),
    (CANCEL, cancelling(lambda a, b, _: a == b), "there_and_back", "missed"),
    (
        CANCEL,
        cancelling(lambda a, b, t: a == b[::-1] and len(t.uses) < 2),
        "inner_shared",
        "missed",
    ),
    ("repair-the-fold", lifting(unshared=[]), "second_use", "miscompile"),
    ("repair-the-fold", lifting(unshared=[1]), "second_use", "miscompile"),
]
