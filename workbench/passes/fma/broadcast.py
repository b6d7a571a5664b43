"""TVM's companion to its fma rule: broadcast first, then widen."""

from workbench.ir.constants import poison
from workbench.ir.types import Type
from workbench.rewrite.build import New, new
from workbench.rewrite.nodes import Node
from workbench.rewrite.passes import Pass
from workbench.rewrite.patterns import Op
from workbench.rewrite.remarks import require
from workbench.rewrite.rules import rule

_CASTS = ("sext", "zext", "trunc", "fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui")
_INSERT = Op("insertelement", "_", Op(_CASTS, "x", name="cast"), "lane", name="insert")


@rule(Op("shufflevector", _INSERT, "_", "mask", name="splat"))
def swap_cast(splat: Node, insert: Node, mask: Node, lane: Node, cast: Node, x: Node) -> New | None:
    """broadcast(cast(x)) becomes cast(broadcast(x)), which a widening multiply-add can absorb."""
    assert mask.constant
    lanes = {0} if mask.name == "zeroinitializer" else set(mask.constant.lanes or ())
    if lane.number is None or lanes - {"poison"} != {lane.number}:
        return None
    require(
        _widens(x.type, cast.type),
        "not-widening",
        f"{x.type} to {cast.type} neither doubles the width nor widens an integer",
    )
    narrow = poison(insert.type.with_scalar(x.type))
    spread = new("shufflevector", new("insertelement", narrow, x, lane), narrow, mask, name="splat")
    return new(cast.op, spread, type=splat.type, flags=cast.flags)


def _widens(source: Type, result: Type) -> bool:
    integers = source.is_integer and result.is_integer
    return result.bits == 2 * source.bits or (integers and result.bits > source.bits)


swap_broadcast_cast = Pass(
    "swap-broadcast-cast",
    [swap_cast],
    summary="Broadcast a scalar before it is widened, as TVM does. No value changes.",
)
