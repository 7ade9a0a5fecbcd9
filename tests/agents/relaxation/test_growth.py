import random
from dataclasses import replace

import pytest

from agents.datalog import Constant, parse_program
from agents.datalog.database import evaluate
from agents.relaxation.growth import components
from agents.relaxation.problem import Bias, Problem
from agents.relaxation.settings import Settings
from agents.relaxation.synthesis import solve
from tests.agents.relaxation import cases, planting

SAME_PLACE = 'f(s) :- piece(s, a), colour(a, "red"), at(a, p), piece(s, b), at(b, p), round(b).'
THREE = 'f(s) :- piece(s, a), colour(a, "blue"), round(a), piece(s, b), colour(b, "green"), round(b).'
UNHURRIED = Settings(timeout=600)


def scenes(program, count, seed):
    rng = random.Random(seed)
    pieces = [(f"s{scene}", f"p{scene}_{piece}") for scene in range(count) for piece in range(4)]
    inputs = {
        "piece": pieces,
        "colour": [(piece, rng.choice(["red", "green", "blue"])) for _, piece in pieces],
        "at": [(piece, str(rng.randrange(6))) for _, piece in pieces],
        "round": [(piece,) for _, piece in pieces if rng.random() < 0.5],
    }
    positive = evaluate(parse_program(program).rules, inputs)["f"]
    negative = {(scene,) for scene, _ in pieces} - positive
    return Problem(inputs, {"f": sorted(positive)}, negative={"f": sorted(negative)}, bias=Bias(recursion=False))


@pytest.mark.parametrize(("program", "count"), [(SAME_PLACE + THREE, 400), (SAME_PLACE, 2000)])
def test_long_rules_with_constants_hold_on_other_scenes(program, count):
    result, fresh = solve(scenes(program, count, seed=0), UNHURRIED), scenes(program, 500, seed=1)
    assert result.status == "solved"
    assert sorted(evaluate(result.rules, fresh.inputs)["f"]) == fresh.expected["f"]
    assert any(Constant("red") in atom.terms for rule in result.rules for atom in rule.body)


def test_a_hub_does_not_crowd_out_the_other_examples(monkeypatch):
    monkeypatch.setattr(components, "MAX_ROWS", 0)
    result = solve(replace(planting.with_hub(300), bias=Bias(recursion=False)), UNHURRIED)
    assert (result.status, [rule.size for rule in result.rules]) == ("solved", [6])


def test_random_labels_are_not_memorised():
    problem = scenes(THREE, 400, seed=0)
    examples = random.Random(0).sample([*problem.expected["f"], *problem.negative["f"]], 400)
    shuffled = replace(problem, expected={"f": examples[:200]}, negative={"f": examples[200:]})
    assert solve(shuffled, Settings(max_size=4, timeout=600)).status == "impossible"


def test_recursion_of_three_atoms_is_learned_from_a_few_examples():
    rng = random.Random(0)
    whole = cases.labelled(cases.SAME_GENERATION, cases.tree(rng, 24))
    rows = whole.expected["same"]
    negative = {"same": sorted(set(cases.pairs(rng, 24, 200)).difference(rows))}
    problem = Problem(whole.inputs, {"same": rng.sample(rows, len(rows) // 2)}, negative=negative)
    result = solve(problem, UNHURRIED)
    assert sorted(row for row in evaluate(result.rules, whole.inputs)["same"] if row != ("0", "0")) == rows


def test_of_two_equally_short_programs_the_less_general_is_chosen():
    edges = [(str(k), str(k + 1)) for k in range(8)]
    problem = Problem(
        {"edge": edges}, {"path": [("0", "1"), ("0", "6"), ("2", "5"), ("1", "3")]}, negative={"path": []}
    )
    assert evaluate(solve(problem).rules, problem.inputs)["path"] == {
        (str(a), str(b)) for b in range(9) for a in range(b)
    }
