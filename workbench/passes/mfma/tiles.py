"""The code for one stored product: loops over tiles, with loads, the operation and stores."""

from workbench.ir.constants import constant, from_lanes, poison
from workbench.ir.core import Details
from workbench.ir.types import I32, VOID, Type, vector
from workbench.passes.matrix.intrinsics import is_splat, lanewise_like
from workbench.passes.mfma.builder import Builder
from workbench.passes.mfma.choice import Choice, Factor
from workbench.passes.mfma.expression import StoredProduct, Term
from workbench.passes.mfma.fragment import Fragment, lane_vector
from workbench.rewrite.build import New, Value, new
from workbench.rewrite.editor import Editor
from workbench.rewrite.nodes import Node
from workbench.targets.matrix_advice import operation_for

LICENCE = frozenset({"reassoc", "contract"})


def write_tiles(fn: Editor, stored: StoredProduct, choice: Choice, *, fenced: bool) -> None:
    """Replaces the store. `fenced` orders the lanes' accesses against the function's others."""
    code, tiling = Builder(fn, stored.output.node), choice.tiling
    (m, n, k), (tile_m, tile_n, tile_k) = tiling.product, tiling.tile
    op = operation_for(tiling.instruction)
    op = op._replace(unsignedA=choice.a.unsigned, unsignedB=choice.b.unsigned)
    summed, addend = _accumulation(stored)
    lane = _lane(code, tiling.instruction.wave)
    _synchronise(code, fenced)
    with code.loop("j", n, tile_n) as across, code.loop("i", m, tile_m) as down:
        d = Fragment(code, tiling, "D", lane, [down.start, across.start, 0])
        # -0.0 is the zero that changes no sum.
        first: Value = constant(op.c.llvm, 0 if "nsz" in stored.product.flags else -0.0)
        if addend:
            first = code.put(_converted(_evaluate(code, d, addend, {}), op.c.llvm, "c"))
        with code.loop("k", k, tile_k, first) as deep:
            corner = [down.start, across.start, deep.start]
            a, b = (Fragment(code, tiling, operand, lane, corner) for operand in ("A", "B"))
            left = a.padded(_factor(code, a, choice.a, op.a.llvm), 1, -0.0)
            right = b.padded(_factor(code, b, choice.b, op.b.llvm), 0, 0.0)
            assert deep.carried
            product = new(f"@{op.callee}", left, right, deep.carried, type=op.c.llvm, name="d")
            deep.carried = total = code.put(product)
        total = code.put(_converted(total, lane_vector(d.length, summed.node.type.scalar), "d"))
        d.store(stored.output, _evaluate(code, d, stored.result, {summed: total}))
    _synchronise(code, fenced)
    fn.erase(stored.output.node)


def _accumulation(stored: StoredProduct) -> tuple[Term, Term | None]:
    """The term that the instructions compute, and the C that they start from if there is one."""
    terms = list(stored.result.in_order())
    product = next(term for term in terms if term.node is stored.product)
    users = [term for term in terms for each in term.operands if each is product]
    if len(users) == 1:
        add = users[0].node
        if (add.op == "fadd" and add.flags >= LICENCE) or (
            add.op == "add" and add.type.scalar.bits <= 32
        ):
            return users[0], next(each for each in users[0].operands if each is not product)
    return product, None


def _lane(code: Builder, wave: int) -> Value:
    """The count of lanes below this one, which does not depend on the work-group's shape."""
    lane = new("@llvm.amdgcn.mbcnt.lo", -1, 0, type=I32, name="lane" if wave == 32 else "lane.low")
    if wave == 64:
        lane = new("@llvm.amdgcn.mbcnt.hi", -1, lane, type=I32, name="lane")
    return code.put(lane)


def _synchronise(code: Builder, needed: bool) -> None:
    def fence(order: str) -> New:
        details = Details("fence", f' syncscope("wavefront") {order}', atomic=True)
        return New(("fence", VOID, details), (), frozenset())

    if needed:
        for each in (
            fence("release"),
            new("@llvm.amdgcn.wave.barrier", type=VOID),
            fence("acquire"),
        ):
            code.put(each)


def _factor(code: Builder, fragment: Fragment, factor: Factor, type: Type) -> Value:
    return code.put(_converted(_evaluate(code, fragment, factor.term, {}), type, fragment.name))


def _converted(value: Value, type: Type, name: str) -> Value:
    if value.type == type:
        return value
    widen, narrow = ("fpext", "fptrunc") if type.is_float else ("sext", "trunc")
    return new(
        widen if type.scalar.bits > value.type.scalar.bits else narrow, value, type=type, name=name
    )


def _evaluate(code: Builder, fragment: Fragment, root: Term, values: dict[Term, Value]) -> Value:
    """A lane's own elements of a term."""
    for term in root.in_order(frozenset(values)):
        node = term.node
        if term.access:
            values[term] = fragment.load(term.access)
        elif not node.type.is_vector:
            values[term] = node
        elif is_splat(node):
            values[term] = code.put(_splat(node, fragment.length))
        else:
            operands = [values[each] for each in term.operands]
            values[term] = code.put(lanewise_like(node, operands, fragment.length, node.name))
    return values[root]


def _splat(node: Node, length: int) -> Value:
    type = lane_vector(length, node.type.scalar)
    if node.constant and node.constant.lanes:
        return from_lanes(type, node.constant.lanes[:1] * length)
    first, _, mask = node.operands
    inserted = first.op == "insertelement" and first.operands[2].number == mask.number
    scalar = first.operands[1] if inserted else new("extractelement", node, 0, name="scalar")
    if length == 1:
        return scalar
    one = new("insertelement", poison(vector(1, type.scalar)), scalar, 0, name="splat")
    return new("shufflevector", one, poison(one.type), [0] * length, name="splat")
