import numpy as np

import frgr_gym

from .graphs import distances, shuffled, trees


class Tireworld(frgr_gym.PlanningTask):
    """Drive on one-way roads from one of n towns to another. Half of all drives end with a flat tire.

    A flat tire in a town with no spare is a dead end. Some route has a spare in every town, and finding it takes
    recursion.
    """

    min_n = 3
    has_dead_ends = True
    predicates = {"nullary": ("flat",), "unary": ("at", "goal", "spare"), "binary": ("road",)}
    schemas = {"drive": ("object",), "change": ()}

    def draw(self, rng, count):
        s, safe = self.empty_state(count), trees(rng, count, self.n)
        s["road"] = safe | trees(rng, count, self.n)
        s["goal"][:, 0] = s["at"][:, -1] = True
        s["spare"] = (distances(safe.swapaxes(1, 2), s["at"]) < self.n) | (rng.random((count, self.n)) < 0.3)
        return shuffled(rng, s)

    def drive_precondition(self, s, rows, town):
        return ~s["flat"][rows] & s["road"][rows, s["at"].argmax(axis=1)[rows], town]

    def drive_effect(self, s, rows, town, rng):
        s["at"][rows] = False
        s["at"][rows, town], s["flat"][rows] = True, rng.random(len(rows)) < 0.5

    def change_precondition(self, s, rows):
        return (s["flat"] & (s["at"] & s["spare"]).any(axis=1))[rows]

    def change_effect(self, s, rows):
        s["spare"][rows] &= ~s["at"][rows]
        s["flat"][rows] = False

    def solved(self, s):
        return (s["at"] & s["goal"]).any(axis=1)

    def default_horizon(self, s):
        return 2 * self.n

    def expert(self, s):
        steps = distances(s["road"] & s["spare"][:, :, None], s["goal"])
        return np.where(self.mask(s), np.pad(steps, [(0, 0), (0, 1)]), self.n + 1).argmin(axis=1)
