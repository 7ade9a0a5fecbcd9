"""Filtered ranks, with ties at their mean."""

import numpy as np
import torch

from agents.tensorlog.graph import Graph
from agents.tensorlog.model import Model

BATCH = 128


@torch.no_grad()
def ranks(model: Model, graph: Graph, edges: np.ndarray, known: Graph) -> np.ndarray:
    """Each edge's rank among the entities that are no `known` answer to its query. `known` includes the edges."""
    sources, queries, answers = edges
    rows, entities, values = model.scores(graph, sources, queries)
    scores, own = values.numpy(), np.zeros(len(sources), np.float32)
    found = entities == answers[rows]
    own[rows[found]] = scores[found]
    rivals = known.find(sources[rows], queries[rows], entities) < 0
    above = np.bincount(rows[rivals & (scores > own[rows])], minlength=len(own))
    level = np.bincount(rows[rivals & (scores == own[rows])], minlength=len(own))
    # An answer that scores 0 ties with all the entities that the query never reached.
    level = np.where(own > 0, level, len(graph.entities) - known.degree(sources, queries) - above)
    return 1 + above + level / 2


def ranking_metrics(model: Model, graph: Graph, edges: np.ndarray, known: Graph) -> dict[str, float]:
    batches = (edges[:, start : start + BATCH] for start in range(0, edges.shape[1], BATCH))
    rank = np.array([rank for batch in batches for rank in ranks(model, graph, batch, known)])
    if not len(rank):
        return {}
    return {"mrr": np.mean(1 / rank), "hits@1": np.mean(rank <= 1), "hits@10": np.mean(rank <= 10)}
