"""A teaching pass that is wrong on purpose, in the way that LLVM's review D103627 was."""

from workbench.ir.constants import Const
from workbench.passes.matrix.intrinsics import MULTIPLY, TRANSPOSE, factors, result_shape
from workbench.passes.matrix.lower import lower_function
from workbench.rewrite.editor import Editor
from workbench.rewrite.passes import function_pass


@function_pass("faulty-transpose-fold")
def faulty_transpose_fold(fn: Editor) -> None:
    """Wrong on purpose: fold a transpose into A·Bᵀ, and forget its other users.

    It lowers as `matrix-lower` does, but once a multiply has taken a transpose in, every user
    that is no multiply gets `undef`. With a single use it is right, so most tests pass.
    """
    for node in fn:
        if node.op != TRANSPOSE:
            continue
        products = [user for user in node.uses if user.op == MULTIPLY]
        if any(factors(product)[1] == (node, result_shape(node)) for product in products):
            because = f"{node} is folded into {products[0]}, so a placeholder stands for it"
            with fn.rewrite("fold_shared_transpose", node, because):
                for user in [user for user in node.uses if user.op != MULTIPLY]:
                    fn.set_operand(user, user.operands.index(node), Const(node.type, "undef"))
    lower_function(fn)
