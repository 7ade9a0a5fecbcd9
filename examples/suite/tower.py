import numpy as np

import frgr_gym

from .graphs import chains, shuffled


class Tower(frgr_gym.PlanningTask):
    """Stack n blocks from the table into a given tower, with a hand that drops one block in five.

    Only a lone block can be lifted and none can be taken off, so building in the wrong order is a dead end.
    """

    has_dead_ends = True
    predicates = {"nullary": ("hand_empty",), "unary": ("holding", "clear", "on_table"), "binary": ("on", "goal_on")}
    schemas = {"lift": ("object",), "stack": ("object",)}

    def draw(self, rng, count):
        s = self.empty_state(count)
        s["hand_empty"][:] = s["clear"][:] = s["on_table"][:] = True
        s["goal_on"] = chains(count, self.n)
        return shuffled(rng, s)

    def lift_precondition(self, s, rows, block):
        return s["hand_empty"][rows] & s["clear"][rows, block] & s["on_table"][rows, block]

    def lift_effect(self, s, rows, block, rng):
        held = rng.random(len(rows)) >= 0.2
        rows, block = rows[held], block[held]
        s["hand_empty"][rows] = s["clear"][rows, block] = s["on_table"][rows, block] = False
        s["holding"][rows, block] = True

    def stack_precondition(self, s, rows, below):
        return ~s["hand_empty"][rows] & s["clear"][rows, below]

    def stack_effect(self, s, rows, below):
        s["on"][rows, :, below], s["clear"][rows, below] = s["holding"][rows], False
        s["clear"][rows] |= s["holding"][rows]
        s["holding"][rows], s["hand_empty"][rows] = False, True

    def solved(self, s):
        return (s["on"] == s["goal_on"]).all(axis=(1, 2))

    def default_horizon(self, s):
        return 3 * self.n + 6

    def expert(self, s):
        waiting = (s["goal_on"] & ~s["on"]).any(axis=2)
        top = ~waiting & s["clear"]
        block = (s["goal_on"] & top[:, None, :]).any(axis=2).argmax(axis=1)
        return np.where(s["hand_empty"], block, self.n + top.argmax(axis=1))
