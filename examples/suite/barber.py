import numpy as np

import frgr_gym


class Barber(frgr_gym.OneStepTask):
    """Russell's barber shaves the villagers who do not shave themselves. It takes negation and a repeated variable.

    customer(X) :- villager(X), not shaves(X, X).
    """

    predicates = {"unary": ("villager",), "binary": ("shaves",)}

    def draw(self, rng, count):
        shaves = rng.random((count, self.n, self.n)) < np.where(np.eye(self.n), 0.5, 1 / self.n)
        return {"unary": frgr_gym.channels(rng.random((count, self.n)) < 0.7), "binary": frgr_gym.channels(shaves)}

    def target(self, state):
        return state["unary"][..., 0] & (1 - state["binary"][..., 0].diagonal(0, 1, 2))
