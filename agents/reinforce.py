"""Train a network on a sequential task by REINFORCE, from reward alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.runs import command
from agents.runs.options import check_pddl_options, check_range
from agents.training.options import MachineOptions
from frgr_gym import InputError, SequentialTask, State, make_task

if TYPE_CHECKING:
    from torch import Tensor

    from agents.planning.training import PlanningTraining
    from agents.training.rollouts import Experience, Rollouts
    from agents.training.tasks import TaskTraining


@dataclass(kw_only=True)
class Config(MachineOptions):
    """Train a network on a sequential task by REINFORCE, then test it on larger instances."""

    env: str = "Path"
    """A task's name, or any registered id such as my_module:my/Task-v0."""
    curriculum: bool = False
    """Start small and grow to --max-n. Without it a built-in task stays at --n, and your own grows to its default n."""
    max_n: int | None = None
    """The last lesson, 12 by default. It implies --curriculum, and may be raised on resuming."""
    mask: bool = True
    """Choose among legal actions only. The paper preset has no such mask."""
    imitate: bool = False
    """Learn from the task's expert too, and so not from reward alone. The run's name and summary say so."""
    domain: Path | None = None
    """A PDDL domain file, in place of --env."""
    problems: Path | None = None
    """The folder of that domain's problems to learn from."""
    max_seconds: float = 540.0
    """With --domain, stop after this long and keep the best policy so far."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("max_seconds", self.max_seconds, 0, above=True)
        for_tasks = "env", "env_arg", "n", "max_n", "preset", "mask", "imitate", "test_episodes", "test_seconds"
        check_pddl_options(self, ("max_seconds",), for_tasks)
        self.curriculum = self.curriculum or self.max_n is not None
        if self.curriculum and self.n is not None:
            raise InputError("--n is the one size of a run without a curriculum. With one, use --max-n.")


def train(config: Config) -> dict[str, Any]:
    """Run to graduation or to `max_epochs`, and return the summary."""
    if config.domain is not None:
        return train_on_problems(config)
    with prepare_task(config).open() as training:
        from agents.training import imitation, rollouts

        while not training.finished:
            recipe, rng = training.recipe, training.rng  # a restart may bring another recipe
            task, starts = training.curriculum.draw(recipe.batch)  # of this lesson, with failed exam instances
            each, imitating = recipe.rollouts + config.imitate, recipe.self_imitation or config.imitate
            episodes = rollouts.sample(training.policy, task, starts, each, rng, recipe.self_imitation, config.imitate)
            solved = episodes.solved.reshape(-1, each)[:, config.imitate :].ravel()  # less the expert's episodes
            if imitating:
                advantages = imitation.good_steps(episodes, recipe.self_imitation, each if config.imitate else None)
            else:
                returns = discounted_returns(episodes, recipe.discount)
                advantages = returns - baseline(episodes.states, returns) if recipe.baseline else returns
            experience = rollouts.merge_repeated_states(episodes, advantages)
            for minibatch in rollouts.minibatches(experience, recipe.minibatches, rng):
                training.backward((imitation.loss if imitating else loss)(training, minibatch))
                training.learner.add_penalty(failed=not solved.all())  # FRGR
                training.step()
            training.review(solved)  # holds an `exam` when one is due, and promotes or demotes
        return training.finish()


def train_on_problems(config: Config) -> dict[str, Any]:
    """On PDDL, reward is rare and plans are long, so the network imitates its own best episodes and replays them."""
    with prepare_problems(config).open() as training:
        from agents.planning import experience

        while not training.finished:
            solved, minibatches = training.explore()
            for examples in minibatches:
                training.backward(experience.loss(training.policy.network, examples))
                training.learner.add_penalty(failed=not solved.all())  # FRGR
                training.step()
            training.review(solved)
        return training.finish()


def discounted_returns(episodes: Rollouts, discount: float) -> np.ndarray:
    """For each step, the discounted sum of the rewards from there on."""
    future, returns = np.zeros(len(episodes.solved)), []
    for playing, rewards in reversed(episodes.rewards):
        future[playing] = rewards + discount * future[playing]
        returns.append(future[playing])
    return np.concatenate(returns[::-1])


def baseline(states: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """For each step, the mean return of all the visits to its state."""
    return (np.bincount(states, returns) / np.bincount(states))[states]


def loss(training: TaskTraining, experience: Experience) -> Tensor:
    """−Σ advantage · log π(action), minus a bonus for entropy."""
    import torch

    network, recipe, head = training.policy.network, training.recipe, training.learner.legality_head
    if head is None:
        logits = network(experience.observations, experience.allowed)
    else:
        logits, legality = network.forward_with(head, experience.observations)
    allowed, advantages, taken, legal = (torch.from_numpy(table).to(logits.device) for table in experience[1:])

    log_probs = logits.where(allowed, -1e9).log_softmax(1)
    bonus = recipe.entropy * recipe.entropy_decay**training.promotions * taken.sum(1, keepdim=True)
    probs = log_probs.exp()
    gains = advantages * probs.detach() if recipe.by_probability else advantages  # since ∇π = π · ∇log π
    total = ((bonus * probs - gains) * log_probs).sum()
    if head is not None:  # cross-entropy on whether each action taken was legal
        total = total + recipe.legality * (taken * torch.nn.functional.softplus(legality) - legal * legality).sum()
    return total / (taken.sum() if recipe.average_loss else recipe.rollouts)


def exam(training: TaskTraining, task: SequentialTask, starts: State) -> np.ndarray:
    """Which of these instances the policy solves."""
    from agents.evaluation.playing import greedy, passes
    from agents.training import rollouts

    if training.recipe.sampled_exams and not training.curriculum.at_last_exam:
        return rollouts.sample(training.policy, task, starts, 1, training.rng).solved
    return passes(greedy(training.policy), task, starts, training.rng, training.recipe.exam_attempts)


def prepare(config: Config) -> TaskTraining | PlanningTraining:
    """Check the options and build the run, without writing anything."""
    return prepare_task(config) if config.domain is None else prepare_problems(config)


def prepare_problems(config: Config) -> PlanningTraining:
    from agents.planning.training import PlanningTraining

    return PlanningTraining(config)


def prepare_task(config: Config) -> TaskTraining:
    task = make_task(config.env, **config.arguments, n=config.max_n if config.curriculum else config.n)
    if not isinstance(task, SequentialTask):
        raise InputError(f"{task.name} is a one-step task with labels. Train it with python -m agents.supervised.")
    if config.imitate and not task.has_expert:
        raise InputError(f"--imitate needs an expert, and {task.name} has none. Give its class a method expert(state).")
    lessons = {"last": config.max_n} if config.curriculum else {"first": task.n, "last": task.n}
    numbers = config.overrides | {name: value for name, value in lessons.items() if value is not None}

    from agents.training.tasks import TaskTraining  # only now, so that --help and bad input need not wait for torch

    numbers |= {} if config.mask else {"mask": False}
    return TaskTraining("reinforce", config, task, numbers, exam, grow=not config.curriculum and config.n is None)


if __name__ == "__main__":
    command.main(Config, train)
