"""Filtered ranks among all the entities, with ties at their mean."""

import numpy as np

from agents.tensorlog.graph import Graph
from agents.tensorlog.model import Model
from agents.tensorlog.scoring import grouped, scorers

PARTS = WHOLE, CHAINS, PRIOR = range(3)  # what an entity is ranked by


def ranks(model: Model, graph: Graph, edges: np.ndarray, known: Graph) -> np.ndarray:
    """(parts, edges): each edge's rank among the entities that are no `known` answer. `known` includes the edges.

    A query costs as much as the entities that it reaches: all are counted at their priors, and those are corrected.
    """
    sources, queries, answers = edges
    found, added = np.empty((len(PARTS), len(sources))), np.zeros(len(graph.entities), np.float32)
    for scorer, places in scorers(model, graph, queries):
        priors, ordered = scorer.priors, np.sort(scorer.priors)
        for source, among in grouped(sources[places]):
            asked = places[among]
            entities, values = scorer.scores(source)
            added[entities] = values
            right, filtered = answers[asked], known.targets(source, scorer.query)
            own = priors[right] + added[right]
            found[WHOLE, asked] = (
                _above(ordered, own)
                + _above(np.sort(priors[entities] + values), own)
                - _above(np.sort(priors[entities]), own)
                - _above(np.sort(priors[filtered] + added[filtered]), own)
            )
            own = added[right]
            found[CHAINS, asked] = (
                (len(added) - len(values)) * (1 - np.sign(own, dtype=float)) / 2
                + _above(np.sort(values), own)
                - _above(np.sort(added[filtered]), own)
            )
            found[PRIOR, asked] = _above(ordered, priors[right]) - _above(np.sort(priors[filtered]), priors[right])
            added[entities] = 0
    return 1 + found


def _above(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How many of the sorted values are above each score, where an equal one counts half."""
    return len(ordered) - (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / 2


def metrics(rank: np.ndarray) -> dict[str, float]:
    if not len(rank):
        return {}
    return {"mrr": np.mean(1 / rank), "hits@1": np.mean(rank <= 1), "hits@10": np.mean(rank <= 10)}
