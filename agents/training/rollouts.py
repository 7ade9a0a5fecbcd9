"""Playing episodes: by sampling, for a policy gradient, and greedily, for exams and tests."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from agents.policy import Policy
from agents.training.recipes import Recipe
from agents.training.sampling import Odds
from frgr_gym import Episodes, SequentialTask, State
from frgr_gym.core.state import batch_size, join, select

MINIBATCH = 16  # the fewest states that are worth an update of their own


class Experience(NamedTuple):
    """What a batch of episodes teaches, summed over the visits to each distinct state."""

    observations: State
    allowed: np.ndarray  # (states, actions) bool
    advantages: np.ndarray  # (states, actions)
    taken: np.ndarray  # (states, actions): how often
    legal: np.ndarray  # (states, actions): how often that changed the state


def allowed_actions(policy: Policy, episodes: Episodes) -> np.ndarray:
    if policy.design.masked:
        mask = episodes.mask() != 0
        return mask | ~mask.any(axis=1, keepdims=True)  # at a dead end, any action serves to run out the clock
    return policy.distinct(episodes.task.action_count)[None].repeat(len(episodes), axis=0)


def as_bytes(state: State) -> np.ndarray:
    """(batch,) values that are equal where the rows are."""
    rows = np.concatenate([np.ascontiguousarray(x).reshape(len(x), -1).view(np.uint8) for x in state.values()], axis=1)
    return rows.view(f"V{rows.shape[1]}")[:, 0]


def collect(
    policy: Policy, task: SequentialTask, starts: State, recipe: Recipe, rng: np.random.Generator
) -> tuple[Experience, np.ndarray]:
    """Play each start `recipe.rollouts` times. Return the experience, and which episodes ended solved.

    The rollouts of one instance keep meeting the same states. Each goes through the machine once, and the mean return
    of its visits is its baseline.
    """
    playing = np.arange(batch_size(starts) * recipe.rollouts)
    episodes, solved = Episodes(task, select(starts, playing // recipe.rollouts)), np.zeros(len(playing), bool)
    numbers: dict[bytes, int] = {}
    observations, allowed, odds = [], [], Odds(task.action_count)  # for each distinct state
    steps, changed = [], True
    while len(playing):
        known = len(numbers)
        if changed:  # without a mask, most steps of a lone episode leave it where it was
            states = np.array([numbers.setdefault(key, len(numbers)) for key in as_bytes(episodes.state).tolist()])
        if len(numbers) > known:
            first_visits = np.maximum.accumulate(states).searchsorted(np.arange(known, len(numbers)))
            observations.append(task.observe(select(episodes.state, first_visits)))
            allowed.append(allowed_actions(policy, episodes)[first_visits])
            odds.add(policy.logits(observations[-1]), allowed[-1])
        actions = odds.sample(states, rng)
        rewards, terminated, truncated, solved[playing], valid = episodes.step(actions)
        steps.append((playing, states, actions, rewards, valid))
        changed = bool(np.count_nonzero(valid))
        if np.count_nonzero(ended := terminated | truncated):
            going = (~ended).nonzero()[0]
            episodes.keep(going)
            playing, states = playing[going], states[going]

    future, returns = np.zeros(len(solved)), []
    for playing, _, _, rewards, _ in reversed(steps):
        future[playing] = rewards + recipe.discount * future[playing]
        returns.append(future[playing])
    _, state, action, _, valid = (np.concatenate(column) for column in zip(*steps, strict=True))
    advantages = np.concatenate(returns[::-1])
    if recipe.baseline:
        advantages -= (np.bincount(state, advantages) / np.bincount(state))[state]

    def table(values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(state * task.action_count + action, values, len(numbers) * task.action_count)
        return sums.reshape(len(numbers), -1).astype(np.float32)

    return Experience(join(observations), np.concatenate(allowed), table(advantages), table(None), table(valid)), solved


def minibatches(experience: Experience, recipe: Recipe, rng: np.random.Generator) -> Iterator[Experience]:
    """The states that have something to teach, shuffled and shared out."""
    useful = rng.permutation((np.abs(experience.advantages) > 1e-5).any(axis=1).nonzero()[0])
    if len(useful):
        count = min(len(useful) // MINIBATCH, recipe.minibatches)
        for rows in np.array_split(useful, count) if count > 1 else [useful]:
            yield Experience(select(experience.observations, rows), *(table[rows] for table in experience[1:]))


def greedy(policy: Policy) -> Callable[[Episodes], np.ndarray]:
    return lambda episodes: policy.act(episodes.observe(), allowed_actions(policy, episodes))


def play(
    choose: Callable[[Episodes], np.ndarray], task: SequentialTask, starts: State
) -> tuple[np.ndarray, np.ndarray]:
    """Which starts a deterministic player solves, and in how many steps.

    One that comes back to a state would go round until its horizon, so it is stopped there and charged the full time.
    """
    episodes = Episodes(task, starts)
    playing, solved, steps = np.arange(len(episodes)), np.zeros(len(episodes), bool), episodes.steps_left.copy()
    step, landmark = 0, as_bytes(starts)
    while len(episodes):
        _, terminated, truncated, solved[playing], valid = episodes.step(choose(episodes))
        step, now = step + 1, as_bytes(episodes.state)
        steps[playing[terminated]] = step
        going = valid & ~terminated & ~truncated & (now != landmark)
        if step.bit_count() == 1:  # Brent's way of finding a cycle
            landmark = now
        if not going.all():
            episodes.keep(going)
            playing, landmark = playing[going], landmark[going]
    return solved, steps
