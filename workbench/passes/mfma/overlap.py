"""Whether the loads of a product may be moved to its store, and mixed with it tile by tile."""

from typing import NamedTuple

from workbench.ir.cfg import successors
from workbench.ir.layout import Layout
from workbench.passes.matrix.intrinsics import STORE
from workbench.passes.mfma.expression import Access, StoredProduct
from workbench.passes.mfma.uniformity import reachable, reversed_graph
from workbench.rewrite.editor import Editor
from workbench.rewrite.nodes import BlockNode, Node
from workbench.rewrite.remarks import require

_GLOBAL, _SHARED = 1, 3
# The position of the one pointer through which each writes.
_WRITTEN = {"store": 1, STORE: 1, "llvm.memset": 0, "llvm.memcpy": 0, "llvm.memmove": 0}


class _Origin(NamedTuple):
    base: Node
    offset: int | None  # in bytes, if it is a constant


def require_no_overlap(fn: Editor, stored: StoredProduct) -> None:
    output, in_factors = stored.output, stored.factor_loads()
    for load in stored.loads():
        # A lane reads an element of C just before it writes that same element.
        in_place = load not in in_factors and _same_elements(fn, load, output)
        advice = "If they never do, mark the arguments noalias, as as-kernel does"
        if _origin(fn, load.pointer).base.ref == _origin(fn, output.pointer).base.ref:
            advice = "Both are in one buffer; store the result in another"
        require(
            in_place or _disjoint(fn, load, output),
            "may-overlap",
            f"the result, at {output.pointer}, may overwrite the matrix loaded from "
            f"{load.pointer}, which other lanes and later tiles still read. {advice}",
        )
        for writer in _writers_between(fn, load.node, output.node):
            pointer = writer.operands[_WRITTEN[writer.op]] if writer.op in _WRITTEN else None
            require(
                pointer and _other_objects(fn, pointer, load.pointer),
                "memory-changes",
                f"`{writer.text[:200]}` may change {load.pointer} after {load.node} has read it, "
                "and the lanes would read it later",
            )


def _origin(fn: Editor, pointer: Node) -> _Origin:
    offset: int | None = 0
    while pointer.op in ("getelementptr", "addrspacecast"):
        step = _constant_step(Layout(fn.module), pointer) if pointer.op == "getelementptr" else 0
        offset = None if offset is None or step is None else offset + step
        pointer = pointer.operands[0]
    return _Origin(pointer, offset)


def _constant_step(layout: Layout, address: Node) -> int | None:
    type, (_, *indices) = address.details.element, address.operands
    if not type or len(indices) != 1 or indices[0].number is None:
        return None
    return layout.size(type) * int(indices[0].number)


def _other_objects(fn: Editor, first: Node, second: Node) -> bool:
    if {first.type.address_space, second.type.address_space} == {_GLOBAL, _SHARED}:
        return True
    bases = [_origin(fn, pointer).base for pointer in (first, second)]
    # Any other pointer, such as a phi or one that was loaded, may have been made from either.
    named = all(base.constant or base.op == "argument" for base in bases)
    globals = all(base.name.startswith("@") for base in bases)
    exclusive = {each.id for each in fn.header.parameters if "noalias" in each.attributes.split()}
    variables = globals and not any(" alias " in line for line in fn.module.globals)
    return (
        bases[0].ref != bases[1].ref
        and named
        and (variables or any(b.ref in exclusive for b in bases))
    )


def _byte_range(fn: Editor, access: Access) -> range | None:
    start, last = _origin(fn, access.pointer).offset, 0
    for size, stride in zip(access.shape, access.strides, strict=True):
        if not isinstance(stride, int):
            return None
        last += (size - 1) * stride
    return None if start is None else range(start, start + (last + 1) * access.element_bytes)


def _disjoint(fn: Editor, first: Access, second: Access) -> bool:
    if _origin(fn, first.pointer).base.ref != _origin(fn, second.pointer).base.ref:
        return _other_objects(fn, first.pointer, second.pointer)
    one, other = _byte_range(fn, first), _byte_range(fn, second)
    return bool(one and other and (one.stop <= other.start or other.stop <= one.start))


def _same_elements(fn: Editor, first: Access, second: Access) -> bool:
    origin = _origin(fn, first.pointer)
    same_start = first.pointer.key == second.pointer.key and first.pointer.is_pure
    same_start |= first.pointer.ref == second.pointer.ref
    same_start |= origin.offset is not None and origin == _origin(fn, second.pointer)
    steps = zip(first.shape, first.strides, second.strides, strict=True)
    same_steps = all(size == 1 or one == other for size, one, other in steps)
    return same_start and same_steps and first.element_bytes == second.element_bytes


def _writers_between(fn: Editor, load: Node, store: Node) -> list[Node]:
    """What may write memory after the last run of the load, and before the store."""
    assert load.block and store.block
    after, before = load.block.nodes(), store.block.nodes()
    after, before = after[after.index(load) :], before[: before.index(store)]
    if load.block is store.block:
        return [node for node in before[before.index(load) :] if _writes(node)]
    graph = successors(fn.snapshot())
    backwards = reversed_graph(graph)
    onwards = reachable(graph, graph[load.block.id], load.block.id)
    blocks = map(fn.node, onwards & reachable(backwards, backwards[store.block.id], load.block.id))
    between = [node for block in blocks if isinstance(block, BlockNode) for node in block.nodes()]
    return [node for node in (*after, *between, *before) if _writes(node)]


def _writes(node: Node) -> bool:
    return node.may_write and not node.op.startswith(("llvm.assume", "llvm.experimental.noalias"))
