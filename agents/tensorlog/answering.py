"""Queries' ranked answers, each with a rule and the facts that satisfy it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.datalog import format_fact, format_rule
from agents.tensorlog.graph import Graph
from agents.tensorlog.model import Model
from agents.tensorlog.precision import Estimator
from agents.tensorlog.proofs import Proof
from agents.tensorlog.queries import Query
from agents.tensorlog.scoring import Scorer, scorers
from frgr_gym.facts import Facts

NEGLIGIBLE = 0.01  # a confidence below this is the residue of soft attention
RESCORED = 20  # known answers, beyond those asked for

Answer = dict[str, Any]


class Candidate(NamedTuple):
    entity: int
    score: float
    known: bool
    proofs: list[Proof]


def answer(model: Model, trained_on: Facts, facts: Facts, queries: Sequence[Query], top: int) -> list[list[Answer]]:
    """Each query's best answers from `facts`, with the most precise rule, on `trained_on`, among their proofs."""
    estimator = Estimator(model, trained_on)
    graph, known = estimator.graph, estimator.labels
    if facts is not trained_on:
        graph, known = (Graph.of(facts, facts.entities, operators) for operators in (model.operators, model.heads))
    answers: list[list[Answer]] = [[] for _ in queries]
    for scorer, places in scorers(model, graph, np.array([query.head for query in queries])):
        for place in places:
            text, head, source = queries[place]
            candidates = _candidates(scorer, source, known.targets(source, head), top)
            for rank, found in enumerate(_explained(scorer, estimator, source, candidates), 1):
                answers[place].append({"query": text, "rank": rank} | found)
    return answers


def _candidates(scorer: Scorer, source: int, known: np.ndarray, top: int) -> list[Candidate]:
    """The best of the entities that the query reaches, with confidences. A known fact never helps to prove itself."""
    entities, values = scorer.scores(source)
    scores = scorer.priors[entities] + values
    if scorer.model.heads[scorer.query].arity == 1:  # true of the source when the body holds for some entity
        found = [Candidate(source, scores.sum(), bool(len(known)), scorer.proofs(entities[scores.argmax()]))]
    else:
        order = np.argsort(-scores, kind="stable")
        entities, scores = entities[order], scores[order]
        is_known = np.isin(entities, known)
        hide = is_known & scorer.model.predicts_links
        best = np.flatnonzero(~hide)[:top]
        found = [Candidate(entities[at], scores[at], bool(is_known[at]), scorer.proofs(entities[at])) for at in best]
        for entity in entities[hide][: top + RESCORED]:  # a hub has too many for all to be scored again
            reached, values = scorer.scores(source, without=entity)
            score = scorer.prior_without_own_fact(entity) + values[reached == entity].sum()
            found.append(Candidate(entity, score, True, scorer.proofs(entity)))
    found = sorted((each for each in found if each.proofs and each.score > -np.inf), key=lambda each: -each.score)[:top]
    confidences = scorer.confidences(np.array([each.score for each in found], float)).tolist() if found else []
    return [each._replace(score=score) for each, score in zip(found, confidences, strict=True) if score >= NEGLIGIBLE]


def _explained(scorer: Scorer, estimator: Estimator, source: int, candidates: list[Candidate]) -> Iterator[Answer]:
    """Scores always have a best, so a candidate is left out if no rule of any worth gives it."""
    head, names = scorer.model.heads[scorer.query], scorer.graph.entities
    for entity, score, known, proofs in candidates:
        estimates = ((estimator(proof.body, scorer.query), proof) for proof in proofs)
        useful = [
            (estimate, proof)
            for estimate, proof in estimates
            if estimate.right and not (head.arity == 2 and entity == source and ("X", "Y") in estimate.rule.unequal)
        ]
        if useful:
            # To two places, so that a rule of the same worth but more atoms does not win by chance.
            estimate, proof = min(useful, key=lambda pair: (-round(pair[0].precision, 2), len(pair[0].rule.body)))
            fact = (names[source], names[entity])[: head.arity]
            yield {
                "entity": names[entity],
                "score": score,
                "known": known,
                "fact": format_fact(head.relation, fact[::-1] if head.inverse else fact),
                "rule": format_rule(estimate.rule),
                "precision": estimate.precision,
                "facts": [format_fact(*premise) for premise in proof.facts(scorer.graph, head)],
            }
