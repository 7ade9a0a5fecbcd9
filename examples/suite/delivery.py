import numpy as np

import frgr_gym

from .graphs import distances, shuffled

COLUMNS, PARCELS = 3, 2


class Delivery(frgr_gym.PlanningTask):
    """Bring the parcels to a depot, one at a time, on a grid of n cells in rows of three."""

    min_n = 3
    deterministic = True
    predicates = {"nullary": ("laden",), "unary": ("at", "parcel_at", "depot"), "binary": ("adjacent",)}
    schemas = {"move": ("object",), "pick_up": (), "drop": ()}

    def draw(self, rng, count):
        s, (row, column) = self.empty_state(count), np.divmod(np.arange(self.n), COLUMNS)
        s["adjacent"][:] = abs(row - row[:, None]) + abs(column - column[:, None]) == 1
        order = rng.permuted(np.tile(np.arange(self.n), (count, 1)), axis=1)
        s["depot"], s["parcel_at"] = order == PARCELS, order < PARCELS
        s["at"][np.arange(count), rng.integers(self.n, size=count)] = True
        return shuffled(rng, s)

    def move_precondition(self, s, rows, cell):
        return s["adjacent"][rows, s["at"].argmax(axis=1)[rows], cell]

    def move_effect(self, s, rows, cell):
        s["at"][rows] = False
        s["at"][rows, cell] = True

    def pick_up_precondition(self, s, rows):
        return (~s["laden"] & (s["at"] & s["parcel_at"]).any(axis=1))[rows]

    def pick_up_effect(self, s, rows):
        s["parcel_at"][rows] &= ~s["at"][rows]
        s["laden"][rows] = True

    def drop_precondition(self, s, rows):
        return (s["laden"] & (s["at"] & s["depot"]).any(axis=1))[rows]

    def drop_effect(self, s, rows):
        s["laden"][rows] = False

    def solved(self, s):
        return ~s["laden"] & ~s["parcel_at"].any(axis=1)

    def default_horizon(self, s):
        return 2 * PARCELS * (self.n // COLUMNS + COLUMNS + 1)

    def expert(self, s):
        steps = distances(s["adjacent"], np.where(s["laden"][:, None], s["depot"], s["parcel_at"]))
        return np.where(self.mask(s), np.pad(steps, [(0, 0), (0, 2)], constant_values=-1), self.n).argmin(axis=1)
