import numpy as np

import frgr_gym

from .graphs import trees


class Win(frgr_gym.OneStepTask):
    """The winning positions of a game without cycles, which is lost by whoever cannot move. Recursion meets negation.

    win(X) :- move(X, Y), not win(Y).
    """

    predicates = {"binary": ("move",)}

    def draw(self, rng, count):
        return {"binary": frgr_gym.channels(trees(rng, count, self.n) | trees(rng, count, self.n))}

    def target(self, state):
        moves = state["binary"][..., 0] == 1
        wins = np.zeros(moves.shape[:2], bool)
        for _ in range(self.n):
            wins = (moves & ~wins[:, None, :]).any(axis=2)
        return wins.astype(np.int8)
