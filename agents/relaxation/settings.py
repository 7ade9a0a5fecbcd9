"""How to search. Kept apart from the search, so that `--help` need not load it."""

from dataclasses import dataclass
from typing import Literal

from agents.runs.options import Options, check_range
from frgr_gym import InputError

SEARCHES = ("hybrid", "newton", "annealing")
MAX_NOISE = 0.4


@dataclass(kw_only=True)
class Settings(Options):
    search: Literal["hybrid", "newton", "annealing"] = "hybrid"
    """Newton steps with an annealing move every 30, or either alone. Each of --threads runs its own restarts."""
    pinning: bool = True
    """With exact labels, hold rules on and off as the weights move. Without it, the steps are the published ones."""
    timeout: float = 60.0
    """Seconds after which to settle for the nearest program."""
    noise: float = 0.0
    """The share of labels that may be wrong, among the expected and the negative tuples together."""
    max_size: int | None = None
    """Without candidates: the most literals in a rule's body. By default, 4 if enumerated and 8 if grown."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("timeout", self.timeout, 0, above=True)
        check_range("noise", self.noise, 0, MAX_NOISE)
        check_range("max_size", self.max_size, 1, 16)
        if self.search not in SEARCHES:
            raise InputError(f"--search must be one of {', '.join(SEARCHES)}; got {self.search!r}.")
