"""The `fma` pass."""

from typing import Literal

from workbench.numerics.denormals import FLUSH
from workbench.rewrite.build import New, new
from workbench.rewrite.editor import Editor
from workbench.rewrite.nodes import Node
from workbench.rewrite.passes import function_pass
from workbench.rewrite.patterns import Op
from workbench.rewrite.remarks import require
from workbench.rewrite.rules import apply_rules, rule

_MUL = Op("fmul", "a", "b", name="mul", commute=False)


def _form(fn: Editor, add: Node, mul: Node) -> str:
    type = add.type.text
    if type in fn.target.mad and fn.denormals(add.type) == FLUSH:
        return "llvm.amdgcn.fmad.ftz"
    require(add.type.scalar.text in fn.target.fast_fma, "no-fma", f"{fn.target} has no fast fma")
    for node in (add, mul):
        require("contract" in node.flags, "no-contract", f"{node} lacks the contract flag")
    require(len(mul.uses) == 1, "shared-mul", f"{mul} has {len(mul.uses)} uses")
    return "llvm.fma"


@rule(Op("fadd", _MUL, "c", name="add"))
def fuse_add(fn: Editor, add: Node, mul: Node, a: Node, b: Node, c: Node) -> New:
    """a*b + c in one instruction."""
    return new(_form(fn, add, mul), a, b, c, flags=add.flags & mul.flags)


@rule(Op("fsub", _MUL, "c", name="add"))
def fuse_sub(fn: Editor, add: Node, mul: Node, a: Node, b: Node, c: Node) -> New:
    """a*b - c in one instruction."""
    return new(_form(fn, add, mul), a, b, new("fneg", c), flags=add.flags & mul.flags)


@rule(Op("fsub", "c", _MUL, name="add"))
def fuse_reverse_sub(fn: Editor, add: Node, mul: Node, a: Node, b: Node, c: Node) -> New:
    """c - a*b in one instruction."""
    return new(_form(fn, add, mul), new("fneg", a), b, c, flags=add.flags & mul.flags)


@function_pass("fma")
def fma(
    fn: Editor, *, policy: Literal["target", "single-use", "nir", "tvm", "aggressive"] = "target"
) -> None:
    """Fuse a multiply and an add into one instruction."""
    apply_rules(fn, [fuse_add, fuse_sub, fuse_reverse_sub])
