import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from agents import evaluate
from agents.extract import Config, extract
from agents.extraction import checks
from agents.extraction.arenas import TaskArena
from agents.extraction.features import ActionRule, Literal
from agents.extraction.primitives import primitives_of
from agents.extraction.program_file import format_file
from agents.extraction.teaching import Teacher
from agents.extraction.translation import translate
from agents.policy import load_policy
from agents.programs.policy import ProgramPolicy
from agents.programs.vocabulary import Vocabulary
from agents.runs import command
from agents.runs.folder import save_weights
from frgr_gym import InputError, make_task
from frgr_gym.tasks.path import Path as PathTask


@pytest.fixture(scope="module")
def path_summary(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(PathTask, "expert")
        return extract(Config("Path", out=tmp_path_factory.mktemp("program"), quiet=True))


@pytest.fixture
def program(path_summary, tmp_path):
    """A copy, away from its folder."""
    return Path(shutil.copy(path_summary["program"], tmp_path))


def played(program, **options):
    return evaluate.evaluate(evaluate.Config(str(program), reflect_seconds=0, quiet=True, **options))


def test_a_program_is_found_without_the_expert_and_passes_its_checks(path_summary):
    assert path_summary["found"] and path_summary["rules"] <= 25
    for part in ("test", "worst_case"):
        assert {scores["success_rate"] for scores in path_summary[part].values()} == {1.0}
    assert sum(scores["episodes"] for scores in path_summary["worst_case"].values()) >= 2000


def test_the_program_finds_a_goal_60_steps_away_and_is_filmed(program, tmp_path):
    edges = [[k, k + 1] for k in range(70)] + [[k, 71 + k] for k in range(30)]
    (tmp_path / "far.json").write_text(json.dumps({"edges": edges, "start": 5, "goal": 65}))
    assert played(program, instance=tmp_path / "far.json")["actions"] == list(range(6, 66))
    played(program, n=6, episodes=1, video=tmp_path / "out.gif")
    assert (tmp_path / "out.gif").read_bytes().startswith(b"GIF")


def test_a_one_step_program_is_printed_and_holds_at_a_larger_size(tmp_path, capsys):
    summary = extract(Config("HasSister", out=tmp_path))
    printed = capsys.readouterr().out
    assert summary["rules"] == 1 and "IsDaughter" in printed and "prove" not in printed
    assert played(tmp_path, n=150, episodes=5)["test"]["150"]["success_rate"] == 1


def test_a_program_that_is_too_slow_to_check_is_not_good(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(checks, "PLAY_SECONDS", 0)
    summary = extract(Config("Path", out=tmp_path))
    assert not summary["found"] and summary["test"]["50"]["success_rate"] == 0
    assert "too slow to check" in capsys.readouterr().out and not (tmp_path / "counterexample.json").exists()


def test_an_edit_takes_effect_and_only_legal_actions_count(program):
    text = program.read_text()
    program.write_text(text.replace("act_1", "act_2") + "act_1(X) :- IsEnd(X).\n")
    assert played(program, n=10)["test"]["10"]["success_rate"] == 1
    program.write_text(text.replace("act_1", "act_2") + "act_1(X) :- thing(X), !IsEnd(X).\n")
    assert played(program, n=10)["test"]["10"]["success_rate"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("act_2(X) :- IsEnd(X) IsStart(X).", "syntax error"),
        ("act_2(X) :- IsEdn(X).", "unknown predicate: IsEdn.*Did you mean IsEnd"),
        ("odd(X) :- thing(X), !odd(X).", "negation through recursion"),
        ("act_2(X, Y) :- HasEdge(X, Y).", "arity mismatch"),
        ("atc_2(X) :- IsEnd(X).", "unknown action: atc_2.*act_1"),
        ('// task: {"env": ', "this line is damaged"),
    ],
)
def test_a_bad_edit_is_named_by_line(program, line, cause):
    program.write_text(f"\n\n{line}\n{program.read_text()}")
    with pytest.raises(InputError, match=f"program.dl:3: {cause}"):
        load_policy(program)


def test_a_program_of_no_task_is_refused(tmp_path):
    (tmp_path / "program.dl").write_text("p(x) :- e(x, y).")
    with pytest.raises(InputError, match="has no line '// task"):
        load_policy(tmp_path / "program.dl")


@pytest.mark.parametrize("name", ["Path", "IsGrandparent"])
def test_random_weights_give_no_program_but_a_counterexample_that_plays(name, tmp_path):
    machine, out = load_policy(name), tmp_path / "out"
    machine.network.initialise(torch.Generator().manual_seed(0), None)
    save_weights(tmp_path / "random.safetensors", machine.arrays(), machine.description())
    with pytest.raises(SystemExit, match="1"):
        arguments = [str(tmp_path / "random.safetensors"), "--out", str(out), "--quiet"]
        command.main(Config, extract, lambda summary: not summary["found"], arguments)
    assert not (out / "program.dl").exists()
    assert "solved" in played(out / "nearest.dl", instance=out / "counterexample.json")


def test_the_worst_case_follows_every_allowed_action():
    """Swapping any inversion sorts, but a bad choice of them can take more steps than are allowed."""
    machine = load_policy("Sorting")
    vocabulary = Vocabulary(machine.signature, one_step=False)
    named = {f.primitive.relation: f for f in primitives_of(vocabulary) if f.primitive and f.arity == 2}
    rules = (ActionRule(0, (Literal(named["ValueGreater"], (0, 1)), Literal(named["IndexLess"], (0, 1)))),)
    policy = ProgramPolicy(format_file(translate(rules, vocabulary), vocabulary, {}))
    four, five = (TaskArena(make_task("Sorting", n=n, horizon=6), machine, vocabulary) for n in (4, 5))
    teacher = Teacher(four, np.random.default_rng(0))
    assert checks.check_play(policy, rules, teacher, [four], [four]).good
    findings = checks.check_play(policy, rules, teacher, [], [five])
    values = findings.counterexample["values"]
    assert sum(a > b for k, a in enumerate(values) for b in values[k:]) > 6
    assert findings.failure.startswith("its steps run out after: swap positions")
