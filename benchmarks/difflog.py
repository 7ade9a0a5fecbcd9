"""Difflog beside clingo, from a task's files to its program: python -m benchmarks.difflog DATA/datalog

Both sides read, parse, ground and solve inside the timed region, in this process, on one thread. Times are CPU time.
"""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import clingo
import tyro

from agents.datalog import Program, format_program
from agents.datalog.database import evaluate
from agents.relaxation.problem import Problem, read_problem
from agents.relaxation.settings import SEARCHES, Settings
from agents.relaxation.synthesis import Result, solve
from tests.agents.relaxation import cases

POSTER = ("polysite", "downcast", "rvcheck", "andersen", "1-call-site")
POSTER += ("2-call-site", "1-object", "1-type", "escape", "modref")
# A name, the program that gives the labels, its inputs and their size, the decoy rules, and the unlabelled relations.
GENERATED = [
    ("closure", cases.PATH, cases.graph, 40, 60, ()),
    ("ancestors", cases.ANCESTOR, cases.family, 24, 100, ()),
    ("same generation", cases.SAME_GENERATION, cases.tree, 30, 60, ()),
    ("points-to", cases.POINTS_TO, cases.pointers, 36, 100, ()),
    ("ancestors, invented parent", cases.ANCESTOR, cases.family, 20, 100, ("parent",)),
    ("components, invented path", cases.STRONG, cases.graph, 20, 100, ("path",)),
]
LARGE = [
    ("closure", cases.PATH, cases.graph, 400, 60, ()),
    ("same generation", cases.SAME_GENERATION, cases.tree, 300, 60, ()),
    ("points-to", cases.POINTS_TO, cases.pointers, 3600, 100, ()),
]


def with_clingo(folder: Path) -> bool:
    """One choice atom for each candidate, and constraints for the labels. The files are translated as plain text."""
    text = (folder / "rules.dl").read_text()
    rules = "\n".join(line for line in text.splitlines() if ":-" in line)
    lines = [re.sub(r"(\w+)\(", r"r_\1(", re.sub(r"\b([a-z]\d*)(?=[,)])", r"V\1", rules))]
    lines += [f"{{r_Rule({tag})}}." for tag in re.findall(r"Rule\((\d+)\)", rules)]
    for file in sorted(folder.iterdir()):
        if prefix := {".facts": "r_", ".expected": "e_"}.get(file.suffix):
            rows = [line.split("\t") for line in file.read_text().splitlines() if line]
            lines += [f'{prefix}{file.stem}("' + '","'.join(row) + '").' for row in rows]
            if prefix == "e_":
                atom = f"{file.stem}({','.join(f'X{column}' for column in range(len(rows[0])))})"
                lines += [f":- r_{atom}, not e_{atom}.", f":- e_{atom}, not r_{atom}."]
    control = clingo.Control(["--warn=none"])
    control.add("\n".join(lines))
    control.ground()
    return bool(control.solve().satisfiable)


def with_difflog(folder: Path, **settings: Any) -> Result:
    return solve(read_problem(folder), Settings(**settings))


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return job(), 1000 * (time.process_time() - start)


def save(problem: Problem, folder: Path) -> Path:
    folder.mkdir()
    for suffix, tables in ((".facts", problem.inputs), (".expected", problem.expected)):
        for name, rows in tables.items():
            (folder / (name + suffix)).write_text("".join("\t".join(row) + "\n" for row in rows))
    lines = format_program(Program(problem.candidates or [], problem.columns)).splitlines()
    tagged = (f"{line[:-1]}, Rule({tag})." if ":-" in line else line for tag, line in enumerate(lines))
    (folder / "rules.dl").write_text("\n".join(tagged))
    return folder


def generated(tasks: list, scratch: Path) -> Iterator[Path]:
    for name, program, inputs, n, decoys, hidden in tasks:
        rng = random.Random(0)
        problem = cases.labelled(program, inputs(rng, n), hidden)
        while min(map(len, problem.expected.values())) < n:  # too few tuples would let any rule pass
            problem = cases.labelled(program, inputs(rng, n), hidden)
        yield save(cases.with_decoys(problem, program, decoys, rng), scratch / f"{name}, n = {n}")


