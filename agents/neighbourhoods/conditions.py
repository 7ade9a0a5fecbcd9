"""Conditions, and their witnesses: the entities that make them true.

A condition is a short conjunctive query about a root or a candidate answer, such as `attends(A, C), allergic(A)`. A
machine's ∃ and ∀ see only a subgraph. If that holds a witness of each condition that is true in the database, they give
the answer that they would give on all of it, however many neighbours an entity has.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from agents.neighbourhoods.graph import Graph, Hops, expand_ranges, isin_sorted
from agents.neighbourhoods.nearest import PADDING

NONE, ROOT, END = -1, 0, 1  # the anchors of a condition: the root, and the candidate at the end of a route
WITNESSES = 2  # of a condition, since a machine can tell one entity from two


class Feature(NamedTuple):
    """An entity has this value in a channel of `Graph.properties`; or, given a step, one of its neighbours has."""

    step: int
    channel: int  # NONE: any neighbour will do
    value: bool

    def neighbours(self, graph: Graph) -> np.ndarray:
        """The rows of its step that make it true."""
        rows = graph.hops(self.step).rows
        return rows if self.channel == NONE else rows[graph.properties[rows[:, -1], self.channel] == self.value]

    def truth(self, graph: Graph) -> np.ndarray:
        if self.step == NONE:
            return graph.properties[:, self.channel] == self.value
        return np.bincount(self.neighbours(graph)[:, 0], minlength=graph.size) > 0


class Literal(NamedTuple):
    place: int  # in a path, which starts with the anchor
    feature: Feature
    holds: bool


class Condition(NamedTuple):
    """A path of distinct entities from an anchor, with literals on them."""

    start: int
    steps: tuple[int, ...]
    stop: int = NONE  # the anchor at which the path must end
    negated: bool = False  # whether the last step, to that anchor, must not be a fact
    literals: tuple[Literal, ...] = ()

    @classmethod
    def from_json(cls, saved: Sequence) -> Self:
        start, steps, stop, negated, literals = saved
        return cls(start, tuple(steps), stop, negated, tuple(Literal(k, Feature(*f), x) for k, f, x in literals))


def match(
    graph: Graph, condition: Condition, hops: Sequence[Hops], anchors: np.ndarray, limit: float, every: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The paths along `hops` for some (root, end) pairs: the pair's row, in order, and the path.

    Unless `every`, only one path to each entity is followed further.
    """
    starts, closed = anchors[:, condition.start], condition.stop != NONE
    paths = np.unique(starts)[:, None]
    for keys, rows in hops[: len(hops) - closed]:
        which, row = expand_ranges(*_block(graph, keys, paths[:, -1]), limit)
        distinct = (paths[which] != rows[row, -1:]).all(axis=1)
        paths = np.column_stack([paths[which[distinct]], rows[row[distinct], 1:]])
        if not every:
            paths = paths[np.unique(paths[:, 0] * graph.size + paths[:, -1], return_index=True)[1]]
    wanted, keys = starts, paths[:, 0]
    if closed:
        wanted = starts * graph.size + anchors[:, condition.stop]
        paths = _close(graph, paths, hops[-1], np.unique(wanted), condition.negated, limit)
        keys, paths = _sorted(paths[:, 0] * graph.size + paths[:, -1], paths)
    first, last = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
    pair, row = expand_ranges(first, last if every else np.minimum(last, first + WITNESSES), limit)
    return pair, paths[row]


def _close(graph: Graph, paths: np.ndarray, hops: Hops, wanted: np.ndarray, negated: bool, limit: float) -> np.ndarray:
    """Take the last step. A path tries its next facts or its wanted ends, whichever are fewer, so hubs stay cheap."""
    facts, ends = _block(graph, hops.keys, paths[:, -1]), _block(graph, wanted, paths[:, 0])
    forward = (facts[1] - facts[0] < ends[1] - ends[0]) & (not negated)
    which, row = expand_ranges(facts[0], np.where(forward, facts[1], facts[0]), limit)
    hit = isin_sorted(paths[which, 0] * graph.size + hops.rows[row, -1], wanted)

    asked, end = expand_ranges(ends[0], np.where(forward, ends[0], ends[1]), limit)
    keys = paths[asked, -1] * graph.size + wanted[end] % graph.size
    if negated:
        absent = ~isin_sorted(keys, hops.keys)
        paths = np.column_stack([paths[asked[absent]], keys[absent] % graph.size])
    else:
        found, fact = expand_ranges(np.searchsorted(hops.keys, keys), np.searchsorted(hops.keys, keys, "right"), limit)
        which, row = np.concatenate([which[hit], asked[found]]), np.concatenate([row[hit], fact])
        paths = np.column_stack([paths[which], hops.rows[row, 1:]])
    return paths[(paths[:, 1:-1] != paths[:, -1:]).all(axis=1)]


