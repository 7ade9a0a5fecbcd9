"""Train a logic machine from labels: those of a one-step task, or a relation among your own facts."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.runs import command
from agents.runs.options import check_range
from agents.training.options import MachineOptions
from frgr_gym import InputError, OneStepTask, make_task

if TYPE_CHECKING:
    from torch import Tensor

    from agents.training.loop import Loop


@dataclass(kw_only=True)
class Config(MachineOptions):
    """Train a logic machine to infer a target predicate, then test it on larger instances or held-out entities."""

    env: str = "IsUncle"
    """A one-step task's name, or any registered id such as my_module:my/Task-v0."""
    facts: Path | None = None
    """Your own data, in place of --env: a file of triples, a folder of such files, or a file for each relation. --n
    is then how many of an entity's nearest the machine sees with it, and --examples counts entities."""
    target: str | None = None
    """The relation of --facts to learn from the others."""
    without: tuple[str, ...] = ()
    """Relations of --facts to leave out."""
    held_out: float = 0.2
    """The share of its entities to test on; 0 learns from them all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("held_out", self.held_out, 0, 0.99)
        if self.facts is not None:
            check_range("n", self.n, 1, 1024)
            if self.env != Config.env or self.env_arg:
                raise InputError("--env brings its own facts and target. Give either --env, or --facts and --target.")
        elif self.target is not None or self.without or self.held_out != Config.held_out:
            raise InputError("--target, --without and --held-out are for your own data. Give --facts PATH too.")

    def task_and_numbers(self) -> tuple[OneStepTask, dict[str, Any]]:
        """The task, and what these options change in its preset."""
        task = make_task(self.env, **self.arguments, n=self.n)
        if not isinstance(task, OneStepTask):
            raise InputError(
                f"{task.name} is a sequential task with no labels. Train it with python -m agents.reinforce."
            )
        return task, self.overrides | {"first": task.n, "last": task.n}


def train(config: Config) -> dict[str, Any]:
    """Run to graduation or to `max_epochs`, and return the summary."""
    return _learn_task(config) if config.facts is None else _learn_relation(config)


def _learn_task(config: Config) -> dict[str, Any]:
    task, numbers = config.task_and_numbers()

    from agents.training.training import open_training  # only now, so that --help need not wait for torch

    with open_training("supervised", config, task, numbers) as training:
        while not training.finished:
            _, state = training.curriculum.draw(training.recipe.batch)
            logits = training.policy(training.policy.facts(task.observe(state)))
            learn(training, logits, task.target(state), task.scored)
        return training.finish()


def _learn_relation(config: Config) -> dict[str, Any]:
    from agents.neighbourhoods.training import open_training

    with open_training(config) as training:
        while not training.finished:
            learn(training, *training.draw())
        return training.finish()


def learn(training: "Loop", logits: "Tensor", targets: np.ndarray, scored: np.ndarray) -> None:
    """One update on the binary cross-entropy over the scored atoms of a batch."""
    import torch

    scored = np.broadcast_to(scored, targets.shape)
    labels, weights = (torch.from_numpy(x.astype(np.float32)).to(logits.device) for x in (targets, scored))
    weights /= scored.sum() if training.recipe.average_loss else len(targets)
    cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
    solved = (((logits.numpy(force=True) > 0) == targets) | ~scored).all(axis=1)
    training.update(cross_entropy, failed=not solved.all())  # FRGR reflects on the failures
    training.review(solved)  # exams


if __name__ == "__main__":
    command.main(Config, train)
