"""The family tasks: the tree, with right and wrong conclusions."""

from functools import cached_property

import numpy as np

from frgr_gym.core.state import State
from frgr_gym.core.task import Task
from frgr_gym.generators.families import DAUGHTER, FATHER, MOTHER, SON
from frgr_gym.rendering import conclusions
from frgr_gym.rendering.canvas import STAGE, Box, Canvas, curve, link
from frgr_gym.rendering.network import Network
from frgr_gym.rendering.palette import BLUE, EDGE, INK, MUTED, PANEL, tint
from frgr_gym.rendering.pedigree import pedigree
from frgr_gym.rendering.scene import Scene
from frgr_gym.rendering.viewer import Viewer

MATRIX_WIDTH = 210
MOST_ARROWS = 10  # the matrix holds the rest
MAN, WOMAN = BLUE, "#b65fc4"


class FamilyViewer(Viewer):
    def __init__(self, task: Task, start: State) -> None:
        super().__init__(task, start)
        facts = start["binary"][0] != 0
        self.parents = facts[..., FATHER] | facts[..., MOTHER] | facts[..., SON].T | facts[..., DAUGHTER].T
        self.men, self.women = (
            facts[..., [FATHER, SON]].any(axis=(0, 2)),
            facts[..., [MOTHER, DAUGHTER]].any(axis=(0, 2)),
        )
        self.box = STAGE._replace(right=STAGE.right - MATRIX_WIDTH * (task.action_arity == 2))

    @cached_property
    def tree(self) -> Network:
        return Network(*pedigree(self.parents, self.box.inset(6)))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        marked = conclusions.verdicts(self.task, scene)
        legend = [("■", tint(MAN, 0.5), "man"), ("●", tint(WOMAN, 0.5), "woman"), ("●", EDGE, "no known kin")]
        legend += conclusions.legend(marked)
        self._draw_descent(canvas)
        if self.task.action_arity == 2:
            conclusions.draw_pairs(canvas, STAGE._replace(left=self.box.right), self.task, marked)
            if marked is not None and marked.any():
                legend.append(("→", MUTED, self._draw_arrows(canvas, marked)))
        for person in range(self.task.n):
            self._draw_person(canvas, person)
        conclusions.draw_badges(canvas, self.tree.places, self.tree.radius, marked)
        canvas.legend(legend)

    def _draw_descent(self, canvas: Canvas) -> None:
        """A bar between each child's parents, and a line from its middle down to the child."""
        width = min(1.5, self.tree.radius / 7)
        for child in np.flatnonzero(self.parents.any(axis=1)):
            elders, (x, y) = self.tree.places[self.parents[child]], self.tree.places[child]
            a, b = elders.mean(axis=0)
            top, bottom = b + 1.1 * self.tree.radius, y - self.tree.radius
            middle = (top + bottom) / 2
            canvas.line([elders[0], *elders], EDGE, 1.6 * width)
            canvas.line([(a, b), *curve((a, top), (a, middle), (x, middle), (x, bottom))], EDGE, width)

    def _draw_arrows(self, canvas: Canvas, marked: np.ndarray) -> str:
        """An arrow from x to y for some of the verdicts, mistakes first. Returns what they mean."""
        pairs = np.argwhere(marked * ~np.eye(len(marked), dtype=bool))
        pairs = np.random.default_rng(0).permutation(pairs)
        shown = pairs[np.argsort(marked[tuple(pairs.T)], kind="stable")[:MOST_ARROWS]]
        for x, y in shown[::-1]:
            way = link(self.tree.places[x], self.tree.places[y], 1.15 * self.tree.radius, 0.16)
            canvas.arrow(way, conclusions.COLOURS[marked[x, y]], min(1.5, self.tree.radius / 8))
        return f"{self.task.name}(from, to)" + f", {len(shown)} of {len(pairs):,}" * (len(shown) < len(pairs))

    def _draw_person(self, canvas: Canvas, person: int) -> None:
        place, radius = self.tree.places[person], self.tree.radius
        if self.men[person]:
            canvas.box(Box.around(place, 0.93 * radius), tint(MAN, 0.18), MAN, radius / 12, radius / 4)
        elif self.women[person]:
            canvas.disc(place, radius, tint(WOMAN, 0.18), WOMAN, radius / 12)
        else:
            canvas.disc(place, radius, PANEL, EDGE, radius / 12)
        canvas.text(place, person, min(12.5, 1.1 * radius), INK, room=1.6 * radius)
