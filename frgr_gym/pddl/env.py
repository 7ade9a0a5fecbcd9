"""`frgr/PDDL-v0`: the package's single and vector environment, over a `PDDLTask`."""

from typing import Any

from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from frgr_gym.env import TaskEnv
from frgr_gym.pddl.problem import Problem
from frgr_gym.pddl.task import PDDLTask
from frgr_gym.support import checks
from frgr_gym.vector import TaskVectorEnv

_ARGUMENTS = ("domain", "problems", "observation", "actions", "horizon")


def _task(arguments: dict[str, Any]) -> PDDLTask:
    for name in arguments:
        checks.choice("PDDL argument", name, _ARGUMENTS)
    return PDDLTask(**arguments)


class PDDLEnv(TaskEnv):
    """Each episode plays one of the problems, drawn at random."""

    task: PDDLTask

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        super().__init__(_task(arguments), render_mode)
        self.observation_space = self.task.observation_space()

    @property
    def problem(self) -> Problem:
        """The episode's problem. Its present state is `state["state"][0]`."""
        return self.task.problems[self.state["problem"][0]]

    def describe(self, action: int) -> str:
        """An action of this episode, as PDDL writes it."""
        return self.task.describe(action, self.problem)


class PDDLVectorEnv(TaskVectorEnv):
    """All the environments share one copy of the problems."""

    task: PDDLTask

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(_task(arguments), num_envs, autoreset_mode, render_mode, max_episode_steps)
        self.single_observation_space = self.task.observation_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    @property
    def problem(self) -> list[Problem]:
        """Each environment's problem."""
        return [self.task.problems[place] for place in self.state["problem"]]

    def describe(self, actions: Any) -> list[str]:
        """An action of each environment, as PDDL writes it."""
        return list(map(self.task.describe, self._one_each("actions", actions), self.problem, strict=True))
