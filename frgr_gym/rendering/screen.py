"""One environment's rendering: it follows the episode, and gives a frame in the mode that was asked for."""

from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from PIL import Image

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State, copy_of
from frgr_gym.core.task import Task
from frgr_gym.rendering import conclusions
from frgr_gym.rendering.canvas import STAGE, TITLE_Y, Box, Canvas
from frgr_gym.rendering.palette import GREEN, PAPER, RED
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer
from frgr_gym.rendering.window import Window
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError


class Screen:
    scene: Scene

    def __init__(self, task: Task, mode: str = "rgb_array") -> None:
        kind: Any = load_env_creator(task.viewer) if isinstance(task.viewer, str) else task.viewer
        if not (isinstance(kind, type) and issubclass(kind, Viewer)):
            raise InputError(f"{task.name}.viewer must subclass frgr_gym.rendering.Viewer; got {checks.show(kind)}.")
        self.task, self.mode, self._kind = task, mode, kind
        self._viewer: Viewer | None = None
        self._window = Window()

    def begin(self, start: State) -> None:
        start = copy_of(start)
        self.scene, self._viewer = Scene(start, start), None

    def render(self, state: State, fps: float) -> np.ndarray | str | None:
        if self.mode == "ansi":
            return self.text(state)
        if self.mode == "rgb_array":
            return np.array(self.picture(state))
        if self._window.can_open():
            self._window.show(self.picture(state), self.task.name, 1 / fps)
        else:
            print(self.text(state))
        return None

    def close(self) -> None:
        self._window.close()

    def picture(self, state: State) -> Image.Image:
        """Its size depends on n alone, so every frame of an environment has the same."""
        task, scene = self.task, self.scene
        canvas = Canvas(1 if task.n <= 24 else 1.5 if task.n <= 60 else 2)
        self._view(state).draw(canvas, scene)
        left, right = canvas.heading(task.name, f"n = {task.n}"), STAGE.right
        if outcome := self._outcome():
            pill = Box(right - canvas.measure(outcome, 12, bold=True) - 22, TITLE_Y - 11, right, TITLE_Y + 13)
            canvas.box(pill, GREEN if scene.solved else RED, radius=12)
            canvas.text(pill.centre, outcome, 12, PAPER, bold=True)
            right = pill.left - 12
        canvas.text((right, TITLE_Y + 1), self._caption(), 14, align="r", room=right - left)
        return canvas.image()

    def text(self, state: State) -> str:
        lines = self._view(state).lines(self.scene)
        heading = [f"{self.task.name}, n = {self.task.n}", self._caption(), self._outcome()]
        return "\n".join([" | ".join(filter(None, heading)), *lines]).rstrip() + "\n"

    def _view(self, state: State) -> Viewer:
        self.scene.state = state
        self._viewer = self._viewer or self._kind(self.task, self.scene.start)
        return self._viewer

    def _caption(self) -> str:
        task, scene = self.task, self.scene
        if not isinstance(task, SequentialTask):
            marked = conclusions.verdicts(task, scene)
            return "the facts" if marked is None else conclusions.summary(marked)
        if scene.action is None:
            return "the start"
        action = self._view(scene.state).describe(scene.action)
        return f"step {scene.steps}: {action}" + " (not allowed)" * (not scene.valid)

    def _outcome(self) -> str:
        return "solved" if self.scene.solved else "not solved" if self.scene.ended else ""
