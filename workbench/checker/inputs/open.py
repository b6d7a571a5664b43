"""Inputs whose pointers the simulator makes up as they are used, with all that lies behind them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from workbench.checker.execution.batch import Inputs, Place, Store
from workbench.checker.execution.programs import Unrunnable
from workbench.checker.inputs.generate import Generator
from workbench.checker.inputs.numbers import Draw, Numbers
from workbench.ir.types import I8
from workbench.numerics.arrays import Array
from workbench.sim.faults import Unsupported
from workbench.sim.values import POISON, UNDEF, Value
from workbench.sim.world.inputs import World

TRIALS, ROUNDS = 96, 40
_REACH = 12


def open_batch(
    draw: Draw,
    max_rounds: int,
    *,
    reach: int = _REACH,
    wild: float = 0.5,
    world: World | None = None,
) -> Inputs:
    """`wild` is the share of trials in which indices and trip counts are any numbers."""
    numbers, places = draw.numbers, []
    stores: list[Store] = []
    unbounded = draw.random.random(draw.trials) < wild
    for index, (_, name, type, _) in enumerate(numbers.parameters):
        given, offsets = numbers.given.get(index), None
        if type.kind == "ptr" and isinstance(given, Value) and given.data.dtype == np.uint8:
            data = np.resize(given.data, (draw.trials, given.data.shape[1]))
            store, offsets = Store(name, I8, data, fixed=True), np.zeros(draw.trials, np.int64)
        elif isinstance(given, Value) or ((type.format or type.is_integer) and not type.scalable):
            store = draw.argument(index, reach, wild=unbounded)
        elif given is None:
            store = Store(name, I8, np.zeros((draw.trials, 1), np.uint8), fixed=True, is_open=True)
        else:
            raise Unrunnable(f"what {name} points to has no one type, so give it as an array")
        places.append(Place(len(stores), offsets))
        stores.append(store)
    world = world or draw.world()
    ordinary = draw.ordinary(stores)
    if numbers.program.sees_outside or any(each.is_open for each in stores):
        ordinary &= world.is_plain
    return Inputs(numbers.parameters, places, stores, ordinary, world, max_rounds)


def first_batch(numbers: Numbers, *, tame: bool = False) -> Inputs:
    """On plain arrays if the function can be run on them."""
    try:
        return Generator(numbers).batches(tame=tame)[0]
    except (Unrunnable, Unsupported):
        if numbers.program.threads > 1:
            raise
        return open_batch(Draw(numbers, TRIALS, tame=tame), ROUNDS, wild=0)


def with_undef_argument(inputs: Inputs, index: int) -> Inputs:
    stores, own = list(inputs.stores), inputs.places[index].store
    stores[own] = stores[own]._replace(marks=np.full(stores[own].data.shape, UNDEF, np.uint8))
    return replace(inputs, stores=stores, ordinary=np.zeros(len(inputs), bool))


def with_undefined_arguments(inputs: Inputs, random: np.random.Generator, ruled_out: int) -> Inputs:
    """In a third of the trials, one argument or one of its lanes is poison or undef."""
    usable: Collection[int] = [
        place.store
        for parameter, place in zip(inputs.parameters, inputs.places, strict=True)
        if "noundef" not in parameter.attributes and place.offsets is None
    ]
    stores, turn = list(inputs.stores), np.arange(len(inputs))
    marks = np.array([POISON, POISON, UNDEF], np.uint8) & ~np.uint8(ruled_out)
    for position, index in enumerate(usable):
        shape = stores[index].data.shape
        chosen = (turn % 3 == 1) & (turn // 3 % len(usable) == position)
        mark: Array = random.choice(marks, (shape[0], 1))
        lanes = random.integers(0, shape[1], (shape[0], 1)) == np.arange(shape[1])
        lanes |= random.random((shape[0], 1)) < 0.5
        stores[index] = stores[index]._replace(marks=mark * (lanes & chosen[:, None]))
    marked = replace(inputs, stores=stores)
    return replace(marked, ordinary=inputs.ordinary & ~marked.has_undefined_arguments)
