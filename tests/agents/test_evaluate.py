import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from agents import cli, reinforce, supervised
from agents.evaluate import Config, evaluate
from agents.evaluation import instances
from agents.evaluation.solutions import Solution
from agents.networks.shape import Shape
from agents.policy import NetworkPolicy
from agents.runs.folder import save_weights
from agents.training.recipes import recipe_for
from examples.suite.spanner import Spanner
from frgr_gym import InputError, make_task

CHAIN = {"edges": [[0, 3], [3, 1], [1, 4], [0, 2]], "start": 0, "goal": 4}
FAMILY = {"facts": {"IsFather": [[0, 1], [1, 2]], "IsSon": [[1, 0], [2, 1]]}}


@pytest.fixture(scope="module")
def path_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "Path"
    assert reinforce.train(reinforce.Config(max_n=8, out=out, test_episodes=0, quiet=True))["graduated"]
    return str(out)


@pytest.fixture(scope="module")
def father_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "HasFather"
    assert supervised.train(supervised.Config(env="HasFather", out=out, test_episodes=0, quiet=True))["graduated"]
    return str(out)


@pytest.fixture
def saved(tmp_path):
    def save(instance):
        file = tmp_path / "instance.json"
        file.write_bytes(instance if isinstance(instance, bytes) else json.dumps(instance).encode())
        return file

    return save


def indifferent(folder, name, env=None, arguments=None):
    """A weights file whose logits are all 0."""
    task = make_task(name)
    policy = NetworkPolicy.for_task(task, recipe_for(task)[0])
    policy.origin = {"env": env or f"frgr/{name}-v0", "arguments": arguments or {}}
    file = folder / "weights.safetensors"
    save_weights(file, {key: 0 * array for key, array in policy.arrays().items()}, policy.description())
    return str(file)


