"""Which network to build, and how large. A recipe includes these numbers, and they are saved with the weights."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Shape:
    model: str = "dense"  # a name in `agents.policy.MODELS`
    depth: int = 5
    breadth: int = 3
    width: int = 8
    residual: bool = True
