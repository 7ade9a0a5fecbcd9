"""The CSV of a sweep: one row a run, and all that resuming needs."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.sweeps.plan import Trial
from agents.sweeps.workers import Crash, Outcome
from frgr_gym import InputError
from frgr_gym.support.atomic import write_atomically

Row = dict[str, str]
Key = tuple[str, str, int]

DONE, CRASHED = "done", "crashed"
FIRST_COLUMNS = ("env", "variant", "seed", "options", "status", "graduated")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


class Figure(NamedTuple):
    """How the table shows a column."""

    heading: str
    digits: int
    is_rate: bool = False


FIGURES = {
    "seconds": Figure("seconds", 1),
    "episodes": Figure("episodes", 0),
    "updates": Figure("updates", 0),
    "small_success_rate": Figure("success %, small n", 2, is_rate=True),
    "large_success_rate": Figure("success %, large n", 2, is_rate=True),
    "large_mean_steps": Figure("steps, large n", 1),
}


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = _read(path)

    def missing(self, trials: list[Trial]) -> list[Trial]:
        """The trials that have no result yet. Results from other options must not pass for theirs."""
        spellings = {variant.lower(): variant for _, variant, _ in self.rows}
        for variant in {trial.variant for trial in trials}:
            if (spelling := spellings.get(variant.lower(), variant)) != variant:
                raise InputError(f"{self.path} spells the variant {variant} as {spelling}. Spell it the same way.")
        done = {key: row for key, row in self.rows.items() if row["status"] == DONE}
        wanted = {(trial.env, trial.variant): trial.options for trial in trials}
        for (env, variant, _), row in done.items():
            had = row["options"].removeprefix("'")
            if wanted.get((env, variant), had) != had:
                raise InputError(
                    f"{self.path} has {env}, {variant} with the options {had!r}, not {wanted[env, variant]!r}. "
                    "Rename the variant, or choose another --out and --csv."
                )
        return [trial for trial in trials if _key(trial) not in done]

    def record(self, trial: Trial, outcome: Outcome) -> None:
        values = {"env": trial.env, "variant": trial.variant, "seed": trial.config.seed, "options": trial.options}
        if isinstance(outcome, Crash):
            values |= {"status": CRASHED, "graduated": False, "error": outcome.error}
        else:
            values = dict(_scalars(_by_size(outcome))) | values | {"status": DONE}
        row = {column: _cell(value) for column, value in values.items()}
        self.rows = _read(self.path) | {_key(trial): row}  # read again: a sweep from another folder may share the file
        self._write()

    def _write(self) -> None:
        rows = [self.rows[key] for key in sorted(self.rows)]  # whichever run ended first
        columns = dict.fromkeys([*FIRST_COLUMNS, *(column for row in rows for column in row)])
        text = io.StringIO()
        writer = csv.DictWriter(text, sorted(columns, key=lambda column: column == "error"), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.path, text.getvalue())


def _key(trial: Trial) -> Key:
    return trial.env, trial.variant, trial.config.seed


def _by_size(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary with its tests as "small" and "large", so that all tasks share those columns."""
    tests = [{"n": int(n)} | test for n, test in summary.get("test", {}).items()]
    tests += [{"n": int(n), "episodes": 0} for n in summary.get("untested", ())]  # or "small" would pass for "large"
    tests.sort(key=lambda test: test["n"])
    rest = {name: value for name, value in summary.items() if name not in ("config", "recipe", "test", "untested")}
    return rest | ({"small": tests[0], "large": tests[-1]} if tests else {})


def _scalars(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}_")
        elif isinstance(value, int | float | str):
            yield f"{prefix}{name}", value


def _cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else str(value)


def _read(path: Path) -> dict[Key, Row]:
    rows: dict[Key, Row] = {}
    spellings: dict[str, str] = {}
    if not path.exists():
        return rows
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, skipinitialspace=True, strict=True)
        lines = ([cell.strip() for cell in line] for line in reader if "".join(line).strip())
        try:
            header = [column.lower().replace(" ", "_") for column in next(lines, FIRST_COLUMNS)]
            if not set(FIRST_COLUMNS) <= set(header):
                raise ValueError(f"expected a comma-separated header with {', '.join(FIRST_COLUMNS)}")
            for line in lines:
                if len(line) != len(header):
                    raise ValueError(f"expected {len(header)} cells, got {len(line)}")
                row = _checked({column: cell for column, cell in zip(header, line, strict=True) if column})
                name = f"{row['env']}, {row['variant']}"
                if (spelling := spellings.setdefault(name.lower(), name)) != name:
                    raise ValueError(f"{name} is spelled {spelling} in an earlier row")
                if rows.setdefault((row["env"], row["variant"], int(row["seed"])), row) is not row:
                    raise ValueError("an earlier row has the same env, variant and seed")
        except (ValueError, csv.Error) as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {error}. Mend the file (UTF-8 CSV), or choose another --csv."
            ) from error
    return rows


def _checked(row: Row) -> Row:
    row |= {"status": row["status"].lower(), "graduated": row["graduated"].capitalize()}
    for column, allowed in [("status", (DONE, CRASHED)), ("graduated", ("True", "False"))]:
        if row[column] not in allowed:
            raise ValueError(f"{column} must be {' or '.join(allowed)}, got {row[column]!r}")
    for column in row.keys() & FIGURES.keys():
        float(row[column] or 0)  # a word where a number belongs is found now, not after the runs
    return row
