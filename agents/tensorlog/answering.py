"""A query's ranked answers, each with a rule and the facts that satisfy it."""

from typing import Any

import numpy as np
import torch

from agents.datalog import Rule, format_fact, format_rule
from agents.datalog.database import Database
from agents.tensorlog.covering import measure
from agents.tensorlog.graph import Graph, Operator
from agents.tensorlog.model import Model
from frgr_gym import InputError
from frgr_gym.facts import Fact, Facts, not_found

NEGLIGIBLE = 0.01  # a score below this is the residue of soft attention


def parse_query(text: str, model: Model, facts: Facts) -> tuple[int, int]:
    """The head and the entity that RELATION:NAME or RELATION:?:NAME means. Either name may hold colons."""
    relations = {head.relation: head.arity for head in model.heads}
    if ":" not in text:
        raise InputError(f"--query takes RELATION:NAME, such as {model.heads[0].relation}:NAME; got {text!r}.")
    relation = max((name for name in relations if text.strip().startswith(f"{name}:")), key=len, default=None)
    if relation is None:
        raise not_found("learned relation", text.partition(":")[0], relations)
    name = text.strip().removeprefix(f"{relation}:").strip()
    inverse = name.startswith("?:") and name not in facts.index
    name = name.removeprefix("?:").strip() if inverse else name
    if (head := Operator(relation, relations[relation], inverse)) not in model.heads:
        raise InputError(f"This run learned {relation!r} from its first entity only. Ask {relation}:NAME.")
    if name not in facts.index:
        raise not_found("entity", name, facts.entities)
    return model.heads.index(head), facts.index[name]


@torch.no_grad()
def answer(model: Model, facts: Facts, text: str, top: int) -> list[dict[str, Any]]:
    """The best answers, each with the heaviest rule that gives it. A known fact never helps to prove itself."""
    _check_arities(model, facts)
    query, source = parse_query(text, model, facts)
    head, graph = model.heads[query], Graph.of(facts, facts.entities, model.operators)
    database, rules, answers = Database(facts), model.rules(query), []
    known = facts.get(head.relation, [])
    scores = _scores(model, graph, query, source)
    for entity in np.argsort(-scores, kind="stable")[:top]:
        if scores[entity] < NEGLIGIBLE:
            break
        fact = (facts.entities[source], facts.entities[entity])[: head.arity][:: -1 if head.inverse else 1]
        others = [other for other in known if other != fact]
        database.put(head.relation, others)
        rule, proof = _first_proof(database, rules, fact)
        database.put(head.relation, known)
        rule, right, derived = measure(rule, database) if rule and known else (rule, 0, 0)
        answers.append(
            {
                "entity": facts.entities[entity],
                "score": float(scores[entity]),
                "known": len(others) < len(known),
                "fact": format_fact(head.relation, fact),
                "rule": format_rule(rule) if rule else None,
                "precision": right / derived if derived else None,
                "facts": [format_fact(*premise) for premise in proof],
            }
        )
    return answers


def _scores(model: Model, graph: Graph, query: int, source: int) -> np.ndarray:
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
    for entity in entities[graph.find(sources, query, entities) >= 0]:
        without = model.scores(graph, sources, queries, graph.both_ways(sources, queries, np.array([entity])))
        scores[entity] = without.where(without.entities == entity).values.sum()
    return scores / (scores.max() or 1)


def _first_proof(database: Database, rules: list[Rule], fact: Fact) -> tuple[Rule | None, list[tuple[str, Fact]]]:
    for rule in rules:
        if proof := database.explain(rule, fact):
            return rule, proof
    return None, []


def _check_arities(model: Model, facts: Facts) -> None:
    for relation, arity, *_ in (*model.operators, *model.heads):
        if facts.get(relation) and facts.arity(relation) != arity:
            raise InputError(
                f"The run knows {relation!r} with {arity} columns, but here it has {facts.arity(relation)}."
            )
    if not any(operator.relation in facts for operator in model.operators):
        raise InputError(f"These facts have none of the run's relations, such as {model.operators[0].relation!r}.")
