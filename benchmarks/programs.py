"""Train machines, extract their programs and test those: a row of results/programs*.csv for each. It resumes."""

import importlib
import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import tyro

from agents import extract, reinforce, supervised
from agents.evaluation import scoring
from agents.evaluation.solutions import Solution
from agents.planning.solving import solve
from agents.policy import load_machine, load_policy
from agents.runs.folder import SUMMARY, save_weights
from agents.runs.options import parse_assignments
from agents.sweeps.named import SWEEPS
from benchmarks import ipc
from frgr_gym import InputError, OneStepTask, State, Task, make_task
from frgr_gym.pddl import read_problem

ROOT = Path(__file__).parents[1]
RELATIONAL = "BlocksWorld encoding=relational"
TASKS = (*SWEEPS["fast"].envs, RELATIONAL)  # each an id, and then its arguments
EPISODES, INSTANCES = 10, 50  # at the large size: of a sequential task, and of a one-step one
PLAN_SECONDS = 10
SIDE = 31  # of the grid in which Path's goal is 60 steps away

Row = dict[str, Any]


def rows_of(name: str) -> list[dict[str, str]]:
    return ipc.read_rows(ipc.RESULTS / f"{name}.csv")


def record(name: str, key: Row, measure: Callable[..., Row], *arguments: Any) -> None:
    """Add a row, unless the file has one with this key."""
    if not any(all(row[column] == str(value) for column, value in key.items()) for row in rows_of(name)):
        row = key | {k: round(x, 4) if isinstance(x, float) else x for k, x in measure(*arguments).items()}
        print(row, flush=True)
        ipc.add_row(ipc.RESULTS / f"{name}.csv", **row)


def task_of(name: str, n: int | None = None) -> Task:
    env, *arguments = name.split()
    return make_task(env, **parse_assignments(arguments), n=n)


def trained(name: str, seed: int, runs: Path) -> tuple[Path, dict[str, Any]]:
    (env, *arguments), out = name.split(), runs / f"{name.rpartition('/')[2].replace(' ', '-')}-{seed}"
    if not (out / SUMMARY).exists():
        options: Row = {"env": env, "env_arg": tuple(arguments), "seed": seed, "out": out, "resume": True}
        if isinstance(task_of(name), OneStepTask):
            supervised.train(supervised.Config(**options, quiet=True, test_episodes=0))
        else:
            reinforce.train(reinforce.Config(**options, curriculum=True, quiet=True, test_episodes=0))
    return out, json.loads((out / SUMMARY).read_text(encoding="utf-8"))


def extracted(machine: Path | str, out: Path, **options: Any) -> dict[str, Any]:
    if (out / SUMMARY).exists():
        return json.loads((out / SUMMARY).read_text(encoding="utf-8"))
    return extract.extract(extract.Config(str(machine), out=out, quiet=True, **options))


def program_for(name: str, seed: int, runs: Path, seconds: float = extract.Config.seconds) -> dict[str, Any]:
    run, training = trained(name, seed, runs)
    return extracted(run, Path(f"{run}-program"), seconds=seconds) | {"graduated": training["graduated"]}


def tested(name: str, seed: int, runs: Path, seconds: float, n: int) -> Row:
    summary, task = program_for(name, seed, runs, seconds), task_of(name, n)
    count = INSTANCES if isinstance(task, OneStepTask) else EPISODES
    scores = scoring.score(load_policy(summary["program"]), task, count, seed)
    row = {key: summary[key] for key in ("graduated", "found", "rules", "seconds")}
    row |= {"agreement": next(iter(summary["agreement"].values())), "n": n}
    return row | {key: scores.get(key) for key in ("episodes", "success_rate", "mean_steps", "expert_mean_steps")}


def untrained(name: str, seed: int, runs: Path) -> Row:
    machine, file = load_machine(name), runs / f"{name}-{seed}-random.safetensors"
    machine.network.initialise(torch.Generator().manual_seed(seed), None)
    save_weights(file, machine.arrays(), machine.description())
    summary = extracted(file, file.with_suffix(""))
    return {"found": summary["found"], "success_rate": next(iter(summary["test"].values()))["success_rate"]}


