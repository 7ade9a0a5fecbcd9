"""Learning to repeat good steps: those of the shortest ways to the goal that the learner found, or an expert's.

A policy gradient learns next to nothing from one lucky success at the end of a long walk. Here the states that a batch
met form a graph, so that the walk's detours drop out and parts of several episodes join into one short way.
"""

import numpy as np
import torch
from torch import Tensor

from agents.training.loop import Loop
from agents.training.rollouts import Experience, Rollouts

GOAL, NOWHERE = -1, -2  # in place of a state's number: where an episode's last step led


def on_shortest_ways(
    sources: np.ndarray, targets: np.ndarray, starts: np.ndarray, longest: int | None = None
) -> np.ndarray:
    """Which steps of a graph of numbered states lie on a shortest way from one of the starts to the GOAL."""
    distances = np.full(max(sources.max(), targets.max(), starts.max()) + 3, -1)
    distances[GOAL] = farthest = 0
    while len(nearer := sources[(distances[targets] == farthest) & (distances[sources] < 0)]):
        distances[nearer] = farthest = farthest + 1
    left = distances[sources]
    descends, reached = (left > 0) & (distances[targets] == left - 1), np.zeros(len(distances), bool)
    reached[starts] = distances[starts] <= (longest or farthest)
    for distance in range(farthest, 0, -1):
        reached[targets[descends & reached[sources] & (left == distance)]] = True
    return descends & reached[sources]


def good_steps(episodes: Rollouts, shortest: bool, expert_every: int | None) -> np.ndarray:
    """(steps,): 1 for those on the shortest ways, if `shortest`, and for those that an expert took."""
    good = _shortest(episodes) if shortest else np.zeros(len(episodes.states), bool)
    if expert_every:
        good |= (episodes.owners % expert_every == 0) & episodes.valid
    return good.astype(float)


def _shortest(episodes: Rollouts) -> np.ndarray:
    order = np.argsort(episodes.owners, kind="stable")
    owners, states = episodes.owners[order], episodes.states[order]
    ends = np.where(episodes.solved[owners], GOAL, NOWHERE)
    targets = np.empty_like(states)
    targets[order] = np.where(np.diff(owners, append=-1) == 0, np.roll(states, -1), ends)
    return on_shortest_ways(episodes.states, targets, episodes.states[: len(episodes.solved)])


def loss(training: Loop, experience: Experience) -> Tensor:
    """−Σ log π(one of the actions that have an advantage), over the states."""
    logits = training.policy.network(experience.observations, experience.allowed)
    allowed, wanted = (torch.from_numpy(x).to(logits.device) for x in (experience.allowed, experience.advantages > 0))
    return (logits.where(allowed, -1e9).logsumexp(1) - logits.where(wanted, -1e9).logsumexp(1)).sum()
