"""States in their general form: the true atoms and the applicable actions, as arrays of indices."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

NO_OBJECT = -1  # pads the row of an atom or an action whose arity is below the signature's highest


class AtomBatch(NamedTuple):
    """Some states of one signature, which may differ in size. Each numbers its own objects from 0.

    State i has the rows `atom_starts[i]:atom_starts[i + 1]` of `atoms`, in any order, and likewise of `actions`.
    """

    objects: np.ndarray  # (states,) int64: how many each has
    atoms: np.ndarray  # (atoms, 1 + highest arity) int32: a predicate's place in the signature, then its objects
    atom_starts: np.ndarray  # (states + 1,) int64
    actions: np.ndarray  # (actions, 1 + highest arity) int32: a schema's place in the signature, then its objects
    action_starts: np.ndarray  # (states + 1,) int64

    @classmethod
    def of(cls, objects: Sequence[int], atoms: Sequence[np.ndarray], actions: Sequence[np.ndarray]) -> Self:
        """From each state's own number of objects and rows."""
        atom_starts, action_starts = (np.cumsum([0, *map(len, rows)]) for rows in (atoms, actions))
        counts = np.array(objects, np.int64)
        return cls(counts, np.concatenate(atoms), atom_starts, np.concatenate(actions), action_starts)

    def with_atoms(self, atoms: np.ndarray) -> Self:
        """The same states, with these atoms added to each."""
        rows = np.concatenate([part for own in np.split(self.atoms, self.atom_starts[1:-1]) for part in (atoms, own)])
        return self._replace(atoms=rows, atom_starts=self.atom_starts + len(atoms) * np.arange(len(self.atom_starts)))
