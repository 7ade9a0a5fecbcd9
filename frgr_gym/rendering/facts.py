"""Any task, drawn from its observation alone."""

import math
from functools import cached_property

import numpy as np

from frgr_gym.core import dense
from frgr_gym.core.one_step import OneStepTask
from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.rendering import conclusions
from frgr_gym.rendering.canvas import STAGE, Box, Canvas, link
from frgr_gym.rendering.network import Network
from frgr_gym.rendering.palette import AMBER, BLUE, EDGE, GREEN, INK, MUTED, PANEL, RED, series, tint
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

MATRIX_WIDTH = 270
MOST_RELATIONS, MOST_ARROWS_A_NODE = 4, 4  # beyond these a graph is a tangle
NAMED_COLOURS = {"Red": RED, "Green": GREEN, "Blue": BLUE, "Yellow": "#dcae14"}


class FactsViewer(Viewer):
    """Objects are nodes, unary predicates colour them and binary ones link them, or are matrices if that is clearer."""

    def __init__(self, task: Task, start: State) -> None:
        super().__init__(task, start)
        relations = list(self._facts(start, "binary").values())
        arrows = sum(np.count_nonzero(holds > holds.T) for holds in relations)
        self.as_graph = len(relations) <= MOST_RELATIONS and arrows <= MOST_ARROWS_A_NODE * task.objects
        self.asks_for_pairs = isinstance(task, OneStepTask) and task.action_arity == 2
        self.box = STAGE._replace(right=STAGE.right - MATRIX_WIDTH * self.asks_for_pairs)
        self.strip = self.box._replace(bottom=self.box.top + (44 if task.objects <= 20 else 70))  # above matrices

    @cached_property
    def network(self) -> Network:
        relations = list(self._facts(self.start, "binary").values())
        if self.as_graph and relations:
            return Network.of(np.any(relations, axis=0), self.box)
        return Network.in_rows(self.task.objects, self.box if self.as_graph else self.strip)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        network, marked = self.network, conclusions.verdicts(self.task, scene)
        unary, binary = self._facts(scene.state, "unary"), self._facts(scene.state, "binary")
        colours = {name: NAMED_COLOURS.get(name.removeprefix("Is"), series(c)) for c, name in enumerate(unary)}
        legend = [("●", colour, name) for name, colour in colours.items()]
        if self.as_graph:
            for c, (name, holds) in enumerate(binary.items()):
                colour = series(len(unary) + c) if len(binary) > 1 else EDGE
                self._draw_links(canvas, holds, colour, 0.1 * c)
                legend.append(("→" if (holds != holds.T).any() else "—", colour, name))
        else:
            self._draw_matrices(canvas, binary)
        if scene.last_move is not None:
            for thing in dense.named_action(self.task.signature, scene.last_move, self.task.things)[1]:
                canvas.disc(network.places[thing], 1.35 * network.radius, None, AMBER, network.radius / 7)
            legend.append(("○", AMBER, "last move"))
        for node in range(self.task.objects):
            network.draw_node(canvas, node, tuple(colours[name] for name, holds in unary.items() if holds[node]))
        conclusions.draw_badges(canvas, network.places, network.radius, marked)
        if self.asks_for_pairs:
            conclusions.draw_pairs(canvas, STAGE._replace(left=self.box.right), self.task, marked)
        for name, holds in self._facts(scene.state, "nullary").items():
            legend.append(("☑" if holds else "☐", INK, name))
        for name, holds in self._facts(scene.state, "ternary").items():
            legend.append(("∴", MUTED, f"{name}: {np.count_nonzero(holds):,} true"))
        canvas.legend(legend + conclusions.legend(marked))

    def _facts(self, state: State, key: str) -> dict[str, np.ndarray]:
        if key not in self.task.shapes:
            return {}
        array = self.task.observe(state)[key][0] != 0
        return {name: array[..., channel] for channel, name in enumerate(self.task.predicates[key])}

    def _draw_links(self, canvas: Canvas, holds: np.ndarray, colour: str, bend: float) -> None:
        """A line where a predicate holds both ways, an arrow where it holds one way, and a loop on the diagonal."""
        places, radius = self.network.places, self.network.radius
        self.network.draw_edges(canvas, holds & holds.T, colour, bend)
        for x, y in np.argwhere(holds > holds.T):
            canvas.arrow(link(places[x], places[y], radius, bend), colour, min(1.5, radius / 8))
        for place in places[holds.diagonal()]:
            canvas.disc(place - 0.8 * radius, (0.6 + bend) * radius, None, colour, radius / 11)

    def _draw_matrices(self, canvas: Canvas, binary: dict[str, np.ndarray]) -> None:
        box, count = self.box._replace(top=self.strip.bottom), len(binary)
        columns = max(range(1, count + 1), key=lambda c: min(box.width / c, box.height / math.ceil(count / c) - 20))
        width, height = box.width / columns, box.height / math.ceil(count / columns)
        for index, (name, holds) in enumerate(binary.items()):
            left, top = box.left + width * (index % columns), box.top + height * (index // columns)
            cell = Box(left, top + 6, left + width, top + height)
            conclusions.draw_matrix(canvas, cell, name, holds, (PANEL, tint(series(index), 0.9)))
