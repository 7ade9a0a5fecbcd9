"""Routes: the kinds of path that lead from a centre to its answers, such as sibling, then child.

They are found from training labels, and only say whom to show the machine. Since a route is followed however far it
fans out, it finds answers behind a hub, and in databases that are denser than the one it came from.
"""

import math
from collections.abc import Sequence

import numpy as np

from agents.neighbourhoods.graph import Graph, among, spread
from agents.neighbourhoods.nearest import shortest_route

Route = tuple[int, ...]

EVERYONE: Route = ()  # for answers that no path leads to
MAX_STEPS = 6
SURVEYED_CENTRES, SURVEYED_ANSWERS, SEARCHES = 2048, 20_000, 512
CANDIDATES_AN_ANSWER = 200  # the most that a route may bring for each answer that it adds
EVERYONE_SHARE = 0.2  # of the answers; fewer than this are taken for noise


def follow(graph: Graph, route: Route, centres: np.ndarray, limit: float) -> np.ndarray | None:
    """One trail to each end of the route: the centre's place in `centres`, the entities on the way, and the end.

    None if a step would lead to more than `limit` entities in all.
    """
    if route == EVERYONE:
        shape = len(centres), graph.size
        return np.indices(shape).reshape(2, -1).T if math.prod(shape) <= limit else None
    edges, here, trails = graph.edges, centres, np.arange(len(centres))[:, None]
    for step in route:
        starts, stops = (np.searchsorted(edges.keys, here * len(graph.steps) + step, x) for x in ("left", "right"))
        if (stops - starts).sum() > limit:
            return None
        which, edge = spread(starts, stops)
        distinct = np.unique(trails[which, 0] * graph.size + edges.ends[edge, 0], return_index=True)[1]
        passed = edges.ends[edge[distinct], : graph.steps[step][0].arity - 1]
        here, trails = passed[:, 0], np.column_stack([trails[which[distinct]], passed[:, ::-1]])
    return trails


def find_routes(graph: Graph, labels: np.ndarray, rng: np.random.Generator) -> dict[Route, float]:
    """Routes, the most precise first, each with the share of the answers that it adds."""
    centres, answers = _survey(graph, graph.tuples(labels), rng)
    ends: dict[Route, np.ndarray] = {}
    for route in _proposals(graph, centres, rng.permutation(answers)[:SEARCHES]):
        trails = follow(graph, route, centres, CANDIDATES_AN_ANSWER * len(answers))
        if trails is not None:
            ends[route] = trails[:, 0] * graph.size + trails[:, -1]

    routes: dict[Route, float] = {}
    hits = {route: among(answers, keys) for route, keys in ends.items()}
    missing, shown = np.ones(len(answers), bool), np.zeros(0, int)
    for route in sorted(ends, key=lambda route: (route == EVERYONE, -hits[route].sum() / len(ends[route]), len(route))):
        gain, new = np.count_nonzero(hits[route] & missing), ends[route][~among(ends[route], shown)]
        least = EVERYONE_SHARE * len(answers) if route == EVERYONE else 1 + (len(answers) > 100)
        if gain >= least and gain * CANDIDATES_AN_ANSWER >= len(new):
            routes[route] = gain / len(answers)
            missing, shown = missing & ~hits[route], np.sort(np.concatenate([shown, new]), kind="stable")
    return routes


def longest(routes: dict[Route, float]) -> int:
    """The steps that a machine must be able to follow. A long route to a few answers is likely to be chance."""
    return max((len(route) for route, share in routes.items() if share >= 0.05), default=0)


def describe(graph: Graph, route: Route) -> str:
    """As a rule's body: `sibling(C, A), parent(A, Y)`."""
    stops, atoms = ["C", *"ABDEF"[: len(route) - 1], "Y"], []
    for k, step in enumerate(route):
        predicate, start, end = graph.steps[step]
        letters = {start: stops[k], end: stops[k + 1]}
        atoms.append(predicate.name("".join(letters.get(place, "_") for place in range(predicate.arity))))
    return ", ".join(atoms) or "everyone"


def _survey(graph: Graph, tuples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some centres, and their answers as sorted keys: the centre's place × entities + the answer."""
    pairs = np.column_stack([np.repeat(tuples[:, 0], tuples.shape[1] - 1), tuples[:, 1:].ravel()])
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~np.isin(pairs[:, 1], graph.constants)]  # those are always shown
    centres, counts = np.unique(pairs[:, 0], return_counts=True)
    order = rng.permutation(len(centres))[:SURVEYED_CENTRES]
    centres = np.sort(centres[order[: np.searchsorted(np.cumsum(counts[order]), SURVEYED_ANSWERS) + 1]])
    pairs = pairs[among(pairs[:, 0], centres)]
    return centres, np.unique(np.searchsorted(centres, pairs[:, 0]) * graph.size + pairs[:, 1])


def _proposals(graph: Graph, centres: np.ndarray, answers: np.ndarray) -> Sequence[Route]:
    found = {shortest_route(graph, centres[key // graph.size], key % graph.size) for key in answers.tolist()}
    return sorted(route for route in found | {EVERYONE} if len(route) <= MAX_STEPS) if found else []
