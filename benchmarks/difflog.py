"""Difflog's speed and results, as the Markdown tables of docs/difflog.md.

python -m benchmarks.difflog TASKS [--tables published generated searches noise examples] [--csv results/difflog.csv]

TASKS holds the ALPS and Difflog benchmark, a folder a task. Beside clingo, both sides read, parse, ground and solve
inside the timed region, in this process, on one thread. Times are CPU time.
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
import pandas as pd
import tyro

from agents.datalog import Program, format_program
from agents.datalog.database import evaluate
from agents.difflog import Config, train
from agents.relaxation.acceptance import Result
from agents.relaxation.problem import Problem
from agents.relaxation.reading import read_problem
from agents.relaxation.settings import SEARCHES, Settings
from agents.relaxation.synthesis import load_kernels, solve
from benchmarks.markdown import header, row
from tests.agents.relaxation import cases, workloads

POSTER = ("polysite", "downcast", "rvcheck", "andersen", "1-call-site")
POSTER += ("2-call-site", "1-object", "1-type", "escape", "modref")
# A name, the program that gives the labels, its inputs, a size that clingo manages, and a large one.
SCALED = [
    ("closure", cases.PATH, cases.graph, 24, 400),
    ("same generation", cases.SAME_GENERATION, cases.tree, 20, 300),
    ("points-to", cases.POINTS_TO, cases.pointers, 36, 3600),
]
ENVS = ("HasFather", "HasSister", "IsGrandparent", "IsUncle", "IsMGUncle", "AdjacentToRed", "4-Connectivity")
ENVS += ("6-Connectivity", "1-OutDegree")
CONFLICTS = 5000  # then clingo is stopped: it can take minutes over a generated task

Run = dict[str, Any]  # a line of the CSV file
Table = Literal["published", "generated", "searches", "noise", "examples"]


def with_clingo(folder: Path) -> bool | None:
    """One choice atom for each candidate, and constraints for the labels. The files are translated as plain text.

    Returns whether there is a solution, or None if clingo gave up.
    """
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
    control = clingo.Control(["--warn=none", f"--solve-limit={CONFLICTS}"])
    control.add("\n".join(lines))
    control.ground()
    return control.solve().satisfiable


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


def record(task: str, seed: int, result: Result, ms: float, right: bool, **more: object) -> Run:
    counts = {"candidates": result.candidates, "rules": len(result.rules), "errors": result.errors}
    outcome = {"status": result.status, "right": bool(right), **counts, "steps": result.steps, "ms": round(ms, 2)}
    return {"task": task, "seed": seed, **outcome, **more}


def tally(runs: list[Run]) -> str:
    return f"{sum(run['right'] for run in runs)}/{len(runs)}"


def mean(runs: list[Run], key: str = "ms") -> float:
    return statistics.fmean(run[key] for run in runs)


def beside_clingo(task: str, folder: Path, seeds: range, peer_runs: int) -> list[Run]:
    """A run is right if clingo confirms its program, or agrees that there is none. clingo's time is its best."""
    problem = read_problem(folder)
    peer = [timed(partial(with_clingo, folder)) for _ in range(peer_runs)]
    theirs = {"clingo_ms": round(min(ms for _, ms in peer), 2), "clingo_stopped": peer[0][0] is None} if peer else {}
    runs = []
    for seed in seeds:
        result, ms = timed(partial(with_difflog, folder, seed=seed))
        unsolvable = peer and peer[0][0] is False
        right = result.status == "impossible" if unsolvable else cases.clingo_solves(problem, result.rules)
        runs.append(record(task, seed, result, ms, right, **theirs))
    return runs


def compared(runs: list[Run]) -> list[Run]:
    most, steps = max(run["rules"] for run in runs), statistics.median_low(run["steps"] for run in runs)
    solved = ((most, f"{steps:,}"), ("no solution", ""))[runs[0]["status"] == "impossible"]
    theirs = mean(runs, "clingo_ms") if "clingo_ms" in runs[0] else "not run"
    if stopped := sum(run.get("clingo_stopped", 0) for run in runs):
        theirs = f"over {theirs:,.1f} ({stopped} stopped)"
    row(runs[0]["task"], runs[0]["candidates"], tally(runs), *solved, mean(runs), theirs)
    return runs


def comparison_header() -> None:
    header("task", "candidates", "confirmed", "most rules", "median steps", "Difflog, ms", "clingo, ms")


def published(data: Path, seeds: int) -> Iterator[Run]:
    comparison_header()
    ten = [compared(beside_clingo(name, data / name, range(seeds), 3)) for name in POSTER]
    totals = (f"**{sum(mean(runs, key) for runs in ten):,.1f}**" for key in ("ms", "clingo_ms"))
    row("**the poster's ten**", "", "", "", "", *totals)
    yield from (run for runs in ten for run in runs)
    for folder in sorted(data.iterdir()):
        if folder.is_dir() and folder.name not in POSTER:
            yield from compared(beside_clingo(folder.name, folder, range(seeds), 3))


