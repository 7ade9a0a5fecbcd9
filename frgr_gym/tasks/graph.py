"""Properties of nodes and of pairs in undirected graphs."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.generators.graphs import coloured_graphs, nearest_graphs, random_graphs
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError
from frgr_gym.tasks.relations import atoms, compose, distinct

GRAPHS = {"random": random_graphs, "nearest": nearest_graphs}


class GraphTask(OneStepTask):
    """Each ordered pair of nodes is linked with a probability p that is uniform in [0, 0.3], and links hold both ways.

    Observation: `binary` (n, n, 1): HasEdge.

    Instance: `{"facts": {"HasEdge": [[0, 1], [1, 0]]}}`: each edge in both directions.

    Arguments: `n=10`, `generator`. The papers test at n = 10 and 20.
    """

    predicates: Mapping[str, Sequence[str]] = {"binary": ("HasEdge",)}
    graphs = "random"

    def draw(self, rng: np.random.Generator, count: int) -> State:
        return {"binary": GRAPHS[self.graphs](rng, count, self.n)[..., None]}

    def parse(self, instance: Instance) -> State:
        state = super().parse(instance)
        edges = state["binary"][0, ..., 0]
        checks.irreflexive("HasEdge", edges)
        if len(one_way := np.argwhere(edges > edges.T)):
            x, y = one_way[0]
            raise InputError(f"HasEdge has [{x}, {y}] but not [{y}, {x}]. Give each edge in both directions.")
        return state


class OutDegree(GraphTask):
    """x has exactly k neighbours (`k=1`). The ids 1-OutDegree and 2-OutDegree set k."""

    def __init__(self, n: int | None = None, k: int = 1, **arguments: Any) -> None:
        super().__init__(n, **arguments)
        self.k = checks.integer("k", k, 0, self.max_n)
        self.name = f"{self.k}-OutDegree"

    def target(self, state: State) -> np.ndarray:
        return atoms(state["binary"][..., 0].sum(axis=2) == self.k)


class Connectivity(GraphTask):
    """x ≠ y, and a path of at most k edges joins them (`k=4`). The diagonal is false, and is not scored. The ids
    4-Connectivity and 6-Connectivity set k. The latter also sets `graphs="nearest"`: Path's graphs, with p uniform in
    [0.1, 0.3] in place of 0.3."""

    action_arity = 2

    def __init__(self, n: int | None = None, k: int = 4, graphs: str = "random", **arguments: Any) -> None:
        super().__init__(n, **arguments)
        self.k = checks.integer("k", k, 1, self.max_n)
        self.graphs = checks.choice("kind of graphs", graphs, GRAPHS)
        self.name = f"{self.k}-Connectivity"

    @cached_property
    def scored(self) -> np.ndarray:
        return distinct(self.n).ravel()

    def target(self, state: State) -> np.ndarray:
        others = self.scored.reshape(self.n, self.n)
        within = one_step = (state["binary"][..., 0] != 0) | ~others
        for bit in f"{self.k:b}"[1:]:  # the k-th power, by squaring
            within = compose(within, within)
            if bit == "1":
                within = compose(within, one_step)
        return atoms(within & others)


class AdjacentToRed(GraphTask):
    """x or one of its neighbours is red. Adds `unary` (n, 4): IsRed, IsGreen, IsBlue, IsYellow, one uniform colour a
    node."""

    name = "AdjacentToRed"
    predicates: Mapping[str, Sequence[str]] = {
        "unary": ("IsRed", "IsGreen", "IsBlue", "IsYellow"),
        "binary": ("HasEdge",),
    }

    def draw(self, rng: np.random.Generator, count: int) -> State:
        edges, colours = coloured_graphs(rng, count, self.n, len(self.predicates["unary"]))
        return {"unary": colours, "binary": edges[..., None]}

    def target(self, state: State) -> np.ndarray:
        red = state["unary"][..., :1] != 0
        return atoms(red | compose(state["binary"][..., 0], red))
