"""Where a training run's time goes."""

import functools
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import tyro

from agents import reinforce, supervised
from agents.frgr import regulariser
from agents.nlm import LogicMachine
from agents.nlm.engine import Engine
from agents.training.loop import Loop
from agents.training.optimiser import Optimiser
from agents.training.tasks import TaskTraining
from benchmarks.markdown import header, row
from curricula import Curriculum
from frgr_gym import SequentialTask, make_task

PARTS = {
    "machine": [(LogicMachine, "forward"), (Engine, "backward")],
    "optimiser": [(Optimiser, "step")],
    "mining": [(regulariser, "mine")],
    "checkpoints and display": [(Loop, "_save"), (Loop, "_report")],
    "exams (their machine time too)": [(Curriculum, "examine")],
}


def shares(env: str, seeds: range, folder: Path) -> dict[str, float]:
    """Each part's share of the time to graduate."""
    spent: Counter[str] = Counter()

    def timed(part: str, function: Callable) -> Callable:
        @functools.wraps(function)
        def wrapper(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent[part] += time.perf_counter() - start
            return result

        return wrapper

    sequential = isinstance(make_task(env), SequentialTask)
    learner, options = (reinforce, {"curriculum": True}) if sequential else (supervised, {})
    with ExitStack() as patches:
        patches.enter_context(patch.object(TaskTraining, "finish", lambda training: training.tally.seconds))
        learner.train(learner.Config(env=env, out=folder, quiet=True, max_epochs=1, **options))  # loads the kernels
        for part, places in PARTS.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        configs = [learner.Config(env=env, seed=seed, out=folder / str(seed), quiet=True, **options) for seed in seeds]
        total = sum(map(learner.train, configs))
    return {part: spent[part] / total for part in PARTS}


def main(
    envs: tuple[str, ...] = ("Path", "BlocksWorld", "Sorting", "IsUncle", "6-Connectivity"), seeds: int = 2
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header("task", *PARTS)
        for env in envs:
            row(env, *(f"{share:.1%}" for share in shares(env, range(seeds), Path(folder, env)).values()))


if __name__ == "__main__":
    tyro.cli(main)
