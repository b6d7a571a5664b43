"""`matrix-lower`: the intrinsics as plain vector code."""

from workbench.passes.matrix.intrinsics import MULTIPLY, TRANSPOSE, dimensions, result_shape
from workbench.rewrite.build import New, new
from workbench.rewrite.editor import Editor
from workbench.rewrite.passes import function_pass


@function_pass("matrix-lower")
def matrix_lower(fn: Editor) -> None:
    """Turn the matrix intrinsics into vector code."""
    for node in fn:
        if node.op == TRANSPOSE:
            shape, x = result_shape(node).flipped, node.operands[0]
            mask = [shape.source_lane(i) for i in range(shape.size)]
            fn.replace(node, new("shufflevector", x, x, mask))
        elif node.op == MULTIPLY:
            (m, inner, n), (a, b) = dimensions(node), node.operands[:2]
            total: New | None = None
            f = "f" * node.type.is_float
            for k in range(inner):
                p = new("shufflevector", a, a, [k * m + i % m for i in range(m * n)])
                q = new("shufflevector", b, b, [i // m * inner + k for i in range(m * n)])
                term = new(f"{f}mul", p, q, flags=node.flags)
                total = new(f"{f}add", total, term, flags=node.flags) if total else term
            assert total
            fn.replace(node, total)
