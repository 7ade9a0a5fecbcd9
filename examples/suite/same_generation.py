import numpy as np

import frgr_gym

from .graphs import distances, trees


class SameGeneration(frgr_gym.OneStepTask):
    """Who is as many generations below the founder of a family as whom. The recursion moves both arguments at once.

    same(X, X).
    same(X, Y) :- parent(X, A), same(A, B), parent(Y, B).
    """

    action_arity = 2
    predicates = {"binary": ("parent",)}

    def draw(self, rng, count):
        return {"binary": frgr_gym.channels(trees(rng, count, self.n, reach=max(2, self.n // 2)))}

    def target(self, state):
        parent = state["binary"][..., 0] == 1
        depths = distances(parent, ~parent.any(axis=2))
        return (depths[:, :, None] == depths[:, None, :]).reshape(-1, self.action_count).astype(np.int8)
