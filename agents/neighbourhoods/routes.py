"""Routes, or metapaths: the sequences of relations that lead from a root to its answers, such as sibling, then child.

They are found from training labels, and only choose the candidate answers. Since a route is followed however far it
fans out, it finds answers behind a hub, and in databases that are denser than the one it came from.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from agents.neighbourhoods.graph import Graph, TooManyPaths, expand_ranges, isin_sorted
from agents.neighbourhoods.nearest import shortest_route

Route = tuple[int, ...]

ALL_ENTITIES: Route = ()  # for answers that no path leads to
MAX_STEPS = 6
MAX_CANDIDATES = 10_000_000  # at a time
SAMPLED_ROOTS, SAMPLED_ANSWERS, SEARCHES = 2048, 20_000, 512
CANDIDATES_AN_ANSWER = 200  # the most that a route may bring for each answer that it adds
ALL_ENTITIES_SHARE = 0.2  # of the answers; fewer than this are taken for noise


def follow(graph: Graph, route: Route, roots: np.ndarray, limit: float) -> np.ndarray:
    """One path to each end of the route: the root's place in `roots`, the entities on the way, and the end.

    Raises TooManyPaths if a step would lead to more than `limit` entities in all.
    """
    if route == ALL_ENTITIES:
        return np.column_stack(expand_ranges(np.zeros_like(roots), np.full_like(roots, graph.size), limit))
    edges, here, paths = graph.edges, roots, np.arange(len(roots))[:, None]
    for step in route:
        starts, stops = (np.searchsorted(edges.keys, here * len(graph.steps) + step, x) for x in ("left", "right"))
        which, edge = expand_ranges(starts, stops, limit)
        distinct = np.unique(paths[which, 0] * graph.size + edges.ends[edge, 0], return_index=True)[1]
        passed = edges.ends[edge[distinct], : graph.steps[step][0].arity - 1]
        here, paths = passed[:, 0], np.column_stack([paths[which[distinct]], passed[:, ::-1]])
    return paths


def find_routes(graph: Graph, labels: np.ndarray, rng: np.random.Generator) -> dict[Route, float]:
    """Routes, the most precise first, each with the share of the answers that it adds."""
    roots, answers = _sample_answers(graph, graph.tuples(labels), rng)
    ends: dict[Route, np.ndarray] = {}
    for route in _proposals(graph, roots, rng.permutation(answers)[:SEARCHES]):
        with contextlib.suppress(TooManyPaths):
            paths = follow(graph, route, roots, CANDIDATES_AN_ANSWER * len(answers))
            ends[route] = paths[:, 0] * graph.size + paths[:, -1]

    routes: dict[Route, float] = {}
    hits = {route: isin_sorted(answers, keys) for route, keys in ends.items()}
    missing, shown = np.ones(len(answers), bool), np.zeros(0, int)
    for route in sorted(
        ends, key=lambda route: (route == ALL_ENTITIES, -hits[route].sum() / len(ends[route]), len(route))
    ):
        gain, new = np.count_nonzero(hits[route] & missing), ends[route][~isin_sorted(ends[route], shown)]
        least = ALL_ENTITIES_SHARE * len(answers) if route == ALL_ENTITIES else 1 + (len(answers) > 100)
        if gain >= least and gain * CANDIDATES_AN_ANSWER >= len(new):
            routes[route] = gain / len(answers)
            missing, shown = missing & ~hits[route], np.sort(np.concatenate([shown, new]), kind="stable")
    return routes


def longest(routes: dict[Route, float]) -> int:
    """The steps that a machine must be able to follow. A long route to a few answers is likely to be chance."""
    return max((len(route) for route, share in routes.items() if share >= 0.05), default=0)


def describe(graph: Graph, route: Route) -> str:
    """As a rule's body: `sibling(C, A), parent(A, Y)`."""
    stops = ["C", *"ABDEF"[: len(route) - 1], "Y"]
    return ", ".join(graph.step_name(step, *stops[k : k + 2]) for k, step in enumerate(route)) or "all entities"


def _sample_answers(graph: Graph, tuples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some roots, and their answers as sorted keys: the root's place × entities + the answer."""
    pairs = np.column_stack([np.repeat(tuples[:, 0], tuples.shape[1] - 1), tuples[:, 1:].ravel()])
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~np.isin(pairs[:, 1], graph.constants)]  # those are always shown
    roots, counts = np.unique(pairs[:, 0], return_counts=True)
    order = rng.permutation(len(roots))[:SAMPLED_ROOTS]
    roots = np.sort(roots[order[: np.searchsorted(np.cumsum(counts[order]), SAMPLED_ANSWERS) + 1]])
    pairs = pairs[isin_sorted(pairs[:, 0], roots)]
    return roots, np.unique(np.searchsorted(roots, pairs[:, 0]) * graph.size + pairs[:, 1])


def _proposals(graph: Graph, roots: np.ndarray, answers: np.ndarray) -> Sequence[Route]:
    found = {shortest_route(graph, roots[key // graph.size], key % graph.size) for key in answers.tolist()}
    return sorted(route for route in found | {ALL_ENTITIES} if len(route) <= MAX_STEPS) if found else []
