"""The rules for one multiply and one add."""

import math

from workbench.passes.fma.operands import factors, multiply_add, negated, signed_addend
from workbench.passes.fma.policies import Policy
from workbench.passes.fma.products import ADDS, Link, Product, is_slice
from workbench.passes.fma.site import Fusion, Site
from workbench.rewrite.build import New
from workbench.rewrite.nodes import Node
from workbench.rewrite.remarks import require

_FORMULAS = {("fadd", 0): "a*b + c", ("fadd", 1): "c + a*b"}
_FORMULAS |= {("fsub", 0): "a*b - c", ("fsub", 1): "c - a*b"}
_MOST_NEGATIONS = 8  # keeps the pass linear where a product is widely shared
_MOVED = {
    "negate": "the negation moves to a factor",
    "abs": "the abs moves to both factors",
    "swizzle": "the swizzle moves to both factors",
    "widen": "the factors are widened instead of the product",
}


def candidates(site: Site, add: Node) -> list[tuple[int, Product]]:
    """The products among the operands, with their sides, in the order that the policy tries."""
    found = []
    for side, operand in enumerate(add.operands):
        if product := site.products.behind(operand):
            found.append((side, product))
    if len(found) == 2 and site.policy.first == "right":
        found.reverse()
    elif len(found) == 2 and site.policy.first == "fewest-uses":
        found.sort(key=lambda each: (bool(each[1].links), len(each[1].mul.uses)))
    return found


def fuse_pair(site: Site, add: Node, side: int, product: Product) -> Fusion:
    """`fuse_add` and `fuse_sub`: a multiply and an add or subtract become one instruction."""
    choice, policy, _ = site
    mul, operands, subtracts = product.mul, add.operands, add.op == "fsub"
    addend = operands[1 - side]
    for link in product.links:
        require_passable(policy, product, link)
    if subtracts:
        require(policy.subtracts, "no-subtract-rule", f"{policy.who} has no rule for a subtract")
    elif addend is operands[side]:
        require(policy.doubled, "same-operands", f"{policy.who} leaves {addend} + {addend} alone")
    if policy.is_llvm:
        _require_nontrivial(add, side, mul, addend)
    widens = bool(product.links) and product.widened
    op = choice.instruction(mul, add, exact_mad=not widens)
    if mul.block is not add.block:
        _require_movable(policy, product, add)
    if policy.shared == "if-sooner" and site.products.was_shared(mul):
        _require_sooner(site, mul, addend)
    elif policy.shared != "always":
        _require_unshared(site, product)
    if policy.keeps_constants:
        require(
            not (_has_own_constant(mul) and _has_own_constant(add)),
            "two-constants",
            f"{mul} and {add} each have a constant used once. {policy.who} keeps the pair: each "
            "instruction can hold its constant, where an fma would need both in registers",
        )
    because = f"{_FORMULAS[add.op, side]} becomes {choice.describe(op)}"
    for kind in dict.fromkeys(link.kind for link in product.links):
        because += f"; {_MOVED[kind]}"
    if len(mul.uses) > 1:
        because += f"; {mul} stays while it has other uses{policy.shared_postscript}"
    rule = "fuse_sub" if subtracts else "fuse_add"
    fused = fused_pair(op, add, side, product)
    return Fusion(rule, fused, product.nodes, because + policy.postscript)


def fused_pair(op: str, add: Node, side: int, product: Product) -> New:
    a, b = factors(product, negate=add.op == "fsub" and side == 1)
    return multiply_add(op, a, b, signed_addend(add, side), add.flags & product.mul.flags)


def unit_offset(node: Node) -> tuple[Node, bool, bool] | None:
    """For x + 1, x - 1, 1 - x and their like: x, whether x is negated, whether the 1 is."""
    if node.op in ADDS:
        operands = node.operands
        for side in (1, 0):
            if (one := operands[side].number) in (1, -1):
                minus = node.op == "fsub"
                return operands[1 - side], minus and side == 0, (one < 0) != (minus and side == 1)
    return None


def fuse_distributed(site: Site, mul: Node, side: int) -> Fusion:
    """(x + 1) * y becomes x*y + y, in one instruction."""
    add = mul.operands[side]
    op = site.choice.instruction(mul, add)
    require(
        "reassoc" in mul.flags & add.flags and "nsz" in mul.flags,
        "no-reassoc",
        f"multiplying {add} out changes the value and the sign of a zero, so it needs reassoc on "
        f"{add} and {mul}, and nsz on {mul}",
    )
    if site.policy.shared != "always":
        require(len(add.uses) == 1, "shared-add", f"{add} has {len(add.uses)} uses")
    because = f"(x + 1) * y is multiplied out, and becomes {site.choice.describe(op)}"
    return Fusion("fuse_distributed", distributed(op, mul, side), [add], because)


