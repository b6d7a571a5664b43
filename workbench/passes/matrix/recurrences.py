"""Products whose result is a factor of the next turn of a loop. There latency counts, not size."""

from workbench.passes.matrix.intrinsics import MULTIPLY, factors, is_lanewise, result_shape
from workbench.passes.matrix.machine import BLOCK_BITS
from workbench.rewrite.nodes import Node
from workbench.targets.chips import Target

_MAX_STEPS = 6  # from the product back to its phi; a longer turn hides a shuffle


def is_delayed_by_shuffles(node: Node, target: Target) -> bool:
    """It is a product, and every turn would wait longer if registers held several columns.

    On x86 a shuffle that stays inside a 128-bit block is too quick to matter.
    """
    if node.op != MULTIPLY or result_shape(node).rows == 1:
        return False
    (left, left_shape), (right, right_shape) = factors(node)
    # The flat form moves whole columns of the left factor, and elements within each of the right.
    return any(
        _comes_back(node, factor)
        and (target.family != "x86" or BLOCK_BITS % (lanes * node.type.scalar.bits) != 0)
        for factor, lanes in ((left, left_shape.size), (right, right_shape.rows))
    )


def _comes_back(product: Node, factor: Node) -> bool:
    if factor.op != "phi":
        return False
    reached = {product}
    for _ in range(_MAX_STEPS):
        users = {user for each in reached for user in each.uses}
        if factor in users:
            return True
        reached = {user for user in users if user.op in ("phi", MULTIPLY) or is_lanewise(user)}
    return False
