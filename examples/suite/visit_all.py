import numpy as np

import frgr_gym

from .graphs import distances, shuffled, trees


class VisitAll(frgr_gym.PlanningTask):
    """Visit every one of n places on a sparse map. The nearest place that is left may be far away."""

    deterministic = True
    predicates = {"unary": ("at", "visited"), "binary": ("road",)}
    schemas = {"go": ("object",)}

    def draw(self, rng, count):
        s, start = self.empty_state(count), rng.integers(self.n, size=count)
        roads = trees(rng, count, self.n, self.n) | trees(rng, count, self.n, self.n)
        s["road"] = roads | roads.swapaxes(1, 2)
        s["at"][np.arange(count), start] = s["visited"][np.arange(count), start] = True
        return shuffled(rng, s)

    def go_precondition(self, s, rows, place):
        return s["road"][rows, s["at"].argmax(axis=1)[rows], place]

    def go_effect(self, s, rows, place):
        s["at"][rows] = False
        s["at"][rows, place] = s["visited"][rows, place] = True

    def solved(self, s):
        return s["visited"].all(axis=1)

    def default_horizon(self, s):
        return 3 * self.n

    def expert(self, s):
        return np.where(self.mask(s), distances(s["road"], ~s["visited"]), self.n).argmin(axis=1)
