import numpy as np

import frgr_gym

from .graphs import chains, shuffled


class Lock(frgr_gym.SequentialTask):
    """A combination lock: press n buttons in their order. A wrong press releases them all, so luck seldom opens it."""

    deterministic = True
    predicates = {"unary": ("pressed",), "binary": ("next",)}

    def draw(self, rng, count):
        return shuffled(rng, {"pressed": np.zeros((count, self.n), bool), "next": chains(count, self.n)})

    def observe(self, state):
        return {"unary": frgr_gym.channels(state["pressed"]), "binary": frgr_gym.channels(state["next"])}

    def mask(self, state):
        return np.ones(state["pressed"].shape, np.int8)

    def move(self, state, rows, actions):
        right = actions == self.expert(state)[rows]
        state["pressed"][rows, actions] = True
        state["pressed"][rows[~right]] = False

    def solved(self, state):
        return state["pressed"].all(axis=1)

    def default_horizon(self, state):
        return self.n + 2

    def expert(self, state):
        waiting = (state["next"] & ~state["pressed"][:, :, None]).any(axis=1)
        return (~state["pressed"] & ~waiting).argmax(axis=1)
