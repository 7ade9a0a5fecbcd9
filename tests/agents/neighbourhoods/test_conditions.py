"""What a machine learns from small classes holds in large ones."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents import evaluate, supervised
from agents.neighbourhoods.conditions import END, NONE, ROOT, Condition, Feature, Literal, Witnesses, describe
from agents.neighbourhoods.mining import find_conditions
from agents.neighbourhoods.routes import find_routes
from agents.neighbourhoods.subgraphs import Extent
from tests.agents.neighbourhoods.databases import school
from tests.agents.neighbourhoods.test_subgraphs import graph_of, random_case, sample

SMALL, LARGE = school(200, (2, 8)), school(20, (100, 100), seed=1)
CASES = {
    "careful": ("attends allergic", "attends(A, C), allergic(A)"),
    "safe": ("attends allergic young", "attends(A, C), allergic(A)"),
    "watched": ("attends allergic young", "attends(A, C), allergic(A), young(A)"),
    "twice": ("attends allergic", "attends(A, C), allergic(A)"),
    "covered": ("attends guardian doctor", "attends(A, C), guardian(A, B), doctor(B)"),
    "escorted": ("attends guardian", "attends(A, C), not guardian(A, _)"),
    "tense": ("attends rival", "attends(A, C), rival(A, B), attends(B, C)"),
    "warned": ("teaches attends allergic", "attends(A, Y), allergic(A)"),
    "consulted": ("knows attends allergic", "knows(C, A), attends(A, Y), allergic(A)"),
    "familiar": ("teaches attends knows", "attends(A, Y), not knows(C, A)"),
}


def facts_for(target, data):
    return {name: data[name] for name in (*CASES[target][0].split(), target)}


def mine(inputs, labels):
    graph, rng = graph_of(inputs, labels), np.random.default_rng(0)
    routes = list(find_routes(graph, graph.keys(labels), rng))
    return [describe(graph, x) for x in find_conditions(graph, routes, graph.roots, graph.keys(labels), rng)]


@pytest.mark.parametrize("target", CASES)
def test_a_rule_learnt_from_classes_of_8_is_exact_in_classes_of_100(target, tmp_path):
    options = {"target": target, "out": tmp_path / "run", "quiet": True}
    summary = supervised.train(supervised.Config(facts=facts_for(target, SMALL), **options))
    assert CASES[target][1] in summary["conditions"]
    config = evaluate.Config(str(summary.folder), facts=facts_for(target, LARGE), out=tmp_path / "large", quiet=True)
    assert evaluate.evaluate(config)["test"]["f1"] == 1


def test_a_condition_is_found_in_large_classes_and_through_wrong_labels():
    data, rng = school(100, (100, 100)), np.random.default_rng(0)
    wrong = {(f"c{number}",) for number in rng.permutation(100)[:5]}
    inputs = {name: data[name] for name in ("attends", "allergic", "young", "guardian", "rival")}
    assert "attends(A, C), allergic(A)" in mine(inputs, data["careful"] ^ wrong)


def test_a_class_is_not_learnt_by_naming_the_commonest(tmp_path):
    facts = {name: SMALL[name] for name in ("attends", "diet", "risk")}
    options = {"max_epochs": 1, "tune": {"epoch": 5}, "out": tmp_path, "quiet": True}
    summary = supervised.train(supervised.Config(facts=facts, target="risk", **options))
    assert any(text.startswith("attends(A, C), diet(A, B)") for text in summary["conditions"])
    assert summary["pass_mark"] > 0.8


def holds(graph, condition, anchors, among):
    """By trying every path through the entities `among`."""
    paths = [(anchors[condition.start],)]
    for number, step in enumerate(condition.steps, 1):
        rows = [row for row in map(tuple, graph.hops(step).rows.tolist()) if among.issuperset(row)]
        if number < len(condition.steps) or condition.stop == NONE:
            paths = [path + row[1:] for path in paths for row in rows if row[0] == path[-1] and row[-1] not in path]
        else:
            stop = anchors[condition.stop]
            paths = [path for path in paths if stop not in path[1:] and ((path[-1], stop) in rows) != condition.negated]
    return any(all(x.feature.truth(graph)[path[x.place]] == x.holds for x in condition.literals) for path in paths)


@given(st.integers(0, 10**6), st.sampled_from([NONE, ROOT, END]), st.booleans())
def test_a_condition_holds_among_its_witnesses_if_it_holds_in_the_database(seed, stop, negated):
    graph, rng = random_case(seed, 2)[1], np.random.default_rng(seed)
    binary = [number for number, (predicate, *_) in enumerate(graph.steps) if predicate.arity == 2]
    steps = (int(rng.integers(len(graph.steps))), int(rng.choice(binary)))
    literal = Literal(1, Feature(NONE, int(rng.integers(len(graph.roles))), True), bool(rng.integers(2)))
    condition = Condition(END, steps, stop, negated and stop != NONE, (literal,))
    anchors = np.array(list(itertools.permutations(range(graph.size), 2)))[seed % 3 :: 3]
    for pair, witnesses in zip(anchors.tolist(), Witnesses(graph, [condition]).of_pairs(anchors, 10**6), strict=True):
        shown = {*pair, *witnesses.tolist()}
        assert holds(graph, condition, pair, shown) == holds(graph, condition, pair, set(range(graph.size)))


def test_a_hub_is_not_searched_for_each_of_its_members():
    members = [(f"p{i}", "hub") for i in range(5000)]
    graph = graph_of({"attends": members, "allergic": [("p4998",), ("p4999",)]}, [("p0",)])
    allergic = Literal(2, Feature(NONE, graph.attributes[0], True), True)
    condition = Condition(ROOT, (0, 1), literals=(allergic,))
    assert Witnesses(graph, [condition]).of_roots(graph.roots, limit=20_000).shape == (5001, 4)
    entities = sample(graph, Extent(4, [], False, [condition]), graph.roots).entities
    assert (entities == graph.index["p4998"]).any(axis=1)[1:].all()
