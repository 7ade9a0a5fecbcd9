import json
import shlex
import zlib
from pathlib import Path

import numpy as np
import pytest
import tyro
from scipy.sparse.csgraph import shortest_path

from agents.evaluate import Config, evaluate
from agents.failures import reflection
from agents.failures.reflection import reflect
from frgr_gym import InputError, make_task

FAR = {"run": "Path", "n": 20, "env_arg": ("distance=8",), "episodes": 50}
AMPLE = 1000  # seconds, so that no result depends on the machine


@pytest.fixture(autouse=True)
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reflection, "MAX_INSTANCES", 500)
    monkeypatch.setattr(reflection, "INSTANCES_PER_SIZE", 100)


class Flawed:
    """A perfect policy, except where `flaw` holds of the observation."""

    masked = True

    def __init__(self, task, flaw):
        self.signature, self.flaw = task.signature, flaw

    def require_room(self, objects, states=1):
        pass

    def act(self, observation, mask=None):
        return np.array([self.answer(*arrays) for arrays in zip(*observation.values(), strict=True)])


class Walker(Flawed):
    """It trips on the last step, so that a long walk is no more likely to fail."""

    def answer(self, unary, binary):
        edges, (here, goal) = binary[..., 0], unary.argmax(axis=0)
        if edges[here, goal]:
            return here if self.flaw(edges, goal) else goal
        return np.where(edges[here], shortest_path(edges, indices=goal), np.inf).argmin()


class Genealogist(Flawed):
    def answer(self, binary):
        fathers = binary[..., self.signature.by_arity[2].index("IsFather")]
        return fathers.any(axis=1) ^ self.flaw(fathers)


def coin(array, *_):
    return zlib.crc32(array.tobytes()) % 4 == 0


def test_a_planted_flaw_is_named_and_its_smallest_instance_has_it():
    task = make_task("Path", n=12)
    policy = Walker(task, lambda edges, goal: edges[goal].sum() >= 4)
    found = reflect(policy, task, seconds=AMPLE, resized=lambda n: make_task("Path", n=n))
    (condition,) = found.conditions
    assert condition.words() == "the number of (x, y) with IsEnd(x) and HasEdge(x, y) is at least 4"
    assert condition.successes_with == condition.failures_without == 0
    assert 5 <= found.n <= 7 and sum(found.instance["goal"] in edge for edge in found.instance["edges"]) >= 4


def test_a_planted_flaw_is_named_in_a_one_step_task():
    task = make_task("HasFather", n=12)
    found = reflect(Genealogist(task, lambda fathers: fathers.sum(axis=0).max() >= 4), task, seconds=AMPLE)
    assert [condition.words() for condition in found.conditions] == [
        "the largest number of y that one x has with IsFather(y, x) is at least 4"
    ]


@pytest.mark.parametrize(("name", "kind"), [("Path", Walker), ("HasFather", Genealogist)])
def test_a_policy_that_fails_at_random_gets_an_instance_and_no_condition(name, kind):
    task = make_task(name, n=20)
    found = reflect(kind(task, coin), task, seconds=AMPLE)
    assert 0.15 < found.failures / found.instances < 0.35
    assert found.conditions == [] and found.instance is not None


def test_the_shipped_path_policy_fails_at_far_goals_and_the_printed_command_replays_one(capsys, monkeypatch):
    monkeypatch.setattr(reflection, "MAX_INSTANCES", 1000)
    found = evaluate(Config(**FAR, reflect_seconds=AMPLE))["reflection"]
    first, smallest = found["conditions"][0], found["smallest"]
    assert "the distance from IsStart to IsEnd along HasEdge is at least" in first["condition"]
    assert first["failure_rate_with"] > 3 * first["failure_rate_without"]
    assert smallest["n"] < 20 and json.loads(Path(smallest["file"]).read_text()) == smallest["instance"]
    printed = capsys.readouterr().out
    assert first["condition"] in printed
    assert not evaluate(tyro.cli(Config, args=shlex.split(printed.splitlines()[-1])[2:]))["solved"]


def test_with_no_time_a_failure_of_the_test_itself_is_given(capsys):
    found = evaluate(Config(**FAR, reflect_seconds=1e-12))["reflection"]
    assert (found["instances"], found["conditions"], found["smallest"]["n"]) == (0, [], 20)
    assert "Raise --reflect-seconds" in capsys.readouterr().out


def test_a_file_that_cannot_be_written_loses_no_result(capsys):
    Path("runs").touch()
    smallest = evaluate(Config(**FAR, reflect_seconds=1e-12))["reflection"]["smallest"]
    assert smallest["file"] is None and smallest["instance"] and "could not be saved" in capsys.readouterr().out


def test_nothing_is_done_without_failures_or_when_it_is_turned_off():
    for config in (Config("Path", n=10, episodes=10), Config(**FAR, reflect_seconds=0)):
        assert "reflection" not in evaluate(config) and not Path("runs").exists()
    with pytest.raises(InputError, match="--reflect-seconds"):
        Config("Path", reflect_seconds=-1)
