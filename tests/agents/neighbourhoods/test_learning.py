import io
import json
import random
import sys
from pathlib import Path

import pytest

from agents import evaluate
from agents.policy import load_policy
from agents.runs import command
from agents.runs.folder import load_weights
from agents.supervised import Config, train
from frgr_gym import InputError
from frgr_gym.facts import read_facts, read_tuples, write_facts
from tests.agents.neighbourhoods.databases import society

UNCLE = ("parent", "sibling", "gender", "town", "follows", "uncle")
BRIEF = {"tune": ("epoch=30", "interval=20"), "max_epochs": 2}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, size, relations, seed=0):
    facts = society(size, seed, prefix=f"s{seed}-")
    write_facts(path, {name: facts[name] for name in relations})
    return Path(path)


def learn(facts, target, out="run", **options):
    return train(Config(facts=Path(facts), target=target, out=Path(out), **{"quiet": True} | options))


def apply(facts, run="run", **options):
    return evaluate.evaluate(evaluate.Config(str(run), facts=Path(facts), out=Path("applied"), **options))


def status(*args):
    with pytest.raises(SystemExit) as stop:
        command.main(Config, train, args=args)
    return stop.value.code


def weights(run):
    return {name: values.tolist() for name, values in load_weights(run)[0].items()}


@pytest.mark.parametrize(
    ("size", "relations"),
    [
        (400, UNCLE),
        (250, ("parent", "follows", "town", "neighbour")),
        (90, ("parent", "gender", "grandfather")),
        (150, ("parent", "gender", "line")),
        (150, ("line", "grandparent")),
    ],
    ids=["among hubs", "behind a hub", "unary from few", "ternary", "from ternary"],
)
def test_a_rule_is_learnt_and_carries_over_to_other_people(size, relations):
    summary = learn(save("ours", size, relations), relations[-1])
    assert summary["graduated"]
    assert apply(save("theirs", 300, relations, seed=1))["test"]["f1"] > 0.95


def test_a_class_that_only_the_target_names_is_learnt():
    facts = society(200)
    parents = {name for name, _ in facts["parent"]}
    kinds = [(name, "adult" if name in parents else "child") for name, _ in facts["gender"]]
    write_facts("kinds.csv", {"parent": facts["parent"], "gender": facts["gender"], "kind": kinds})
    assert learn("kinds.csv", "kind")["test"]["f1"] == 1


def test_three_typed_lines_are_enough_and_names_stay_text(capsys):
    Path("ours.csv").write_text("ann,parent,bob\nbob,parent,cy\nann,grandparent,cy\n")
    Path("theirs.tsv").write_text("007\tparent\tNA\nNA\tparent\t=1+1\nNA\tparent\t[red]\nNA\tlikes\t007\n")
    assert status("--facts", "ours.csv", "--target", "grandparent") == 0
    assert "too few facts" in capsys.readouterr().out
    summary = apply("theirs.tsv", "runs/grandparent-0")
    assert (summary["test"], summary["unread"]) == ({}, ["likes"])
    assert dict(read_facts("applied/inferred.csv")) == {"grandparent": [("007", "=1+1"), ("007", "[red]")]}


