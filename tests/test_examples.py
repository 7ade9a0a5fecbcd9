"""Each library's example runs, and learns. Those marked `ecosystem` are for `make test-ecosystem`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
OTHERS = [pytest.param(name, marks=pytest.mark.ecosystem) for name in ("torchrl", "tianshou", "rllib")]


@pytest.mark.parametrize("library", ["sb3", *OTHERS])
def test_the_example_learns_to_sort(library, tmp_path):
    command = [sys.executable, EXAMPLES / f"train_{library}.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"Solved (\d+)%", done.stdout)[1]) >= 95


def test_gripper_graduates_with_its_three_schemas(tmp_path):
    options = ["--max-n", "4", "--tune", "final_exam=128", "--test-episodes", "0", "--out", tmp_path / "run"]
    command = [sys.executable, "-m", "agents.reinforce", "--env", "gripper:example/Gripper-v0", *options]
    done = subprocess.run(command, cwd=EXAMPLES, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0 and "Graduated after" in done.stdout, done.stderr
