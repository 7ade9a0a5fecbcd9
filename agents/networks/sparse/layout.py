"""Which of a sparse machine's matrices and vectors belongs to which predicate and schema."""

from typing import Any, NamedTuple, Self

import numpy as np

from frgr_gym.core.signature import Signature

WIDTH = 32  # the features of an object

# The matrices that every machine has: for an object's own features, for its messages, and for the maximum over objects.
OWN, RECEIVED, POOLED = 0, 1, 2
MARK = 0  # the embedding that singles out an action's first object


class Layout(NamedTuple):
    """Every matrix has a bias of the same number. Predicate p has the embedding p + 1.

    A predicate of arity k has k·(k − 1) matrices: for each position, one to each of the others. A schema has one for
    each position. The kernels take this as it is.
    """

    predicate_arities: np.ndarray
    predicate_matrices: np.ndarray  # the first of each predicate's
    schema_arities: np.ndarray
    schema_matrices: np.ndarray
    message_matrices: int  # how many come before the schemas'
    matrices: int
    terms: int  # the most objects that a message depends on

    @classmethod
    def of(cls, signature: Signature) -> Self:
        predicates, schemas = (
            np.array([symbol.arity for symbol in symbols], np.int64)
            for symbols in (signature.predicates, signature.schemas)
        )
        starts = np.cumsum([POOLED + 1, *predicates * (predicates - 1), *schemas])
        count = len(predicates)
        terms = int(predicates.max(initial=2)) - 1
        return cls(predicates, starts[:count], schemas, starts[count:-1], int(starts[count]), int(starts[-1]), terms)


def noise_row(layer: Any, o: Any, rows: int) -> Any:
    """Which row of a table of noise an object gets in a layer. `rows` is a power of two."""
    return (layer * 67 + o) & (rows - 1)


def message_matrix(first: int, arity: int, sender: int, receiver: int) -> int:
    """The matrix by which the object at one position of an atom informs the object at another."""
    return first + sender * (arity - 1) + receiver - (receiver > sender)
