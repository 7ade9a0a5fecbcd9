import numpy as np

import frgr_gym

from .graphs import chains, shuffled


class Doors(frgr_gym.PlanningTask):
    """Walk along n rooms, with no way back. Each step leaves the next door open or shut, by chance.

    A shut door must be opened first. The last one takes a key, which lies in some room on the way, so that walking
    past the key may be a dead end.
    """

    min_n = 2
    has_dead_ends = True
    predicates = {"nullary": ("has_key", "shut"), "unary": ("at", "key_at", "goal"), "binary": ("door",)}
    schemas = {"walk": ("object",), "open": (), "take": ()}

    def draw(self, rng, count):
        s = self.empty_state(count)
        s["door"], s["shut"] = chains(count, self.n), rng.random(count) < 0.5
        s["at"][:, 0] = s["goal"][:, -1] = s["key_at"][np.arange(count), rng.integers(self.n - 1, size=count)] = True
        return shuffled(rng, s)

    def walk_precondition(self, s, rows, room):
        return ~s["shut"][rows] & s["door"][rows, s["at"].argmax(axis=1)[rows], room]

    def walk_effect(self, s, rows, room, rng):
        s["at"][rows] = False
        s["at"][rows, room], s["shut"][rows] = True, rng.random(len(rows)) < 0.5

    def open_precondition(self, s, rows):
        last = (s["door"] & s["at"][:, :, None] & s["goal"][:, None, :]).any(axis=(1, 2))
        return (s["shut"] & (s["has_key"] | ~last))[rows]

    def open_effect(self, s, rows):
        s["shut"][rows] = False

    def take_precondition(self, s, rows):
        return (s["at"] & s["key_at"]).any(axis=1)[rows]

    def take_effect(self, s, rows):
        s["key_at"][rows], s["has_key"][rows] = False, True

    def solved(self, s):
        return (s["at"] & s["goal"]).any(axis=1)

    def default_horizon(self, s):
        return 2 * self.n

    def expert(self, s):
        return self.action_count - 1 - self.mask(s)[:, ::-1].argmax(axis=1)
