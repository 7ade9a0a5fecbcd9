"""`python -m agents.sweep`, with the toy learner for both kinds of task."""

import csv
import os
import runpy
import sys
from pathlib import Path

from agents.sweeps import plan

TOY = "tests.agents.runs.toy_learner"
COMMAND = [sys.executable, "-m", "tests.agents.sweeps.toy_sweep"]
ENVIRON = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


if __name__ == "__main__":
    plan.SEQUENTIAL_LEARNER = plan.ONE_STEP_LEARNER = TOY
    runpy.run_module("agents.sweep", run_name="__main__", alter_sys=True)
