"""Neighbourhoods, and the tensors that show them to a machine.

A root's neighbourhood is its *core* (itself, its nearest entities and the constants) and the ends of its routes, with
the entities on the way. A machine's cost grows with the square or cube of its number of objects, so the ends outside
the core are divided among several subgraphs, each of which repeats the core. An entity is new in one of them, and an
atom is queried where one of its entities is new and all are candidates.

The root is a subgraph's first object. Fixing it lowers by one the arity that a rule needs: uncle(C, Y) is unary in Y.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from agents.neighbourhoods.graph import Graph, expand_ranges, isin_sorted
from agents.neighbourhoods.nearest import PADDING, nearest
from agents.neighbourhoods.routes import Route, describe, follow
from frgr_gym import ARITY, InputError

MAX_CANDIDATES = 10_000_000  # at a time
SHOWN, QUERIED_ELSEWHERE, NEW = 0, 1, 2  # an entity's status in a subgraph
VARIABLES = "XYZ"
KEYS = {arity: key for key, arity in ARITY.items()}


@dataclass(frozen=True)
class Extent:
    """Which entities go into a root's subgraphs."""

    nearest: int  # in the core, and about as many more in each subgraph
    routes: list[Route]
    ends_only: bool  # whether the rest of the core is only shown, and not queried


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


def sample(graph: Graph, extent: Extent, roots: np.ndarray) -> Subgraphs:
    """The subgraphs of some roots."""
    near = nearest(graph, roots, min(extent.nearest, graph.size))
    core = np.column_stack([near, np.tile(graph.constants, (len(roots), 1))])
    core[:, near.shape[1] :][isin_sorted(_keys(graph, core[:, near.shape[1] :]), np.sort(_keys(graph, near), None))] = (
        PADDING
    )
    core_keys = np.sort(_keys(graph, core), None)

    paths = _paths(graph, extent.routes, roots)
    owners, beyond = paths[:, 0], paths[:, 1:]
    outside = ~isin_sorted(owners[:, None] * graph.size + beyond, core_keys)
    outside[:, :-1] &= beyond[:, :-1] != beyond[:, 1:]
    costs = outside.sum(axis=1) * outside[:, -1]
    before = np.cumsum(costs) - costs
    parts = (before - before[np.searchsorted(owners, owners)]) // max(extent.nearest, beyond.shape[1])
    parts *= outside[:, -1]  # an end in the core is queried in the first subgraph, and needs its path there

    counts = np.ones(len(roots), int)
    np.maximum.at(counts, owners, parts + 1)
    root_of, part = expand_ranges(np.zeros_like(counts), counts)
    subgraph_of = (np.cumsum(counts) - counts)[owners] + parts
    keys = subgraph_of[:, None] * graph.size + beyond
    extras = np.unique(keys[outside])
    subgraph, entity = np.divmod(extras, graph.size)
    slot = (
        np.arange(len(subgraph))
        - np.searchsorted(subgraph, subgraph)
        + (core != PADDING).sum(axis=1)[root_of[subgraph]]
    )

    entities = np.full((len(part), max(core.shape[1], slot.max(initial=0) + 1)), PADDING, np.int32)
    entities[:, : core.shape[1]] = np.take_along_axis(core, np.argsort(core == PADDING, 1, "stable"), 1)[root_of]
    in_core = entities != PADDING
    entities[subgraph, slot] = entity
    ends = isin_sorted(root_of[:, None] * graph.size + entities, owners * graph.size + beyond[:, -1]) & (
        entities != PADDING
    )
    queried = ends | in_core
    if extent.ends_only:
        queried[:, 1:] = (ends | np.isin(entities, graph.constants))[:, 1:]
    status = (queried * np.where(in_core & (part == 0)[:, None], NEW, QUERIED_ELSEWHERE)).astype(np.int8)
    status[subgraph, slot] += isin_sorted(extras, np.sort(keys[:, -1]))
    return Subgraphs(entities, status)


def _keys(graph: Graph, entities: np.ndarray) -> np.ndarray:
    """Row × entities + entity."""
    return np.where(entities == PADDING, PADDING, np.arange(len(entities))[:, None] * graph.size + entities)


def _paths(graph: Graph, routes: list[Route], roots: np.ndarray) -> np.ndarray:
    """By root, the first path to each end. A short one repeats its end."""
    parts, room = [np.zeros((0, 2), int)], MAX_CANDIDATES
    for route in routes:
        paths = follow(graph, route, roots, room)
        if paths is None:
            raise InputError(
                f"{graph.schema.target!r} is looked for along {describe(graph, route)}, and here {len(roots):,} "
                f"entities have over {MAX_CANDIDATES:,} candidates between them. Split the facts into smaller parts."
            )
        parts.append(paths)
        room -= len(paths)
    width = max(part.shape[1] for part in parts)
    paths = np.concatenate([part.take(np.arange(width), axis=1, mode="clip") for part in parts])
    return paths[np.unique(paths[:, 0] * graph.size + paths[:, -1], return_index=True)[1]]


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
        roles = [p.name("_" * place + letter + "_" * (p.arity - place - 1)) for p, place in graph.roles]
        return roles + [f"{letter} = {constant}" for constant in graph.schema.constants]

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
