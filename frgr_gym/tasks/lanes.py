"""Short loops that run wholly in vector registers.

A compiled loop finishes its last few elements one by one, which is most of the time when it has only n of them. So the
kernels that compare all pairs round each line of a flat array up to whole vectors. The excess spills into the next
line, which overwrites it, and at the end into some slack.
"""

import numpy as np

from frgr_gym.support.compiled import kernel


@kernel
def rounded_up(length: int, lanes: int) -> int:
    return (length + lanes - 1) // lanes * lanes


@kernel
def at(start: int, offset: int) -> np.uint64:
    """An index that the compiler knows is not negative, so that it need not allow for counting from the end."""
    return np.uint64(start + offset)
