import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from agents.sweep import Config, sweep
from agents.sweeps import plan
from agents.sweeps.named import SWEEPS, Sweep
from frgr_gym import InputError
from tests.agents.sweeps.toy_sweep import COMMAND, ENVIRON, TOY, rows

CSV = Path("sweeps/custom/results.csv")


@pytest.fixture(autouse=True)
def toy_learner_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plan, "SEQUENTIAL_LEARNER", TOY)
    monkeypatch.setattr(plan, "ONE_STEP_LEARNER", TOY)


def run(**options):
    return sweep(Config(**{"envs": ("Path",), "seeds": ("0",), "jobs": 1, "quiet": True} | options))


def test_a_sweep_writes_a_row_a_run_and_resumes_from_the_csv_alone():
    options = {"envs": ("path,ISUNCLE", "frgr/Path-v0"), "variants": ("default", "plain: --no-frgr"), "jobs": 2}
    csv = Path("results/toy.csv")
    assert run(**options, csv=csv)["runs"] == 4
    assert rows(csv)[-1] == {
        **{"env": "Path", "variant": "plain", "seed": "0", "options": "'--no-frgr", "status": "done"},
        **{"graduated": "False", "seconds": "1.0", "updates": "6", "resumed_at": "0", "frgr_minings": "2"},
        **{"small_n": "20", "small_episodes": "10", "small_success_rate": "1.0", "small_mean_steps": "3.0"},
        **{"large_n": "100", "large_episodes": "10", "large_success_rate": "0.5", "large_mean_steps": "3.0"},
    }
    shutil.rmtree("sweeps")
    summary = run(**options, csv=csv, seeds=("0-1",), baseline="default")
    assert len(rows(csv)) == 8
    assert {folder.name for folder in Path("sweeps/custom/plain").iterdir()} == {"Path-1", "IsUncle-1"}
    assert "| -50.00 " in summary["table"] == Path("results/toy.md").read_text()
    with pytest.raises(InputError, match="with the options '--no-frgr', not '--updates 8'"):
        run(variants=("plain: --updates 8",), seeds=("5",), csv=csv)
    with pytest.raises(InputError, match="spells the variant Plain as plain"):
        run(variants=("Plain: --no-frgr",), csv=csv)


def test_a_crash_costs_only_its_own_run_and_is_tried_again_next_time():
    variants = ("a: --fault SIGKILL --once killed", "b: --fault SIGKILL", "c: --fault raise --once raised", "default")
    assert run(variants=variants)["crashed"] == 2
    killed_once, always_killed, raised, untouched = rows(CSV)
    assert (killed_once["status"], killed_once["resumed_at"], untouched["status"]) == ("done", "2", "done")
    assert (always_killed["status"], raised["status"]) == ("crashed", "crashed")
    assert "SIGKILL" in always_killed["error"]
    assert raised["error"].endswith("in go_wrong: ZeroDivisionError: =bad [luck]")
    assert "go_wrong" in Path("sweeps/custom/c/Path-0.crash.txt").read_text()
    assert run(variants=variants[2:])["crashed"] == 0
    assert [row["status"] for row in rows(CSV)] == ["done", "crashed", "done", "done"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_keeps_its_rows_and_leaves_no_worker(stop):
    variants = ("default", "slow: --fault hang --once hung")
    arguments = ["--envs", "Path", "--seeds", "0", "--jobs", "1", "--variants", *variants]
    driver = subprocess.Popen([*COMMAND, *arguments], env=ENVIRON, stderr=subprocess.PIPE, start_new_session=True)
    until(Path("hung").exists)
    (os.killpg if stop == signal.SIGINT else os.kill)(driver.pid, stop)
    errors = driver.communicate(timeout=30)[1].decode()  # the pipe closes only when the worker has gone too
    assert len(rows(CSV)) == 1
    if stop == signal.SIGINT:
        assert (driver.returncode, errors.count("\n")) == (130, 1)
        assert "run the same command again" in errors
    run(variants=variants)
    assert [row["resumed_at"] for row in rows(CSV)] == ["0", "2"]


def test_a_named_sweep_can_be_narrowed(monkeypatch):
    named = Sweep(("Path", "Sorting"), {"on": "", "off": "--no-frgr"}, env_options={"Sorting": "--updates 2"})
    monkeypatch.setitem(SWEEPS, "toy", named)
    run(name="toy", envs=("sorting",), variants=("off",), seeds=("3",))
    (row,) = rows("sweeps/toy/results.csv")
    assert (row["env"], row["seed"], row["updates"], row["graduated"]) == ("Sorting", "3", "2", "False")


def test_only_sequential_tasks_get_a_curriculum():
    trials = plan.plan(SWEEPS["fast"], Path("out"))
    assert len({trial.config.out for trial in trials}) == 120
    assert {trial.env for trial in trials if trial.config.curriculum} == {"Sorting", "Path", "BlocksWorld"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"envs": ()}, "Name a sweep"),
        ({"envs": (",",)}, "Name a sweep"),
        ({"name": "slow"}, "no sweep called 'slow'"),
        ({"envs": ("Path", "Pth")}, "Pth"),
        ({"seeds": ("9-0",)}, "rising ranges"),
        ({"seeds": ("0-999999999",)}, "at most 10000 runs"),
        ({"seeds": ("9999999999",)}, "--seed must be"),
        ({"variants": ("plain",)}, "A variant is"),
        ({"variants": ("../up: --no-frgr",)}, "A variant is"),
        ({"variants": ("a:", "A: --no-frgr")}, "Two variants"),
        ({"variants": ("default", "a: --no-such")}, "--no-such"),
        ({"variants": ("a: --threads 0",)}, "--threads must be"),
        ({"variants": ("a: --seed 3",)}, "sets --seed itself"),
        ({"variants": ("a: --fault 'x",)}, "quotation"),
        ({"baseline": "plain"}, "--baseline must be"),
        ({"csv": Path("notes.md")}, "ends in .csv"),
        ({"jobs": 0}, "--jobs must be"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)
    assert not Path("sweeps").exists()
