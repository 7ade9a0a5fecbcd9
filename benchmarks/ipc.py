"""The IPC 2023 learning track's test problems, and the CSV files that keep a row for each attempt at one."""

import csv
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results"
LEVELS = ("easy", "medium", "hard")
TUNING, TENTH = (5, 15, 25), (10, 20, 30)  # of each level's 30 problems
SECONDS, MEGABYTES = 60, 4096
TRAINING, PLAY, SEARCH, LAMA = (RESULTS / f"ipc-{name}.csv" for name in ("training", "play", "search", "lama"))

Key = tuple[str, str, int]  # a domain, a level and a problem's number
Rows = dict[Key, dict[str, str]]


def domains(data: Path) -> list[str]:
    return sorted(file.parent.name for file in data.glob("*/domain.pddl"))


def problem_file(data: Path, domain: str, level: str, number: int) -> Path:
    return data / domain / "testing" / level / f"p{number:02}.pddl"


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def rows_of(path: Path, seed: int = 0) -> Rows:
    """The last row of each problem."""
    rows = (each for each in read_rows(path) if int(each.get("seed", seed)) == seed)
    return {(each["domain"], each["level"], int(each["problem"])): each for each in rows}


def add_row(path: Path, **row: object) -> None:
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, list(row), lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)