def status(monkeypatch, *arguments):
    monkeypatch.delitem(sys.modules, "agents.evaluate", raising=False)  # the command runs it afresh
    monkeypatch.setattr(sys, "argv", ["frgr", "evaluate", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


def test_a_run_is_scored_at_both_test_sizes_and_has_its_curve(path_run):
    test = evaluate(Config(path_run, episodes=10, reflect_seconds=0, quiet=True))["test"]
    assert list(test) == ["10", "50"]
    assert test["10"]["episodes"] == 10 and test["10"]["success_rate"] >= 0.8
    assert Image.open(Path(path_run, "curve.png")).size == (800, 480)


def test_the_plan_is_printed_and_filmed(path_run, saved, tmp_path, monkeypatch, capsys):
    assert status(monkeypatch, path_run, "--instance", saved(CHAIN), "--video", tmp_path / "plan.gif") == 0
    plan = ["1. go to node 3", "2. go to node 1", "3. go to node 4", "Solved in 3 steps."]
    assert capsys.readouterr().out.splitlines()[:4] == plan
    assert Image.open(tmp_path / "plan.gif").n_frames == 4


def test_the_conclusions_are_printed(father_run, saved, capsys):
    result = evaluate(Config(father_run, instance=saved(FAMILY), n=20))
    assert (result["n"], result["solved"], result["conclusions"]) == (20, True, [[0], [1]])
    assert capsys.readouterr().out.startswith("HasFather(0)\nHasFather(1)\nSolved: 2 conclusions")


@pytest.mark.parametrize(
    ("name", "instance", "words"),
    [
        ("Path", CHAIN, "Not solved"),
        ("Sorting", {"values": [3, 2, 1, 0]}, "would only repeat itself"),
        ("IsGrandparent", FAMILY, "IsGrandparent(0, 2)  missed\nNot solved: 0 conclusions, 0 wrong and 1 missed."),
    ],
)
def test_an_unsolved_instance_exits_with_1(name, instance, words, saved, tmp_path, monkeypatch, capsys):
    video = tmp_path / "out.gif"
    assert status(monkeypatch, indifferent(tmp_path, name), "--instance", saved(instance), "--video", video) == 1
    assert words in capsys.readouterr().out
    assert Image.open(video).n_frames > 1


def test_a_dead_end_is_not_called_a_loop():
    task = Spanner(3)
    policy = NetworkPolicy.for_task(task, Shape(depth=2, breadth=2))
    policy.load_arrays({name: 0 * array for name, array in policy.arrays().items()})  # it walks past every spanner
    solution = Solution.by(policy, task, task.generate(np.random.default_rng(0), 1), seed=0)
    assert "after 2 steps the policy is at a dead end" in solution.words()


def test_a_video_of_a_fresh_instance_has_the_size_asked_for(father_run, tmp_path):
    result = evaluate(Config(father_run, n=30, episodes=2, reflect_seconds=0, video=tmp_path / "out.GIF", quiet=True))
    film = Image.open(tmp_path / "out.GIF")
    assert (list(result["test"]), film.size, film.n_frames) == (["30"], (1200, 720), 2)


@pytest.mark.parametrize(("video", "message"), [("weights.safetensors", "a .gif file"), ("no/out.gif", "no folder")])
def test_a_bad_video_path_is_refused_before_any_work(tmp_path, video, message):
    with pytest.raises(InputError, match=message):
        Config("Path", video=tmp_path / video)


@pytest.mark.parametrize(
    ("name", "instance", "n"),
    [
        ("Path", CHAIN, 5),
        ("Sorting", {"values": [70, 1.5, 3]}, 3),
        ("BlocksWorld", {"start": [0, 0, 1], "goal": [2, 3, 0]}, 3),
        ("IsUncle", FAMILY, 3),
        ("IsUncle", {"facts": {}}, 2),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_instance_gives_its_own_size(name, instance, n, encoding, saved):
    file = saved(json.dumps(instance, indent=2).replace("\n", "\r\n").encode(encoding))
    assert instances.read_instance(file, name, {}, None)[0].n == n


def test_keys_in_any_case_and_whole_floats_read_like_clean_ones(saved):
    file = saved(b'{"Start": [0.0, 1.0], " GOAL": [2.0, 0]}')
    task, state = instances.read_instance(file, "BlocksWorld", {}, None)
    assert task.to_instance(state) == {"start": [0, 1], "goal": [2, 0]}
    task, state = instances.read_instance(saved({"Facts": {"isfather": [[0, 1]]}}), "IsUncle", {}, None)
    assert task.to_instance(state)["facts"]["IsFather"] == [[0, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON: it is empty"),
        (b"// mine\n{}", "has '// mine'"),
        (CHAIN | {"goal": "4"}, "the text '4'"),
        (b'{"edges": [[0, 1],\n]}', "line 1, column 18 has ','"),
        (b'{"edges": [[0, 1],\n?]}', "line 2"),
        (b'{"\xe9": 1}', "not UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b"9" * 5000, "too long", id="long"),
        (b'{"start": 0, "start": 1}', "appears twice"),
        (b'{"start": 0, "Start": 1}', "appears twice"),
        ([CHAIN], "must be a dict"),
        ({"values": [2, 1]}, "keys"),
        (CHAIN | {"goal": 10**12}, "the most is 1,000"),
        (CHAIN | {"goal": -1}, "'goal' must be an integer"),
        (CHAIN | {"goal": 7}, "unreachable"),
        (CHAIN | {"goal": 0}, "already solved"),
    ],
)
def test_a_bad_instance_is_explained(content, message, saved):
    with pytest.raises(InputError, match=f"instance.json: .*{message}"):
        instances.read_instance(saved(content), "Path", {}, None)


def test_a_huge_or_missing_file_is_refused(saved, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(instances, "MAX_BYTES", 10)
    for file, message in ((saved(CHAIN), "more than any instance needs"), (tmp_path / "no.json", "No such file")):
        assert status(monkeypatch, indifferent(tmp_path, "Path"), "--instance", file) == 2
        assert message in capsys.readouterr().err


def test_a_policy_is_refused_on_a_task_with_other_predicates(tmp_path):
    with pytest.raises(InputError, match="This policy reads"):
        evaluate(Config(indifferent(tmp_path, "Path"), env="Sorting"))


TASK_MODULE = "import frgr_gym\nfrgr_gym.register_task('mine/Walk-v0', 'frgr_gym.tasks.path:Path')\n"


@pytest.mark.parametrize(
    ("folder", "source", "imported"), [("code", TASK_MODULE, True), ("run", TASK_MODULE, False), ("code", "", False)]
)
def test_a_saved_name_imports_only_a_task_module_outside_the_run(folder, source, imported, tmp_path, monkeypatch):
    for name in ("code", "run"):
        (tmp_path / name).mkdir()
    (tmp_path / folder / "my_walk.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / folder)
    indifferent(tmp_path / "run", "Path", env="my_walk:mine/Walk-v0")
    config = Config(str(tmp_path / "run"), n=5, episodes=1, quiet=True)
    try:
        if imported:
            assert evaluate(config)["env"] == "my_walk:mine/Walk-v0"
        else:
            with pytest.raises(InputError, match="--env my_walk:mine/Walk-v0"):
                evaluate(config)
        assert ("my_walk" in sys.modules) == imported
    finally:
        sys.modules.pop("my_walk", None)
        gym.registry.pop("mine/Walk-v0", None)


def test_a_saved_argument_never_names_a_class(tmp_path):
    with pytest.raises(InputError, match="names a class"):
        evaluate(Config(indifferent(tmp_path, "Path", arguments={"task": "my_walk:Walk"})))
