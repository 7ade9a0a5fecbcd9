"""The files of facts that a learner inferred."""

from collections.abc import Collection
from pathlib import Path

from agents.runs.display import Display
from frgr_gym.facts import Fact, write_facts

INFERRED, NEW = "inferred", "new"


def write_inferred(
    folder: Path, display: Display, target: str, arity: int, given: Collection[Fact], inferred: set[Fact]
) -> dict[str, int]:
    """Write what was inferred, and the part of it that was not given; return the two counts."""
    files = {INFERRED: inferred, NEW: inferred.difference(given)}
    for name, facts in files.items():
        if arity == 2:
            write_facts(folder / f"{name}.csv", {target: facts})
        else:
            write_facts(folder, {name: facts})
    counts = {name: len(facts) for name, facts in files.items()}
    display.note(
        f"Inferred {counts[INFERRED]:,} facts ({folder / INFERRED}.csv), of which {counts[NEW]:,} were not given "
        f"({NEW}.csv)."
    )
    return counts
