"""How well a policy does on fresh instances."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from agents.nlm.limits import require_memory
from agents.policy import Policy
from agents.runs.display import Display
from agents.runs.scores import share, tabulate
from agents.training import rollouts
from agents.training.recipes import entry_for
from frgr_gym import Episodes, InputError, OneStepTask, SequentialTask, State, Task, make_task

FACTS_AT_ONCE = 2**21  # so that a batch's floats stay in the cache

Scores = dict[str, Any]


def task_to_test(env: str, arguments: Mapping[str, Any], n: int) -> Task:
    """The task at size n, as the papers test it where it can be."""
    task = make_task(env, **arguments, n=n)
    with contextlib.suppress(InputError):
        return make_task(env, **{**entry_for(task).test_arguments, **arguments}, n=n)
    return task


def require_room(policy: Policy, task: Task, states: int = 1) -> None:
    """Refuse a size that this policy cannot be run at, before an instance of it is drawn."""
    outputs = sum(task.objects**r * channels for r, channels in policy.machine.output_channels.items())
    needed = policy.machine.engine.bytes_needed(task.objects) + states * (6 * task.fact_count + 4 * outputs)
    require_memory(needed, task.objects)


def margins(policy: Policy, task: OneStepTask, state: State) -> tuple[np.ndarray, np.ndarray]:
    """For the scored atoms: how far each logit is on the right side of 0, and the targets."""
    targets = task.target(state)[:, task.scored] != 0
    logits = policy.logits(task.observe(state))[:, task.scored]
    return np.where(targets, logits, -logits), targets


def passes(policy: Policy, margin: float, task: Task, state: State) -> np.ndarray:
    """An exam's judge."""
    if isinstance(task, SequentialTask):
        return rollouts.play(rollouts.greedy(policy), task, state)[0]
    assert isinstance(task, OneStepTask)
    return np.all(margins(policy, task, state)[0] > margin, axis=1)


def fresh(task: Task, episodes: int, seed: int) -> Iterator[State]:
    """Test instances, from a stream that no training run draws on."""
    rng, size = np.random.default_rng([seed, 3, task.n]), max(1, FACTS_AT_ONCE // task.fact_count)
    for first in range(0, episodes, size):
        yield task.generate(rng, min(size, episodes - first))


def score(policy: Policy, task: Task, episodes: int, seed: int) -> Scores:
    require_room(policy, task)
    if isinstance(task, SequentialTask):
        return _score_moves(policy, task, fresh(task, episodes, seed))
    assert isinstance(task, OneStepTask)
    return _score_conclusions(policy, task, fresh(task, episodes, seed))


def _score_moves(policy: Policy, task: SequentialTask, batches: Iterator[State]) -> Scores:
    players = {"": rollouts.greedy(policy)} | ({"expert_": Episodes.expert} if task.has_expert else {})
    results = np.concatenate(
        [[rollouts.play(choose, task, starts) for choose in players.values()] for starts in batches], axis=-1
    )
    scores: Scores = {"episodes": results.shape[-1]}
    for who, (success, steps) in zip(players, results.mean(axis=-1).tolist(), strict=True):
        scores |= {f"{who}success_rate": success, f"{who}mean_steps": steps}
    return scores


def _score_conclusions(policy: Policy, task: OneStepTask, batches: Iterator[State]) -> Scores:
    counts = np.zeros(6, int)
    for state in batches:
        margin, true = margins(policy, task, state)
        said = np.where(true, margin > 0, margin < 0)
        perfect, empty = (said == true).all(axis=1), ~true.any(axis=1)
        counts += [len(true), perfect.sum(), empty.sum(), (said & true).sum(), said.sum(), true.sum()]
    episodes, successes, empties, found, concluded, wanted = counts.tolist()
    return {
        "episodes": episodes,
        "success_rate": successes / episodes,
        "mean_steps": 1.0,
        "floor": empties / episodes,
        "precision": share(found, concluded),
        "recall": share(found, wanted),
    }


COLUMNS = {
    "episodes": ("instances", "d"),
    "success_rate": ("success", ".1%"),
    "mean_steps": ("steps", ".2f"),
    "expert_success_rate": ("expert's success", ".1%"),
    "expert_mean_steps": ("expert's steps", ".2f"),
    "floor": ('"always false"', ".1%"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
}


def show(display: Display, test: Mapping[str, Scores]) -> None:
    """A row for each size."""
    if test:
        first = next(iter(test.values()))
        columns = {key: COLUMNS[key] for key in first if key != "mean_steps" or "floor" not in first}
        tabulate(display, "On fresh instances:", "n", test, columns)
