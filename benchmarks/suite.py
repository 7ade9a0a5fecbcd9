"""Train the tasks of examples/suite on default options, and add a row for each run to a CSV. It resumes.

Unlike a sweep, it times training by the CPU's clock, which other jobs on the machine move less, and it does not add
--curriculum.
"""

import dataclasses
import importlib
import tempfile
import time
from pathlib import Path

import tyro

from agents.sweeps.named import Sweep
from agents.sweeps.plan import Trial, parse_seeds, plan
from agents.sweeps.results import Results
from agents.training import loop
from examples import suite

ROOT = Path(__file__).parents[1]
ENVS = tuple(f"suite/{task.__name__}-v0" for task in suite.TASKS)
TEST = {"test_episodes": 100, "test_seconds": 3600.0}


def run(trial: Trial) -> dict:
    train, started = importlib.import_module(trial.learner).train, time.process_time()
    config = type(trial.config)(env=trial.env, seed=trial.config.seed, out=trial.config.out, quiet=True)
    train(dataclasses.replace(config, test_episodes=0))
    seconds = time.process_time() - started
    return train(dataclasses.replace(config, resume=True, **TEST)) | {"cpu_seconds": round(seconds, 1)}


def main(
    envs: tuple[str, ...] = ENVS,
    seeds: tuple[str, ...] = ("0-4",),
    csv: Path = ROOT / "results" / "suite.csv",
) -> None:
    loop.CHECKPOINT_SECONDS = 600  # or a busy machine would spend the CPU's time on checkpoints
    results, sweep = Results(csv), Sweep(envs, seeds=parse_seeds(seeds))
    with tempfile.TemporaryDirectory() as folder:
        for trial in results.missing([dataclasses.replace(each, options="") for each in plan(sweep, Path(folder))]):
            results.record(trial, summary := run(trial))
            rates = {n: scores["success_rate"] for n, scores in summary["test"].items()}
            print(f"{trial}: {summary['cpu_seconds']} s, {rates}; {summary['tried']}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
