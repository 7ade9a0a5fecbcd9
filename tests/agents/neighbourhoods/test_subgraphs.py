import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.neighbourhoods import subgraphs as sampling
from agents.neighbourhoods.graph import Graph
from agents.neighbourhoods.nearest import nearest
from agents.neighbourhoods.routes import ALL_ENTITIES, describe, find_routes
from agents.neighbourhoods.schema import Schema
from agents.neighbourhoods.subgraphs import Extent, Sampler, atoms, channel_names, observe
from frgr_gym import ARITY, InputError
from frgr_gym.facts import Facts
from tests.agents.neighbourhoods.databases import society


def graph_of(relations, labels):
    inputs = Facts(relations)
    return Graph(Schema.of(inputs, "target", sorted(labels), roles=True), inputs)


def sample(graph, extent, roots):
    return Sampler(graph, extent).sample(roots)


def random_case(seed, arity):
    """Relations of each arity, with repeated names and a categorical column; and random routes."""
    rng = np.random.default_rng(seed)
    relations = {
        name: {tuple(f"e{i}" for i in row) for row in rng.integers(12, size=(count, columns))}
        for name, count, columns in [("u", 4, 1), ("r", 20, 2), ("s", 9, 2), ("t", 12, 3)]
    }
    relations["colour"] = {(f"e{i}", f"c{i % 2}") for i in range(12)}
    graph = graph_of(relations, [("e0",) * arity])
    routes = [tuple(rng.integers(len(graph.steps), size=length).tolist()) for length in (1, 2, 2, 3, 1, 2)]
    return relations, graph, Extent(int(rng.integers(1, 7)), routes, bool(rng.integers(2)))


def holds(relations, channel, values):
    """What a channel's name says, with `_` for any entity."""
    if " = " in channel:
        left, right = channel.split(" = ")
        return values[left] == values.get(right, right)
    relation, letters = channel[:-1].split("(")
    return any(
        all(values.get(letter, name) == name for letter, name in zip(letters.split(", "), fact, strict=True))
        for fact in relations[relation]
    )


@given(st.integers(0, 10**6))
def test_a_subgraph_shows_what_its_channels_names_say(seed):
    relations, graph, extent = random_case(seed, 2)
    subgraphs = sample(graph, extent, graph.roots[seed % 5 :: 9])
    names = channel_names(graph)
    for key, tensor in observe(graph, subgraphs).items():
        assert tensor.shape[-1] == len(names[key])
        for subgraph, entities in list(zip(tensor, subgraphs.entities, strict=True))[:2]:
            shown = [graph.names[number] for number in entities if number >= 0]
            assert len(set(shown)) == len(shown)
            for channel, name in enumerate(names[key]):
                if "_" not in name:
                    slots = range(1, len(shown)) if ARITY[key] and "C" in name else range(len(shown))
                    for places in itertools.islice(itertools.permutations(slots, ARITY[key]), 60):
                        values = {"C": shown[0]} | {"XYZ"[k]: shown[place] for k, place in enumerate(places)}
                        assert subgraph[(*places, channel)] == holds(relations, name, values), name


def ends_of(relations, graph, route, root):
    here = {root}
    for predicate, start, end in (graph.steps[step] for step in route):
        columns = sorted(set(predicate.pattern))
        facts = [fact for fact in relations[predicate.relation] if tuple(map(fact.index, fact)) == predicate.pattern]
        here = {fact[columns[end]] for fact in facts if fact[columns[start]] in here}
    return here


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_no_pair_is_asked_twice_and_each_end_of_a_route_is_asked_beside_a_path(seed, arity):
    relations, graph, extent = random_case(seed, arity)
    subgraphs = sample(graph, extent, graph.roots)
    keys, queried = atoms(graph, subgraphs)
    facts = graph.facts(keys[queried])
    assert arity == 3 or len(set(facts)) == len(facts)
    assert {fact[0] for fact in facts} == set(graph.names)
    for root in graph.names if arity == 2 else ():
        for end in set().union(*(ends_of(relations, graph, route, root) for route in extent.routes)):
            [subgraph] = np.flatnonzero(((keys == graph.keys([(root, end)])) & queried).any(axis=1))
            shown = {graph.names[number] for number in subgraphs.entities[subgraph] if number >= 0}
            within = {name: [fact for fact in rows if shown.issuperset(fact)] for name, rows in relations.items()}
            assert any(end in ends_of(within, graph, route, root) for route in extent.routes)


