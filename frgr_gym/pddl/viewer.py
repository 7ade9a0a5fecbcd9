"""Draws a state of any PDDL problem: its objects as a graph, beside its atoms and its unmet goals."""

import textwrap
from functools import cached_property

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.state import State
from frgr_gym.pddl.task import PDDLTask
from frgr_gym.rendering.canvas import STAGE, Box, Canvas, link
from frgr_gym.rendering.conclusions import MOST_LISTED
from frgr_gym.rendering.network import Network
from frgr_gym.rendering.palette import AMBER, EDGE, INK, MUTED, PANEL, series
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

MOST_NODES = 100  # a larger problem is shown by its lists alone
COLUMN, LINE = 230, 14  # the width of a list of atoms, and the height of its lines


class PDDLViewer(Viewer):
    """An atom is a link between its first two objects. Static atoms are grey lines, and unmet goals amber arrows."""

    task: PDDLTask

    def __init__(self, task: PDDLTask, start: State) -> None:
        super().__init__(task, start)
        self.problem = task.problems[start["problem"][0]]
        self.own = len(task.domain.predicates)  # the goal predicates follow these in the signature
        self.panel = STAGE._replace(left=STAGE.right - COLUMN) if 0 < len(self.problem.objects) <= MOST_NODES else STAGE

    def describe(self, action: int) -> str:
        return self.task.describe(action, self.problem)

    def lines(self, scene: Scene) -> list[str]:
        """What can change, and the goals that are unmet."""
        return [
            textwrap.fill(f"{title}: {' '.join(atoms)}", 100, subsequent_indent="    ", break_on_hyphens=False)
            for title, atoms in self._lists(scene, MOST_LISTED).items()
        ]

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if self.panel != STAGE:
            self._draw_graph(canvas, scene)
        canvas.box(self.panel, PANEL, radius=6)
        height, columns = int(self.panel.height - 12) // LINE, int(self.panel.width) // COLUMN
        lines = []
        for title, atoms in self._lists(scene, (height * columns - 2) // 2 - 2).items():
            lines += [(title, True), *((atom, False) for atom in atoms)]
        for place, (line, bold) in enumerate(lines):
            column, row = divmod(place, height)
            at = (self.panel.left + 10 + column * COLUMN, self.panel.top + 13 + row * LINE)
            canvas.text(at, line, 11, MUTED if bold else INK, "l", bold, room=COLUMN - 20)

    @cached_property
    def network(self) -> Network:
        box = Box(STAGE.left, STAGE.top, self.panel.left - 12, STAGE.bottom - 8)
        return Network.of(self._links(self.problem.atoms(self.problem.initial)), box)

    def _draw_graph(self, canvas: Canvas, scene: Scene) -> None:
        network, static = self.network, self.problem.static_atoms
        places, radius = network.places, network.radius
        fixed = self._links(static)
        network.draw_edges(canvas, fixed | fixed.T)
        legend = [("—", EDGE, "static")] if fixed.any() else []
        fluents, goals = self._split(scene)
        names = list(self.task.domain.predicates)
        fills: dict[int, tuple[str, ...]] = {}
        layers = [(AMBER, "unmet goal", goals)]
        layers += [(series(each), names[each], fluents[fluents[:, 0] == each]) for each in np.unique(fluents[:, 0])]
        for layer, (colour, name, atoms) in enumerate(layers):
            links, unary = self._links(atoms), atoms[(atoms[:, 1:] != NO_OBJECT).sum(axis=1) == 1, 1:2].ravel()
            for x, y in np.argwhere(links):
                canvas.arrow(link(places[x], places[y], radius, 0 if layer else 0.2), colour, min(1.5, radius / 8))
            for node in unary:
                fills[node] = (*fills.get(node, ()), colour)
            legend += [("→" if links.any() else "●", colour, name)] * bool(links.any() or len(unary))
        for node, name in enumerate(self.problem.objects):
            network.draw_node(canvas, node, fills.get(node, ()))
            canvas.text(places[node] + (0, radius + 7), name, 10, room=5 * radius)
        canvas.legend(legend)

    def _links(self, atoms: np.ndarray) -> np.ndarray:
        links = np.zeros((len(self.problem.objects),) * 2, bool)
        if atoms.shape[1] > 2:
            pairs = atoms[(atoms[:, 2] != NO_OBJECT) & (atoms[:, 1] != atoms[:, 2])]
            links[pairs[:, 1], pairs[:, 2]] = True
        return links

    def _split(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """The fluents, and the atoms of the unmet goals under their own predicates."""
        atoms = self.problem.changing_atoms(scene.state["state"][0])
        predicate, unmet = np.divmod(atoms[:, 0] - self.own, 2)
        goals = np.column_stack([predicate, atoms[:, 1:]])[(predicate >= 0) & (unmet == 1)]
        return atoms[predicate < 0], goals

    def _lists(self, scene: Scene, most: int) -> dict[str, list[str]]:
        fluents, goals = self._split(scene)
        true, text = {tuple(atom) for atom in fluents.tolist()}, self.problem.atom_text
        unmet = [f"(not {text(atom)})" if tuple(atom) in true else text(atom) for atom in goals[:most].tolist()]
        lists = {
            "state": _shortened([text(atom) for atom in fluents[:most]], len(fluents)),
            "unmet goals": _shortened(unmet, self.problem.unmet_goals(scene.state["state"][0])),
        }
        schema, *objects = scene.state["chosen"][0].tolist()
        if schema != NO_OBJECT:
            names = [self.problem.objects[number] for number in objects if number != NO_OBJECT]
            lists["choosing"] = [f"({' '.join([self.task.domain.schemas[schema].name, *names])} …)"]
        return lists


def _shortened(texts: list[str], count: int) -> list[str]:
    return [*texts, *[f"{'and ' * bool(texts)}{count - len(texts):,} not shown"] * (count > len(texts))] or ["none"]
