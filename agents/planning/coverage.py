"""How many of a folder's problems a policy solves, and with what plans."""

import statistics
import time
from pathlib import Path
from typing import Any

from agents.planning.solving import policy_for, solve
from agents.runs.display import Display
from frgr_gym.pddl import problem_files, read_domain, read_problem

COLUMNS = ("problem", "objects", "length", "cost", "seconds")


def coverage(
    run: str, domain_file: Path, folder: Path, timeout: float, search: bool, device: str, display: Display
) -> dict[str, Any]:
    """The time of each problem includes reading it."""
    domain, files, rows = read_domain(domain_file), problem_files(folder), list[dict[str, Any]]()
    policy = policy_for(run, domain, device)
    for file in files:  # so that a bad file is found before any time is spent on playing
        read_problem(domain, file)
    for file in files:
        started = time.monotonic()
        problem, name = read_problem(domain, file), str(file.relative_to(folder) if folder.is_dir() else file)
        outcome = solve(policy, problem, started + timeout, search)
        row = {"problem": name, "objects": len(problem.objects), "seconds": time.monotonic() - started}
        rows.append(row | outcome.summary())
        display.status(played=f"{len(rows)}/{len(files)}", solved=sum(row["solved"] for row in rows))

    lengths = [row["length"] for row in rows if row["solved"]]
    greedy = sum(row["solved"] and not row["searched"] for row in rows)
    mean = statistics.fmean(lengths) if lengths else None
    cells = [["-" if row[column] is None else row[column] for column in COLUMNS] + [_how(row)] for row in rows]
    display.table([*COLUMNS, "solved"], cells)
    by_search = f", and {len(lengths) - greedy} more by search" if search else ""
    on_average = "" if mean is None else f" The mean plan length is {mean:.1f}."
    display.note(f"Solved {greedy} of {len(rows)} without search{by_search}.{on_average}")
    counts = {"problems": len(rows), "solved_without_search": greedy, "solved_by_search": len(lengths) - greedy}
    return {"domain": domain.name, **counts, "coverage": len(lengths) / len(rows), "mean_length": mean, "rows": rows}


def _how(row: dict[str, Any]) -> str:
    return "no" if not row["solved"] else "by search" if row["searched"] else "yes"
