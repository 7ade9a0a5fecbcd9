"""General policies on the IPC 2023 learning track. Each command goes on from the rows in results/ipc-*.csv.

python -m benchmarks.policies train IPC_FOLDER --seed 0
python -m benchmarks.policies play IPC_FOLDER --seed 0 [--tenth] [--search]

A problem's time is processor time, and includes reading it. A problem that ran out of time is played again if a later
command allows more, and its last row counts. With --search, only the problems that greedy play failed are played.
"""

import itertools
import json
import resource
import time
from pathlib import Path

import tyro

from agents import reinforce
from benchmarks import ipc
from benchmarks.ipc import PLAY, SEARCH, TRAINING, rows_of
from frgr_gym.pddl import read_domain, read_problem

RUNS = Path("runs/ipc")
START_SECONDS = 3  # left out of each limit, for what `agents.plan` spends on imports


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
    done, best = rows_of(csv, seed), json.loads((data / "best-known.json").read_text())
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
            spent["best_known"] = best[ipc.problem_file(Path(), *key).as_posix()]
            ipc.add_row(csv, domain=name, level=key[1], problem=key[2], seed=seed, **found, **spent)


def _deserves(last: dict[str, str], limit: int) -> bool:
    timed_out = not last["length"] and float(last["seconds"]) >= int(last["limit"]) - START_SECONDS
    return timed_out and limit > int(last["limit"])


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"train": train, "play": play})
