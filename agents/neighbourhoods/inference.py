"""What a machine concludes from a database, how that compares with the facts, and the files that say so."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.evaluation import scoring
from agents.neighbourhoods.graph import Graph, isin_sorted
from agents.neighbourhoods.subgraphs import Sampler, Subgraphs, atoms, observe
from agents.nlm.limits import require_memory
from agents.policy import NetworkPolicy
from agents.runs.display import Display
from agents.runs.scores import agreement, share, tabulate
from frgr_gym.facts import Fact

COLUMNS = {
    "entities": ("entities", ",d"),
    "true": ("given facts", ",d"),
    "inferred": ("inferred", ",d"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
    "f1": ("F1", ".4f"),
}


def logits_of(policy: NetworkPolicy, graph: Graph, subgraphs: Subgraphs) -> Tensor:
    return policy.network(observe(graph, subgraphs) | {"present": subgraphs.present})


def count_facts(policy: NetworkPolicy, slots: int) -> int:
    return sum(slots**predicate.arity for predicate in policy.signature.predicates)


def require_room(policy: NetworkPolicy, subgraphs: Subgraphs, batch: int = 1) -> None:
    slots = subgraphs.entities.shape[1]
    require_memory(batch * policy.network.bytes_needed(slots), slots)


@torch.no_grad()
def predict(policy: NetworkPolicy, graph: Graph, subgraphs: Subgraphs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The keys and the logits of the atoms queried in some subgraphs, in batches of similar size."""
    sizes = subgraphs.present.sum(axis=1)
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        count = max(1, scoring.FACTS_AT_ONCE // count_facts(policy, int(sizes[order[0]])))
        batch, order = subgraphs.select(order[:count]), order[count:]
        keys, queried = atoms(graph, batch)
        yield keys[queried], logits_of(policy, graph, batch).numpy(force=True)[queried]


def infer(
    policy: NetworkPolicy, sampler: Sampler, given: Collection[Fact], display: Display
) -> tuple[set[Fact], set[Fact]]:
    """All the facts that the policy concludes; and those of `given` that it was queried on."""
    graph, done = sampler.graph, 0
    known, concluded, reached = graph.keys(given), [], []
    for count, subgraphs in sampler.in_parts(graph.roots):
        require_room(policy, subgraphs)
        for keys, logits in predict(policy, graph, subgraphs):
            concluded += graph.facts(keys[logits > 0])
            reached += graph.facts(keys[isin_sorted(keys, known)])
        if (done := done + count) < len(graph.roots):
            display.status(inferring=f"{done:,} of {len(graph.roots):,} entities")
    return set(concluded), set(reached)


def score(entities: set[str], given: Collection[Fact], inferred: set[Fact], reached: set[Fact]) -> dict[str, Any]:
    """Over all the tuples that start with these entities: a fact that the machine was never queried on is missed."""
    true, said = ({fact for fact in facts if fact[0] in entities} for facts in (given, inferred))
    counts = {"entities": len(entities), "true": len(true), "inferred": len(said)}
    return {**counts, **agreement(said, true), "within_reach": share(len(true & reached), len(true))}


def show(display: Display, target: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    tabulate(display, "By a fact's first entity:", target, scores, COLUMNS)
