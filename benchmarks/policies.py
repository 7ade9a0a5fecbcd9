"""General policies on the IPC 2023 learning track. Each command goes on from the rows in results/ipc-*.csv.

python -m benchmarks.policies train IPC_FOLDER --seed 0
python -m benchmarks.policies play IPC_FOLDER --seed 0 [--tenth] [--search]
python -m benchmarks.policies tables IPC_FOLDER

A problem's time is processor time, and includes reading it. A problem that ran out of time is played again if a later
command allows more, and its last row counts. With --search, only the problems that greedy play failed are played.
"""

import itertools
import json
import resource
import statistics
import time
from collections import defaultdict
from pathlib import Path

import tyro

from agents import reinforce
from benchmarks import ipc
from benchmarks.markdown import header, row
from frgr_gym.pddl import read_domain, read_problem

TRAINING, PLAY, SEARCH, LAMA = (ipc.RESULTS / f"ipc-{name}.csv" for name in ("training", "play", "search", "lama"))
RUNS = Path("runs/ipc")
START_SECONDS = 3  # left out of each limit, for what `agents.plan` spends on imports

Key = tuple[str, str, int]  # a domain, a level and a problem's number
Rows = dict[Key, dict[str, str]]


def train(
    data: tyro.conf.Positional[Path],
    seed: int = 0,
    domains: tuple[str, ...] = (),
    max_seconds: float = reinforce.Config.max_seconds,
) -> None:
    done = {(each["domain"], int(each["seed"])) for each in ipc.read_rows(TRAINING)}
    for domain in domains or ipc.domains(data):
        if (domain, seed) not in done:
            files, out = (data / domain / "domain.pddl", data / domain / "training"), RUNS / f"{domain}-{seed}"
            config = reinforce.Config(domain=files[0], problems=files[1], seed=seed, out=out, resume=True, quiet=True)
            config.max_seconds, started = max_seconds, time.process_time()
            summary = reinforce.train(config)
            counts = {name: summary[name] for name in ("graduated", "solved", "problems", "updates")}
            times = {"seconds": round(summary["seconds"]), "processor_seconds": round(time.process_time() - started)}
            ipc.add_row(TRAINING, domain=domain, seed=seed, max_seconds=max_seconds, **counts, **times)


def play(
    data: tyro.conf.Positional[Path],
    seed: int = 0,
    domains: tuple[str, ...] = (),
    tenth: bool = False,
    search: bool = False,
    limit: int = ipc.SECONDS,
) -> None:
    from agents.networks.threads import limit_threads
    from agents.planning.solving import policy_for, solve

    csv, greedy = SEARCH if search else PLAY, rows_of(PLAY, seed)
    done = rows_of(csv, seed)
    for name in domains or ipc.domains(data):
        domain = read_domain(data / name / "domain.pddl")
        policy = policy_for(RUNS / f"{name}-{seed}", domain)
        for key in itertools.product([name], ipc.LEVELS, ipc.TENTH if tenth else range(1, 31)):
            if (key in done and not _deserves(done[key], limit)) or (search and greedy[key]["length"]):
                continue
            started = time.process_time()
            problem = read_problem(domain, ipc.problem_file(data, *key))
            with limit_threads(1):
                outcome = solve(policy, problem, started + limit - START_SECONDS, search, time.process_time)
            found = {column: outcome.summary()[column] for column in ("length", "steps_played", "episodes")}
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            spent = {"seconds": round(time.process_time() - started, 2), "limit": limit, "peak_megabytes": peak}
            ipc.add_row(csv, domain=name, level=key[1], problem=key[2], seed=seed, **found, **spent)


def _deserves(last: dict[str, str], limit: int) -> bool:
    timed_out = not last["length"] and float(last["seconds"]) >= int(last["limit"]) - START_SECONDS
    return timed_out and limit > int(last["limit"])


def rows_of(csv: Path, seed: int = 0) -> Rows:
    rows = (each for each in ipc.read_rows(csv) if int(each.get("seed", seed)) == seed)
    return {(each["domain"], each["level"], int(each["problem"])): each for each in rows}


def tables(data: tyro.conf.Positional[Path]) -> None:
    best, domains = json.loads((data / "best-known.json").read_text()), ipc.domains(data)
    training = {each["domain"]: each for each in ipc.read_rows(TRAINING) if each["seed"] == "0"}
    ours = [_solved(rows_of(PLAY, seed)) for seed in range(3)]
    lama, searched = _solved(rows_of(LAMA)), _solved(rows_of(SEARCH))

    def length(keys: list[Key], column: str) -> str:
        known = (best[ipc.problem_file(Path(), *key).as_posix()] for key in keys)
        return f"{statistics.fmean(int(ours[0][key][column]) / k for key, k in zip(keys, known, strict=True)):.2f}"

    counts = "easy", "medium", "hard", "all", "in the first episode", "without the tuning problems"
    header("domain", "training, s", *counts, "length", "as played")
    for name in (*domains, "all"):
        keys = [key for key in ours[0] if name in (key[0], "all")]
        first = sum(ours[0][key]["episodes"] == "1" for key in keys)
        levels, untuned = (
            (sum(key[1] == x for key in keys) for x in ipc.LEVELS),
            [k for k in keys if k[2] not in ipc.TUNING],
        )
        seconds = training.get(name, defaultdict(str))["seconds"]
        row(
            name, seconds, *levels, len(keys), first, len(untuned), length(keys, "length"), length(keys, "steps_played")
        )

    header("domain", "seed 0", "seed 1", "seed 2", "seed 0 with search", "LAMA", "both solve", "our s", "LAMA's s")
    for name in (*domains, "all"):
        tenths = [{k for k in rows if name in (k[0], "all") and k[2] in ipc.TENTH} for rows in (*ours, searched, lama)]
        both = tenths[0] & tenths[4]
        times = (sum(float(rows[key]["seconds"]) for key in both) for rows in (ours[0], lama))
        row(name, *map(len, (*tenths[:3], tenths[0] | tenths[3], tenths[4], both)), *times)


def _solved(rows: Rows) -> Rows:
    return {key: each for key, each in rows.items() if each["length"]}


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"train": train, "play": play, "tables": tables})
