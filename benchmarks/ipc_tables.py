"""The tables of the general policies, from results/ipc-*.csv."""

import statistics
from collections.abc import Iterable, Iterator

from benchmarks import ipc

Table = Iterator[Iterable[object]]  # the headings, then the rows


def _solved(rows: ipc.Rows, domain: str) -> ipc.Rows:
    return {key: row for key, row in rows.items() if row["length"] and domain in (key[0], "all")}


def _runs() -> dict[str, dict[str, str]]:
    return {row["domain"]: row for row in ipc.read_rows(ipc.TRAINING) if row["seed"] == "0"}


def coverage() -> Table:
    yield "domain", "training, s", *ipc.LEVELS, "solved", "in one episode", "untuned", "length", "as played"
    runs, played = _runs(), ipc.rows_of(ipc.PLAY)
    for domain in (*sorted(runs), "all"):
        rows = _solved(played, domain)
        levels = [sum(key[1] == level for key in rows) for level in ipc.LEVELS]
        first, untuned = sum(row["episodes"] == "1" for row in rows.values()), sum(k[2] not in ipc.TUNING for k in rows)
        lengths = [
            f"{statistics.fmean(int(row[column]) / int(row['best_known']) for row in rows.values()):.2f}"
            for column in ("length", "steps_played")
        ]
        yield domain, runs[domain]["seconds"] if domain in runs else "", *levels, len(rows), first, untuned, *lengths


def tenth() -> Table:
    yield "domain", "seed 0", "seed 1", "seed 2", "LAMA", "both solve", "our seconds there", "LAMA's"
    played = [*(ipc.rows_of(ipc.PLAY, seed) for seed in range(3)), ipc.rows_of(ipc.LAMA)]
    for domain in (*sorted(_runs()), "all"):
        solved = [{key for key in _solved(rows, domain) if key[2] in ipc.TENTH} for rows in played]
        both = solved[0] & solved[-1]
        seconds = (f"{sum(float(rows[key]['seconds']) for key in both):.1f}" for rows in (played[0], played[-1]))
        yield domain, *map(len, solved), len(both), *seconds


TABLES = coverage, tenth
