"""A query's ranked answers, each with a rule and the facts that satisfy it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from agents.datalog import Atom, Rule, format_fact, format_rule
from agents.datalog.database import Database
from agents.tensorlog.covering import SUBJECT, measure
from agents.tensorlog.graph import Graph, Operator
from agents.tensorlog.model import Model
from frgr_gym import InputError
from frgr_gym.facts import Fact, Facts, not_found

NEGLIGIBLE = 0.01  # a score below this is the residue of soft attention
RESCORED = 100  # known answers, beyond those asked for


def parse_query(text: str, heads: Sequence[Operator], facts: Facts) -> tuple[int, int]:
    """The head and the entity that RELATION:NAME or RELATION:?:NAME means. Either name may hold colons."""
    relations = {head.relation: head.arity for head in heads}
    if ":" not in text:
        raise InputError(f"--query takes RELATION:NAME, such as {heads[0].relation}:NAME; got {text!r}.")
    relation = max((name for name in relations if text.strip().startswith(f"{name}:")), key=len, default=None)
    if relation is None:
        raise not_found("learned relation", text.partition(":")[0], relations)
    name = text.strip().removeprefix(f"{relation}:").strip()
    inverse = name.startswith("?:") and name not in facts.index
    name = name.removeprefix("?:").strip() if inverse else name
    if (head := Operator(relation, relations[relation], inverse)) not in heads:
        raise InputError(f"This run learned {relation!r} from its first entity only. Ask {relation}:NAME.")
    if name not in facts.index:
        raise not_found("entity", name, facts.entities)
    return heads.index(head), facts.index[name]


@torch.no_grad()
def answer(model: Model, trained_on: Facts, facts: Facts, text: str, top: int) -> list[dict[str, Any]]:
    """The best answers from `facts`, each with the rule for it that is most precise on `trained_on`.

    A known fact never helps to prove itself. Scores always have a best, so an answer is left out if no rule of any
    worth gives it.
    """
    _check_arities(model, facts)
    query, source = parse_query(text, model.heads, facts)
    head, database, answers = model.heads[query], Database(facts), []
    scores = _scores(model, Graph.of(facts, facts.entities, model.operators), query, source, top)
    best = [entity for entity in np.argsort(-scores, kind="stable")[:top] if scores[entity] >= NEGLIGIBLE]
    found = [(facts.entities[source], facts.entities[entity])[: head.arity] for entity in best]
    found = [fact[::-1] for fact in found] if head.inverse else found

    database.put(SUBJECT, [(facts.entities[source],)])
    relevant = (rule for rule in model.rules(query) if not _conclusions(database, rule, head).isdisjoint(found))
    counts = map(partial(measure, database=Database(trained_on)), relevant)
    precisions = {rule: right / derived for rule, right, derived in counts if right}
    # To two places, so that a rule of the same worth but more atoms does not win by chance.
    rules = sorted(precisions, key=lambda rule: (-round(precisions[rule], 2), len(rule.body)))

    known = facts.get(head.relation, [])
    for entity, fact in zip(best, found, strict=True):
        others = [other for other in known if other != fact]
        database.put(head.relation, others)
        for rule in rules:
            if proof := database.explain(rule, fact):
                answers.append(
                    {
                        "entity": facts.entities[entity],
                        "score": float(scores[entity]),
                        "known": len(others) < len(known),
                        "fact": format_fact(head.relation, fact),
                        "rule": format_rule(rule),
                        "precision": precisions[rule],
                        "facts": [format_fact(*premise) for premise in proof],
                    }
                )
                break
    return answers


def _scores(model: Model, graph: Graph, query: int, source: int, top: int) -> np.ndarray:
    """(entities,) in [0, 1]: squashed in the paper's protocol, and a share of the best score in link prediction."""
    head, sources, queries = model.heads[query], np.array([source]), np.array([query])
    _, entities, values = model.scores(graph, sources, queries)
    scores = np.zeros(len(graph.entities))
    if head.arity == 1:
        scores[source] = values.sum()
    else:
        scores[entities] = values.numpy()
    if head not in model.operators:
        return -np.expm1(-scores)
    # Each known answer is scored again without its own fact. A hub has too many for all to be.
    known = entities[graph.find(sources, query, entities) >= 0]
    likeliest = known[np.argsort(-scores[known], kind="stable")[: top + RESCORED]]
    scores[known] = 0
    for entity in likeliest:
        without = model.scores(graph, sources, queries, graph.both_ways(sources, queries, np.array([entity])))
        scores[entity] = without.where(without.entities == entity).values.sum()
    return scores / (scores.max() or 1)


def _conclusions(database: Database, rule: Rule, head: Operator) -> set[Fact]:
    """What the rule concludes about the query's entity."""
    subject = Atom(SUBJECT, ("Y" if head.inverse else "X",))
    return database.consequences([rule._replace(body=(subject, *rule.body))])


def _check_arities(model: Model, facts: Facts) -> None:
    for relation, arity, *_ in (*model.operators, *model.heads):
        if facts.get(relation) and facts.arity(relation) != arity:
            raise InputError(
                f"The run knows {relation!r} with {arity} columns, but here it has {facts.arity(relation)}."
            )
    if not any(operator.relation in facts for operator in model.operators):
        raise InputError(f"These facts have none of the run's relations, such as {model.operators[0].relation!r}.")