def generated(_: Path, seeds: int) -> Iterator[Run]:
    """Each seed has inputs and decoy rules of its own."""

    def compare(task: str, make: Callable[[int], Problem], peer_runs: int) -> list[Run]:
        runs = []
        for seed in range(min(seeds, 3)):
            with tempfile.TemporaryDirectory() as scratch:
                runs += beside_clingo(task, save(make(seed), Path(scratch, "task")), range(seed, seed + 1), peer_runs)
        return compared(runs)

    def scaled(program: str, inputs: Callable, n: int, seed: int) -> Problem:
        rng = random.Random(seed)
        return cases.with_decoys(cases.labelled(program, inputs(rng, n)), program, 60, rng)

    comparison_header()
    for name in workloads.WORKLOADS:
        yield from compare(name, partial(workloads.generate, name, candidates=200), 1)
    for name, program, inputs, *sizes in SCALED:
        for n, peer_runs in zip(sizes, (1, 0), strict=True):
            yield from compare(f"{name}, n = {n}", partial(scaled, program, inputs, n), peer_runs)


def searches(data: Path, seeds: int) -> Iterator[Run]:
    """Seeds solved within half a second, and their median steps, on two tasks with invented relations."""
    header("search", "rvcheck", "scc", "rvcheck, `--no-pinning`", "scc, `--no-pinning`")
    for search in SEARCHES:
        cells = []
        for pinning, name in ((True, "rvcheck"), (True, "scc"), (False, "rvcheck"), (False, "scc")):
            runs, options = [], {"search": search, "pinning": pinning}
            for seed in range(seeds):
                result, ms = timed(partial(with_difflog, data / name, seed=seed, timeout=0.5, **options))
                runs.append(record(name, seed, result, ms, result.status == "solved", **options))
            steps = [run["steps"] for run in runs if run["right"]]
            cells.append(tally(runs) + (f", {statistics.median_low(steps):,} steps" if steps else ""))
            yield from runs
        row(search, *cells)


def noise(data: Path, seeds: int) -> Iterator[Run]:
    """40 entities, and the published candidates or none. A program is right if it gives the true labels on 100."""
    header("task", "labels flipped", "candidates", "right program", "ms")
    for name, program, inputs in (("path", cases.PATH, cases.graph), ("ancestor", cases.ANCESTOR, cases.family)):
        for share, candidates in ((0.05, read_problem(data / name).candidates), (0.0, None)):
            runs = []
            for seed in range(seeds):
                rng = random.Random(seed)
                clean, fresh = (cases.labelled(program, inputs(rng, n)) for n in (40, 100))
                problem = replace(cases.flipped(clean, share, seed), candidates=candidates)
                result, ms = timed(partial(solve, problem, Settings(noise=share, seed=seed)))
                derived = {name: sorted(rows) for name, rows in evaluate(result.rules, fresh.inputs).items()}
                right = result.status == "solved" and derived == fresh.expected
                runs.append(record(name, seed, result, ms, right, noise=share))
            row(name, f"{share:.0%}", len(candidates) if candidates else "enumerated", tally(runs), mean(runs))
            yield from runs


def examples(_: Path, seeds: int) -> Iterator[Run]:
    """`--env`, with the default options. A run is right if it gets every fresh instance right at both sizes."""
    header("task", "right at both sizes", "status", "large n", "success rate there", "seconds, with testing")
    for env in ENVS:
        runs = []
        for seed in range(min(seeds, 3)):
            with tempfile.TemporaryDirectory() as scratch:
                summary, ms = timed(partial(train, Config(env=env, seed=seed, out=Path(scratch), quiet=True)))
            *_, (n, large) = summary["test"].items()
            runs.append(
                {"task": env, "seed": seed, "status": summary["status"], "right": summary["graduated"]}
                | {"candidates": summary["candidates"], "rules": len(summary["rules"]), "steps": summary["updates"]}
                | {"errors": summary["missing"] + summary["spurious"], "ms": round(ms, 2)}
                | {"large_n": n, "large_success_rate": large["success_rate"]}
            )
        statuses = ", ".join(sorted({run["status"] for run in runs}))
        row(env, tally(runs), statuses, n, f"{mean(runs, 'large_success_rate'):.2f}", mean(runs) / 1000)
        yield from runs


TABLES = {table.__name__: table for table in (published, generated, searches, noise, examples)}


def run_tables(tables: dict[str, Iterator[Run]], csv: Path | None) -> None:
    load_kernels()  # as importing clingo loads its library
    runs: list[Run] = []
    for name, table in tables.items():
        runs += [{"table": name, **run} for run in table]
        if csv:
            pd.DataFrame(runs, dtype=object).to_csv(csv, index=False)


def main(data: Path, /, tables: tuple[Table, ...] = tuple(TABLES), seeds: int = 10, csv: Path | None = None) -> None:
    run_tables({name: TABLES[name](data, seeds) for name in tables}, csv)


if __name__ == "__main__":
    tyro.cli(main)
