"""Sampling episodes for a policy gradient.

The rollouts of one instance keep meeting the same states, so each distinct state goes through the network only once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agents.evaluation.playing import allowed_actions, as_bytes
from agents.policy import NetworkPolicy
from agents.training.sampling import ActionSampler
from frgr_gym import Episodes, SequentialTask, State
from frgr_gym.core.state import batch_size, join, select

MINIBATCH = 16  # the fewest states that are worth an update of their own


class Rollouts(NamedTuple):
    """Finished episodes. Their steps are listed by time, and within one time by episode."""

    solved: np.ndarray  # (episodes,) bool
    rewards: list[tuple[np.ndarray, np.ndarray]]  # for each time: the episodes still in play, and their rewards
    states: np.ndarray  # (steps,): the number of the distinct state that the step was taken in
    actions: np.ndarray  # (steps,)
    valid: np.ndarray  # (steps,) bool: whether the action was legal
    observations: State  # of the distinct states
    allowed: np.ndarray  # (distinct states, actions) bool

    @property
    def owners(self) -> np.ndarray:
        """(steps,): the episode that each step belongs to."""
        return np.concatenate([playing for playing, _ in self.rewards])


class Experience(NamedTuple):
    """Steps, summed over the visits to each distinct state. The four tables are (states, actions)."""

    observations: State
    allowed: np.ndarray
    advantages: np.ndarray
    taken: np.ndarray  # how often
    legal: np.ndarray  # how often it was legal


def sample(
    policy: NetworkPolicy,
    task: SequentialTask,
    starts: State,
    each: int,
    rng: np.random.Generator,
    break_loops: bool = False,
    expert: bool = False,
) -> Rollouts:
    """Play `each` episodes from every start, drawing actions from the policy's distribution.

    With `break_loops`, an episode that comes back to a state takes any action there at random. With `expert`, the
    task's expert plays the first episode from each start.
    """
    playing = np.arange(batch_size(starts) * each)
    episodes, solved = Episodes(task, select(starts, playing // each), rng), np.zeros(len(playing), bool)
    numbers: dict[bytes, int] = {}
    observations, allowed, sampler = [], [], ActionSampler(task.action_count)  # for each distinct state
    steps, rewards, changed = [], [], True
    visited: set[tuple[int, int]] = set()
    while len(playing):
        known = len(numbers)
        if changed:  # without a mask, most steps of a lone episode leave it where it was
            states = np.array([numbers.setdefault(key, len(numbers)) for key in as_bytes(episodes.state).tolist()])
        if len(numbers) > known:
            first_visits = np.maximum.accumulate(states).searchsorted(np.arange(known, len(numbers)))
            observations.append(task.observe(select(episodes.state, first_visits)))
            allowed.append(allowed_actions(policy, episodes)[first_visits])
            sampler.add(policy.logits(observations[-1], allowed[-1]), allowed[-1])
        actions = sampler.sample(states, rng)
        if break_loops:
            visits = list(zip(playing.tolist(), states.tolist(), strict=True))
            if back := [row for row, visit in enumerate(visits) if visit in visited]:
                actions[back] = _any_of(allowed_actions(policy, episodes)[back], rng)
            visited.update(visits)
        if expert and len(led := np.flatnonzero(playing % each == 0)):
            actions[led] = task.expert(select(episodes.state, led))
        reward, terminated, truncated, solved[playing], valid = episodes.step(actions)
        steps.append((states, actions, valid))
        rewards.append((playing, reward))
        changed = bool(np.count_nonzero(valid))
        if np.count_nonzero(ended := terminated | truncated):
            going = (~ended).nonzero()[0]
            episodes.keep(going)
            playing, states = playing[going], states[going]
    states, actions, valid = map(np.concatenate, zip(*steps, strict=True))
    return Rollouts(solved, rewards, states, actions, valid, join(observations), np.concatenate(allowed))


def _any_of(allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    counts = np.count_nonzero(allowed, axis=1)
    return allowed.nonzero()[1][np.cumsum(counts) - counts + rng.integers(counts)]


def merge_repeated_states(episodes: Rollouts, advantages: np.ndarray) -> Experience:
    places, shape = episodes.states * episodes.allowed.shape[1] + episodes.actions, episodes.allowed.shape
    sums = (np.bincount(places, values, episodes.allowed.size) for values in (advantages, None, episodes.valid))
    return Experience(episodes.observations, episodes.allowed, *(x.reshape(shape).astype(np.float32) for x in sums))


def minibatches(experience: Experience, most: int, rng: np.random.Generator) -> Iterator[Experience]:
    """The states with a nonzero advantage, shuffled and split."""
    useful = rng.permutation((np.abs(experience.advantages) > 1e-5).any(axis=1).nonzero()[0])
    if len(useful):
        count = min(len(useful) // MINIBATCH, most)
        for rows in np.array_split(useful, count) if count > 1 else [useful]:
            yield Experience(select(experience.observations, rows), *(table[rows] for table in experience[1:]))
