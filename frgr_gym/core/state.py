"""A batch of instances or episodes: named arrays, each with the batch axis first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

State = dict[str, np.ndarray]


def batch_size(state: State) -> int:
    return len(next(iter(state.values())))


def select(state: State, rows: Any) -> State:
    return {key: array[rows] for key, array in state.items()}


def assign(state: State, rows: Any, values: State) -> None:
    for key, array in state.items():
        array[rows] = values[key]


def copy_of(state: State) -> State:
    return {key: array.copy() for key, array in state.items()}


def join(states: Sequence[State]) -> State:
    return {key: np.concatenate([state[key] for state in states]) for key in states[0]}
