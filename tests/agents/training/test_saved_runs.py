"""Run folders that an earlier version wrote must go on working. The options that made each are in its run.json."""

import json
import shutil
from pathlib import Path

import pytest

from agents import evaluate, reinforce, supervised, sweep

SAVED = Path(__file__).parents[2] / "fixtures" / "runs"
SHAPE = {"depth": 2, "width": 4}


def summary_of(kind):
    return json.loads((SAVED / kind / "summary.json").read_text())


@pytest.mark.parametrize(("kind", "n"), [("reinforce", 10), ("supervised", 20)])
def test_its_policy_scores_as_well_as_it_did(kind, n):
    """An unfinished policy has tied logits, which each processor's rounding settles in its own way."""
    config = evaluate.Config(str(SAVED / kind), n=n, episodes=10, reflect_seconds=0, quiet=True)
    scores = evaluate.evaluate(config)["test"][str(n)]
    assert scores["success_rate"] >= summary_of(kind)["test"][str(n)]["success_rate"] - 0.11


def test_an_unfinished_run_trains_on(tmp_path):
    out, saved = shutil.copytree(SAVED / "reinforce", tmp_path / "run"), summary_of("reinforce")
    options = {"env": "Sorting", "max_n": 6, "tune": ("final_exam=64",), "max_epochs": 6, "test_episodes": 0}
    summary = reinforce.train(reinforce.Config(**options, **SHAPE, out=out, resume=True, quiet=True))
    assert saved["episodes"] < summary["episodes"] <= saved["episodes"] * 6 / 5


def test_a_graduate_stays_one(tmp_path):
    out, saved = shutil.copytree(SAVED / "supervised", tmp_path / "run"), summary_of("supervised")
    options = {"env": "HasFather", "test_episodes": 10}
    summary = supervised.train(supervised.Config(**options, **SHAPE, out=out, resume=True, quiet=True))
    assert (summary["graduated"], summary["seconds"], summary["test"]) == (True, saved["seconds"], saved["test"])


def test_a_sweep_goes_on_from_its_csv(tmp_path):
    csv = shutil.copy(SAVED.parent / "sweep.csv", tmp_path / "results.csv")
    options = {"envs": ("HasFather",), "variants": ("a: --test-episodes 5",), "seeds": ("0-2",)}
    assert "3/3" in sweep.sweep(sweep.Config(**options, out=tmp_path, csv=csv, quiet=True))["table"]
    assert [run.name for run in (tmp_path / "a").iterdir()] == ["HasFather-2"]
