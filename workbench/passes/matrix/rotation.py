"""A loop of the input that holds matrix code gets its test at the end.

Around a small product, the counting is a good part of the loop. The back end shortens it, and
hoists loads, only in a loop of that form.
"""

from collections.abc import Collection
from typing import NamedTuple

from workbench.ir.cfg import Dominators
from workbench.rewrite.build import Value, copy_of, new
from workbench.rewrite.editor import Editor
from workbench.rewrite.nodes import BlockNode, Node

_MAX_TEST = 4  # instructions, which are written twice


class _Loop(NamedTuple):
    header: BlockNode  # the only way in, and the only way on to `exit`
    blocks: set[BlockNode]
    exit: BlockNode
    entering: Node  # the two jumps to the header
    repeating: Node
    branch: Node
    afterwards: list[Node]  # what the header computes for the code after the loop


def back_jumps(fn: Editor, dominators: Dominators) -> list[Node]:
    """The unconditional jumps that close a loop."""
    return [
        end
        for block in fn.blocks
        if (end := block.last) and _is_jump(end)
        if dominators.dominates(end.operands[0].id, block.id)
    ]


def rotate_loops(fn: Editor, jumps: Collection[Node], lowered: Collection[Node]) -> None:
    blocks = {node.block for node in lowered}
    for jump in jumps:
        if jump.block and (loop := _plain_loop(jump)) and not blocks.isdisjoint(loop.blocks):
            because = f"the test of {loop.header} moves to the end of its loop, where it costs less"
            with fn.rewrite("rotate_loop", loop.branch, because):
                _rotate(fn, loop)


def _plain_loop(repeating: Node) -> _Loop | None:
    header = repeating.operands[0]
    assert isinstance(header, BlockNode)
    *work, branch = (node for node in header if node.op != "phi")
    entering = [each for each in _jumps_to(header) if each is not repeating]
    if branch.op != "br" or _is_jump(branch) or len(entering) != 1 or not _is_jump(entering[0]):
        return None
    first, exit = _successors(header)
    blocks = _reached(first, header)
    is_closed = all(x.block in blocks for block in blocks - {header} for x in _jumps_to(block))
    if not is_closed or repeating.block not in blocks or exit in blocks:
        return None
    if _jumps_to(exit) != [branch] or exit.nodes()[0].op == "phi":
        return None
    test, afterwards = {branch}, dict[Node, None]()
    for node in reversed(work):
        if node.is_pure and all(x in afterwards or x.block not in blocks for x in node.uses):
            afterwards[node] = None
        elif node.is_pure and all(user in test for user in node.uses) and len(test) <= _MAX_TEST:
            test.add(node)
        else:
            return None
    return _Loop(header, blocks, exit, entering[0], repeating, branch, list(afterwards))


def _reached(first: BlockNode, header: BlockNode) -> set[BlockNode]:
    """The header, and what can run after `first` before it runs again."""
    found, pending = {header}, [first]
    while pending:
        if (block := pending.pop()) not in found:
            found.add(block)
            pending += _successors(block)
    return found


def _rotate(fn: Editor, loop: _Loop) -> None:
    for node in loop.afterwards:
        if node.block:
            fn.replace(node, fn.insert(copy_of(node, *node.operands), before=loop.exit.nodes()[0]))
    phis = [node for node in loop.header if node.op == "phi"]
    condition, first, _ = loop.branch.operands
    for jump in (loop.entering, loop.repeating):
        values = {phi: _incoming(phi, jump) for phi in phis}
        test = _counted(condition, values, loop) if jump is loop.repeating else None
        test = test or _copied(condition, values, loop.header)
        fn.replace(jump, new("br", test, loop.header, loop.exit))
    # Listed first, since the new phis use the old ones from outside too.
    outside = {phi: [user for user in phi.uses if user.block not in loop.blocks] for phi in phis}
    for phi in filter(outside.get, phis):
        last = new("phi", *phi.operands, flags=phi.flags, name=f"{phi.name}.last")
        placed = fn.insert(last, before=loop.exit.nodes()[0])
        for user in outside[phi]:
            fn.set_operand(user, user.operands.index(phi), placed)
    fn.replace(loop.branch, new("br", first))


def _incoming(phi: Node, jump: Node) -> Node:
    assert jump.block
    return phi.operands[phi.operands.index(jump.block) - 1]


def _copied(node: Node, values: dict[Node, Node], header: Node) -> Value:
    if node.block is not header or node in values:
        return values.get(node, node)
    return copy_of(node, *(_copied(each, values, header) for each in node.operands))


def _counted(condition: Node, following: dict[Node, Node], loop: _Loop) -> Value | None:
    """A counter that is below its bound and rises by one meets it, so it can be counted down."""
    if condition.op != "icmp" or condition.details.predicate not in ("slt", "ult"):
        return None
    counter, bound = condition.operands
    step = following.get(counter)
    if not step or step.op != "add" or bound.block in loop.blocks:
        return None
    is_by_one = step.operands[0] is counter and step.operands[1].number == 1
    return new("icmp", step, bound, predicate="ne", name="more") if is_by_one else None


def _is_jump(terminator: Node) -> bool:
    return terminator.op == "br" and len(terminator.operands) == 1


def _jumps_to(block: Node) -> list[Node]:
    return [user for user in block.uses if user.op != "phi"]


def _successors(block: BlockNode) -> list[BlockNode]:
    assert block.last
    return [each for each in block.last.operands if isinstance(each, BlockNode)]
