"""Neighbourhoods, and the tensors that show them to a machine.

A centre's neighbourhood is its *core* (itself, its nearest entities and the constants) and the ends of its routes, with
the entities on the way. A machine's cost grows with the square or cube of what it is shown, so ends outside the core
are dealt out to *pages*, each of which repeats the core. An entity is new on one page, and an atom
is asked where one of its entities is new and all are candidates.

The centre is a page's first object. Fixing it lowers by one the arity that a rule needs: uncle(C, Y) is unary in Y.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from agents.neighbourhoods.graph import Graph, among, spread
from agents.neighbourhoods.nearest import NOBODY, nearest
from agents.neighbourhoods.routes import Route, describe, follow
from frgr_gym import ARITY, InputError

MAX_CANDIDATES = 10_000_000  # at a time
SHOWN, ASKED_ELSEWHERE, NEW = 0, 1, 2  # an entity's standing on a page
VARIABLES = "XYZ"
KEYS = {arity: key for key, arity in ARITY.items()}


@dataclass(frozen=True)
class Extent:
    """Whom a centre is shown with."""

    nearest: int  # in the core, and about as many more on a page
    routes: list[Route]
    ends_only: bool  # whether the rest of the core is only shown, and not asked about


class Pages(NamedTuple):
    entities: np.ndarray  # (pages, slots), with NOBODY in the last slots
    standings: np.ndarray  # (pages, slots)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.entities)

    @property
    def present(self) -> np.ndarray:
        return self.entities != NOBODY

    def select(self, which: np.ndarray) -> Self:
        """Some pages, with no more slots than they need."""
        slots = (self.entities[which] != NOBODY).sum(axis=1).max(initial=1)
        return type(self)(self.entities[which, :slots], self.standings[which, :slots])


def deal(graph: Graph, extent: Extent, centres: np.ndarray) -> Pages:
    """The pages of some centres."""
    near = nearest(graph, centres, min(extent.nearest, graph.size))
    core = np.column_stack([near, np.tile(graph.constants, (len(centres), 1))])
    core[:, near.shape[1] :][among(_keys(graph, core[:, near.shape[1] :]), np.sort(_keys(graph, near), None))] = NOBODY
    core_keys = np.sort(_keys(graph, core), None)

    trails = _trails(graph, extent.routes, centres)
    owners, beyond = trails[:, 0], trails[:, 1:]
    outside = ~among(owners[:, None] * graph.size + beyond, core_keys)
    outside[:, :-1] &= beyond[:, :-1] != beyond[:, 1:]
    costs = outside.sum(axis=1) * outside[:, -1]
    before = np.cumsum(costs) - costs
    leaves = (before - before[np.searchsorted(owners, owners)]) // max(extent.nearest, beyond.shape[1])
    leaves *= outside[:, -1]  # an end in the core is asked on the first page, and needs its trail there

    counts = np.ones(len(centres), int)
    np.maximum.at(counts, owners, leaves + 1)
    centre_of, leaf = spread(np.zeros_like(counts), counts)
    page_of = (np.cumsum(counts) - counts)[owners] + leaves
    keys = page_of[:, None] * graph.size + beyond
    extras = np.unique(keys[outside])
    page, entity = np.divmod(extras, graph.size)
    slot = np.arange(len(page)) - np.searchsorted(page, page) + (core != NOBODY).sum(axis=1)[centre_of[page]]

    entities = np.full((len(leaf), max(core.shape[1], slot.max(initial=0) + 1)), NOBODY, np.int32)
    entities[:, : core.shape[1]] = np.take_along_axis(core, np.argsort(core == NOBODY, 1, "stable"), 1)[centre_of]
    in_core = entities != NOBODY
    entities[page, slot] = entity
    ends = among(centre_of[:, None] * graph.size + entities, owners * graph.size + beyond[:, -1]) & (entities != NOBODY)
    asked = ends | in_core
    if extent.ends_only:
        asked[:, 1:] = (ends | np.isin(entities, graph.constants))[:, 1:]
    standings = (asked * np.where(in_core & (leaf == 0)[:, None], NEW, ASKED_ELSEWHERE)).astype(np.int8)
    standings[page, slot] += among(extras, np.sort(keys[:, -1]))
    return Pages(entities, standings)


def _keys(graph: Graph, entities: np.ndarray) -> np.ndarray:
    """Row × entities + entity."""
    return np.where(entities == NOBODY, NOBODY, np.arange(len(entities))[:, None] * graph.size + entities)


def _trails(graph: Graph, routes: list[Route], centres: np.ndarray) -> np.ndarray:
    """By centre, the first trail to each end. A short one repeats its end."""
    parts, room = [np.zeros((0, 2), int)], MAX_CANDIDATES
    for route in routes:
        trails = follow(graph, route, centres, room)
        if trails is None:
            raise InputError(
                f"{graph.schema.target!r} is looked for along {describe(graph, route)}, and here {len(centres):,} "
                f"entities have over {MAX_CANDIDATES:,} candidates between them. Split the facts into smaller parts."
            )
        parts.append(trails)
        room -= len(trails)
    width = max(part.shape[1] for part in parts)
    trails = np.concatenate([part.take(np.arange(width), axis=1, mode="clip") for part in parts])
    return trails[np.unique(trails[:, 0] * graph.size + trails[:, -1], return_index=True)[1]]


def atoms(graph: Graph, pages: Pages) -> tuple[np.ndarray, np.ndarray]:
    """(pages, atoms), in the order of a policy's logits: each target atom's key, and whether it is asked here."""
    keys, least = pages.entities[:, :1].astype(int), pages.standings[:, :1]
    most = least * (graph.schema.arity == 1)  # a new centre alone does not get a longer atom asked
    for _ in range(graph.schema.arity - 1):
        keys = (keys[:, :, None] * graph.size + pages.entities[:, None]).reshape(pages.count, -1)
        least = np.minimum(least[:, :, None], pages.standings[:, None]).reshape(pages.count, -1)
        most = np.maximum(most[:, :, None], pages.standings[:, None]).reshape(pages.count, -1)
    return keys, (least != SHOWN) & (most == NEW)


def channel_names(graph: Graph) -> dict[str, list[str]]:
    """The predicates of `observe`, by the keys of an observation. C is the centre."""

    def properties(letter: str) -> list[str]:
        roles = [p.name("_" * place + letter + "_" * (p.arity - place - 1)) for p, place in graph.roles]
        return roles + [f"{letter} = {constant}" for constant in graph.schema.constants]

    names = {0: properties("C"), 1: [*properties("X"), "X = C"], 2: [], 3: []}
    for arity in graph.owned:
        names[arity] += [p.name(VARIABLES[:arity]) for p in graph.by_arity[arity]]
        for place in range(arity):
            letters = VARIABLES[:place] + "C" + VARIABLES[place : arity - 1]
            names[arity - 1] += [p.name(letters) for p in graph.by_arity[arity]]
    return {KEYS[arity]: names[arity] for arity in names if names[arity]}


def observe(graph: Graph, pages: Pages) -> dict[str, np.ndarray]:
    count, slots = pages.entities.shape
    page, slot = np.nonzero(pages.present)
    entity = pages.entities[page, slot]
    keys = page * graph.size + entity
    order = np.argsort(keys)
    keys, slot_of = keys[order], slot[order]

    properties = graph.properties[pages.entities] & pages.present[:, :, None]
    is_centre = np.broadcast_to(np.arange(slots)[:, None] == 0, (count, slots, 1))
    parts = {0: [properties[:, 0]] if properties.size else [], 1: [properties, is_centre], 2: [], 3: []}
    for arity, owned in graph.owned.items():
        which, fact = spread(owned.firsts[entity], owned.firsts[entity + 1])
        wanted = page[which, None] * graph.size + owned.tuples[fact]
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        inside = (keys[places] == wanted).all(axis=1)
        dense = np.zeros((count, *[slots] * arity, len(graph.by_arity[arity])), bool)
        dense[page[which[inside]], *slot_of[places[inside]].T, owned.channels[fact[inside]]] = True
        parts[arity].append(dense)
        parts[arity - 1] += [dense.take(0, axis=1 + place) for place in range(arity)]
    return {KEYS[arity]: np.concatenate(parts[arity], axis=-1) for arity in parts if parts[arity]}
