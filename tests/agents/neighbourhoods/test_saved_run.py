"""A run folder that an earlier version wrote must go on working.

It came from `--facts society.csv --target uncle --depth 3 --width 4`, and that file is kept in it.
"""

import json
import shutil
from pathlib import Path

from agents import evaluate, supervised
from agents.policy import load_policy
from frgr_gym.facts import read_facts

SAVED = Path(__file__).parents[2] / "fixtures" / "runs" / "facts"
THEIRS = """\
herb,sibling,homer
homer,sibling,herb
patty,sibling,marge
marge,sibling,patty
homer,parent,bart
marge,parent,bart
herb,gender,male
homer,gender,male
bart,gender,male
patty,gender,female
marge,gender,female
"""


def test_it_applies_to_new_data(tmp_path):
    (tmp_path / "theirs.csv").write_text(THEIRS)
    evaluate.evaluate(evaluate.Config(str(SAVED), facts=tmp_path / "theirs.csv", out=tmp_path / "found"))
    assert dict(read_facts(tmp_path / "found" / "inferred.csv")) == {"uncle": [("herb", "bart")]}


def test_it_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAVED, tmp_path / "run"))
    options = {"facts": Path("society.csv"), "target": "uncle", "depth": 3, "width": 4}
    summary = supervised.train(supervised.Config(**options, out=Path(), resume=True))
    saved = json.loads((SAVED / "summary.json").read_text())
    assert (summary["seconds"], summary["test"]) == (saved["seconds"], saved["test"])
    assert load_policy(".").origin["extent"]["conditions"]