def far_goals(task: Task, count: int) -> Iterator[State]:
    """Corner to corner in a grid that lacks a fifth of its edges."""
    nodes, rng = np.arange(SIDE**2).reshape(SIDE, SIDE), np.random.default_rng(0)
    edges = np.concatenate([np.stack([grid[:-1], grid[1:]], axis=-1).reshape(-1, 2) for grid in (nodes, nodes.T)])
    while count:
        names = rng.permutation(SIDE**2)
        kept = names[edges[rng.random(len(edges)) > 0.2]]
        try:
            start = task.from_instance({"edges": kept.tolist(), "start": int(names[0]), "goal": int(names[-1])})
        except InputError:  # the goal is cut off
            continue
        if task.horizons(start)[0] == 2 * (SIDE - 1):  # type: ignore[attr-defined]
            count -= 1
            yield start


def at_scale(name: str, runs: Path, far: bool) -> Row:
    policy, task = load_policy(program_for(name, 0, runs)["program"]), task_of(name, SIDE**2 if far else 1000)
    starts = list(far_goals(task, 5) if far else scoring.fresh(task, 1, 0))
    started = time.process_time()
    solutions = [Solution.by(policy, task, start, 0) for start in starts]
    row = {"n": task.n, "episodes": len(starts), "solved": sum(each.solved for each in solutions)}
    steps = np.mean([len(each.actions) for each in solutions])
    return row | {"mean_steps": float(steps), "seconds": (time.process_time() - started) / len(starts)}


def planned(data: Path, name: str, runs: Path, seconds: float, level: str, number: int) -> Row:
    """The program and then its machine. The times include reading the problem."""
    domain = data / name / "domain.pddl"
    summary = extracted(name, runs / f"{name}-pddl", domain=domain, problems=data / name / "training", seconds=seconds)
    row: Row = {}
    for prefix, source in (("", summary["program"]), ("machine_", name)):
        policy = load_policy(source, prefer_pddl=True)
        for which, limit in ((("easy", 1), 1), ((level, number), PLAN_SECONDS)):  # the first loads the kernels
            started = time.process_time()
            problem = read_problem(domain, ipc.problem_file(data, name, *which))
            outcome = solve(policy, problem, started + limit, clock=time.process_time)
        row |= {f"{prefix}length": outcome.summary()["length"], f"{prefix}seconds": time.process_time() - started}
    row |= {"found": summary["found"], "rules": summary["rules"], "search_seconds": summary["seconds"]}
    return row | {"training_solved": next(iter(summary["test"].values()))["success_rate"]}


def main(
    part: Literal["tasks", "scale", "random", "suite", "pddl"] = "tasks",
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    only: tuple[str, ...] = (),
    runs: Path = Path("runs/programs"),
    data: Path = Path("ipc23"),
    seconds: float = extract.Config.seconds,
) -> None:
    """`runs` keeps the machines and their programs. `only` names the tasks, if not all are wanted.

    `data` is the folder of the IPC 2023 learning track, and `seconds` bounds each search.
    """
    runs.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    if part == "tasks":
        for seed, name in itertools.product(seeds, only or TASKS):
            n = 100 if name == "BlocksWorld" else 200
            record("programs", {"task": name, "seed": seed}, tested, name, seed, runs, seconds, n)
    elif part == "scale":
        for name, far in (("Path", True), ("Path", False), ("Sorting", False), (RELATIONAL, False)):
            record("programs-scale", {"task": name, "far_goal": far}, at_scale, name, runs, far)
    elif part == "random":
        for seed, name in itertools.product(seeds, only or TASKS[:-1]):
            record("programs-random", {"task": name, "seed": seed}, untrained, name, seed, runs)
    elif part == "pddl":
        for name, level, number in itertools.product(only or ipc.domains(data), ipc.LEVELS, ipc.TENTH):
            key = {"domain": name, "level": level, "problem": number}
            record("programs-pddl", key, planned, data, name, runs, seconds, level, number)
    else:
        sys.path.append(str(ROOT / "examples"))
        names = only or [task.__name__ for task in importlib.import_module("suite").TASKS]
        for seed, name in itertools.product(seeds, names):
            env = f"suite:suite/{name}-v0"
            n = 5 * task_of(env).default_n
            record("programs-suite", {"task": name, "seed": seed}, tested, env, seed, runs, seconds, n)


if __name__ == "__main__":
    tyro.cli(main)