def distributed(op: str, mul: Node, side: int) -> New:
    add, y = mul.operands[side], mul.operands[1 - side]
    offset = unit_offset(add)
    assert offset
    x, negate_x, negate_y = offset
    a, c = negated(x) if negate_x else x, negated(y) if negate_y else y
    return multiply_add(op, a, y, c, mul.flags & add.flags)


def require_passable(policy: Policy, product: Product, link: Link) -> None:
    kind, node, mul = link.kind, link.node, product.mul
    from_half = kind == "widen" and link.source.type.scalar.text == "half"
    if kind in policy.through or (from_half and "widen-half" in policy.through):
        return
    if kind == "swizzle" and "slice" in policy.through and is_slice(node):
        return
    require(kind != "memory", "through-memory", stored_text(mul, node))
    require(kind != "fence", "fenced", f"{node} ({node.op}) asks for {mul} as it was rounded")
    require(kind != "clamp", "clamp-between", f"{mul} is clamped by {node} before it is added")
    require(kind != "merge", "merge-between", f"{node} ({node.op}) mixes {mul} with other values")
    require(kind != "narrow", "narrow-between", f"{node} rounds {mul} to {node.type} first")
    stopped = f"and {policy.who} does not look through that"
    require(kind != "negate", "negate-between", f"{node} negates {mul}, {stopped}")
    require(kind != "abs", "abs-between", f"{node} takes the abs of {mul}, {stopped}")
    require(
        kind != "swizzle",
        "swizzle-between",
        f"{node} picks lanes of {mul}, and this policy does not pick them of both factors instead",
    )
    require(kind != "widen", "widen-between", f"{node} widens {mul} to {node.type}, {stopped} here")


def stored_text(mul: Node, load: Node) -> str:
    """The product is stored and loaded again; only a value can be fused."""
    return f"{mul} is stored, and {load} loads from that memory; only a value can be fused"


def _require_nontrivial(add: Node, side: int, mul: Node, addend: Node) -> None:
    a, b = mul.operands
    if a.op == b.op == "constant":
        require(False, "trivial-product", f"{mul} multiplies two constants, and LLVM folds it")
    for factor in (a, b):
        if factor.op == "constant" and (one := factor.number) in (1, -1):
            negative = (one < 0) != (add.op == "fsub" and side == 1)
            text = (
                f"{mul} multiplies by {one:g}, which needs no multiply: LLVM makes the pair a "
                f"single {'subtract' if negative or (add.op, side) == ('fsub', 0) else 'add'}"
            )
            require(False, "trivial-factor", text)
    if addend.op == "constant" and (zero := addend.number) == 0:
        adds_minus_zero = (math.copysign(1, zero) < 0) != (add.op == "fsub" and side == 0)
        require(
            not adds_minus_zero and "nsz" not in add.flags,
            "trivial-addend",
            f"the zero in {add} changes nothing: LLVM keeps the multiply alone",
        )


def _require_movable(policy: Policy, product: Product, add: Node) -> None:
    mul = product.mul
    alone = all(len(node.uses) == 1 for node in product.nodes)
    require(
        policy.other_block == "always" or (policy.other_block == "single-use" and alone),
        "other-block",
        f"{mul} is in block {mul.block} and {add} in {add.block}, as when a product is hoisted "
        f"out of a loop; {policy.who} fuses within one block",
    )


def _require_unshared(site: Site, product: Product) -> None:
    who, mul = site.policy.who, product.mul
    if site.policy.shared == "among-adds":
        if user := site.products.non_add_user(mul):
            text = f"{mul} is also used by {user}, which is no add, so the multiply would stay"
            require(False, "non-add-user", text)
        return
    for node in product.nodes:
        uses = len(node.uses)
        if node is mul and site.policy.copies_negated and 1 < uses <= _MOST_NEGATIONS:
            uses -= sum(map(_is_fnmul, mul.uses))
        if uses > 1:
            text = f"{node} has {len(node.uses)} uses, and {who} fuses only a product that has one"
            require(False, "shared-mul", text)


def _is_fnmul(user: Node) -> bool:
    """Arm's fnmul computes -(a*b) from the factors, unless a user takes the sign in."""
    return user.op == "fneg" and not any(each.op in (*ADDS, "fmul") for each in user.uses)


def _require_sooner(site: Site, mul: Node, addend: Node) -> None:
    ready = site.products.ready_at
    require(
        addend.block is not mul.block or ready(addend) < ready(mul),
        "not-sooner",
        f"{site.policy.who} fuses a shared product only if that gives the sum sooner, and "
        f"{addend} is not ready before {mul}",
    )


def _has_own_constant(node: Node) -> bool:
    return any(each.constant and len(each.uses) == 1 for each in node.operands)