def test_a_ternary_chain_is_asked_though_it_spans_many_subgraphs():
    lines = [("root", f"child{i}", f"grandchild{i}.{j}") for i in range(40) for j in range(3)]
    graph = graph_of({"parent": [pair for x, y, z in lines for pair in [(x, y), (y, z)]]}, lines)
    routes = find_routes(graph, graph.keys(lines), np.random.default_rng(0))
    subgraphs = sample(graph, Extent(12, list(routes), False), np.array([graph.index["root"]]))
    keys, queried = atoms(graph, subgraphs)
    assert subgraphs.count > 10
    assert not Sampler(graph, Extent(12, list(routes), False)).needs_pairs(graph.tuples(graph.keys(lines)))
    assert set(graph.facts(keys[queried])) >= set(lines)


def test_each_pair_of_ends_of_unrelated_routes_is_queried():
    ends = {name: [f"{name}{i}" for i in range(30)] for name in ("cook", "guest")}
    meals = list(itertools.product(["inn"], *ends.values()))
    graph = graph_of({name: [("inn", end) for end in ends[name]] for name in ends}, meals)
    routes = list(find_routes(graph, graph.keys(meals), np.random.default_rng(0)))
    assert Sampler(graph, Extent(6, routes, False)).needs_pairs(graph.tuples(graph.keys(meals)))
    keys, queried = atoms(graph, sample(graph, Extent(6, routes, False, paired=True), graph.roots))
    assert set(graph.facts(keys[queried])) >= set(meals)


def test_one_mother_is_nearer_than_a_thousand_followers():
    graph = graph_of(
        {"follows": [(f"fan{i}", "star") for i in range(1000)], "parent": [("star", "zoe"), ("zoe", "zed")]},
        [("star",)],
    )
    found = nearest(graph, np.array([graph.index["star"]]), 4)[0]
    assert [graph.names[number] for number in found] == ["star", "zoe", "zed", "fan0"]


@pytest.mark.parametrize(
    ("target", "route"),
    [("cousin", "parent(A, C), sibling(A, B), parent(B, Y)"), ("neighbour", "town(C, A), town(Y, A)")],
)
def test_a_route_goes_through_a_hub_only_if_the_answers_are_behind_it(target, route):
    facts = society(400)
    graph = graph_of({name: facts[name] for name in ("parent", "sibling", "gender", "town", "follows")}, facts[target])
    routes = find_routes(graph, graph.keys(facts[target]), np.random.default_rng(0))
    assert {describe(graph, steps): share for steps, share in routes.items()} == {route: 1.0}
    assert sample(graph, Extent(24, list(routes), False), graph.roots).entities.shape[1] < 100


def test_answers_that_no_path_leads_to_are_looked_for_among_everyone(monkeypatch):
    labels = [(f"cat{i}", f"mouse{j}") for i in range(5) for j in range(5)]
    graph = graph_of({kind: [(f"{kind}{i}",) for i in range(5)] for kind in ("cat", "mouse")}, labels)
    assert find_routes(graph, graph.keys(labels), np.random.default_rng(0)) == {ALL_ENTITIES: 1.0}
    extent = Extent(4, [ALL_ENTITIES], False)
    at_once = sample(graph, extent, graph.roots)
    monkeypatch.setattr(sampling, "MAX_CANDIDATES", 25)
    assert all(map(np.array_equal, sample(graph, extent, graph.roots), at_once, strict=True))
    monkeypatch.setattr(sampling, "MAX_CANDIDATES", 9)
    with pytest.raises(InputError, match="over 9 candidates"):
        sample(graph, extent, graph.roots)
