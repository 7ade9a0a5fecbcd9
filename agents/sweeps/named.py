"""The sweeps that have a name. Options are written as on the learner's command line."""

from dataclasses import dataclass, field

FAMILY = ("HasFather", "HasSister", "IsGrandparent", "IsUncle", "IsMGUncle")
GRAPHS = ("1-OutDegree", "2-OutDegree", "4-Connectivity", "6-Connectivity")
TWELVE = (*FAMILY, *GRAPHS, "Sorting", "Path", "BlocksWorld")


@dataclass(frozen=True)
class Sweep:
    envs: tuple[str, ...] = ()
    variants: dict[str, str] = field(default_factory=lambda: {"default": ""})  # name: options
    seeds: tuple[int, ...] = tuple(range(10))
    env_options: dict[str, str] = field(default_factory=dict)  # task: options that come before each variant's
    baseline: str | None = None  # the variant that the others are compared with, seed by seed


SWEEPS = {
    "fast": Sweep(TWELVE),
}
