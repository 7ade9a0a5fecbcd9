"""The options of the commands that train a network."""

import json
from dataclasses import dataclass, fields
from typing import Any, Literal

from agents.runs.options import Assignments, FactsOption, Options, check_range, parse_assignments, task_arguments
from agents.training.recipes import Recipe
from frgr_gym import InputError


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
    test_seconds: float = 30.0
    """The time that the closing test may take at each size. It reports the episodes that ended in that time."""

    frgr: bool = True
    """Mine failures for an error pattern, and penalise it."""
    frgr_gamma: float | None = None
    """The penalty's weight."""
    frgr_tau: int | None = None
    """How many failures FRGR remembers, and so how many pass between minings."""
    frgr_support: float | None = None
    """The share of those failures that must hold the pattern."""
    frgr_form: Literal["paper", "all", "random"] | None = None
    """The mined pattern, or a control: every row's largest weight, or random rows."""

    model: str | None = None
    """The network: dense (the Neural Logic Machine), looped or sparse. On your own task each is tried in turn."""
    depth: int | None = None
    """Its layers; for a looped or sparse one, the most repeats."""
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
        check_range("test_seconds", self.test_seconds, 0, above=True)
        try:
            json.dumps(self.arguments)
        except TypeError as error:
            raise InputError(f"--env-arg is saved with the weights, so give numbers, text or lists. {error}.") from None

    @property
    def arguments(self) -> dict[str, Any]:
        return task_arguments(self.env_arg)

    @property
    def overrides(self) -> dict[str, Any]:
        """The options given that are numbers of the recipe or the curriculum."""
        names = {spec.name for spec in fields(MachineOptions)} & {spec.name for spec in fields(Recipe)}
        return parse_assignments(self.tune) | {name: x for name in names if (x := getattr(self, name)) is not None}


@dataclass(kw_only=True)
class FactsOptions(MachineOptions):
    facts: FactsOption = None
    """Your own data, in place of --env: a file of triples, a folder of such files, or a file for each relation. --n
    is then the number of nearest entities in each subgraph, and --examples counts entities."""
    target: str | None = None
    """The relation of --facts to learn from the others."""
    without: tuple[str, ...] = ()
    """Relations of --facts to leave out."""
    held_out: float = 0.2
    """The share of its entities to test on; 0 learns from them all."""
