"""The numbers of a batch of inputs: for parameters that are no pointers, and to fill memory."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from workbench.checker.execution.batch import Store
from workbench.checker.execution.programs import Program
from workbench.checker.inputs import samples
from workbench.checker.inputs.aims import Aims, float_aims
from workbench.checker.inputs.argument_uses import control_values
from workbench.checker.inputs.given import Given, Range, read_given
from workbench.ir.core import Parameter
from workbench.ir.types import Type
from workbench.numerics.arrays import Array
from workbench.numerics.formats import FloatFormat
from workbench.sim.promises import excluded
from workbench.sim.values import Value, dtype_of, moved, wrapped
from workbench.sim.world.inputs import World
from workbench.sim.world.trial import Rarity

FEWEST_TRIALS = 8
_NEAR_AIM = 4096  # a length or an index up to this costs little, so it is always tried
_MOST_CONSTANTS = _MOST_SALTS = 64
_LANES_ALIKE = 16  # gfx11's matrix instructions want their operands repeated at this distance


class Numbers:
    """For the first of the programs; the constants of all steer them. `given` is `inputs=`."""

    def __init__(self, programs: Sequence[Program], given: object = None, seed: int = 0) -> None:
        self.programs, self.program, self.seed = programs, programs[0], seed
        self.parameters = self.program.function.parameters
        self.given = read_given(self.program.function, given)
        constants = [x.number for each in programs for x in each.constants if x.type.is_integer]
        self.integers = [int(x) for x in dict.fromkeys(constants) if x is not None][
            :_MOST_CONSTANTS
        ]
        self.floats = sorted(
            set(float_aims(programs)).union(*(x.float_constants for x in programs))
        )
        self.aims = Aims(programs)
        has_integers = any(each.type.is_integer for each in self.parameters)
        least = control_values(self.program) if has_integers else {}
        # By position: the strides, indices and trip counts, each with its least valid value.
        self.controls = {
            index: least[each.id]
            for index, each in enumerate(self.parameters)
            if each.id in least and each.type.is_integer and each.type.scalar.bits > 1
            if index not in self.given
        }

    @property
    def all_given(self) -> bool:
        is_open = self.program.variables or (not self.given and self.program.sees_outside)
        return len(self.given) == len(self.parameters) and not is_open

    def trials_for(self, wanted: int) -> int:
        """The user's rows decide, if there are several or nothing is left to make up."""
        values = [each for each in self.given.values() if not isinstance(each, Range)]
        counts = [1 if isinstance(each, list) else len(each.data) for each in values]
        if max(counts, default=1) > 1 or (self.all_given and len(values) == len(self.given)):
            return max(counts, default=1)
        return max(wanted, FEWEST_TRIALS)