def test_a_terminal_that_knows_only_ascii_does_not_end_the_run(monkeypatch):
    Path("ours.csv").write_text("ann,parent,bob\nbob,parent,cy\nann,avô,cy\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert status("--facts", "ours.csv", "--target", "avô") == 0
    assert rb"Learnt av\xf4" in sys.stdout.buffer.getvalue()


def test_incomplete_labels_are_completed_and_the_report_counts_every_pair():
    facts, rng = society(900), random.Random(0)
    people = sorted(name for name, _ in facts["gender"])
    far = {(rng.choice(people), rng.choice(people)) for _ in range(30)} | {(f"nobody{i}", "p0") for i in range(20)}
    given = {fact for fact in sorted(facts["grandparent"]) if rng.random() < 0.8} | far
    write_facts("ours.csv", {"parent": facts["parent"], "grandparent": given})
    summary = learn("ours.csv", "grandparent")
    inferred, held_out = set(read_facts("run/inferred.csv")["grandparent"]), set(read_tuples("run/held_out.csv"))
    assert summary["graduated"]
    assert len(inferred ^ facts["grandparent"]) < 0.03 * len(inferred)
    assert set(read_facts("run/new.csv")["grandparent"]) == inferred - given

    true, said = ({fact for fact in each if fact[:1] in held_out} for each in (given, inferred))
    assert any(first.startswith("nobody") for first, _ in true)
    assert summary["test"]["precision"] == len(true & said) / len(said) < 0.9
    assert summary["test"]["recall"] == len(true & said) / len(true) <= summary["test"]["within_reach"] < 1


def test_held_out_labels_change_no_weight():
    learn(save("ours.csv", 300, UNCLE), "uncle", **BRIEF)
    facts, held_out = read_facts("ours.csv"), set(read_tuples("run/held_out.csv"))
    kept = [fact for fact in facts["uncle"] if fact[:1] not in held_out]
    false = [(name, other) for (name,) in held_out for other in (facts.entities[9], "a stranger")]
    write_facts("other.csv", {**facts, "uncle": kept + false})
    assert learn("other.csv", "uncle", "other", **BRIEF)["test"]["f1"] < 0.1
    assert weights("other") == weights("run")


def test_a_resumed_run_equals_an_unbroken_one_unless_the_facts_have_changed():
    options = BRIEF | {"frgr_tau": 5}
    whole = learn(save("ours.csv", 300, UNCLE), "uncle", "whole", **options)
    learn("ours.csv", "uncle", **options | {"max_epochs": 1})
    resumed = learn("ours.csv", "uncle", **options, resume=True)
    assert weights("run") == weights("whole")
    assert (resumed["test"], resumed["frgr"]) == (whole["test"], whole["frgr"])
    assert whole["frgr"]["minings"] > 0
    save("ours.csv", 301, UNCLE)
    with pytest.raises(InputError, match="facts have changed"):
        learn("ours.csv", "uncle", **options, resume=True)


def test_the_options_reach_the_run():
    options = {"preset": "paper", "frgr": False, "examples": 50, "n": 8, "held_out": 0, "without": ("town", "follows")}
    summary = learn(save("ours.csv", 300, UNCLE), "uncle", **BRIEF, **options)
    assert summary["relations"] == ["gender", "parent", "sibling"]
    assert (summary["training"]["entities"], summary["test"], summary["frgr"]["failures"]) == (50, {}, 0)
    assert not summary["recipe"]["rotate"]
    assert load_policy("run").origin["extent"]["nearest"] == 8


@pytest.mark.parametrize("count", [40, 200])
def test_noise_falls_short(count):
    facts, rng = society(60), random.Random(0)
    people = sorted(name for name, _ in facts["gender"])
    noise = [(rng.choice(people), rng.choice(people)) for _ in range(count)]
    write_facts("noise.csv", {"parent": facts["parent"], "noise": noise})
    assert status("--facts", "noise.csv", "--target", "noise", "--tune", "interval=20", "--tune", "decays=0") == 1
    assert json.loads(Path("runs/noise-0/summary.json").read_text())["restarts"] > 0


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--facts ours", "with --target: 'far', 'parent'"),
        ("--facts absent --target uncle", "absent"),
        ("--facts ours --target uncel", "Did you mean 'uncle'"),
        ("--facts ours --target uncle --without parnt", "Did you mean 'parent'"),
        ("--facts ours --target uncle", "'wide' has 4 columns"),
        ("--facts ours --target wide", "'wide' has 4 columns"),
        ("--facts ours --target far --without wide", "Spell the names alike"),
        ("--facts ours --target uncle --without wide far parent", "there are none"),
        ("--facts ours --target uncle --without wide --tune last=3", "number to tune"),
        ("--facts ours --target uncle --without wide --tune patience=0", "patience must be"),
        ("--facts ours --target uncle --without wide --tune breadth=x", "breadth must be"),
        ("--facts ours --target uncle --without wide --breadth 1", "at most the breadth"),
        ("--facts ours --target uncle --held-out 1", "--held-out must be"),
        ("--facts ours --target uncle --n 0", "--n must be"),
        ("--facts ours --target uncle --env HasFather", "--env brings"),
        ("--target uncle", "are for your own"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_no_folder(args, message, capsys):
    pairs = {"parent": [("a", "b"), ("b", "c")], "uncle": [("a", "c")], "far": [("x", "y")]}
    write_facts("ours", pairs | {"wide": [("a", "b", "c", "d")]})
    assert status(*args.split()) == 2
    assert message in capsys.readouterr().err
    assert not Path("runs").exists()


def test_other_facts_may_lack_relations_but_not_disguise_them(capsys):
    learn(save("ours", 300, UNCLE), "uncle", **BRIEF)
    facts = society(50, 1)
    assert apply(save("fewer", 50, ("parent", "sibling", "gender")))["missing"] == ["follows", "town"]
    notes = capsys.readouterr().out
    assert "have no 'follows', 'town'" in notes
    assert "never name 's0--town0'" in notes
    for number, (relations, message) in enumerate(
        [
            ({"Parent": facts["parent"], "sibling": facts["sibling"]}, "'Parent' in bad0, where training had 'parent'"),
            ({"parent": facts["line"]}, "'parent' has 3 column"),
            ({"cousin": facts["cousin"]}, "none of the relations"),
        ]
    ):
        write_facts(f"bad{number}", relations)
        with pytest.raises(InputError, match=message):
            apply(f"bad{number}")
    with pytest.raises(InputError, match="with --facts"):
        evaluate.evaluate(evaluate.Config("run"))


@pytest.mark.parametrize(
    ("target", "without", "least"), [("uncle", (), 0.97), ("father", (), 0.93), ("uncle", ("nephew", "niece"), 0.97)]
)
def test_the_family_graph(outside_data, target, without, least):
    assert learn(outside_data / "kg" / "family", target, without=without)["test"]["f1"] >= least
