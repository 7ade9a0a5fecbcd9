import pytest

from agents.datalog import parse_program
from agents.datalog.database import evaluate
from agents.training.rule_examples import one_step_task, score_at_both_sizes, training_examples
from frgr_gym import InputError

PARENT = "parent(x, y) :- IsFather(x, y). parent(x, y) :- IsMother(x, y)."
GRANDPARENT = parse_program(PARENT + "IsGrandparent(x, z) :- parent(x, y), parent(y, z).").rules


def test_instances_share_no_object():
    examples = training_examples(one_step_task("IsGrandparent", {}), 5, seed=0)
    assert {x.split(":")[0] for x, _ in examples.facts["IsFather"]} == set("01234")
    assert evaluate(GRANDPARENT, examples.facts)[examples.target] == set(examples.positive) != set()


def test_right_rules_pass_at_both_sizes_and_incomplete_ones_fail():
    test = score_at_both_sizes(GRANDPARENT, "IsGrandparent", {}, seed=0, episodes=5)
    assert {n: result["success_rate"] for n, result in test.items()} == {"20": 1, "100": 1}
    assert score_at_both_sizes(GRANDPARENT[1:], "IsGrandparent", {}, seed=0, episodes=5)["100"]["success_rate"] == 0


def test_unscored_atoms_may_go_either_way():
    text = "Connectivity(x, y) :- HasEdge(x, y). Connectivity(x, z) :- HasEdge(x, y), HasEdge(y, z)."
    name = training_examples(one_step_task("Connectivity", {"k": 2}), 1, seed=0).target
    rules = [rule._replace(head=rule.head._replace(relation=name)) for rule in parse_program(text).rules]
    test = score_at_both_sizes(rules, "Connectivity", {"k": 2}, seed=0, episodes=5)
    assert {n: result["success_rate"] for n, result in test.items()} == {"10": 1, "20": 1}


def test_bad_input():
    with pytest.raises(InputError, match="no labels"):
        one_step_task("Path", {})
    with pytest.raises(InputError, match="limit"):
        training_examples(one_step_task("IsUncle", {}), 10**9, seed=0)
