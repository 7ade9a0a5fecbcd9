"""Path: the graph, with the walk so far."""

from functools import cached_property
from itertools import pairwise

from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering import conclusions
from frgr_gym.rendering.canvas import STAGE, Canvas, link
from frgr_gym.rendering.network import Network
from frgr_gym.rendering.palette import AMBER, BLUE, GREEN, tint
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer


class PathViewer(Viewer):
    def __init__(self, task: Task, start: State) -> None:
        super().__init__(task, start)
        self.edges = start["edges"][0]
        self.first, self.goal, self.distance = start["route"][0].tolist()

    @cached_property
    def network(self) -> Network:
        return Network.of(self.edges, STAGE)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        network, walk = self.network, [self.first, *scene.moves]
        places, radius = network.places, network.radius
        network.draw_edges(canvas, self.edges)
        for node, colour in {self.goal: GREEN, walk[-1]: GREEN if scene.solved else AMBER}.items():
            canvas.disc(places[node], 1.5 * radius, tint(colour, 0.25))
        fills = dict.fromkeys(walk, BLUE) | {walk[-1]: AMBER} | {self.goal: GREEN}
        for node in range(self.task.n):
            network.draw_node(canvas, node, (fills[node],) if node in fills else ())
        for here, there in dict.fromkeys(pairwise(walk)):  # last, lest it seem to stop at a node that it passes
            canvas.arrow(link(places[here], places[there], radius), BLUE, max(1.5, radius / 4.5))
        goal = f"goal, {self.distance} from the start"
        canvas.legend([("●", AMBER, "agent"), ("●", BLUE, "visited"), ("●", GREEN, goal)])

    def lines(self, scene: Scene) -> list[str]:
        walk = [self.first, *scene.moves]
        labels = {walk[-1]: "agent", self.goal: "goal"}
        return [
            f"walk: {' → '.join(map(str, walk))}",
            f"goal: {self.goal}, which is {self.distance} from the start",
            *(conclusions.listed(f"{labels.get(node, ''):>5} {node:>3}", row) for node, row in enumerate(self.edges)),
        ]
