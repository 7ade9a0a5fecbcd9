"""Train a logic machine on a sequential task by REINFORCE, from reward alone."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.runs import command
from agents.training.options import MachineOptions
from frgr_gym import InputError, SequentialTask, make_task

if TYPE_CHECKING:
    from torch import Tensor

    from agents.training.rollouts import Experience
    from agents.training.training import Training


@dataclass(kw_only=True)
class Config(MachineOptions):
    """Train a logic machine on a sequential task by REINFORCE, then test it on larger instances."""

    env: str = "Path"
    """A task's name, or any registered id such as my_module:my/Task-v0."""
    curriculum: bool = False
    """Start small and grow to --max-n. Without it, training stays at --n."""
    max_n: int | None = None
    """The last lesson, 12 by default. It implies --curriculum, and may be raised on resuming."""
    mask: bool = True
    """Choose among legal actions only. The paper preset has no such mask."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.curriculum = self.curriculum or self.max_n is not None
        if self.curriculum and self.n is not None:
            raise InputError("--n is the one size of a run without a curriculum. With one, use --max-n.")

    def task_and_numbers(self) -> tuple[SequentialTask, dict[str, Any]]:
        """The task, and what these options change in its preset."""
        task = make_task(self.env, **self.arguments, n=self.max_n if self.curriculum else self.n)
        if not isinstance(task, SequentialTask):
            raise InputError(f"{task.name} is a one-step task with labels. Train it with python -m agents.supervised.")
        lessons = {"last": self.max_n} if self.curriculum else {"first": task.n, "last": task.n}
        numbers = self.overrides | {name: value for name, value in lessons.items() if value is not None}
        return task, numbers | ({} if self.mask else {"mask": False})


def train(config: Config) -> dict[str, Any]:
    """Run to graduation or to `max_epochs`, and return the summary."""
    task, numbers = config.task_and_numbers()

    from agents.training import rollouts  # only now, so that --help and bad input need not wait for torch
    from agents.training.training import open_training

    with open_training("reinforce", config, task, numbers) as training:
        recipe, rng = training.recipe, training.rng
        while not training.finished:
            lesson, starts = training.curriculum.draw(recipe.batch)
            assert isinstance(lesson, SequentialTask)
            experience, solved = rollouts.collect(training.policy, lesson, starts, recipe, rng)
            for minibatch in rollouts.minibatches(experience, recipe, rng):
                training.update(loss(training, minibatch), failed=not solved.all())  # FRGR reflects on the failures
            training.review(solved)  # exams and promotion
        return training.finish()


def loss(training: "Training", experience: "Experience") -> "Tensor":
    """−Σ advantage · log π(action), less a bonus for entropy."""
    import torch

    policy, recipe = training.policy, training.recipe
    facts = policy.facts(experience.observations)
    conclusions = policy.machine(facts)
    logits = policy.head(facts, conclusions)
    allowed, advantages, taken, legal = (torch.from_numpy(table).to(logits.device) for table in experience[1:])

    log_odds = logits.where(allowed, -1e9).log_softmax(1)
    bonus = recipe.entropy * recipe.entropy_decay**training.promotions * taken.sum(1, keepdim=True)
    odds = log_odds.exp()
    gains = advantages * odds.detach() if recipe.by_probability else advantages  # since ∇π = π · ∇log π
    total = ((bonus * odds - gains) * log_odds).sum()
    if head := training.learner.legality:  # cross-entropy on whether each move taken was legal
        guesses = head(facts, conclusions)
        total = total + recipe.legality * (taken * torch.nn.functional.softplus(guesses) - legal * guesses).sum()
    return total / (taken.sum() if recipe.average_loss else recipe.rollouts)


if __name__ == "__main__":
    command.main(Config, train)
