"""Difflog on tasks with listed examples, as the Markdown tables of docs/popper.md.

python -m benchmarks.popper TASKS [--tables tasks planted scaling] [--csv results/popper.csv]

TASKS holds Popper's example tasks, a folder a task. Times are CPU time, on one thread.
"""

import random
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from unittest.mock import patch

import tyro

from agents.datalog import Facts
from agents.relaxation.acceptance import Result, check
from agents.relaxation.growth.vocabulary import MAX_CONSTANTS
from agents.relaxation.problem import Problem
from agents.relaxation.reading import read_problem
from agents.relaxation.screening import make_database
from agents.relaxation.settings import Settings
from agents.relaxation.synthesis import load_kernels, solve
from benchmarks.difflog import Run, mean, record, run_tables, tally, timed, with_difflog
from benchmarks.markdown import header, row
from frgr_gym import InputError
from tests.agents.relaxation import planting

NOISE = 0.3  # for the tasks whose names say that they are noisy
BACKGROUNDS = ("trains1", "noisy-zendo2-10")
COPIED = {"trains2": 0.0, "noisy-zendo2-10": NOISE, "iggp-buttons-next": 0.0, "imdb3": 0.0}
CPU_CLOCK = patch.object(time, "monotonic", time.process_time)  # so that other work on the machine causes no timeout

Table = Literal["tasks", "planted", "scaling"]


def tasks(data: Path, seeds: int) -> Iterator[Run]:
    header("task", "facts", "examples", "solved", "most rules", "longest body", "most errors", "seconds")
    for folder in sorted(filter(Path.is_dir, data.iterdir())):
        try:
            problem = read_problem(folder)
        except InputError:
            row(folder.name, "", "", "not Datalog", "", "", "", "")
            continue
        runs, noise = [], NOISE * folder.name.startswith("noisy")
        for seed in range(seeds):
            result, ms = timed(partial(with_difflog, folder, seed=seed, noise=noise))
            longest = max(rule.size for rule in result.rules)
            runs.append(record(folder.name, seed, result, ms, result.status == "solved", noise=noise, longest=longest))
        most = (max(run[key] for run in runs) for key in ("rules", "longest", "errors"))
        row(
            folder.name,
            f"{count(problem.inputs):,}",
            f"{problem.count_labels():,}",
            tally(runs),
            *most,
            mean(runs) / 1000,
        )
        yield from runs


def planted(data: Path, _: int) -> Iterator[Run]:
    """One program each of one to four random rules, learned from half of the examples and tested on the others."""
    header("background", "solved", "no longer than the planted program", "held-out accuracy, %", "most seconds")
    for name in BACKGROUNDS:
        runs, background = [], read_problem(data / name)
        for seed in range(4):
            program, train, test = planting.plant(background, seed + 1, (5, 6, 7), random.Random(seed))
            result, ms = timed(partial(solve, train, Settings(seed=seed)))
            accuracy = 1 - check(test, make_database(test), result.rules).errors / test.count_labels()
            excess = sum(rule.size for rule in result.rules) - sum(rule.size for rule in program)
            solved = result.status == "solved"
            runs.append(record(name, seed, result, ms, solved, accuracy=round(accuracy, 4), excess=excess))
        short = f"{sum(run['right'] and run['excess'] <= 0 for run in runs)}/{len(runs)}"
        row(name, tally(runs), short, 100 * mean(runs, "accuracy"), max(run["ms"] for run in runs) / 1000)
        yield from runs


def count(facts: Facts) -> int:
    return sum(map(len, facts.values()))


def copied(problem: Problem, times: int) -> Problem:
    """Each copy has entities of its own. The values of small types are shared, so they become ever larger hubs."""

    def copy(facts: Facts) -> Facts:
        return {
            name: list(
                dict.fromkeys(
                    tuple(
                        f"c{number}_{value}" if len(problem.domains[kind]) > MAX_CONSTANTS else value
                        for value, kind in zip(values, problem.columns[name], strict=True)
                    )
                    for number in range(times)
                    for values in rows
                )
            )
            for name, rows in facts.items()
        }

    return replace(
        problem, inputs=copy(problem.inputs), expected=copy(problem.expected), negative=copy(problem.negative)
    )


def time_and_memory(folder: Path, noise: float) -> tuple[Result, float, int]:
    """For a fresh process, on Linux. The memory is the rise of its peak, in MB, once the kernels are loaded."""

    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    load_kernels()
    before = peak()
    with CPU_CLOCK:
        result, ms = timed(partial(with_difflog, folder, noise=noise))
    return replace(result, derived={}), ms, (peak() - before) // 1000


def scaling(data: Path, _: int) -> Iterator[Run]:
    """Reading and solving, at two sizes."""

    def measure(task: str, make: Callable[[int], Problem], noise: float, bias: Path | None = None) -> Iterator[Run]:
        runs = []
        for times in (1, 10):
            with TemporaryDirectory() as scratch:
                folder = planting.save(problem := make(times), Path(scratch))
                if bias:
                    (folder / bias.name).write_text(bias.read_text())
                with get_context("spawn").Pool(1) as pool:
                    result, ms, megabytes = pool.apply(time_and_memory, (folder, noise))
            sizes = {"facts": count(problem.inputs), "megabytes": megabytes, "seconds": ms / 1000}
            runs.append(record(task, 0, result, ms, result.status == "solved", noise=noise, **sizes))
        cells = (("facts", ","), ("rules", ""), ("seconds", ".1f"), ("megabytes", ",.0f"))
        row(task, tally(runs), *(" → ".join(format(run[key], form) for run in runs) for key, form in cells))
        yield from runs

    header("task", "solved", "facts", "rules", "seconds", "MB")
    yield from measure("a hub, listed negatives", lambda times: planting.with_hub(1000 * times), 0)
    yield from measure("a hub, closed world", lambda times: replace(planting.with_hub(1000 * times), negative={}), 0)
    for name, noise in COPIED.items():
        yield from measure(name, partial(copied, read_problem(data / name)), noise, data / name / "bias.pl")


TABLES = {"tasks": tasks, "planted": planted, "scaling": scaling}


def main(
    data: Path, /, tables: tuple[Table, ...] = ("tasks", "planted", "scaling"), seeds: int = 3, csv: Path | None = None
) -> None:
    with CPU_CLOCK:
        run_tables({name: TABLES[name](data, seeds) for name in tables}, csv)


if __name__ == "__main__":
    tyro.cli(main)
