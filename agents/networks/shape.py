"""Which network to build, and how large. A recipe includes these numbers, and they are saved with the weights."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Shape:
    model: str = "dense"  # a name in `agents.policy.MODELS`
    depth: int = 5
    breadth: int = 3
    width: int = 8
    residual: bool = True
    diagonal: bool = False  # whether a dense machine is shown atoms such as edge(x, x), which the published one is not
    conjunctions: bool = False  # whether a sparse one is shown the pairs that two binary predicates share
    ways: bool = False  # and which binary atoms lead nearer to an object that has, or lacks, each unary predicate
    overrun: bool = False  # whether it repeats more often than there are objects, and in training up to twice as often
    noise: float = 0.0  # the standard deviation of what is added in each repeat of a sparse or looped one, in training
