"""Neighbourhoods, and the tensors that show them to a machine.

A root's neighbourhood is its *core* (itself, its nearest entities, the constants and its witnesses) and the ends of its
routes, each with a path to it and its own witnesses. A machine's cost grows with the square or cube of its number of
objects, so the ends outside the core are divided among several subgraphs, each of which repeats the core. An entity is
new in one of them, and an atom is queried where one of its entities is new and all are candidates.

The root is a subgraph's first object. Fixing it lowers by one the arity that a rule needs: uncle(C, Y) is unary in Y.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from agents.neighbourhoods.conditions import Condition, Witnesses
from agents.neighbourhoods.graph import Graph, TooManyPaths, expand_ranges, isin_sorted
from agents.neighbourhoods.nearest import PADDING, nearest
from agents.neighbourhoods.routes import MAX_CANDIDATES, Route, follow
from frgr_gym import ARITY, InputError

ROOTS_AT_ONCE = 4096
MAX_SLOTS = 400_000_000  # in all the subgraphs that are kept for training
SHOWN, QUERIED_ELSEWHERE, NEW = 0, 1, 2  # an entity's status in a subgraph
VARIABLES = "XYZ"
KEYS = {arity: key for key, arity in ARITY.items()}


@dataclass(frozen=True)
class Extent:
    """Which entities go into a root's subgraphs."""

    nearest: int  # in the core, and about as many more in each subgraph
    routes: list[Route]
    ends_only: bool  # whether the rest of the core is only shown, and not queried
    conditions: Sequence[Condition] = ()
    paired: bool = False  # whether each two parts of a neighbourhood make a subgraph, for a ternary target

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        conditions = list(map(Condition.from_json, saved.get("conditions", ())))
        return cls(
            saved["nearest"],
            list(map(tuple, saved["routes"])),
            saved["ends_only"],
            conditions,
            saved.get("paired", False),
        )


class Subgraphs(NamedTuple):
    entities: np.ndarray  # (subgraphs, slots), with PADDING in the last slots
    status: np.ndarray  # (subgraphs, slots)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.entities)

    @property
    def present(self) -> np.ndarray:
        return self.entities != PADDING

    def select(self, which: np.ndarray) -> Self:
        """Some subgraphs, with no more slots than they need."""
        slots = (self.entities[which] != PADDING).sum(axis=1).max(initial=1)
        return type(self)(self.entities[which, :slots], self.status[which, :slots])

    def widened(self, slots: int) -> Self:
        entities, status = (((0, 0), (0, slots - x.shape[1])) for x in self)
        return type(self)(np.pad(self.entities, entities, constant_values=PADDING), np.pad(self.status, status))


