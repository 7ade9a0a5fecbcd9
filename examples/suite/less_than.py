import numpy as np

import frgr_gym

from .graphs import chains, closure, shuffled


class LessThan(frgr_gym.OneStepTask):
    """The order of n numbers, from their successors.

    less(X, Y) :- succ(X, Y).
    less(X, Y) :- less(X, Z), less(Z, Y).
    """

    action_arity = 2
    predicates = {"binary": ("succ",)}

    def draw(self, rng, count):
        return {"binary": frgr_gym.channels(shuffled(rng, {"succ": chains(count, self.n)})["succ"])}

    def target(self, state):
        return closure(state["binary"][..., 0] == 1).reshape(-1, self.action_count).astype(np.int8)
