"""A random walk that uses a run as a learner does, and can be told to go wrong."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from agents.runs import command
from agents.runs.folder import open_run
from agents.runs.options import Assignments, Options


@dataclass(kw_only=True)
class Config(Options):
    env: str = "Path"
    env_arg: Assignments = ()
    curriculum: bool = False
    frgr: bool = True
    resume: bool = False
    quiet: bool = False
    device: str = "cpu"
    updates: int = 6
    fault: str = ""  # what happens in the fourth update: a signal's name, "raise" or "hang"
    once: Path | None = None  # the fault happens only if this file is absent, and puts the process id in it


def prepare(config):
    return SimpleNamespace(new_learner=lambda: None)


def train(config):
    with open_run("toy", config.env, config, free=["updates", "fault"]) as run:
        rng = np.random.default_rng(config.seed)
        state = run.load_checkpoint() or {"update": 0, "weights": np.zeros(3), "rng": rng.bit_generator.state}
        rng.bit_generator.state, weights = state["rng"], state["weights"]
        for update in range(state["update"] + 1, config.updates + 1):
            weights += rng.normal(size=3)
            run.log(update, {"first": weights[0]})
            if update == 4 and config.fault:
                go_wrong(config)
            if update % 2 == 0:
                run.save_checkpoint({"update": update, "weights": weights, "rng": rng.bit_generator.state})
        run.save_weights({"weights": weights}, {"env": config.env})
        test = {"episodes": 10, "success_rate": 1.0 if config.frgr else 0.5, "mean_steps": 3.0}
        return run.save_summary(
            {
                "env": f"frgr/{config.env}-v0",
                "config": config.as_json(),
                "graduated": config.frgr,
                "seconds": 1.0 + config.seed,
                "updates": config.updates,
                "resumed_at": state["update"],
                "frgr": {"minings": 2},
                "test": {"100": test, "20": test | {"success_rate": 1.0}},
            }
        )


def go_wrong(config):
    if config.once:
        if config.once.exists():
            return
        config.once.write_text(str(os.getpid()))
    if config.fault == "raise":
        raise ZeroDivisionError("=bad [luck]")
    if config.fault != "hang":
        os.kill(os.getpid(), signal.Signals[config.fault])
    time.sleep(60)


if __name__ == "__main__":
    command.main(Config, train)
