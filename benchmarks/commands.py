"""The wall time of every command, as a user runs it, on a small input and on a large one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro

from benchmarks.markdown import header, row
from examples.pddl import generate
from frgr_gym.facts import write_facts

EXAMPLES = Path(generate.__file__).parents[1]
PEOPLE, BOOKS = {"small": 300, "large": 30_000}, {"small": 10, "large": 1000}

# A command, and what stands for {} when it is small and when it is large. {size} is one of those two words.
JOBS = {
    "reinforce --help": ("",),
    "reinforce --env Path --max-n {} --out path-{size}": (12, 24),
    "supervised --env IsUncle --n {}": (20, 40),
    "evaluate Path --n {}": (10, 100),
    "extract path-{size} --out program-{size}": ("", ""),
    "evaluate program-small/program.dl --n {}": (10, 100),
    "sweep --envs HasFather --seeds {} --out sweep-{size}": ("0", "0-9"),
    "reinforce --domain library.pddl --problems training --out library": ("",),
    "plan library library.pddl books-{size}/p1.pddl": ("", ""),
    "evaluate library --domain library.pddl --problems books-{size}": ("", ""),
    "supervised --facts {size}.csv --target grandparent --out facts-{size}": ("", ""),
    "evaluate facts-small --facts {size}.csv": ("", ""),
    "neural_lp --facts {size}.csv --target grandparent": ("", ""),
    "difflog --facts {size}.csv --target grandparent": ("", ""),
}


def write_inputs(folder: Path, rng: np.random.Generator) -> None:
    for size, people in PEOPLE.items():
        parents = [int(rng.integers(child // 4, child // 2 + 1)) for child in range(people)]
        relations = {
            "parent": [(child, parents[child]) for child in range(1, people)],
            "friend": rng.integers(people, size=(people, 2)).tolist(),
            "grandparent": [(child, parents[parents[child]]) for child in range(people) if parents[child]],
        }
        write_facts(folder / f"{size}.csv", {name: [(f"p{x}", f"p{y}") for x, y in r] for name, r in relations.items()})
    (EXAMPLES / "pddl" / "library" / "domain.pddl").copy(folder / "library.pddl")
    generate.main("library", folder / "training", (2, 3, 4, 5, 6), count=3)
    for size, books in BOOKS.items():
        generate.main("library", folder / f"books-{size}", (books,), count=3)


def timed(line: str, folder: Path, limit: float) -> str:
    command, start = [sys.executable, "-m", "agents.cli", *line.split()], time.perf_counter()
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return f"over {limit:g}"
    assert done.returncode in (0, 1), done.stderr
    return f"{time.perf_counter() - start:.1f}" + ", fell short" * done.returncode


def main(limit: float = 120) -> None:
    """Print a Markdown table of seconds. A first run also compiles kernels, so run it twice."""
    os.environ["PYTHONPATH"] = str(EXAMPLES.parent)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), np.random.default_rng(0))
        header("command", "small", "large")
        for line, values in JOBS.items():
            times = [timed(line.format(x, size=size), folder, limit) for size, x in zip(PEOPLE, values, strict=False)]
            shown = line.split(" --out")[0].format(" or ".join(map(str, values)), size="SIZE")
            row(f"`{shown}`", *[*times, ""][:2])


if __name__ == "__main__":
    tyro.cli(main)
