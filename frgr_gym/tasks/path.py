"""Walking a shortest path in a graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.generators.routes import routes
from frgr_gym.support import checks
from frgr_gym.support.compiled import kernel
from frgr_gym.support.errors import InputError

POSITION, GOAL, DISTANCE = range(3)  # the columns of state["route"]; the distance is the one at the start


class Path(SequentialTask):
    """Walk from a start to a goal along a shortest path of an undirected graph.

    Each of n random points in the unit square links to its k nearest, for its own k uniform in 1..max(1, ⌊0.3n⌋). The
    distance is uniform in 1..min(5, n−1), and graphs are drawn until one has a pair that far apart.

    Observation: `unary` (n, 2): IsStart (where the agent now stands), IsEnd. `binary` (n, n, 1): HasEdge.

    Action: `j` moves to node j. The mask holds the neighbours.

    End: Solved at the goal. The horizon is the distance, and is part of the task: reaching it unsolved terminates.
    With `horizon=` it truncates.

    Instance: `{"edges": [[0, 1], [1, 2], [1, 3]], "start": 0, "goal": 3}`: each edge once, and a goal within reach.

    Expert: Follows a shortest path.

    Arguments: `n=10`, `distance`, `horizon`, `generator`. The papers test at `distance=4`. A distance that a bounded
    number of draws does not find raises at `reset`.
    """

    name = "Path"
    limit_terminates = True
    viewer = "frgr_gym.rendering.path:PathViewer"
    predicates: Mapping[str, Sequence[str]] = {"unary": ("IsStart", "IsEnd"), "binary": ("HasEdge",)}

    def __init__(self, n: int | None = None, distance: int | None = None, **arguments: Any) -> None:
        super().__init__(n, **arguments)
        if distance is not None:
            distance = checks.integer(f"With n={self.n}, distance", distance, 1, self.n - 1)
            if self.generator is not None:
                raise InputError("distance is an option of Path's own generator. Give distance or generator, not both.")
        self.distance = distance

    def draw(self, rng: np.random.Generator, count: int) -> State:
        edges, route = routes(rng, count, self.n, self.distance)
        return {"edges": edges, "route": route}

    def observe(self, state: State) -> dict[str, np.ndarray]:
        return {"unary": _ends(state["route"], self.n), "binary": state["edges"][..., None].copy()}

    def mask(self, state: State) -> np.ndarray:
        return _neighbours(state["edges"], state["route"])

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        state["route"][:, POSITION][rows] = actions

    def solved(self, state: State) -> np.ndarray:
        return _arrived(state["route"])

    def default_horizon(self, state: State) -> np.ndarray:
        return state["route"][:, DISTANCE]

    def expert(self, state: State) -> np.ndarray:
        distances = _distances(state["edges"], state["route"])
        return np.where(self.mask(state), distances, self.n).argmin(axis=1)

    def describe(self, action: int) -> str:
        return f"go to node {action}"

    def parse(self, instance: Instance) -> State:
        pairs, start, goal = checks.fields(instance, "edges", "start", "goal")
        edges = checks.relation("'edges'", pairs, 2, self.n)
        checks.irreflexive("'edges'", edges)
        start, goal = checks.integer("'start'", start, 0, self.n - 1), checks.integer("'goal'", goal, 0, self.n - 1)
        edges, route = np.array([edges | edges.T]), np.array([[start, goal, 0]], np.int64)
        route[0, DISTANCE] = _distances(edges, route)[0, start]
        if route[0, DISTANCE] == self.n:
            raise InputError(f"The goal {goal} is unreachable from the start {start}. Add edges that join them.")
        return {"edges": edges, "route": route}

    def size_of(self, instance: Instance) -> int:
        return checks.objects_named(instance)

    def to_instance(self, state: State, row: int = 0) -> Instance:
        start, goal, _ = state["route"][row].tolist()
        return {"edges": np.argwhere(np.triu(state["edges"][row])).tolist(), "start": start, "goal": goal}


@kernel
def _ends(route: np.ndarray, n: int) -> np.ndarray:
    facts = np.zeros((len(route), n, 2), np.int8)
    for row in range(len(route)):
        facts[row, route[row, POSITION], 0] = facts[row, route[row, GOAL], 1] = 1
    return facts


@kernel
def _neighbours(edges: np.ndarray, route: np.ndarray) -> np.ndarray:
    mask = np.empty(edges.shape[:2], np.int8)
    for row in range(len(edges)):
        position = route[row, POSITION]
        for node in range(edges.shape[1]):
            mask[row, node] = edges[row, position, node]
    return mask


@kernel
def _arrived(route: np.ndarray) -> np.ndarray:
    arrived = np.empty(len(route), np.bool_)
    for row in range(len(route)):
        arrived[row] = route[row, POSITION] == route[row, GOAL]
    return arrived


@kernel
def _distances(edges: np.ndarray, route: np.ndarray) -> np.ndarray:
    """(batch, n): each node's distance to the goal, or n where there is no path."""
    count, n = edges.shape[:2]
    distances, queue = np.full((count, n), n), np.empty(n, np.int64)
    for row in range(count):
        queue[0] = route[row, GOAL]
        distances[row, queue[0]] = 0
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for other in range(n):
                if edges[row, node, other] and distances[row, other] == n:
                    distances[row, other] = distances[row, node] + 1
                    queue[tail] = other
                    tail += 1
    return distances
