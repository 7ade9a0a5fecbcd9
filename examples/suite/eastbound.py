import numpy as np

import frgr_gym

from .graphs import chains


class Eastbound(frgr_gym.OneStepTask):
    """Which way a train of n cars is going, after Michalski's trains. The target is nullary.

    eastbound :- short(X), closed(X), in_front(X, Y), triangle(Y).
    """

    action_arity = 0
    predicates = {"unary": ("short", "closed", "triangle"), "binary": ("in_front",)}

    def draw(self, rng, count):
        shares = 0.5, 0.5, min(0.6, 3 / self.n)  # so that about half of the trains go east at any n
        cars = rng.random((count, self.n, 3)) < shares
        return {"unary": cars.astype(np.int8), "binary": frgr_gym.channels(chains(count, self.n))}

    def target(self, state):
        short, closed, triangle = np.moveaxis(state["unary"], -1, 0)
        pairs = (short & closed)[:, :, None] & state["binary"][..., 0] & triangle[:, None, :]
        return pairs.max(axis=(1, 2))[:, None]
