"""Which units a machine has, what each one reads, and where its weights are."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from agents.nlm.tuples import count_cells
from frgr_gym import InputError
from frgr_gym.support.checks import integer

MAX_DEPTH = 256
MAX_BREADTH = 5
MAX_WIDTH = 1024
MAX_PREDICATES = 65_536
MAX_MATRIX_ENTRIES = 2**26  # a unit's weights are laid out once for each ordering of its objects


@dataclass(frozen=True, eq=False)
class Source:
    """Some predicates of one arity: the machine's input, or what a unit infers."""

    arity: int
    channels: int


@dataclass(frozen=True, eq=False)
class Unit(Source):
    """A linear map and a sigmoid over predicates of the arity below, its own arity and the arity above."""

    layer: int
    expanded: tuple[Source, ...]
    same: tuple[Source, ...]
    reduced: tuple[Source, ...]

    @property
    def name(self) -> str:
        return f"layer{self.layer}.arity{self.arity}"

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.expanded + self.same + self.reduced

    @property
    def gathered(self) -> int:
        """The channels it reads under one transposition of the objects. A reduction gives two for one: ∃ and ∀."""
        return sum(source.channels for source in self.sources + self.reduced)

    @property
    def columns(self) -> int:
        return math.factorial(self.arity) * self.gathered

    def first_columns(self) -> Iterator[tuple[Source, int]]:
        """Each source, with where its channels start among the gathered ones."""
        column = 0
        for source in self.sources:
            yield source, column
            column += source.channels * (2 if source.arity > self.arity else 1)


class Structure:
    """The units that some output depends on, in an order in which they can be run."""

    def __init__(
        self, inputs: Mapping[int, int], outputs: Iterable[int], depth: int, breadth: int, width: int, residual: bool
    ) -> None:
        depth, width = integer("depth", depth, 1, MAX_DEPTH), integer("width", width, 1, MAX_WIDTH)
        self.breadth = integer("breadth", breadth, 1, MAX_BREADTH)
        if not isinstance(inputs, Mapping) or not isinstance(outputs, Iterable):
            raise InputError("Give inputs as {arity: predicates} and outputs as a list of arities: {2: 4} and [1].")
        input_arity = "An input's arity (at most the breadth)"
        counts = {
            integer(input_arity, r, 0, breadth): integer("Predicates", c, 0, MAX_PREDICATES) for r, c in inputs.items()
        }
        self.inputs = {r: Source(r, counts[r]) for r in sorted(counts) if counts[r]}
        arities = sorted({integer("An output's arity (at most the breadth)", r, 0, breadth) for r in outputs})
        if not any(self.inputs) or not arities:
            raise InputError(f"A machine needs an input of arity 1 or more and an output; got {inputs} and {outputs}.")

        units, last_layer = self._stack(depth, width, residual)
        for r in arities:
            if r not in last_layer:
                raise InputError(f"No input reaches arity {r} in {depth} layer(s): each moves one arity. Go deeper.")
        self.outputs = {r: last_layer[r] for r in arities}

        needed = {source for sources in self.outputs.values() for source in sources}
        for unit in reversed(units):
            if unit in needed:
                needed.update(unit.sources)
        self.units = [unit for unit in units if unit in needed]

        # One flat vector holds the units in turn: the weight matrix, row by row, then the bias.
        self.offsets: dict[Unit, int] = {}
        self.size = 0
        for unit in self.units:
            self.offsets[unit] = self.size
            self.size += unit.channels * (unit.columns + 1)
        if sum(max(width, 8) * unit.columns * math.factorial(unit.arity) for unit in self.units) > MAX_MATRIX_ENTRIES:
            raise InputError(f"A machine of {self.size:,} weights is too large. Lower its depth, breadth or width.")

    def _stack(self, depth: int, width: int, residual: bool) -> tuple[list[Unit], dict[int, tuple[Source, ...]]]:
        units: list[Unit] = []
        known: dict[int, tuple[Source, ...]] = {r: (source,) for r, source in self.inputs.items()}
        for layer in range(depth):
            candidates = [
                Unit(r, width, layer, known.get(r - 1, ()), known.get(r, ()), known.get(r + 1, ()))
                for r in range(self.breadth + 1)
            ]
            new = [unit for unit in candidates if unit.sources]
            known = {unit.arity: (*unit.same, unit) if residual else (unit,) for unit in new}
            units += new
        return units, known

    @property
    def output_channels(self) -> dict[int, int]:
        return {r: sum(source.channels for source in sources) for r, sources in self.outputs.items()}

    @property
    def top_arity(self) -> int:
        return max(source.arity for source in (*self.inputs.values(), *self.units))

    def cells(self, n: int) -> list[int]:
        """How many an instance of n objects has, at each arity."""
        return [count_cells(n, r, r <= max(self.outputs)) for r in range(self.top_arity + 1)]
