import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import pytest

from agents.datalog import format_rule, read_program
from agents.datalog.database import evaluate
from agents.neural_lp import Config, train
from frgr_gym import InputError
from frgr_gym.facts import Facts, write_facts
from tests.agents.tensorlog.graphs import families

FAMILIES = families(25)
SAVED = Path(__file__).parents[1] / "fixtures/runs/neural_lp"


def learn(folder, facts=None, **options):
    if isinstance(facts, Mapping):
        write_facts(folder / "data", facts)
        facts = folder / "data"
    return train(
        Config(**{"facts": facts, "out": folder / "run", "updates": 120, "batch": 64, "quiet": True} | options)
    )


def ask(folder, query, **options):
    return train(Config(out=folder / "run", query=query, quiet=True, **options))["answers"]


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    learn(folder, FAMILIES)
    return folder


@pytest.fixture(scope="module")
def uncle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uncle")
    learn(folder, FAMILIES.without("nephew", "niece"), target="uncle")
    return folder


def test_link_prediction_ranks_missing_facts_and_gives_rules_for_every_relation(linked):
    summary = json.loads((linked / "run/summary.json").read_text())
    assert set(summary["test"]) == {"mrr", "hits@1", "hits@10"}
    assert summary["test"]["mrr"] > 0.9
    assert {rule.head.relation for rule in read_program(linked / "run/program.dl").rules} == set(FAMILIES)


def test_the_written_program_is_a_disjunction_that_holds_in_other_families(uncle):
    rules, others = read_program(uncle / "run/program.dl").rules, families(30, seed=1)
    assert len(rules) > 1
    assert evaluate(rules, others.without("uncle"))["uncle"] == set(others["uncle"])
    assert json.loads((uncle / "run/summary.json").read_text())["test"]["f1"] == 1


@pytest.mark.parametrize("run", ["linked", "uncle"])
def test_a_saved_run_answers_with_the_facts_behind_each_answer(request, run):
    name = FAMILIES["uncle"][0][0]
    wanted = {y for x, y in FAMILIES["uncle"] if x == name}
    answers = ask(request.getfixturevalue(run), f"uncle:{name}", top=len(wanted))
    assert {answer["entity"] for answer in answers} == wanted
    true = {f'{relation}("{x}", "{y}")' for relation in FAMILIES for x, y in FAMILIES[relation]}
    for answer in answers:
        assert answer["known"] and answer["rule"].startswith("uncle(X, Y) :- ")
        assert answer["facts"] and set(answer["facts"]) <= true - {answer["fact"]}


def test_a_query_may_ask_for_the_head(linked):
    father, child = FAMILIES["father"][0]
    assert ask(linked, f"father:?:{child}")[0]["entity"] == father


def test_an_answer_that_no_rule_supports_is_left_out(linked):
    in_law = min({x for x, _ in FAMILIES["wife"]} - {x for name in ("daughter", "sister") for x, _ in FAMILIES[name]})
    assert ask(linked, f"uncle:{in_law}") == []


def test_a_run_saved_earlier_answers_a_query():
    best = train(Config(out=SAVED, query="grandparent:ada", quiet=True))["answers"][0]
    assert best["rule"] == "grandparent(X, Y) :- parent(X, Z1), parent(Z1, Y)."
    assert (best["entity"], best["facts"]) == ("cal", ['parent("ada", "bea")', 'parent("bea", "cal")'])
    assert [format_rule(rule) for rule in read_program(SAVED / "program.dl").rules] == [best["rule"]]


def test_a_saved_run_answers_from_other_facts(uncle, tmp_path):
    others = families(5, seed=2).without("nephew", "niece")
    write_facts(tmp_path / "new.csv", others.without("uncle"))
    best = ask(uncle, f"uncle:{others['uncle'][0][0]}", facts=tmp_path / "new.csv")[0]
    assert (others["uncle"][0][0], best["entity"]) in others["uncle"]
    assert not best["known"]


@pytest.mark.parametrize(
    ("query", "message"),
    [("uncle", "RELATION:NAME"), ("uncel:p1", "'uncle'"), ("uncle:P1", "'p1'"), ("uncle:?:p1", "first entity only")],
)
def test_a_wrong_query_is_explained(uncle, query, message):
    with pytest.raises(InputError, match=message):
        ask(uncle, query)


def test_names_stay_text(tmp_path):
    pairs = [(f'[b]"{i}":x', f"={i}") for i in range(30)]
    facts = Facts({"is child of": pairs, "ex:parent": [pair[::-1] for pair in pairs]})
    summary = learn(tmp_path, facts, target="ex:parent", query="ex:parent:=7", updates=60)
    assert summary["answers"][0]["entity"] == '[b]"7":x'
    assert read_program(tmp_path / "run/program.dl").rules[0].body[0].relation == "is child of"


def test_the_same_seed_gives_the_same_weights(tmp_path):
    for name in "ab":
        learn(tmp_path / name, FAMILIES, target="son", updates=5)
    assert (tmp_path / "a/run/weights.safetensors").read_bytes() == (
        tmp_path / "b/run/weights.safetensors"
    ).read_bytes()


@pytest.mark.parametrize(("env", "large"), [("IsGrandparent", "100"), ("AdjacentToRed", "20")])
def test_a_task_is_solved_at_the_large_size(tmp_path, env, large):
    summary = learn(tmp_path, env=env, examples=40)
    assert summary["solved"]
    assert summary["test"][large]["success_rate"] == 1


def test_a_task_beyond_chain_rules_says_so_and_exits_with_1(tmp_path):
    options = ["--env", "1-OutDegree", "--steps", "2", "--updates", "20", "--out", tmp_path / "run"]
    result = subprocess.run([sys.executable, "-m", "agents.neural_lp", *options], capture_output=True, text=True)
    assert result.returncode == 1
    assert "cannot express negation, counting" in result.stdout


@pytest.mark.parametrize(
    ("facts", "options", "message"),
    [
        (None, {}, "Give --facts"),
        (None, {"query": "uncle:p1"}, "no weights file"),
        (None, {"env": "Path"}, "no labels"),
        (FAMILIES, {"env": "IsUncle"}, "either"),
        (FAMILIES, {"target": "unkle"}, "Did you mean 'uncle'"),
        (FAMILIES, {"query": "uncel:p1"}, "Did you mean 'uncle'"),
        (FAMILIES, {"target": ""}, "--target is empty"),
        (FAMILIES, {"rank": 0}, "--rank"),
        (FAMILIES, {"steps": 99}, "--steps"),
        ({"t": [("a", "b", "c")], "r": [("a", "b")]}, {"target": "t"}, "cannot express"),
        ({"t": FAMILIES["son"]}, {"target": "t"}, "to build rules from"),
        ({"t": [("a",)]}, {}, "needs binary facts"),
        ({f"r{i}": [("a", "b")] for i in range(200)}, {"rank": 256, "steps": 8}, "past the limit"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_folder(tmp_path, facts, options, message):
    with pytest.raises(InputError, match=message):
        learn(tmp_path, facts, **options)
    assert not (tmp_path / "run").exists()


def test_the_published_family_graph(tmp_path, outside_data):
    options = {"facts": outside_data / "kg/family"}
    assert learn(tmp_path / "links", **options)["test"]["mrr"] > 0.934
    # son(Y, X) alone is half right here, and chains that all start at once stay with it.
    mother = learn(tmp_path / "mother", target="mother", seed=1, updates=600, batch=128, **options)
    assert mother["test"]["recall"] > 0.8
    assert min(min(rule["held_out_precision"], rule["confidence"]) for rule in mother["rules"]) > 0.9