def row(*cells: object) -> None:
    texts = (f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def compare(folder: Path, seeds: int, peer_runs: int) -> tuple[float, float]:
    """Print a task's row, and return Difflog's mean time and clingo's best."""
    problem = read_problem(folder)
    results, times = zip(*(timed(partial(with_difflog, folder, seed=seed)) for seed in range(seeds)), strict=True)
    peer = [timed(partial(with_clingo, folder)) for _ in range(peer_runs)]
    if peer and not peer[0][0]:
        right = f"{sum(result.status == 'impossible' for result in results)}/{seeds}, no solution"
    else:
        right = f"{sum(cases.clingo_solves(problem, result.rules) for result in results)}/{seeds}"
    ours, theirs = statistics.mean(times), min((spent for _, spent in peer), default=0.0)
    steps = statistics.median_low(result.steps for result in results)
    rules = max(len(result.rules) for result in results)
    row(folder.name, results[0].candidates, right, rules, steps, ours, theirs or "not run")
    return ours, theirs


def speed(data: Path, seeds: int) -> None:
    header("task", "candidates", "confirmed", "most rules", "median steps", "Difflog, ms", "clingo, ms")
    ours, theirs = map(sum, zip(*(compare(data / name, seeds, 3) for name in POSTER), strict=True))
    row("**the poster's ten**", "", "", "", "", f"**{ours:,.1f}**", f"**{theirs:,.1f}**")
    for folder in sorted(data.iterdir()):
        if folder.name not in POSTER:
            compare(folder, seeds, 3)
    with tempfile.TemporaryDirectory() as scratch:
        for tasks, peer_runs in ((GENERATED, 1), (LARGE, 0)):
            for folder in generated(tasks, Path(scratch)):
                compare(folder, min(seeds, 3), peer_runs)


def searches(data: Path, seeds: int) -> None:
    """Seeds solved within half a second, and their median steps, on the tasks whose relations must be invented."""
    header("search", "rvcheck", "scc", "rvcheck, `--no-pinning`", "scc, `--no-pinning`")
    for search in SEARCHES:
        cells = []
        for pinning, name in ((True, "rvcheck"), (True, "scc"), (False, "rvcheck"), (False, "scc")):
            job = partial(with_difflog, data / name, search=search, pinning=pinning, timeout=0.5)
            steps = [result.steps for seed in range(seeds) if (result := job(seed=seed)).status == "solved"]
            cells.append(f"{len(steps)}/{seeds}" + (f", {statistics.median_low(steps):,} steps" if steps else ""))
        row(search, *cells)


def noise(data: Path, seeds: int) -> None:
    """The published candidates on generated inputs. A program is right if it gives the true labels on larger ones."""
    header("task", "entities", "labels flipped", "right program")
    for name, program, inputs in (("path", cases.PATH, cases.graph), ("ancestor", cases.ANCESTOR, cases.family)):
        candidates, right = read_problem(data / name).candidates, 0
        for seed in range(seeds):
            rng = random.Random(seed)
            clean, fresh = (cases.labelled(program, inputs(rng, n)) for n in (40, 100))
            noisy = replace(cases.flipped(clean, 0.05, seed), candidates=candidates)
            result = solve(noisy, Settings(noise=0.05, seed=seed))
            derived = {name: sorted(rows) for name, rows in evaluate(result.rules, fresh.inputs).items()}
            right += result.status == "solved" and derived == fresh.expected
        row(name, 40, "5%", f"{right}/{seeds}")


def main(data: Path, /, table: Literal["speed", "searches", "noise"] = "speed", seeds: int = 10) -> None:
    with_difflog(data / "path")  # loads the compiled kernels, as importing clingo loads its library
    {"speed": speed, "searches": searches, "noise": noise}[table](data, seeds)


if __name__ == "__main__":
    tyro.cli(main)
