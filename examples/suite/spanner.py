import numpy as np

import frgr_gym

from .graphs import chains


class Spanner(frgr_gym.PlanningTask):
    """Walk a one-way corridor of n places to a gate, and tighten its nuts. A spanner breaks after one nut.

    There are as many spanners as nuts, so whoever walks past one is at a dead end.
    """

    deterministic = True
    nuts = property(lambda self: (self.n + 2) // 3)
    things = property(lambda self: self.n + 2 * self.nuts)
    has_dead_ends = True
    predicates = {"unary": ("place", "spanner", "nut", "man_at", "carried", "loose"), "binary": ("link", "at")}
    schemas = {"walk": ("place",), "pick_up": ("spanner",), "tighten": ("nut", "spanner")}

    def draw(self, rng, count):
        s, n = self.empty_state(count), self.n
        spanners, nuts = np.arange(n, self.things).reshape(2, -1)
        s["place"][:, :n] = s["spanner"][:, spanners] = s["nut"][:, nuts] = s["loose"][:, nuts] = True
        s["link"][:, :n, :n], s["man_at"][:, 0], s["at"][:, nuts, n - 1] = chains(count, n), True, True
        s["at"][np.arange(count)[:, None], spanners, rng.integers(n - 1, size=(count, self.nuts))] = True
        return s

    def walk_precondition(self, s, rows, place):
        return s["link"][rows, s["man_at"].argmax(axis=1)[rows], place]

    def walk_effect(self, s, rows, place):
        s["man_at"][rows] = False
        s["man_at"][rows, place] = True

    def pick_up_precondition(self, s, rows, thing):
        return s["at"][rows, thing, s["man_at"].argmax(axis=1)[rows]]

    def pick_up_effect(self, s, rows, spanner):
        s["at"][rows, spanner], s["carried"][rows, spanner] = False, True

    def tighten_precondition(self, s, rows, nut, spanner):
        return self.pick_up_precondition(s, rows, nut) & s["loose"][rows, nut] & s["carried"][rows, spanner]

    def tighten_effect(self, s, rows, nut, spanner):
        s["loose"][rows, nut] = s["carried"][rows, spanner] = False

    def solved(self, s):
        return ~s["loose"].any(axis=1)

    def default_horizon(self, s):
        return self.things

    def expert(self, s):
        """The last applicable action, which is to walk only if there is nothing else to do."""
        return self.action_count - 1 - self.mask(s)[:, ::-1].argmax(axis=1)
