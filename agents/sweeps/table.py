"""A sweep's rows as Markdown tables, with bootstrap intervals over seeds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from agents.sweeps.results import CRASHED, FIGURES, Key, Row

RESAMPLES = 2000
LEGEND = (
    "Means over all seeds, with 95% bootstrap intervals. A run that did not graduate counts with what it spent and "
    "scored. A crashed run counts as no success, and otherwise as the worst run of its row. A dash means "
    "that some run has no such figure."
)

Seeds = dict[int, Row]


def markdown(rows: Mapping[Key, Row], envs: Sequence[str] = (), baseline: str | None = None) -> str:
    """A row for each task and variant, `envs` first; then, given a baseline, each variant's difference from it."""
    places = {env: place for place, env in enumerate(dict.fromkeys(envs))}
    cells: dict[tuple[str, str], Seeds] = defaultdict(dict)
    for env, variant, seed in sorted(rows, key=lambda key: (places.get(key[0], len(places)), key)):
        cells[env, variant][seed] = rows[env, variant, seed]
    headings = [figure.heading for figure in FIGURES.values()]
    parts = [
        _table(
            ["task", "variant", "graduated", "crashed", "n", "median seconds", *headings],
            ([*cell, *_results(seeds)] for cell, seeds in cells.items()),
        ),
        LEGEND,
    ]
    differences = [
        [env, variant, *_differences(seeds, cells[env, baseline])]
        for (env, variant), seeds in cells.items()
        if baseline and variant != baseline and (env, baseline) in cells
    ]
    if baseline and differences:
        parts.append(f"Difference: each variant minus {_escape(baseline)}, on the seeds that both have:")
        parts.append(_table(["task", "variant", "pairs", *headings], differences))
    return "\n\n".join(parts) + "\n"


def _results(seeds: Seeds) -> list[str]:
    rows = seeds.values()
    sizes = {f"{row['small_n']}, {row['large_n']}" for row in rows if row.get("small_n") and row.get("large_n")}
    return [
        graduated(seeds),
        str(sum(row["status"] == CRASHED for row in rows)),
        "; ".join(sorted(sizes)) or "-",
        estimate(figures_of(seeds, "seconds"), ".1f", np.median),
        *(estimate(figures_of(seeds, column), f".{figure.digits}f") for column, figure in FIGURES.items()),
    ]


def _differences(seeds: Seeds, baseline: Seeds) -> list[str]:
    return [str(len(seeds.keys() & baseline.keys()))] + [
        estimate(paired_differences(seeds, baseline, column), f"+.{figure.digits}f")
        for column, figure in FIGURES.items()
    ]


def graduated(seeds: Seeds) -> str:
    return f"{sum(row['graduated'] == 'True' for row in seeds.values())}/{len(seeds)}"


def paired_differences(seeds: Seeds, baseline: Seeds, column: str) -> np.ndarray:
    paired = sorted(seeds.keys() & baseline.keys())
    return figures_of(seeds, column, paired) - figures_of(baseline, column, paired)


def figures_of(seeds: Seeds, column: str, chosen: Iterable[int] | None = None) -> np.ndarray:
    """The column for the chosen seeds or for all, with rates in percent.

    A crashed run has the worst value. A run that was not tested has NaN, since its score is unknown.
    """
    is_rate = column in FIGURES and FIGURES[column].is_rate
    known = {seed: float(row[column]) for seed, row in seeds.items() if row.get(column)}
    worst = 0 if is_rate else max(known.values(), default=np.nan)
    known |= {seed: worst for seed, row in seeds.items() if row["status"] == CRASHED}
    values = np.array([known.get(seed, np.nan) for seed in (seeds if chosen is None else chosen)])
    return 100 * values if is_rate else values


def estimate(values: np.ndarray, style: str, statistic: Callable = np.mean) -> str:
    """The statistic, with its 95% bootstrap interval unless the values are all the same."""
    if not len(values) or not np.isfinite(values).all():
        return "-"
    centre = f"{statistic(values):{style}}"
    if (values == values[0]).all():
        return centre
    resamples = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    low, high = np.percentile(statistic(resamples, axis=1), [2.5, 97.5])
    return f"{centre} [{low:{style}}, {high:{style}}]"


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, *([_escape(env), _escape(variant), *figures] for env, variant, *figures in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)


def _escape(text: str) -> str:
    return re.sub(r"[\\|*_`<\[&~]", r"\\\g<0>", " ".join(text.split()))
