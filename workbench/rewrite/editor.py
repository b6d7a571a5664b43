"""The editor that a pass gets: the only way to change IR, and the analyses' answers in nodes."""

from workbench.analysis.footprints import footprint
from workbench.analysis.motion import Motion
from workbench.analysis.pointers import Location, Pointers
from workbench.ir.opcodes import opcode
from workbench.rewrite.block_editor import BlockEditor
from workbench.rewrite.nodes import Node
from workbench.support.errors import WorkbenchError

_LEADING = ("phi", "landingpad", "catchpad", "cleanuppad", "catchswitch")  # nothing goes before


class Editor(BlockEditor):
    """One function, open for a pass to change.

    Each call that changes something is one rewrite with one remark; `with fn.rewrite(...)` makes
    several calls into one. An `insert` belongs to the rewrite that follows it.
    """

    _pointers: Pointers | None = None
    _motion: Motion | None = None

    def may_alias(self, first: Node, second: Node) -> bool:
        """Each is an access, such as a load or a store, or a pointer: anywhere in its object."""
        return self._location(first).may_overlap(self._location(second))

    def may_clobber(self, node: Node, load: Node) -> bool:
        """Whether `load` might give something else after `node` has run than before."""
        read = self._location(load)
        return any(
            action == "acquire" or (action == "write" and (not where or where.may_overlap(read)))
            for action, where in footprint(self._check_live(node), self.module, self._aliasing())
        )

    def may_move(self, node: Node, *, before: Node) -> bool:
        """Whether `fn.move` there keeps the function valid and its meaning the same.

        The first question after an edit reads the whole function.
        """
        inst, (_, successor) = self._check_live(node), self._position(before)
        self._motion = motion = self._motion or Motion(self.snapshot(), self.module, self.target)
        if not successor or not {inst.id, successor.id} <= motion.positions.keys():
            return False
        if successor is node or successor is node.next:
            return True
        if successor.op in _LEADING:
            return False
        if motion.obstacle(inst.id, successor.id):
            return False
        return all(
            place.id not in motion.positions or motion.dominates(successor.id, place.id)
            for place in _places_of_use(node)
        )

    def _edit(self, method: str, *arguments: object) -> None:
        self._pointers = self._motion = None
        super()._edit(method, *arguments)

    def _aliasing(self) -> Pointers:
        self._pointers = self._pointers or Pointers(self._body, self.module, self.target)
        return self._pointers

    def _location(self, node: Node) -> Location:
        if node.instruction and opcode(node.op).address is not None:
            return self._aliasing().location(node.instruction)
        if node.type.kind != "ptr":
            raise WorkbenchError(f"{node} is neither a pointer nor an access to memory")
        return self._aliasing().location_at(node.ref)


def _places_of_use(node: Node) -> list[Node]:
    """A phi uses a value at the end of the block that it comes from."""
    places = [user for user in node.uses if user.op != "phi"]
    for phi in node.uses:
        places += [x.last for x, value in phi.incoming.items() if value is node and x.last]
    return places
