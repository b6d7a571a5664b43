"""The blocks that changed between two versions, and those of them that no input reached."""

import functools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from workbench.analysis.dominators import (
    Graph,
    reachable,
    reverse_postorder,
    reversed_graph,
    successors,
)
from workbench.checker.execution.programs import Program
from workbench.checker.promises.inference import Inference
from workbench.checker.question import signature_of
from workbench.checker.sampling.live_edges import live_edges
from workbench.ir.core import Block, Function, Instruction, Operand

_COMPUTES_NOTHING = ("llvm.lifetime", "llvm.experimental.noalias", "unreachable", "phi", "alloca")


class Spot(NamedTuple):
    function: Function
    block: Block
    is_new: bool
    predecessors: list[int]

    @property
    def key(self) -> tuple[Function, int]:
        return self.function, self.block.id


class Coverage:
    """A callee that other modules can call has a verdict of its own, so its blocks do not count."""

    def __init__(self, before: Program, after: Program, inferences: tuple[Inference, ...]) -> None:
        self._programs, self._inferences = (before, after), inferences
        self._numbers: dict[object, int] = {}

    def unreached(self, reached: Collection[tuple[Function, int]]) -> list[Spot]:
        """The new version's first. Most functions are reached whole, and need no comparison."""
        missed = [each for each in self._live if each.key not in reached]
        return [each for each in missed if each.key in self._changed]

    def leading_to_unreached(self, reached: Collection[tuple[Function, int]]) -> list[Spot]:
        """Those, and the unreached blocks on the way to them."""
        missed = {each.key: each for each in self._live if each.key not in reached}
        keys = reachable(
            [each.key for each in self.unreached(reached)],
            lambda key: [(key[0], x) for x in missed[key].predecessors] if key in missed else [],
        )
        return [each for key, each in missed.items() if key in keys]

    @functools.cached_property
    def _live(self) -> list[Spot]:
        found = []
        for side in (1, 0):
            program, other = self._programs[side], self._programs[1 - side]
            kept = {each.name for each in other.reached}
            for function in program.reached:
                # One that the original reached only through a pointer has a verdict of its own.
                twin = other.module.by_name.get(function.name)
                is_split_off = side and (not twin or signature_of(twin) != signature_of(function))
                if function is program.function or (
                    function.is_local and (is_split_off or function.name in kept)
                ):
                    graph = live_edges(function, self._inferences[side])
                    live, earlier = set(reverse_postorder(graph)), reversed_graph(graph)
                    blocks = (block for block in function.blocks if block.id in live)
                    found += [Spot(function, x, bool(side), earlier[x.id]) for x in blocks]
        return found

    @functools.cached_property
    def _changed(self) -> set[tuple[Function, int]]:
        """Those that compute something that the other version has nowhere, or not in that place."""
        graphs = [
            {_label(program, x): _numbered(successors(x)) for x in program.reached}
            for program in self._programs
        ]
        contents: list[dict[tuple[Function, int], set[int]]] = [{}, {}]
        for program, found in zip(self._programs, contents, strict=True):
            for function in program.reached:
                label = _label(program, function)
                place = label if graphs[0].get(label) == graphs[1].get(label) else None
                for block, number in self._value_numbers(function, place):
                    found.setdefault((function, block), set()).add(number)
        functions = {spot.function for spot in self._live}
        dead = {(f, x.id) for f in functions for x in f.blocks} - {x.key for x in self._live}
        contents = [{key: x for key, x in each.items() if key not in dead} for each in contents]
        everywhere = [set().union(*each.values()) for each in contents]
        return {
            key for side in (0, 1) for key, x in contents[side].items() if x - everywhere[1 - side]
        }

    def _value_numbers(self, function: Function, place: str | None) -> Iterator[tuple[int, int]]:
        """Each with its block. With a `place`, both versions have the same control flow."""
        blocks = {block.id: block for block in function.blocks}
        known: dict[Operand, object] = {x.id: ~i for i, x in enumerate(function.parameters)}
        known |= {id: place is not None and (place, i) for i, id in enumerate(blocks)}

        def number(*key: object) -> int:
            return self._numbers.setdefault(key, len(self._numbers))

        for id in reverse_postorder(successors(function)):
            for inst in blocks[id].instructions:
                operands = () if inst.op == "phi" else [known.get(x, x) for x in inst.operands]
                known[inst.id] = number(*_meaning(inst), known[id], *operands)
                if (
                    not inst.op.startswith(_COMPUTES_NOTHING) and inst.operands[inst.op == "br" :]
                ) or (inst.details.call and not inst.operands):
                    yield id, number(known[inst.id])
        # What a phi takes from a block is computed for that block's sake.
        for phi in (inst for inst in function.instructions() if inst.op == "phi"):
            for value, source in zip(phi.operands[::2], phi.operands[1::2], strict=True):
                assert isinstance(source, int)
                yield source, number("phi", known[source], known.get(value, value))


def _meaning(inst: Instruction) -> tuple[object, ...]:
    if site := inst.details.call:  # its attributes are compared apart
        return inst.details.callee, inst.type, inst.flags, site.assembly
    return inst.op, inst.type, inst.flags, inst.details


def _label(program: Program, function: Function) -> str:
    return "" if function is program.function else function.name


def _numbered(graph: Graph) -> list[set[int]]:
    position = {id: index for index, id in enumerate(graph)}
    return [{position[each] for each in following} for following in graph.values()]
