"""Products whose result is their own factor the next time. There latency counts, not size."""

from workbench.passes.matrix.intrinsics import MULTIPLY, factors, is_lanewise, result_shape
from workbench.passes.matrix.machine import BLOCK_BITS
from workbench.rewrite.nodes import Node
from workbench.targets.chips import Target

_MAX_STEPS = 6  # from the product back to its factor; a longer turn hides a shuffle


def is_delayed_by_shuffles(node: Node, target: Target) -> bool:
    """It is a product, and every turn would wait longer if registers held several columns.

    On x86 a shuffle that stays inside a 128-bit block is too quick to matter.
    """
    if node.op != MULTIPLY or result_shape(node).rows == 1:
        return False
    (left, left_shape), (right, right_shape) = factors(node)
    # The flat form moves whole columns of the left factor, and elements within each of the right.
    moved = [(left, left_shape.size)] + [(right, right_shape.rows)] * (right.op == "phi")
    return any(
        _comes_back(node, factor)
        and (target.family != "x86" or BLOCK_BITS % (lanes * node.type.scalar.bits) != 0)
        for factor, lanes in moved
    )


def _comes_back(product: Node, factor: Node) -> bool:
    """Through a phi, or through the memory that the factor was loaded from."""
    if factor.op not in ("phi", "load"):
        return False
    reached = {product}
    for _ in range(_MAX_STEPS):
        users = {user for each in reached for user in each.uses}
        stored_to = {user.operands[1] for user in users if user.op == "store"}
        if factor in users or (factor.op == "load" and factor.operands[0] in stored_to):
            return True
        reached = {user for user in users if user.op in ("phi", MULTIPLY) or is_lanewise(user)}
    return False
