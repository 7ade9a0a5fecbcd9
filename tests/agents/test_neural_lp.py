import csv
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import pytest

from agents import evaluate as evaluation
from agents.datalog import format_rule, read_program
from agents.datalog.database import evaluate
from agents.neural_lp import Config, train
from agents.tensorlog.splits import Splits
from frgr_gym import InputError
from frgr_gym.facts import Facts, read_facts, read_souffle, write_facts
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


def score(run, facts, folder):
    out = None if facts is None else folder / "scored"
    return evaluation.evaluate(evaluation.Config(str(run), facts=facts, out=out, quiet=True))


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
    assert {rule.head.relation for rule in read_program(linked / "run/program.dl").rules} == {
        f"inferred_{name}" for name in FAMILIES
    }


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


def test_a_link_prediction_run_of_the_first_release_answers_and_scores_as_it_did(tmp_path):
    saved = SAVED.with_name("neural_lp_links")
    best = train(Config(out=saved, query="grandparent:?:p7", quiet=True))["answers"][0]
    assert (best["entity"], best["facts"]) == ("p5", ['parent("p5", "p6")', 'parent("p6", "p7")'])
    reported = json.loads((saved / "summary.json").read_text())["test"]
    assert score(saved, saved / "line.csv", tmp_path)["test"] == pytest.approx(reported)


def test_a_file_of_queries_is_answered_as_each_would_be(linked, tmp_path):
    (uncle, _), (_, child) = FAMILIES["uncle"][0], FAMILIES["mother"][0]
    queries = [f"uncle:{uncle}", f"mother:?:{child}", f"brother:{uncle}"]
    (tmp_path / "queries.txt").write_text("\r\n".join(["# mine", *queries, ""]), encoding="utf-8-sig")
    answers = ask(linked, None, queries=tmp_path / "queries.txt", answers=tmp_path / "answers.csv")
    assert answers == [answer for query in queries for answer in ask(linked, query)]
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["query"], row["rule"], row["facts"]) for row in csv.DictReader(file)]
    assert rows == [(answer["query"], answer["rule"], ", ".join(answer["facts"])) for answer in answers]
    assert {query for query, *_ in rows} == set(queries)


def test_a_wrong_file_of_queries_is_explained_and_kept(linked, tmp_path):
    path = tmp_path / "queries.csv"
    for text, message in (("uncle:p1\n\nuncel:p1\n", "line 3: .*'uncle'"), ("\n", "holds no query")):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            ask(linked, None, queries=path)
    with pytest.raises(InputError, match="over or among the data"):
        ask(linked, None, queries=path, answers=path)


def test_links_are_scored_on_a_graph_of_other_entities(linked, tmp_path):
    others = Facts({name: [(f"x{a}", f"x{b}") for a, b in rows] for name, rows in families(9, seed=3).items()})
    test = Facts({name: rows[::9] for name, rows in others.items()} | {"likes": [("xp0", "xp1")]})
    summary = score(linked / "run", {"train": others.without("niece"), "test": test.without("niece")}, tmp_path)
    assert summary == json.loads((tmp_path / "scored/summary.json").read_text())
    assert summary["test"]["mrr"] > 0.9 > summary["test_prior_only"]["mrr"]
    assert (summary["missing"], summary["unread"]) == (["niece"], ["likes"])
    reported = json.loads((linked / "run/summary.json").read_text())["test"]
    assert score(linked / "run", FAMILIES, tmp_path)["test"] == reported


def test_a_target_is_inferred_and_scored_on_another_graph(uncle, tmp_path):
    others = families(9, seed=3)
    summary = score(uncle / "run", others, tmp_path)
    assert summary["test"]["f1"] == 1 and summary["test"]["mrr"] > 0.9
    assert read_facts(tmp_path / "scored/inferred.csv")["uncle"] == others["uncle"]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (None, "Give --facts"),
        ({"likes": [("a", "b")]}, "none of the run's relations"),
        ({"Uncle": [("a", "b")]}, "Spell it so"),
        ({"uncle": [("a",)]}, "2 columns"),
        ({"uncle": [("a", "b")]}, "too few facts"),
    ],
)
def test_a_graph_that_cannot_be_scored_is_explained(linked, tmp_path, facts, message):
    with pytest.raises(InputError, match=message):
        score(linked / "run", facts, tmp_path)
    assert not (tmp_path / "scored").exists()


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
    rules = read_program(tmp_path / "run/program.dl").rules
    assert evaluate(rules, facts.without("ex:parent")) == {"ex:parent": set(facts["ex:parent"])}


def test_the_program_derives_what_is_reported_from_the_files_that_it_names(tmp_path):
    facts = Facts({f"/people/{name} of": rows for name, rows in FAMILIES.items()})
    summary = train(Config(facts=facts, out=tmp_path / "run", updates=30, quiet=True))
    program = read_program(tmp_path / "run/program.dl")
    files = {name: program.parameters["input", name]["filename"] for name in program.inputs}
    assert set(files) <= set(facts)
    assert {file.name for file in (tmp_path / "run/inputs").iterdir()} == set(files.values())
    inputs = {name: read_souffle(tmp_path / "run/inputs" / file, 2) for name, file in files.items()}
    training, derived = Splits({"facts": facts}, seed=0).training, {name: set() for name in program.outputs}
    for rule, reported in zip(program.rules, summary["rules"], strict=True):
        alone = evaluate([rule], inputs)[rule.head.relation]
        right = alone.intersection(training[rule.head.relation.removeprefix("inferred_")])
        assert (len(right), len(right) / len(alone)) == (reported["support"], reported["precision"])
        derived[rule.head.relation] |= alone
    assert len(derived) == len(facts) and evaluate(program.rules, inputs) == derived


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
