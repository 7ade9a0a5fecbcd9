import random
from dataclasses import replace
from itertools import islice

import pytest

from agents.datalog import parse_program
from agents.datalog.database import evaluate
from agents.relaxation.candidates import enumerate_rules
from agents.relaxation.problem import Problem
from agents.relaxation.reading import read_problem
from agents.relaxation.restarts import luby
from agents.relaxation.settings import SEARCHES, Settings
from agents.relaxation.subsumption import subsumes
from agents.relaxation.synthesis import solve
from tests.agents.relaxation import cases, workloads


def assert_exact_and_lean(problem, result):
    rules = result.rules
    assert result.status == "solved"
    assert cases.clingo_solves(problem, rules)
    assert not any(cases.clingo_solves(problem, rules[:k] + rules[k + 1 :]) for k in range(len(rules)))


def assert_same_as(clean, rules):
    derived = evaluate(rules, clean.inputs)
    assert {name: sorted(derived[name]) for name in clean.expected} == clean.expected


def invention(seed, decoys=40):
    rng = random.Random(seed)
    problem = cases.labelled(cases.STRONG, {"edge": cases.pairs(rng, 9, 14)}, hidden=["path"])
    return cases.with_decoys(problem, cases.STRONG, decoys, rng)


def test_the_published_tasks(outside_data):
    folders = sorted((outside_data / "datalog").iterdir())
    assert len(folders) == 20
    for folder in folders:
        problem = read_problem(folder)
        if folder.name == "1-object-1-type":
            assert solve(problem).status == "impossible"
            continue
        for seed in range(10):
            assert_exact_and_lean(problem, solve(problem, Settings(seed=seed)))


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("pinning", [True, False])
def test_each_search_invents_a_relation(search, pinning):
    problem = invention(seed=1, decoys=20)
    assert_exact_and_lean(problem, solve(problem, Settings(search=search, pinning=pinning)))


@pytest.mark.parametrize("name", workloads.WORKLOADS)
def test_typed_tasks_with_invented_relations(name):
    problem = workloads.generate(name, seed=0, candidates=120)
    assert_exact_and_lean(problem, solve(problem))


@pytest.mark.parametrize("name", ["brackets", "taint"])
def test_the_verdict_is_clingos_when_rules_are_taken_away(name):
    problem, verdicts = workloads.generate(name, seed=1, candidates=80), []
    for seed in range(8):
        fewer = replace(problem, candidates=random.Random(seed).sample(problem.candidates, 64))
        verdicts.append(cases.clingo_solves(fewer, fewer.candidates, choose=True))
        assert solve(fewer, Settings(seed=seed)).status == ("solved" if verdicts[-1] else "impossible")
    assert 1 < sum(verdicts) < len(verdicts) - 1


def test_restarts_are_mostly_short_and_grow_without_bound():
    assert list(islice(luby(), 15)) == [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8]


def test_parallel_restarts_repeat():
    problem = invention(seed=1)
    first, second = (solve(problem, Settings(threads=3, seed=5)) for _ in range(2))
    assert first == second
    assert_exact_and_lean(problem, first)


def test_the_nearest_program_comes_with_its_wrong_tuples():
    clean = cases.labelled(cases.PATH, {"edge": [(a, b) for a, b in zip("abcde", "bcdef", strict=True)]})
    labels = sorted(set(clean.expected["path"]) ^ {("a", "d"), ("f", "a")})
    result = solve(Problem(clean.inputs, {"path": labels}, parse_program(cases.PATH).rules))
    assert (result.status, len(result.rules)) == ("impossible", 2)
    assert (result.missing, result.spurious) == ([("path", ("f", "a"))], [("path", ("a", "d"))])


def test_time_runs_out():
    assert solve(invention(seed=1), Settings(timeout=1e-9)).status == "timeout"
    with pytest.raises(TimeoutError):
        next(enumerate_rules(invention(seed=1), 4, deadline=0))


@pytest.mark.parametrize(("program", "inputs"), [(cases.PATH, cases.graph), (cases.ANCESTOR, cases.family)])
def test_flipped_labels_leave_the_right_program(program, inputs):
    rng = random.Random(0)
    clean = cases.with_decoys(cases.labelled(program, inputs(rng, 30)), program, 30, rng)
    noisy = cases.flipped(clean, 0.05, seed=0)
    for noise in (0.05, 0.2):
        result = solve(noisy, Settings(noise=noise))
        assert result.status == "solved"
        assert_same_as(clean, result.rules)
    assert solve(noisy, Settings(noise=0.01, timeout=0.5)).status != "solved"


@pytest.mark.parametrize(
    ("program", "inputs"),
    [(cases.PATH, cases.graph), (cases.ANCESTOR, cases.family), (cases.SAME_GENERATION, cases.tree)],
)
def test_examples_alone_give_rules_that_hold_on_other_inputs(program, inputs):
    clean = cases.labelled(program, inputs(random.Random(0), 40))
    result = solve(Problem(clean.inputs, clean.expected))
    assert_same_as(cases.labelled(program, inputs(random.Random(1), 80)), result.rules)


def test_a_helper_stands_in_for_a_longer_rule():
    clean = cases.labelled("far(x, u) :- edge(x, y), edge(y, z), edge(z, u).", cases.graph(random.Random(0), 10))
    assert solve(clean, Settings(max_size=2)).status == "impossible"
    helped = clean.with_invented(1)
    assert_exact_and_lean(helped, solve(helped, Settings(max_size=2)))


def test_types_are_inferred_from_shared_values():
    inputs = {"works": [("ann", "acme"), ("bob", "bolt")], "based": [("acme", "oslo"), ("bolt", "rome")]}
    problem = Problem(inputs, {"lives": [("ann", "oslo"), ("bob", "rome")]})
    person, firm = problem.columns["works"]
    assert (problem.columns["lives"][0], problem.columns["based"][0]) == (person, firm)
    assert person != firm
    assert problem.count_labels() == 4
    assert [rule.size for rule in solve(problem).rules] == [2]


def test_subsumption():
    general, special, unequal = parse_program(
        "p(x) :- e(x, y). p(a) :- e(a, a), e(a, b). p(x) :- e(x, y), x != y."
    ).rules
    assert subsumes(general, special) and subsumes(general, unequal)
    assert not (subsumes(special, general) or subsumes(unequal, general) or subsumes(unequal, special))
