import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents.runs.folder import CHECKPOINT, LOCK, RECORD, WEIGHTS, load_weights, open_run
from frgr_gym import InputError
from tests.agents.runs import toy_learner
from tests.agents.runs.toy_learner import Config, train


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(kind="toy", **options):
    with open_run(kind, "Path", Config(**options), free=["updates"]) as run:
        return str(run.path)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize(("out", "folder"), [(None, "runs/Path-0"), (Path("a/b"), "a/b")])
def test_a_run_is_never_overwritten(out, folder, capsys):
    train(Config(out=out))
    before = contents(folder)
    assert [opened(out=out), opened(out=out)] == [f"{folder}.2", f"{folder}.3"]
    assert contents(folder) == before
    assert f"goes to {folder}.2" in capsys.readouterr().err


def test_an_empty_folder_is_used_and_a_users_files_are_left_alone():
    Path("empty").mkdir()
    Path("mine").mkdir()
    Path("mine/notes").write_text("x")
    assert [opened(out=Path(out)) for out in ("empty", "mine", "mine/notes")] == ["empty", "mine.2", "mine/notes.2"]
    for out, message in [("mine", "not a run folder"), ("mine/notes", "is a file")]:
        with pytest.raises(InputError, match=message):
            opened(out=Path(out), resume=True)
    assert contents("mine/notes.2").keys() >= {RECORD}
    assert sorted(os.listdir("mine")) == ["notes", "notes.2"]  # noqa: PTH208


def test_a_tasks_name_cannot_leave_the_runs_folder():
    with open_run("toy", "../my:ns/Task", Config()) as run:
        assert run.path.parent == Path("runs")


def test_two_runs_never_share_a_folder():
    with open_run("toy", "Path", Config()):
        assert opened() == "runs/Path-0.2"
        with pytest.raises(InputError, match="Another process is using"):
            opened(out=Path("runs/Path-0"), resume=True)


def test_resume_finds_the_latest_run_with_its_options():
    assert [opened(), opened(), opened(frgr=False), opened("other")][-1] == "runs/Path-0.4"
    assert opened(resume=True, updates=99) == "runs/Path-0.2"
    assert opened(resume=True, frgr=False) == "runs/Path-0.3"
    assert opened("third", resume=True) == "runs/Path-0.5"


def test_resume_with_nothing_saved_just_starts():
    assert train(Config(resume=True))["resumed_at"] == 0
    Path("killed").mkdir()
    Path("killed", LOCK).touch()
    Path("killed", f".{RECORD}.partial").write_text("{")
    assert opened(out=Path("killed"), resume=True) == "killed"
    assert train(Config(out=Path("killed"), resume=True))["resumed_at"] == 0


def test_resume_refuses_other_options_and_other_kinds():
    train(Config())
    before = contents("runs/Path-0")
    with pytest.raises(InputError, match=r"--threads was 1, now 2; --frgr was True, now False\."):
        opened(resume=True, threads=2, frgr=False, updates=8)
    with pytest.raises(InputError, match="a run of toy, not of other"):
        opened("other", resume=True, out=Path("runs/Path-0"))
    assert contents("runs/Path-0") == before


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "Upgrade")])
def test_a_bad_record_is_explained(text, message):
    Path(opened(), RECORD).write_text(text)
    with pytest.raises(InputError, match=message):
        opened(resume=True)


@pytest.mark.parametrize(("fault", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 130)])
def test_a_killed_run_resumes_to_the_same_end(fault, status):
    killed = subprocess.run([sys.executable, toy_learner.__file__, "--fault", fault], capture_output=True, text=True)
    assert killed.returncode == status
    assert ("--resume --out runs/Path-0" in killed.stderr) == (fault == "SIGINT")
    assert train(Config(resume=True))["resumed_at"] == 2
    train(Config(out=Path("whole")))
    for name in (WEIGHTS, "metrics.jsonl"):
        assert contents("runs/Path-0")[name] == contents("whole")[name]
    events = EventAccumulator("runs/Path-0").Reload().Scalars("first")
    assert [event.step for event in events] == [1, 2, 3, 4, 5, 6]
    assert events[-1].value == pytest.approx(load_weights("whole")[0]["weights"][0])


def test_a_state_comes_back_as_it_was():
    rng = np.random.default_rng(1).bit_generator.state
    arrays = [np.array(2.5), np.zeros((0, 3), bool), np.arange(6, dtype=np.int8).reshape(2, 3).T]
    state = {"rng": rng, 3: {"array": "text", "dict": None}, "a/0": np.ones(1), "a": arrays, "best": -np.inf}
    with open_run("toy", "Path", Config()) as run:
        assert run.load_checkpoint() is None
        run.save_checkpoint(state | {"count": np.int64(4)})
        loaded = run.load_checkpoint()
    np.testing.assert_equal(loaded, state | {"count": 4})
    assert [(a.dtype, a.shape, a.flags.writeable) for a in loaded["a"]] == [(a.dtype, a.shape, True) for a in arrays]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_diverged_weights_never_replace_good_ones(bad):
    with open_run("toy", "Path", Config()) as run:
        run.save_checkpoint({"model": {"w": np.ones(2)}})
        with pytest.raises(InputError, match="diverged: /model/w"):
            run.save_checkpoint({"model": {"w": np.array([1, bad])}})
        assert run.load_checkpoint()["model"]["w"].tolist() == [1, 1]


def test_a_full_disk_leaves_the_last_checkpoint(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_run("toy", "Path", Config()) as run:
        run.save_checkpoint({"update": 1})
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match=CHECKPOINT):
            run.save_checkpoint({"update": 2})
        assert run.load_checkpoint() == {"update": 1}
    assert contents(run.path).keys() - {LOCK} == {RECORD, CHECKPOINT}


def test_metrics_are_strict_json():
    with open_run("toy", "Path", Config()) as run:
        run.log(np.int64(1), {"loss": np.float32("nan"), "event": "promoted", "n": np.int64(4)})
    assert json.loads(contents(run.path)["metrics.jsonl"]) == {"step": 1, "loss": None, "event": "promoted", "n": 4}
