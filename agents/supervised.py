"""Train a network from labels: those of a one-step task, or a relation among your own facts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.runs import command
from agents.runs.options import check_range
from agents.training.options import FactsOptions
from frgr_gym import InputError, OneStepTask, State, make_task

if TYPE_CHECKING:
    from agents.neighbourhoods.training import FactsTraining
    from agents.training.tasks import TaskTraining


@dataclass(kw_only=True)
class Config(FactsOptions):
    """Train a network to infer a target predicate, then test it on larger instances or held-out entities."""

    env: str = "IsUncle"
    """A one-step task's name, or any registered id such as my_module:my/Task-v0."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("held_out", self.held_out, 0, 0.99)
        if self.facts is not None:
            check_range("n", self.n, 1, 1024)
            if self.env != Config.env or self.env_arg:
                raise InputError("--env brings its own facts and target. Give either --env, or --facts and --target.")
        elif self.target is not None or self.without or self.held_out != Config.held_out:
            raise InputError("--target, --without and --held-out are for your own data. Give --facts PATH too.")


def train(config: Config) -> dict[str, Any]:
    """Run to graduation or to `max_epochs`, and return the summary."""
    with prepare(config).open() as training:
        import torch
        from torch.nn.functional import binary_cross_entropy_with_logits

        while not training.finished:
            logits, targets, scored = training.draw()
            scored = np.broadcast_to(scored, targets.shape)
            labels, weights = (torch.from_numpy(x.astype(np.float32)).to(logits.device) for x in (targets, scored))
            weights /= scored.sum() if training.recipe.average_loss else len(targets)
            solved = (((logits.numpy(force=True) > 0) == targets) | ~scored).all(axis=1)
            training.backward(binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum"))
            training.learner.add_penalty(failed=not solved.all())  # FRGR
            training.step()
            training.review(solved)  # holds an exam when one is due
        return training.finish()


def exam(training: TaskTraining, task: OneStepTask, state: State) -> np.ndarray:
    """The instances in which every scored atom's logit is on the right side of 0, by the recipe's margin."""
    logits = training.policy.logits(task.observe(state))
    return np.all(np.where(task.target(state), logits, -logits)[:, task.scored] > training.recipe.margin, axis=1)


def prepare(config: Config) -> TaskTraining | FactsTraining:
    """Check the options and build the run, without writing anything."""
    if config.facts is not None:
        from agents.neighbourhoods.training import prepare_facts

        return prepare_facts(config)
    task = make_task(config.env, **config.arguments, n=config.n)
    if not isinstance(task, OneStepTask):
        raise InputError(f"{task.name} is a sequential task with no labels. Train it with python -m agents.reinforce.")

    from agents.training.tasks import TaskTraining  # only now, so that --help and bad input need not wait for torch

    numbers = config.overrides | {"first": task.n, "last": task.n}
    return TaskTraining("supervised", config, task, numbers, exam, grow=True)


if __name__ == "__main__":
    command.main(Config, train)
