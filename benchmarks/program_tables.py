"""The tables of docs/programs.md, from the rows that benchmarks/programs.py has written."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator

from benchmarks import ipc

Rows = list[dict[str, str]]
Table = Iterator[Iterable[object]]  # the headings, then the rows


def grouped(name: str, column: str) -> dict[str, Rows]:
    groups = defaultdict(list)
    for row in ipc.read_rows(ipc.RESULTS / f"{name}.csv"):
        groups[row[column]].append(row)
    return groups


def span(rows: Rows, column: str, style: str) -> str:
    values = [float(row[column]) for row in rows]
    return " to ".join(dict.fromkeys(format(value, style) for value in (min(values), max(values))))


def count(rows: Rows, column: str) -> str:
    return f"{sum(row[column] == 'True' for row in rows)} of {len(rows)}"


def programs(name: str) -> Table:
    yield "task", "graduated", "good programs", "rules", "search, s", "n", "success there", "steps ÷ expert's"
    for task, rows in grouped(name, "task").items():
        ratios = [float(r["mean_steps"]) / float(r["expert_mean_steps"]) for r in rows if r["expert_mean_steps"]]
        yield (
            *(task, count(rows, "graduated"), count(rows, "found"), span(rows, "rules", ".0f")),
            *(span(rows, "seconds", ".1f"), rows[0]["n"], span(rows, "success_rate", ".0%")),
            f"{statistics.fmean(ratios):.2f}" if ratios else "",
        )


def programs_at_scale() -> Table:
    yield "task", "n", "solved", "steps", "seconds an episode"
    for task, rows in grouped("programs-scale", "task").items():
        for row in rows:
            name = task + ", corner to corner in a grid with gaps" * (row["far_goal"] == "True")
            figures = span([row], "mean_steps", ",.0f"), span([row], "seconds", ".2f")
            yield name, f"{int(row['n']):,}", f"{row['solved']} of {row['episodes']}", *figures


def programs_from_random_weights() -> Table:
    yield "tasks", "machines that give a program", "success of the nearest programs, at the small size"
    tasks = grouped("programs-random", "task")
    rows = [row for each in tasks.values() for row in each]
    yield ", ".join(tasks), count(rows, "found"), span(rows, "success_rate", ".0%")


def programs_in_pddl() -> Table:
    first = "domain", "good", "rules", "search, s", "training problems solved", "tests"
    yield *first, "program solves", "machine solves", "seconds where both do: program", "machine"
    for domain, rows in grouped("programs-pddl", "domain").items():
        ours, theirs = (
            {place: float(row[f"{who}seconds"]) for place, row in enumerate(rows) if row[f"{who}length"]}
            for who in ("", "machine_")
        )
        yield (
            *(domain, "yes" if rows[0]["found"] == "True" else "no", rows[0]["rules"]),
            *(span(rows, "search_seconds", ".0f"), span(rows, "training_solved", ".0%"), len(rows)),
            *(len(ours), len(theirs)),
            *(f"{sum(each[key] for key in ours.keys() & theirs):.2f}" for each in (ours, theirs)),
        )


TABLES = programs, programs_at_scale, programs_from_random_weights, programs_in_pddl
