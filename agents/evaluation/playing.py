"""Playing episodes to their end without exploring, for exams and tests."""

from collections.abc import Callable

import numpy as np

from agents.networks.acting import distinct_actions
from agents.policy import Policy
from frgr_gym import Episodes, SequentialTask, State
from frgr_gym.core.state import batch_size, select

Player = Callable[[Episodes], np.ndarray]  # an action for each episode, which depends on its state alone


def allowed_actions(policy: Policy, episodes: Episodes) -> np.ndarray:
    if policy.masked:
        mask = episodes.mask() != 0
        return mask | ~mask.any(axis=1, keepdims=True)  # at a dead end, any action serves to run out the clock
    return distinct_actions(policy.signature, episodes.task.things)[None].repeat(len(episodes), axis=0)


def greedy(policy: Policy) -> Player:
    return lambda episodes: policy.act(episodes.observe(), allowed_actions(policy, episodes))


class OutOfTime(Exception):
    """Ends the play of a whole batch."""


def until(deadline: float, clock: Callable[[], float], player: Player) -> Player:
    """The same player, which raises OutOfTime once the clock is past the deadline."""

    def choose(episodes: Episodes) -> np.ndarray:
        if clock() > deadline:
            raise OutOfTime
        return player(episodes)

    return choose


def as_bytes(state: State) -> np.ndarray:
    """(batch,) values that are equal where the rows are."""
    rows = np.concatenate([np.ascontiguousarray(x).reshape(len(x), -1).view(np.uint8) for x in state.values()], axis=1)
    return rows.view(f"V{rows.shape[1]}")[:, 0]


def play(
    choose: Player, task: SequentialTask, starts: State, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Which starts a player solves, and in how many steps. `rng` is for a task with chance.

    A failure is charged its whole horizon. If the task is certain to have no chance, a player that returns to a state
    would cycle until then, and is stopped there.
    """
    episodes = Episodes(task, starts, rng)
    playing, solved, steps = np.arange(len(episodes)), np.zeros(len(episodes), bool), episodes.steps_left.copy()
    step, landmark = 0, as_bytes(starts)
    while len(episodes):
        _, terminated, truncated, solved[playing], valid = episodes.step(choose(episodes))
        step += 1
        steps[playing[solved[playing]]] = step
        going = ~terminated & ~truncated
        if task.deterministic:
            now = as_bytes(episodes.state)
            going &= valid & (now != landmark)
            if step.bit_count() == 1:  # Brent's cycle detection
                landmark = now
        if not going.all():
            episodes.keep(going)
            playing, landmark = playing[going], landmark[going]
    return solved, steps


def passes(choose: Player, task: SequentialTask, starts: State, rng: np.random.Generator, attempts: int) -> np.ndarray:
    """Which exam instances a player solves. With chance it has several attempts, since the best policy may lose one."""
    solved = np.zeros(batch_size(starts), bool)
    for _ in range(attempts if task.stochastic else 1):
        if len(rows := np.flatnonzero(~solved)):
            solved[rows] = play(choose, task, select(starts, rows), rng)[0]
    return solved