class Sampler:
    """Makes the subgraphs of one database."""

    def __init__(self, graph: Graph, extent: Extent) -> None:
        self.graph, self.extent, self._witnesses = graph, extent, Witnesses(graph, extent.conditions)

    def in_parts(self, roots: np.ndarray) -> Iterator[tuple[int, Subgraphs]]:
        """A number of the roots at a time, with their subgraphs. Where they have many candidates, a part is smaller."""
        count = ROOTS_AT_ONCE
        while len(roots):
            try:
                subgraphs = self._sample(roots[:count])
            except TooManyPaths:
                if count == 1:
                    raise InputError(
                        f"{self.graph.names[roots[0]]!r} has over {MAX_CANDIDATES:,} candidates for "
                        f"{self.graph.schema.target!r}. Split the facts into smaller parts."
                    ) from None
                count = (min(count, len(roots)) + 1) // 2
                continue
            yield min(count, len(roots)), subgraphs
            roots, count = roots[count:], min(2 * count, ROOTS_AT_ONCE)

    def sample(self, roots: np.ndarray) -> Subgraphs:
        """The subgraphs of some roots, all at once."""
        parts, count = [], 0
        for _, part in self.in_parts(roots):
            parts.append(part)
            if (count := count + part.entities.size) > MAX_SLOTS:
                raise InputError(
                    f"{len(roots):,} entities have too many candidates for {self.graph.schema.target!r} to train on "
                    "them all. Learn from fewer, with --examples."
                )
        slots = max(part.entities.shape[1] for part in parts)
        return Subgraphs(*map(np.concatenate, zip(*(part.widened(slots) for part in parts), strict=True)))

    def needs_pairs(self, answers: np.ndarray) -> bool:
        """Whether the two ends of some ternary answer are both candidates, with neither on the path to the other."""
        for root, *ends in answers.tolist():
            beyond = self._paths(np.array([root]))[1]
            rows = beyond[np.isin(beyond[:, 0], ends)]
            if len(rows) == 2 and root not in ends and not np.isin(rows[:, 1:], ends).any():
                return True
        return False

    def _sample(self, roots: np.ndarray) -> Subgraphs:
        graph, extent = self.graph, self.extent
        near = nearest(graph, roots, min(extent.nearest, graph.size))
        constants = np.tile(graph.constants, (len(roots), 1))
        core = _distinct(np.column_stack([near, constants, self._witnesses.of_roots(roots, MAX_CANDIDATES)]))
        owners, beyond = self._paths(roots)
        outside = ~isin_sorted(owners[:, None] * graph.size + beyond, np.sort(_keys(graph, core), None))
        outside &= beyond != PADDING

        # Each end goes into one part of its root's neighbourhood, with all that comes with it.
        costs = outside.sum(axis=1) * outside[:, 0]
        before = np.cumsum(costs) - costs
        parts = (before - before[np.searchsorted(owners, owners)]) // np.maximum(extent.nearest, costs.max(initial=0))
        parts *= outside[:, 0]  # an end in the core is queried in the first subgraph, and needs its path there
        counts = np.ones(len(roots), int)
        np.maximum.at(counts, owners, parts + 1)
        root_of, part = expand_ranges(np.zeros_like(counts), counts)
        keys = ((np.cumsum(counts) - counts)[owners] + parts)[:, None] * graph.size + beyond

        extras = np.unique(keys[outside])
        subgraph, entity = np.divmod(extras, graph.size)
        slot = np.arange(len(extras)) - np.searchsorted(subgraph, subgraph)
        slot += (core != PADDING).sum(axis=1)[root_of[subgraph]]
        entities = np.full((len(part), max(core.shape[1], slot.max(initial=0) + 1)), PADDING, np.int32)
        entities[:, : core.shape[1]] = core[root_of]
        in_core = entities != PADDING
        entities[subgraph, slot] = entity

        ends = isin_sorted(root_of[:, None] * graph.size + entities, owners * graph.size + beyond[:, 0])
        ends &= entities != PADDING
        queried = ends | in_core
        if extent.ends_only:
            queried[:, 1:] = (ends | np.isin(entities, graph.constants))[:, 1:]
        status = (queried * np.where(in_core & (part == 0)[:, None], NEW, QUERIED_ELSEWHERE)).astype(np.int8)
        status[subgraph, slot] += isin_sorted(extras, np.sort(keys[:, 0]))
        if extent.paired:
            entities, status = _pair_up(graph, Subgraphs(entities, status), np.cumsum(counts)[root_of], part)
        if (more := self._witnesses.of_members(entities)).size:
            entities = _distinct(np.column_stack([entities, more])).astype(np.int32)
        return Subgraphs(entities, status).widened(max(entities.shape[1], status.shape[1]))

    def _paths(self, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each end of a route, in order: its root's place; and the end, a path to it and its witnesses."""
        parts, room = [np.zeros((0, 2), int)], MAX_CANDIDATES
        for route in self.extent.routes:
            parts.append(follow(self.graph, route, roots, room))
            room -= len(parts[-1])
        width = max(part.shape[1] for part in parts)
        paths = np.concatenate([part.take(np.arange(width), axis=1, mode="clip") for part in parts])
        paths = paths[np.unique(paths[:, 0] * self.graph.size + paths[:, -1], return_index=True)[1]]
        witnesses = self._witnesses.of_pairs(np.column_stack([roots[paths[:, 0]], paths[:, -1]]), MAX_CANDIDATES)
        return paths[:, 0], _distinct(np.column_stack([paths[:, :0:-1], witnesses]))


def _pair_up(graph: Graph, parts: Subgraphs, stops: np.ndarray, part: np.ndarray) -> Subgraphs:
    """Each part joined to each later one of its root. `stops` has where that root's parts end."""
    numbers = np.arange(parts.count)
    alone = (part == 0) & (stops == numbers + 1)
    first, second = expand_ranges(numbers + ~alone, stops, MAX_CANDIDATES // parts.entities.shape[1])
    both, statuses = (np.column_stack([x[first], x[second]]) for x in parts)
    entities, keys = _distinct(both), _keys(graph, both)
    status = sum(isin_sorted(_keys(graph, entities), np.sort(keys[statuses > x])) for x in (SHOWN, QUERIED_ELSEWHERE))
    return Subgraphs(entities, np.asarray(status, np.int8))


def _distinct(entities: np.ndarray) -> np.ndarray:
    """Each row's entities once, in their order, and then no more PADDING than the fullest row leaves."""
    order = np.argsort(entities, axis=1, kind="stable")
    repeated = np.empty(entities.shape, bool)
    ordered = np.take_along_axis(entities, order, 1)
    np.put_along_axis(repeated, order, np.diff(ordered, axis=1, prepend=PADDING) == 0, 1)
    kept = np.argsort(repeated, axis=1, kind="stable")[:, : (~repeated).sum(axis=1).max(initial=1)]
    return np.take_along_axis(np.where(repeated, PADDING, entities), kept, 1)


def _keys(graph: Graph, entities: np.ndarray) -> np.ndarray:
    """Row × entities + entity."""
    return np.where(entities == PADDING, PADDING, np.arange(len(entities))[:, None] * graph.size + entities)


def atoms(graph: Graph, subgraphs: Subgraphs) -> tuple[np.ndarray, np.ndarray]:
    """(subgraphs, atoms), in the order of a policy's logits: each target atom's key, and whether it is queried here."""
    keys, least = subgraphs.entities[:, :1].astype(int), subgraphs.status[:, :1]
    most = least * (graph.schema.arity == 1)  # a new root is enough only for a unary target
    for _ in range(graph.schema.arity - 1):
        keys = (keys[:, :, None] * graph.size + subgraphs.entities[:, None]).reshape(subgraphs.count, -1)
        least = np.minimum(least[:, :, None], subgraphs.status[:, None]).reshape(subgraphs.count, -1)
        most = np.maximum(most[:, :, None], subgraphs.status[:, None]).reshape(subgraphs.count, -1)
    return keys, (least != SHOWN) & (most == NEW)


def channel_names(graph: Graph) -> dict[str, list[str]]:
    """The predicates of `observe`, by the keys of an observation. C is the root."""

    def properties(letter: str) -> list[str]:
        return [graph.property_name(channel, letter) for channel in range(graph.properties.shape[1])]

    names = {0: properties("C"), 1: [*properties("X"), "X = C"], 2: [], 3: []}
    for arity in graph.by_entity:
        names[arity] += [p.name(VARIABLES[:arity]) for p in graph.by_arity[arity]]
        for place in range(arity):
            letters = VARIABLES[:place] + "C" + VARIABLES[place : arity - 1]
            names[arity - 1] += [p.name(letters) for p in graph.by_arity[arity]]
    return {KEYS[arity]: names[arity] for arity in names if names[arity]}


def observe(graph: Graph, subgraphs: Subgraphs) -> dict[str, np.ndarray]:
    count, slots = subgraphs.entities.shape
    subgraph, slot = np.nonzero(subgraphs.present)
    entity = subgraphs.entities[subgraph, slot]
    keys = subgraph * graph.size + entity
    order = np.argsort(keys)
    keys, slot_of = keys[order], slot[order]

    properties = graph.properties[subgraphs.entities] & subgraphs.present[:, :, None]
    is_root = np.broadcast_to(np.arange(slots)[:, None] == 0, (count, slots, 1))
    parts = {0: [properties[:, 0]] if properties.size else [], 1: [properties, is_root], 2: [], 3: []}
    for arity, indexed in graph.by_entity.items():
        which, fact = expand_ranges(indexed.firsts[entity], indexed.firsts[entity + 1])
        wanted = subgraph[which, None] * graph.size + indexed.tuples[fact]
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        inside = (keys[places] == wanted).all(axis=1)
        dense = np.zeros((count, *[slots] * arity, len(graph.by_arity[arity])), bool)
        dense[subgraph[which[inside]], *slot_of[places[inside]].T, indexed.channels[fact[inside]]] = True
        parts[arity].append(dense)
        parts[arity - 1] += [dense.take(0, axis=1 + place) for place in range(arity)]
    return {KEYS[arity]: np.concatenate(parts[arity], axis=-1) for arity in parts if parts[arity]}
