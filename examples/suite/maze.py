import numpy as np

import frgr_gym

from .graphs import distances, shuffled, trees


class Maze(frgr_gym.PlanningTask):
    """Fetch a key from one of n rooms, and take it to the exit. The rooms form a tree, and both may be far away."""

    deterministic = True
    predicates = {"nullary": ("has_key",), "unary": ("at", "key_at", "exit"), "binary": ("door",)}
    schemas = {"go": ("object",), "take": ()}

    def draw(self, rng, count):
        s, doors = self.empty_state(count), trees(rng, count, self.n)
        s["door"] = doors | doors.swapaxes(1, 2)
        for name in ("at", "key_at", "exit"):
            s[name][np.arange(count), rng.integers(self.n, size=count)] = True
        return shuffled(rng, s)

    def go_precondition(self, s, rows, room):
        return s["door"][rows, s["at"].argmax(axis=1)[rows], room]

    def go_effect(self, s, rows, room):
        s["at"][rows] = False
        s["at"][rows, room] = True

    def take_precondition(self, s, rows):
        return (s["at"] & s["key_at"]).any(axis=1)[rows]

    def take_effect(self, s, rows):
        s["key_at"][rows], s["has_key"][rows] = False, True

    def solved(self, s):
        return s["has_key"] & (s["at"] & s["exit"]).any(axis=1)

    def default_horizon(self, s):
        return 2 * self.n

    def expert(self, s):
        steps = distances(s["door"], np.where(s["has_key"][:, None], s["exit"], s["key_at"]))
        return np.where(self.mask(s), np.pad(steps, [(0, 0), (0, 1)]), self.n).argmin(axis=1)
