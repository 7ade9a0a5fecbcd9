"""What draws a task."""

from abc import ABC, abstractmethod

from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering import conclusions
from frgr_gym.rendering.canvas import Canvas
from frgr_gym.rendering.scene import Scene


class Viewer(ABC):
    """Shows one episode. It is made at the first frame, so whatever must hold still, such as a layout, is kept here."""

    def __init__(self, task: Task, start: State) -> None:
        self.task, self.start = task, start

    @abstractmethod
    def draw(self, canvas: Canvas, scene: Scene) -> None:
        """Draw within the box `STAGE`. The title and the last step are written above it for you."""

    def describe(self, action: int) -> str:
        """A sequential task's action, for the caption."""
        assert isinstance(self.task, SequentialTask)
        return self.task.describe(action)

    def lines(self, scene: Scene) -> list[str]:
        """The scene as text: by default, the true facts of each predicate, and any conclusions."""
        lines = [
            conclusions.listed(name, array[0, ..., channel])
            for key, array in self.task.observe(scene.state).items()
            for channel, name in enumerate(self.task.predicates[key])
        ]
        verdicts = conclusions.verdicts(self.task, scene)
        return lines if verdicts is None else lines + conclusions.lines(verdicts)