class Draw:
    """One batch. `tame` keeps every integer small, and repeats values across a wavefront."""

    def __init__(
        self,
        numbers: Numbers,
        wanted: int,
        *,
        tame: bool = False,
        families: Sequence[samples.Family] = samples.FAMILIES,
        salt: int = 0,
    ) -> None:
        self.numbers, self.trials, self.tame = numbers, numbers.trials_for(wanted), tame
        self.random = np.random.default_rng([numbers.seed, self.trials, salt])
        self._shared, self._families = self.random.uniform(0.5, 2, (self.trials, 2)), families
        self._integers: list[Array] = []  # of the arguments so far
        self._spare: dict[tuple[FloatFormat, int], list[Array]] = defaultdict(list)
        self._salt = salt

    def world(
        self, *, internals: bool = False, overlaps: int = 25, rarities: Sequence[Rarity] = ("",)
    ) -> World:
        numbers, before = self.numbers, self.numbers.program
        return World(
            before.module,
            before.function,
            numbers.programs[-1].module,
            trials=self.trials,
            seed=numbers.seed * _MOST_SALTS + self._salt,
            integers=list(numbers.aims.elsewhere),
            open_internals=internals,
            overlaps=overlaps,
            rarities=rarities,
        )

    def ordinary(self, stores: Sequence[Store]) -> Array:
        chosen = all(store.fixed for store in stores if store.element.format)
        return samples.is_ordinary(self.trials, self._families) | chosen

    def argument(self, index: int, reach: int, *, wild: Array | None = None) -> Store:
        """A control gets up to `reach` above its least value, except in the `wild` trials."""
        numbers = self.numbers
        parameter, given = numbers.parameters[index], numbers.given.get(index)
        name, type = parameter.name, parameter.type
        if isinstance(given, Value):
            data, marks = moved(lambda x: np.resize(x, (self.trials, x.shape[1])), given)
            return Store(name, type.scalar, data, fixed=True, marks=marks)
        if index in numbers.controls:
            data = self._small(type, numbers.controls[index], reach)
            if wild is not None:
                free = self._any(index)
                near = [each for each in numbers.aims.of_parameter(index) if 0 < each <= _NEAR_AIM]
                data = np.where(wild[:, None] | np.isin(free, near), free, data)
        elif given is None and type.is_integer and not self.tame:
            data = self._any(index)
        else:
            data = self.values(type.scalar, type.lanes, given)
        if given is None:
            data = self._as_promised(parameter, data, is_control=index in numbers.controls)
        return Store(name, type.scalar, data, fixed=given is not None)

    def for_each_lane(self, store: Store, index: int) -> Store:
        """A kernel's arguments are the same in all lanes; another function's need not be."""
        program, parameter = self.numbers.program, self.numbers.parameters[index]
        threads = program.threads
        uniform = program.function.is_kernel or "inreg" in parameter.attributes
        if threads == 1 or uniform or store.fixed or index in self.numbers.controls:
            return store
        different = _LANES_ALIKE if self.tame and not threads % _LANES_ALIKE else threads
        data = self.values(store.element, different * parameter.type.lanes)
        return store._replace(data=np.tile(data, threads // different), threads=threads)

    def values(self, element: Type, count: int, given: Given | None = None) -> Array:
        random, shape, numbers = self.random, (self.trials, count), self.numbers
        assert given is None or isinstance(given, Range)
        with np.errstate(all="ignore"):
            if not element.format:
                if given or self.tame:
                    low, high = map(int, given or Range(0, 3))
                    return wrapped(random.integers(low, high, shape, endpoint=True), element.bits)
                aims = list(numbers.aims.elsewhere)
                return samples.integers(random, element.bits, shape, numbers.integers, aims)
            if given:
                share = random.random(shape)
                return np.asarray(given.low * (1 - share) + given.high * share, dtype_of(element))
            return self._floats(element.format, count).astype(dtype_of(element))

    def _floats(self, format: FloatFormat, count: int) -> Array:
        """A draw costs the same for a few numbers as for thousands, so like arguments share one."""
        if not (spare := self._spare[format, count]):
            types = (each.type for each in self.numbers.parameters)
            arguments = max(1, sum((each.format, each.lanes) == (format, count) for each in types))
            rows = self.trials + (-self.trials % len(self._families) if arguments > 1 else 0)
            shared = np.tile(np.resize(self._shared, (rows, 2)), (arguments, 1))
            drawn = samples.floats(
                self.random, format, count, self.numbers.floats, shared, self._families
            )
            spare += list(drawn.reshape(arguments, rows, count)[:, : self.trials])
        return spare.pop()

    def _small(self, type: Type, least: int, reach: int) -> Array:
        shape = self.trials, type.lanes
        most = self.random.choice([5, abs(reach)], shape)
        most[:FEWEST_TRIALS:2] = abs(reach)  # so that even a few trials go round a loop
        steps = self.random.integers(0, most + 1)
        steps[0] = abs(reach)  # so that a footprint covers the largest
        return wrapped(least + steps * np.sign(reach), type.scalar.bits)

    def _any(self, index: int) -> Array:
        numbers, type = self.numbers, self.numbers.parameters[index].type
        shape, aims = (self.trials, type.lanes), numbers.aims.of_parameter(index)
        data = samples.integers(self.random, type.scalar.bits, shape, numbers.integers, aims)
        alike = [x for x in self._integers if (x.shape, x.dtype) == (data.shape, data.dtype)]
        if alike:
            data = samples.related(self.random, type.scalar.bits, data, alike, numbers.integers)
        self._integers.append(data)
        return data

    def _as_promised(self, parameter: Parameter, data: Array, *, is_control: bool) -> Array:
        ruled_out = excluded(parameter.attributes, data)
        if not ruled_out.any():
            return data
        if (bounds := parameter.attributes.ranges) and (not is_control or ruled_out.all()):
            bits, low, count = bounds[0]
            return np.where(ruled_out, wrapped(data % max(count, 1) + low, bits), data)
        if ruled_out.all():
            return data
        return np.where(ruled_out, self.random.choice(data[~ruled_out], data.shape), data)
