"""Finding state that a task keeps on itself, where batches, resets and exams would mix up the episodes."""

import contextlib
import random
from typing import Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.episodes import Episodes
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.support.errors import InputError

TRIAL_STEPS, TRIAL_DRAWS = 7, 5
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def check_hidden_state(task: Task) -> None:
    """Run the same instances twice, with other draws in between, and watch the task's attributes.

    An attribute is refused if it has an entry for each row, or if it changes and the episodes depend on it. Runs that
    differ for no such reason come from random numbers that no seed reaches. Those are scored rightly, since no user's
    task is taken to be `deterministic`, so they only get a warning.
    """
    starts, again = (task.draw(np.random.default_rng(0), 2) for _ in range(2))
    first, before = _run(task, starts), _attributes(task)
    task.draw(np.random.default_rng(1), 3)
    for name, (rows, _) in _attributes(task).items():
        if rows == 3 and name in before and before[name][0] == 2:
            _refuse(task, name)
    for seed in range(1, TRIAL_DRAWS):  # a value that `draw` leaves on the task may come out the same by luck
        task.draw(np.random.default_rng(seed), 2)
        if _attributes(task) != before:
            break
    repeated = _run(task, starts) == first
    for name, value in _attributes(task).items():
        if before.get(name) != value and (not repeated or _matters_later(task, name, starts, first)):
            _refuse(task, name)
    if not repeated and getattr(task, "deterministic", False):
        raise InputError(f"{task.name} is marked deterministic, but the same actions gave different outcomes.")
    if not repeated or _hashes(starts) != _hashes(again):
        gym.logger.warn(
            f"{task.name} does not repeat itself under a seed. Take every random number from the argument `rng`, of "
            "draw(rng, count) or move(state, rows, actions, rng)."
        )


def _matters_later(task: Task, name: str, starts: State, expected: list[int]) -> bool:
    """Whether a counter, which a short run moved only a little, would change the episodes once it had moved far."""
    value = vars(task).get(name)
    if isinstance(value, int | float | np.number | np.ndarray):
        for shift in np.array([10**6, -(10**6)]):
            with contextlib.suppress(Exception):  # it may be an index, or no number at all
                setattr(task, name, value + shift)
                if _run(task, starts) != expected:
                    return True
        setattr(task, name, value)
    return False


def _refuse(task: Task, attribute: str) -> None:
    raise InputError(
        f"{task.name} keeps part of its episodes in self.{attribute}, which all of them share. Keep it in the dict "
        "that `draw` returns, with a row for each episode, and take random numbers from `rng`."
    )


def _run(task: Task, starts: State) -> list[int]:
    """All that a few steps of seeded random actions show."""
    if isinstance(task, OneStepTask):
        return _hashes(task.observe(starts) | {"target": task.target(starts)})
    assert isinstance(task, SequentialTask)
    rng, seen = np.random.default_rng(0), []
    episodes = Episodes(task, starts, rng)
    ended = task.solved(starts).nonzero()[0]
    for _ in range(TRIAL_STEPS):
        mask = episodes.mask()
        actions = np.array([rng.choice(row.nonzero()[0]) if row.any() else 0 for row in mask])
        _, terminated, truncated, solved, _ = episodes.step(actions, ended)
        ended = (terminated | truncated).nonzero()[0]
        seen += _hashes(episodes.state) + _hashes(episodes.observe() | {"mask": mask, "solved": solved})
    return seen


def _hashes(arrays: State) -> list[int]:
    return [hash(array.tobytes()) for array in arrays.values()]


def _attributes(task: Task) -> dict[str, tuple[int, Any]]:
    """The length and a fingerprint of each attribute, of the task or its own classes, that is no random generator."""
    owners = [*(cls for cls in reversed(type(task).__mro__) if not cls.__module__.startswith("frgr_gym.")), task]
    values = {name: value for owner in owners for name, value in vars(owner).items() if not name.startswith("__")}
    return {name: _fingerprint(value) for name, value in values.items() if not isinstance(value, GENERATORS)}


def _fingerprint(value: Any) -> tuple[int, Any]:
    import joblib  # only now, since it is slow to load

    rows = len(value) if isinstance(value, np.ndarray) and value.ndim else 0
    try:
        return rows, joblib.hash(value)
    except Exception:  # whatever cannot be pickled, such as a lock or a local function
        return rows, id(value)
