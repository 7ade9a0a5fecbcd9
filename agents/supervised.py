"""Train a logic machine on a one-step task, from its labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.learning.options import MachineOptions
from agents.runs import command
from frgr_gym import InputError, OneStepTask, State, make_task

if TYPE_CHECKING:
    from torch import Tensor

    from agents.learning.training import Training


@dataclass(kw_only=True)
class Config(MachineOptions):
    """Train a logic machine to infer a target predicate, then test it on larger instances."""

    env: str = "IsUncle"
    """A one-step task's name, or any registered id such as my_module:my/Task-v0."""


def train(config: Config) -> dict[str, Any]:
    """Run to graduation or to `max_epochs`, and return the summary."""
    task = make_task(config.env, **config.arguments, n=config.n)
    if not isinstance(task, OneStepTask):
        raise InputError(f"{task.name} is a sequential task with no labels. Train it with python -m agents.reinforce.")

    from agents.learning.training import open_training  # only now, so that --help need not wait for torch

    with open_training("supervised", config, task, {"first": task.n, "last": task.n}) as training:
        while not training.finished:
            _, state = training.curriculum.draw(training.recipe.batch)
            cross_entropy, solved = loss(training, task, state)
            training.update(cross_entropy, failed=not solved.all())  # FRGR reflects on the failures
            training.review(solved)  # exams
        return training.finish()


def loss(training: "Training", task: OneStepTask, state: State) -> tuple["Tensor", np.ndarray]:
    """The binary cross-entropy over the scored atoms, and which instances have them all right."""
    import torch

    policy = training.policy
    logits = policy(policy.facts(task.observe(state)))
    targets, scored = task.target(state), task.scored
    labels, weights = (torch.from_numpy(x.astype(np.float32)).to(logits.device) for x in (targets, scored))
    weights /= len(targets) * (scored.sum() if training.recipe.average_loss else 1)
    cross_entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
    return cross_entropy, (((logits.numpy(force=True) > 0) == targets) | ~scored).all(axis=1)


if __name__ == "__main__":
    command.main(Config, train)