def _block(graph: Graph, keys: np.ndarray, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The range of the sorted keys of pairs that start with each entity."""
    return np.searchsorted(keys, entities * graph.size), np.searchsorted(keys, (entities + 1) * graph.size)


def _sorted(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    return keys[order], rows[order]


class Witnesses:
    """Finds witnesses in one database. Each answer is a row of entities, with PADDING where there is none."""

    def __init__(self, graph: Graph, conditions: Sequence[Condition]) -> None:
        self._graph, self._hops = graph, {condition: _reduce(graph, condition) for condition in conditions}
        literals = [literal for condition in conditions for literal in condition.literals]
        self._neighbour = {x.feature: _first_neighbours(graph, x.feature) for x in literals if x.feature.step != NONE}
        self._denied = sorted({x.feature for x in literals if not x.holds} & self._neighbour.keys())

    def of_roots(self, roots: np.ndarray, limit: float) -> np.ndarray:
        return self._find([x for x in self._hops if END not in (x.start, x.stop)], roots[:, None], limit)

    def of_pairs(self, anchors: np.ndarray, limit: float) -> np.ndarray:
        return self._find([x for x in self._hops if END in (x.start, x.stop)], anchors, limit)

    def of_members(self, entities: np.ndarray) -> np.ndarray:
        """An entity that is shown without its guardian would pass for a witness of "has no guardian"."""
        found = [self._neighbour[feature][entities].reshape(len(entities), -1) for feature in self._denied]
        return np.column_stack([entities[:, :0], *found])

    def _find(self, conditions: list[Condition], anchors: np.ndarray, limit: float) -> np.ndarray:
        columns = [anchors[:, :0]]
        for condition in conditions:
            pair, paths = match(self._graph, condition, self._hops[condition], anchors, limit, every=False)
            shown = [paths[:, 1 : paths.shape[1] - (condition.stop != NONE)]]
            shown += [self._neighbour[x][paths[:, k]] for k, x, holds in condition.literals if holds and x.step != NONE]
            entities = np.column_stack(shown)
            table = np.full((len(anchors), WITNESSES, entities.shape[1]), PADDING)
            table[pair, np.arange(len(pair)) - np.searchsorted(pair, pair)] = entities
            columns.append(table.reshape(len(anchors), WITNESSES * entities.shape[1]))
        return np.column_stack(columns)


def _reduce(graph: Graph, condition: Condition) -> list[Hops]:
    """Each step's facts that can lead to a match, by semi-joins from the last step back.

    A path with a free end needs only a few of an entity's facts, which keeps a hub from being searched for each member.
    """
    place = sum(graph.steps[step][0].arity - 1 for step in condition.steps) + 1
    reduced, alive = list[Hops](), np.ones(graph.size, bool)
    if condition.negated:
        reduced.append(graph.hops(condition.steps[-1]))
        place -= 1
    for step in reversed(condition.steps[: len(condition.steps) - condition.negated]):
        keys, rows = graph.hops(step)
        place -= rows.shape[1] - 1
        kept = alive[rows[:, -1]]
        for literal in condition.literals:
            if 0 < (column := literal.place - place + 1) < rows.shape[1]:
                kept &= literal.feature.truth(graph)[rows[:, column]] == literal.holds
        keys, rows = keys[kept], rows[kept]
        if condition.stop == NONE:
            few = np.arange(len(keys)) - _block(graph, keys, rows[:, 0])[0] < WITNESSES + len(condition.steps)
            keys, rows = keys[few], rows[few]
        reduced.insert(0, Hops(keys, rows))
        alive = np.bincount(rows[:, 0], minlength=graph.size) > 0
    return reduced


def _first_neighbours(graph: Graph, feature: Feature) -> np.ndarray:
    """By entity, the rest of a fact that makes the feature true. A last row of PADDING answers for PADDING."""
    rows = feature.neighbours(graph)
    entities, first = np.unique(rows[:, 0], return_index=True)
    table = np.full((graph.size + 1, rows.shape[1] - 1), PADDING)
    table[entities] = rows[first, 1:]
    return table


def describe(graph: Graph, condition: Condition) -> str:
    """As a rule's body: `attends(A, C), allergic(A)`."""
    letters, path, atoms = iter("ABDEFGHIJKLMNOPQRSTUVWX"), ["CY"[condition.start]], []
    for number, step in enumerate(condition.steps, 1):
        closes = number == len(condition.steps) and condition.stop != NONE
        third = [next(letters) for _ in range(graph.steps[step][0].arity - 2)]
        end = "CY"[condition.stop] if closes else next(letters)
        atoms.append("not " * (closes and condition.negated) + graph.step_name(step, path[-1], end, *third))
        path += [*third, end]
    for place, (step, channel, value), holds in condition.literals:
        if step == NONE:
            atoms.append("not " * (holds != value) + graph.property_name(channel, path[place]))
        elif channel == NONE:
            atoms.append("not " * (not holds) + graph.step_name(step, path[place], "_"))
        else:
            other = next(letters)
            both = f"{graph.step_name(step, path[place], other)}, {'not ' * (not value)}"
            both += graph.property_name(channel, other)
            atoms.append(both if holds else f"not ({both})")
    return ", ".join(atoms)
