"""How often a rule is right on the training facts, estimated from as many entities as a fixed effort allows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from agents.datalog import Rule
from agents.datalog.database import Database
from agents.tensorlog.bodies import START, Body, to_rule, variants
from agents.tensorlog.covering import WORTHLESS, measure, not_circular
from agents.tensorlog.graph import Adjacency, Graph
from agents.tensorlog.model import Model
from frgr_gym.facts import Facts
from frgr_gym.support.compiled import kernel, lean_kernel

EFFORT = 20_000  # edges crossed and entities visited, after which no further entity is sampled
NO_ORIGIN = -1


class Estimate(NamedTuple):
    """Scaled up from the sample to all the entities. A rule that is all but never right has 0 for `right`."""

    rule: Rule
    right: float
    derived: float
    paths: float = 0.0  # that an exact count would walk

    @property
    def precision(self) -> float:
        return self.right / self.derived if self.right else 0.0


class Estimator:
    def __init__(self, model: Model, facts: Facts) -> None:
        self.model, self.facts = model, facts
        self.graph = Graph.of(facts, facts.entities, model.operators)
        self.labels = Graph.of(facts, facts.entities, model.heads)
        fans, _, kinds, _ = self.graph.adjacency
        owners = np.arange(len(facts.entities)).repeat(np.diff(fans))
        order = np.lexsort((np.random.default_rng(0).random(len(kinds)), kinds))
        # By operator, the entities that it leads from, shuffled.
        self.subjects = np.split(owners[order], np.searchsorted(kinds[order], np.arange(1, len(model.operators))))
        self.place_of = np.full(len(facts.entities), -1)
        self.frontiers = np.empty((2, len(facts.entities), 3))
        self.cache: dict[tuple[Body, int], Estimate] = {}

    @cached_property
    def database(self) -> Database:
        return Database(self.facts)

    def __call__(self, body: Body, query: int) -> Estimate:
        if (body, query) not in self.cache:
            self.cache[body, query] = self._estimate(body, query)
        return self.cache[body, query]

    def _estimate(self, body: Body, query: int) -> Estimate:
        operators, head = self.model.operators, self.model.heads[query]
        rule = to_rule(body, operators, head)
        path: list[int] = []
        while body.operator >= 0:
            path, (body,) = [body.operator, *path], body.parts
        if body != START or head.arity == 1:
            return Estimate(*measure(rule, self.database))
        # As in `not_circular`, a path may neither start nor end with the fact that it concludes.
        moves = [step for step, kind in enumerate(path) if operators[kind].moves]
        first, last = (moves[end] if moves and operators[path[moves[end]]] == head else -1 for end in (0, -1))
        graphs = (self.graph.adjacency, self.labels.adjacency)
        subjects = self.subjects[path[0]]
        counts, paths = _sample(*graphs, query, np.array(path), first, last, subjects, self.place_of, self.frontiers)
        (wrong, right), (wrong_loops, right_loops) = counts.tolist()
        if wrong_loops and not right_loops:
            rule, wrong_loops = variants(rule)[-1], 0
        right, wrong = right + right_loops, wrong + wrong_loops
        return Estimate(not_circular(rule), right * (wrong <= WORTHLESS * right), right + wrong, paths)


@lean_kernel
def _span(graph: Adjacency, entity: int, kind: int) -> tuple[int, int]:
    """Where the entity's edges under one operator start, and where they end."""
    start, end = 0, 0
    for fan in range(graph.fans[entity], graph.fans[entity + 1]):
        if graph.kinds[fan] == kind:
            start, end = graph.starts[fan], graph.starts[fan + 1]
    return start, end


@kernel
def _sample(
    graph: Adjacency,
    labels: Adjacency,
    query: int,
    path: np.ndarray,
    first: int,
    last: int,
    subjects: np.ndarray,
    place_of: np.ndarray,
    frontiers: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The path's conclusions by [is a loop, is right], and the partial paths on the way, both scaled up.

    A frontier's rows are an entity, its number of paths, and its origin: where they all were after step `first`.
    """
    counts, paths, effort, sampled = np.zeros((2, 2)), 0.0, 0, 0
    old, new = frontiers[0], frontiers[1]
    while sampled < len(subjects) and effort < EFFORT:
        subject, size = subjects[sampled], 1
        old[0, 0], old[0, 1], old[0, 2] = subject, 1, NO_ORIGIN
        for step, kind in enumerate(path):
            found = 0
            for place in range(size):
                entity, ways = int(old[place, 0]), old[place, 1]
                if step == last and entity == subject:
                    continue
                start, end = _span(graph, entity, kind)
                targets = graph.targets[start:end]
                effort, paths = effort + 1 + len(targets), paths + ways * len(targets)
                for target in targets:
                    origin = target if step == first else old[place, 2]
                    if place_of[target] < 0:
                        place_of[target], new[found, 0], new[found, 1], new[found, 2] = found, target, 0, origin
                        found += 1
                    new[place_of[target], 1] += ways
                    if new[place_of[target], 2] != origin:
                        new[place_of[target], 2] = NO_ORIGIN
            for place in range(found):
                place_of[int(new[place, 0])] = -1
            old, new, size = new, old, found
        start, end = _span(labels, subject, query)
        answers = labels.targets[start:end]
        for answer in answers:
            place_of[answer] = 0
        for place in range(size):
            entity = int(old[place, 0])
            if entity != old[place, 2]:
                counts[int(entity == subject), int(place_of[entity] == 0)] += 1
        for answer in answers:
            place_of[answer] = -1
        sampled += 1
    scale = len(subjects) / max(sampled, 1)
    return counts * scale, paths * scale
