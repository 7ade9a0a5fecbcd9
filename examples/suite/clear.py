import numpy as np

import frgr_gym

from .graphs import chains, distances, shuffled


class Clear(frgr_gym.PlanningTask):
    """Uncover one of n blocks, which stand in about three towers, with two steps to spare.

    Telling its tower from the others takes recursion.
    """

    deterministic = True
    predicates = {"nullary": ("hand_empty",), "unary": ("clear", "holding", "wanted"), "binary": ("on",)}
    schemas = {"take": ("object",), "put_down": (), "put_on": ("object",)}

    def draw(self, rng, count):
        s = self.empty_state(count)
        s["on"] = chains(count, self.n) & (rng.random((count, self.n, 1)) >= 2 / (self.n + 2))
        s["clear"], s["hand_empty"][:] = ~s["on"].any(axis=1), True
        s["wanted"][np.arange(count), rng.integers(self.n, size=count)] = True
        return shuffled(rng, s)

    def take_precondition(self, s, rows, block):
        return s["hand_empty"][rows] & s["clear"][rows, block]

    def take_effect(self, s, rows, block):
        s["clear"][rows] |= s["on"][rows, block]
        s["on"][rows, block] = s["clear"][rows, block] = s["hand_empty"][rows] = False
        s["holding"][rows, block] = True

    def put_down_precondition(self, s, rows):
        return ~s["hand_empty"][rows]

    def put_down_effect(self, s, rows):
        s["clear"][rows] |= s["holding"][rows]
        s["holding"][rows], s["hand_empty"][rows] = False, True

    def put_on_precondition(self, s, rows, block):
        return ~s["hand_empty"][rows] & s["clear"][rows, block]

    def put_on_effect(self, s, rows, block):
        s["on"][rows, :, block], s["clear"][rows, block] = s["holding"][rows], False
        self.put_down_effect(s, rows)

    def solved(self, s):
        return (s["wanted"] & s["clear"]).any(axis=1)

    def default_horizon(self, s):
        return 2 * self._above(s).sum(axis=1) + 1

    def expert(self, s):
        return np.where(s["hand_empty"], (self._above(s) & s["clear"]).argmax(axis=1), self.n)

    def _above(self, s):
        return (distances(s["on"], s["wanted"]) < self.n) & ~s["wanted"]
