"""Atoms that name an object twice, such as edge(x, x), as predicates of a lower arity.

A logic machine's quantifiers skip such tuples, so that it could not otherwise see them.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

PATTERNS = {2: ("xx",), 3: ("xxx", "xxy", "xyx", "xyy")}


class Diagonals:
    """With `equality` there is also x = y, for a machine whose outputs include pairs of one object."""

    def __init__(self, names: Mapping[int, Sequence[str]], wanted: bool, equality: bool) -> None:
        self._patterns = [pattern for arity in names for pattern in PATTERNS.get(arity, ()) if wanted]
        self._equality = wanted and equality
        self.names = {arity: list(own) for arity, own in names.items()}
        for pattern in self._patterns:
            self.names.setdefault(len(set(pattern)), []).extend(f"{name}[{pattern}]" for name in names[len(pattern)])
        if self._equality:
            self.names.setdefault(2, []).append("same")

    def added_to(self, facts: dict[int, Tensor]) -> dict[int, Tensor]:
        """The facts with the channels that `names` lists."""
        if not self._patterns and not self._equality:
            return facts
        parts = {arity: [facts[arity]] if arity in facts else [] for arity in self.names}
        for pattern in self._patterns:
            kept = "".join(sorted(set(pattern)))
            parts[len(kept)].append(torch.einsum(f"b{pattern}c->b{kept}c", facts[len(pattern)]))
        if self._equality:
            highest = facts[max(facts)]
            batch, n = highest.shape[:2]
            parts[2].append(torch.eye(n, device=highest.device)[:, :, None].expand(batch, n, n, 1))
        return {arity: torch.cat(channels, -1) for arity, channels in parts.items()}
