"""A policy's answer to one instance: as actions, in words and as a GIF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from agents.evaluation.playing import greedy, play
from agents.evaluation.scoring import chance
from agents.policy import Policy
from frgr_gym import Episodes, OneStepTask, SequentialTask, State, Task
from frgr_gym.core.state import copy_of
from frgr_gym.support.atomic import write_atomically
from frgr_gym.support.wording import counted


@dataclass
class Solution:
    task: Task
    start: State  # a batch of one
    actions: list[Any]  # a one-step task has one, which holds its predicted atoms
    solved: bool
    states: Sequence[State] = ()  # after each action, if replaying the actions might give others
    at_dead_end: bool = False

    @classmethod
    def by(cls, policy: Policy, task: Task, start: State, seed: int) -> Self:
        """Played greedily, exactly as a test does."""
        policy.require_room(task.objects)
        if isinstance(task, OneStepTask):
            (conclusion,) = policy.act(task.observe(start)) * task.scored
            return cls(task, start, [conclusion], np.array_equal(conclusion, task.target(start)[0] * task.scored))
        assert isinstance(task, SequentialTask)
        actions, player, end = [], greedy(policy), start
        states: list[State] = []

        def choose(episodes: Episodes) -> np.ndarray:
            nonlocal end
            actions.append((chosen := player(episodes)).item())
            end = episodes.state  # which the step is about to change in place
            if not episodes.task.deterministic:
                states[-1:] = [*map(copy_of, states[-1:]), end]
            return chosen

        solved = play(choose, task, start, chance(seed))[0].item()
        return cls(task, start, actions, solved, states, task.has_dead_ends and not task.mask(end).any())

    def summary(self) -> dict[str, Any]:
        """JSON-ready: the plan, or the conclusions and which are mistakes."""
        task, outcome = self.task, {"n": self.task.n, "solved": self.solved}
        if isinstance(task, SequentialTask):
            return outcome | {"actions": self.actions, "plan": [task.describe(action) for action in self.actions]}
        assert isinstance(task, OneStepTask)
        said, true = self.actions[0] != 0, (task.target(self.start)[0] != 0) & task.scored
        kinds = {"conclusions": said, "wrong": said & ~true, "missed": true & ~said}
        shape = (task.things,) * task.action_arity
        return outcome | {kind: np.argwhere(atoms.reshape(shape)).tolist() for kind, atoms in kinds.items()}

    def words(self) -> str:
        summary = self.summary()
        lines = self._plan(summary["plan"]) if "plan" in summary else self._conclusions(summary)
        return "\n".join(lines)

    def save_gif(self, path: Path) -> None:
        from frgr_gym.rendering.gif import episode_gif

        write_atomically(path, episode_gif(self.task, self.start, self.actions, self.states))

    def _plan(self, plan: list[str]) -> list[str]:
        assert isinstance(self.task, SequentialTask)
        steps = counted(len(plan), "step")
        if self.solved:
            verdict = f"Solved in {steps}."
        elif self.at_dead_end:
            verdict = f"Not solved: after {steps} the policy is at a dead end, where no action is legal."
        elif len(plan) == self.task.horizons(self.start)[0]:
            verdict = f"Not solved in the {steps} allowed."
        else:
            verdict = f"Not solved: after {steps} the policy would only repeat itself."
        return [*(f"{step:>{len(str(len(plan)))}}. {words}" for step, words in enumerate(plan, 1)), verdict]

    def _conclusions(self, summary: dict[str, Any]) -> list[str]:
        said, wrong, missed = ([tuple(atom) for atom in summary[kind]] for kind in ("conclusions", "wrong", "missed"))
        remarks = dict.fromkeys(said, "") | dict.fromkeys(wrong, "  wrong") | dict.fromkeys(missed, "  missed")
        lines = [f"{self.task.name}({', '.join(map(str, atom))}){remark}" for atom, remark in remarks.items()]
        count = counted(len(said), "conclusion")
        if self.solved:
            return [*lines, f"Solved: {count}, none wrong and none missed."]
        return [*lines, f"Not solved: {count}, {len(wrong):,} wrong and {len(missed):,} missed."]
