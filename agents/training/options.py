"""The options of both commands that train a logic machine."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from agents.runs.options import Assignments, Options, check_range, parse_assignments
from frgr_gym import InputError

OVERRIDES = (
    *("depth", "breadth", "width", "residual", "learning_rate", "weight_decay", "max_epochs"),
    *("frgr_gamma", "frgr_tau", "frgr_support", "frgr_form"),
)


@dataclass(kw_only=True)
class MachineOptions(Options):
    """An option left at None takes its value from the preset, for the task."""

    env_arg: Assignments = ()
    """An argument for the task's constructor, such as encoding=relational. May be repeated."""
    n: int | None = None
    """The size to train at."""
    preset: Literal["fast", "paper"] = "fast"
    """Our recipe, or the schedule of the papers."""
    examples: int | None = None
    """Learn from this many instances and nothing else."""
    resume: bool = False
    """Go on with the run in --out, or with the latest run of these options."""
    device: str = "cpu"
    """A torch device, such as cuda."""
    quiet: bool = False
    """Print nothing."""
    test_episodes: int = 200
    """Fresh instances of each size in the closing test."""

    frgr: bool = True
    """Mine failures for an error pattern, and penalise it."""
    frgr_gamma: float | None = None
    """The penalty's weight."""
    frgr_tau: int | None = None
    """Failures in the ring, and between minings."""
    frgr_support: float | None = None
    """The share of those failures that must hold the pattern."""
    frgr_form: Literal["paper", "all", "random"] | None = None
    """The mined pattern, or a control: every row's largest weight, or random rows."""

    depth: int | None = None
    """The machine's layers."""
    breadth: int | None = None
    """Its highest arity."""
    width: int | None = None
    """The predicates that each of its units infers."""
    residual: bool | None = None
    """Whether its layers pass their inputs on."""
    learning_rate: float | None = None
    """The optimiser's step size."""
    weight_decay: float | None = None
    """The share of every weight that an update removes, as a multiple of the learning rate."""
    max_epochs: int | None = None
    """Give up after this many epochs: of 100 batches of episodes, or 250 batches of labelled instances."""
    tune: Assignments = ()
    """Any other number of the recipe or the curriculum, such as entropy=0.1. May be repeated."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preset not in ("fast", "paper"):
            raise InputError(f"--preset is fast or paper; got {self.preset!r}.")
        check_range("examples", self.examples, 1, 10**7)
        check_range("test_episodes", self.test_episodes, 0, 10**7)
        if "n" in self.arguments:
            raise InputError("Give the size as --n, not through --env-arg.")
        try:
            json.dumps(self.arguments)
        except TypeError as error:
            raise InputError(f"--env-arg is saved with the weights, so give numbers, text or lists. {error}.") from None

    @property
    def arguments(self) -> dict[str, Any]:
        return parse_assignments(self.env_arg)

    @property
    def overrides(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in OVERRIDES if getattr(self, name) is not None}
        return parse_assignments(self.tune) | given
