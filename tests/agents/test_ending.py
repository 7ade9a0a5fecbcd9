"""How a run ends: what its folder holds at any moment, its closing test, and a fault in the user's code."""

import hashlib
import itertools
import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from agents import reinforce, sweep
from agents.evaluation import scoring
from agents.policy import load_policy
from agents.runs import command, files, folder
from agents.sweeps import results
from agents.training import loop
from frgr_gym import make_task

QUICK = {"env": "Sorting", "quiet": True, "test_episodes": 0, "tune": ("final_exam=64", "epoch=10"), "resume": True}


def train(out, **options):
    return reinforce.train(reinforce.Config(out=out, **QUICK | options))


def held(out):
    """A fingerprint of the folder's weights, and its summary if it has one."""
    arrays, summary = folder.load_weights(out)[0], out / "summary.json"
    fingerprint = hashlib.sha256(b"".join(x.tobytes() for x in arrays.values())).hexdigest()
    return fingerprint, json.loads(summary.read_text()) if summary.exists() else None


@pytest.fixture(scope="module")
def graduate(tmp_path_factory):
    out = tmp_path_factory.mktemp("Sorting")
    assert train(out, max_n=5)["graduated"]
    return out


@pytest.fixture
def run(graduate, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    return shutil.copytree(graduate, tmp_path / "run")


def interrupt_after(monkeypatch, batches):
    review, count = loop.Loop.review, itertools.count(1)

    def interrupting(training, solved):
        review(training, solved)
        if next(count) % batches == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop.Loop, "review", interrupting)


@pytest.mark.parametrize("summarised", [True, False])
def test_a_graduate_outlives_interrupted_training_to_a_later_lesson(run, summarised, monkeypatch):
    if not summarised:  # a kill just after its last checkpoint
        (run / "summary.json").unlink()
    before = held(run)
    interrupt_after(monkeypatch, 3)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(run, max_n=40)
        assert held(run) == before


def test_a_graduate_is_replaced_only_by_another(run):
    before = held(run)
    short = train(run, max_n=7, max_epochs=int(before[1]["epochs"]) + 1)
    assert not short["graduated"] and short["updates"] > before[1]["updates"] and held(run) == before
    later = train(run, max_n=7)
    assert (later["graduated"], later["lesson"]) == (True, 7) and held(run)[1] == later and held(run)[0] != before[0]


def test_between_any_two_writes_a_summary_describes_the_weights_beside_it(tmp_path, monkeypatch):
    write, seen, ended = folder.write_atomically, [], {}

    def watched(path, content):
        write(path, content)
        if (tmp_path / "weights.safetensors").exists():
            seen.append(held(tmp_path))

    for module in (folder, files):
        monkeypatch.setattr(module, "write_atomically", watched)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    for options in ({"max_n": 4, "max_epochs": 1}, {"max_n": 4}, {"max_n": 5}):
        summary = train(tmp_path, **options | {"tune": ("final_exam=64", "interval=15", "epoch=10")})
        ended[summary["updates"]] = held(tmp_path)[0]
    assert len(set(ended.values())) == 3 and any(summary is None for _, summary in seen)
    assert all(ended[summary["updates"]] == weights for weights, summary in seen if summary)


def test_the_summary_is_there_before_the_closing_test(run, monkeypatch):
    def score(policy, task, *rest):
        if task.n == 50:
            raise KeyboardInterrupt
        assert held(run)[1]["graduated"] and list(held(run)[1]["untested"]) == ["10", "50"]
        return real(policy, task, *rest)

    real = scoring.score
    monkeypatch.setattr(scoring, "score", score)
    with pytest.raises(KeyboardInterrupt):
        train(run, max_n=5, test_episodes=5)
    summary = held(run)[1]
    assert (list(summary["test"]), list(summary["untested"])) == (["10"], ["50"])
    assert results._by_size(summary)["large"] == {"n": 50, "episodes": 0}


@pytest.fixture
def slow_clock(monkeypatch):
    """A second passes each time that a test looks at the clock."""
    monkeypatch.setattr(scoring, "time", type("Clock", (), {"monotonic": itertools.count().__next__}))


@pytest.mark.parametrize(("name", "seconds"), [("Sorting", 60), ("IsUncle", 3)])
def test_a_test_that_runs_out_of_time_counts_only_what_it_played(name, seconds, slow_clock):
    policy, task = load_policy(name), make_task(name, n=10)
    scores = scoring.score(policy, task, 200, 0, seconds)
    assert 0 < scores["episodes"] < 200 and scores["success_rate"] == 1
    assert scoring.score(policy, task, 200, 0, 10**6) == scoring.score(policy, task, 200, 0)


def test_a_size_at_which_no_episode_ends_in_time_gets_no_score(run, slow_clock):
    summary = train(run, max_n=5, test_episodes=200, test_seconds=45)
    assert list(summary["test"]) == ["10"] and "--test-seconds" in summary["untested"]["50"]


FAULTY = """import sys
import numpy as np
import frgr_gym
from frgr_gym.tasks.sorting import Sorting

class Faulty(Sorting):
    def observe(self, state):
        if len(next(iter(state.values()))) > 2:
            {fault}
        return super().observe(state)

frgr_gym.register_task("my/Faulty-v0", Faulty)
"""


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("1 / 0", "line 9, in Faulty.observe: ZeroDivisionError"),
        ("np.stack([])", "line 9, in Faulty.observe: ValueError"),
        ("open('absent.txt')", "line 9, in Faulty.observe: FileNotFoundError"),
        ("sys.exit(1)", "line 9, in Faulty.observe: SystemExit"),
        ("1 +", "line 9: SyntaxError"),
    ],
)
@pytest.mark.parametrize(("module", "job", "option"), [(reinforce, "train", "--env"), (sweep, "sweep", "--envs")])
def test_a_fault_in_the_users_code_is_located(fault, words, module, job, option, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("faulty.py").write_text(FAULTY.format(fault=fault))
    try:
        with pytest.raises(SystemExit, match="2"):
            command.main(module.Config, getattr(module, job), args=[option, "faulty:my/Faulty-v0"])
    finally:
        sys.modules.pop("faulty", None)
        gym.registry.pop("my/Faulty-v0", None)
    printed = capsys.readouterr().err
    assert f"{tmp_path / 'faulty.py'}, {words}" in printed and "Traceback" not in printed
