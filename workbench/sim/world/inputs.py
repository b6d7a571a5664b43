"""The made-up surroundings in which two versions of a function are both run."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.ir.constants import Const
from workbench.ir.core import Block, Function, Global, Module
from workbench.ir.layout import Layout
from workbench.numerics.arrays import Array
from workbench.sim.addresses import Placements
from workbench.sim.world.hints import Hints
from workbench.sim.world.trial import Rarity, Trial, is_wild, mixed, pick
from workbench.support.cache import snapshot_cache

REPLACEABLE = ("weak", "linkonce", "common")  # the linker may take another definition
_FIRST_BORROWED = 2**24  # above the number of any trial that a world makes itself


@dataclass(frozen=True, eq=False)
class Open:
    """An argument that the world makes up, with these marks: a row for each trial, or one."""

    marks: Array | None = None


class _Common:
    """What a world shares with those that are taken from it."""

    def __init__(self) -> None:
        self.trials: dict[int, Trial] = {}  # by number
        self.hints: Hints | None = None
        self.variables: list[int] = []  # the addresses of `hints.variables`


class World:
    def __init__(
        self,
        before: Module,
        function: Function,
        after: Module,
        *,
        trials: int,
        seed: int = 0,
        integers: Sequence[int] = (),
        open_internals: bool = False,
        overlaps: int = 25,
        rarities: Sequence[Rarity] = ("",),
    ) -> None:
        """`function` is the original, in `before`. `integers` are worth drawing, besides its own.

        A variable that only this module can name starts from its initialiser, or with
        `open_internals` from made-up contents too.
        Pointers meet in `overlaps` percent of the trials. The trials take the `rarities` in turn.
        """
        self._integers, self._open_internals = integers, open_internals
        self.before, self.function, self.after = before, function, after
        self._overlaps, self.rarities = overlaps, rarities
        self.placements = Placements()
        self.common = _Common()
        self._seed, self._numbers = seed, np.arange(trials)

    def __len__(self) -> int:
        return len(self._numbers)

    def take(self, trials: Array | Sequence[int]) -> "World":
        """Those trials, by index, with all that has been made up for them."""
        taken = copy.copy(self)
        taken._numbers = self._numbers[np.asarray(trials, np.intp)]
        return taken

    def with_trials(self, trials: Sequence[Trial]) -> "World":
        """They may come from other worlds of the same two versions."""
        other, first = self.take([]), _FIRST_BORROWED + len(self.common.trials)
        other._numbers = np.arange(first, first + len(trials))
        self.common.trials.update(enumerate(trials, first))
        return other

    @property
    def seeds(self) -> Array:
        """A number for each trial, which it keeps when it is taken."""
        return (self._numbers + mixed(self._seed) % 2**32).astype(np.uint64)

    @property
    def is_plain(self) -> Array:
        """The trials whose made-up numbers are moderate."""
        seeds = (mixed(self._seed, each) for each in self._numbers.tolist())
        return np.array([not self.has_edits and not is_wild(each) for each in seeds], bool)

    def hints(self, layout: Layout) -> Hints:
        if self.common.hints is None:
            self.common.hints = Hints(self.before, self.function, layout, self._integers)
        return self.common.hints

    @functools.cached_property
    def compared_symbols(self) -> list[str]:
        """The functions and constants, open to other modules, whose addresses a version tests."""
        versions = self.function, self.after.by_name.get(self.function.name, self.function)
        tests = (x for f in versions if f.symbols for x in f.instructions() if x.op == "icmp")
        names = (n for x in tests for y in x.operands if isinstance(y, Const) for n in y.symbols)
        return [name for name in dict.fromkeys(names) if _is_fixed_and_public(self.before, name)]

    def trial(self, index: int) -> Trial:
        common, number = self.common, self._numbers.item(index)
        if (found := common.trials.get(number)) is None:
            assert common.hints
            seed, rarity = mixed(self._seed, number), pick(number, self.rarities)
            found = Trial(seed, common.hints, common.variables, self._overlaps, rarity)
            common.trials[number] = found
        return found

    @property
    def has_edits(self) -> bool:
        return bool(len(self) and self._numbers[0] >= _FIRST_BORROWED)

    def is_made_up(self, variable: Global) -> bool:
        """Whether something else may have written it, or defines it."""
        original = self.before.globals_by_name.get(variable.name, variable)
        if original.is_local:
            is_open = self._open_internals and original.kind == "global"
            return is_open and self.is_kept(original.name)
        is_open = original.kind == "global" or original.externally_initialized
        return is_open or not original.initializer or original.linkage in REPLACEABLE

    def is_kept(self, name: str) -> bool:
        """Both versions have the variable, and define it alike."""
        old, new = (each.globals_by_name.get(name) for each in (self.before, self.after))
        return bool(old and new and old[:4] == new[:4])

    def placement_key(self, variable: Global) -> str:
        """Constants whose addresses mean nothing may merge, so equal ones have one address."""
        versions = (each.globals_by_name.get(variable.name) for each in (self.before, self.after))
        if variable.initializer and any(each and _may_merge(each) for each in versions):
            if not variable.initializer.symbols:
                return f"{variable.address_space} {variable.type} {variable.initializer}"
        return f"@{variable.name}"


def _is_fixed_and_public(module: Module, name: str) -> bool:
    if found := module.globals_by_name.get(name):
        return found.kind == "constant" and not found.is_local and not found.address_space
    return name in module.by_name and not module.by_name[name].is_local


def _may_merge(variable: Global) -> bool:
    unnamed = variable.unnamed_addr == "unnamed_addr" or (
        variable.unnamed_addr and variable.is_local
    )
    return variable.kind == "constant" and bool(unnamed)


@snapshot_cache(4)
def completed(after: Module, before: Module) -> Module:
    """With what a pass dropped that the new version may still use: bodies kept elsewhere."""
    functions, variables = dict(after.by_name), dict(after.globals_by_name)
    lent = [each for each in before.definitions if each.header.linkage == "available_externally"]
    lent = [f for f in lent if f.name in functions and not functions[f.name].blocks]
    gone = [each for each in before.functions if each.name not in functions] if lent else []
    functions |= {each.name: _without_metadata(each) for each in (*lent, *gone)}
    variables |= {
        each.name: each
        for each in before.globals
        if each.name not in variables or each.linkage == "available_externally"
    }
    if not lent and variables == after.globals_by_name:
        return after
    return replace(
        after,
        functions=tuple(functions.values()),
        globals=tuple(variables.values()),
        types={**before.types, **after.types},
    )


def _without_metadata(function: Function) -> Function:
    """Its numbers mean something else in another module."""

    def bare(block: Block) -> Block:
        return block._replace(
            instructions=tuple(x._replace(metadata=()) for x in block.instructions)
        )

    return replace(function, blocks=tuple(map(bare, function.blocks)))
