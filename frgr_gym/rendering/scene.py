"""What a picture shows: an episode so far."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from frgr_gym.core.state import State


@dataclass
class Scene:
    """`start` and `state` are batches of one."""

    start: State
    state: State
    moves: list[int] = field(default_factory=list)  # the actions that changed the state
    steps: int = 0
    action: int | None = None  # the last one, legal or not
    valid: bool = True
    conclusion: np.ndarray | None = None  # a one-step task's answer, once it is given
    solved: bool = False
    ended: bool = False

    def record(self, action: Any, valid: bool | None, solved: bool, ended: bool) -> None:
        """Take note of a step. `valid` is None in a one-step task."""
        self.steps, self.solved, self.ended = self.steps + 1, bool(solved), bool(ended)
        if valid is None:
            self.conclusion = np.asarray(action) != 0
            return
        self.action, self.valid = int(action), bool(valid)
        if valid:
            self.moves.append(self.action)

    @property
    def last_move(self) -> int | None:
        """The action that has just changed the state, if one has."""
        return self.action if self.valid else None
