"""Write the tables of the results pages from the per-run CSVs in results/. A table sits between two named comments."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import examples.suite
from agents.sweeps.named import SCARCE, SWEEPS
from agents.sweeps.results import Results
from agents.sweeps.table import Seeds, estimate, figures_of, graduated, paired_differences
from benchmarks import ipc_tables, program_tables
from benchmarks.published import TABLE_1, TABLE_2
from frgr_gym import OneStepTask

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs" / f"{name}.md" for name in ("results", "reproduction", "programs", "general-policies")]
PUBLISHED = {"table1": TABLE_1, "table2": TABLE_2}
SMALL, LARGE = "small_success_rate", "large_success_rate"

Table = Iterator[Iterable[object]]  # the headings, then the rows


def cells(sweep: str) -> dict[tuple[str, str], Seeds]:
    """The runs so far, by task and variant, in the sweep's order. Variants that only the CSV has come last."""
    rows = Results(ROOT / "results" / f"{sweep}.csv").rows
    assert all(row["status"] == "done" for row in rows.values()), f"{sweep} has a crashed run: run the sweep again"
    variants = dict.fromkeys((*SWEEPS[sweep].variants, *(variant for _, variant, _ in rows)))
    found = {
        (env, variant): {seed: row for (*cell, seed), row in rows.items() if cell == [env, variant]}
        for env in SWEEPS[sweep].envs
        for variant in variants
    }
    return {cell: seeds for cell, seeds in found.items() if seeds}


def mean(seeds: Seeds, column: str, digits: int = 1) -> str:
    return estimate(figures_of(seeds, column), f",.{digits}f")


def difference(seeds: Seeds, baseline: Seeds, column: str, digits: int = 1) -> str:
    return estimate(paired_differences(seeds, baseline, column), f"+,.{digits}f")


def fast() -> Table:
    yield "task", "graduated", "paper's", "n", "success %, small n", "large n", "paper's, large n", "restarts"
    for (env, _), seeds in cells("fast").items():
        paper, row = TABLE_1[env, "frgr"], next(iter(seeds.values()))
        yield (
            *(env, graduated(seeds), f"{paper.graduated / 10:g}/10", f"{row['small_n']}, {row['large_n']}"),
            *(mean(seeds, SMALL, 2), mean(seeds, LARGE, 2), paper.large, f"{figures_of(seeds, 'restarts').sum():g}"),
        )


def sparse() -> Table:
    columns = "seconds", "large n", "instances", "success %"
    yield "task", "sparse: graduated", *columns, *(f"dense: {columns[0]}", *columns[1:])
    dense = cells("fast")
    for (env, _, seed), row in Results(ROOT / "results" / "sparse.csv").rows.items():
        figures = [
            (mean({seed: each}, "seconds"), each["large_n"], each["large_episodes"], mean({seed: each}, LARGE))
            for each in (row, dense[env, "default"][seed])
        ]
        yield env, graduated({seed: row}), *figures[0], *figures[1]


def steps() -> Table:
    yield "task", "variant", "graduated", "updates", "success %, n = 50", "steps", "expert's steps"
    for (env, variant), seeds in (cells("fast") | cells("blocks")).items():
        if env in ("Sorting", "Path", "BlocksWorld"):
            lengths = (mean(seeds, column, 2) for column in ("large_mean_steps", "large_expert_mean_steps"))
            yield env, variant, graduated(seeds), mean(seeds, "updates", 0), mean(seeds, LARGE, 2), *lengths


def scarce() -> Table:
    yield "task", "examples", "graduated", "success %, small n", "large n", "paper's, large n"
    for (env, _), seeds in cells("scarce").items():
        successes = mean(seeds, SMALL, 2), mean(seeds, LARGE, 2)
        yield env, SCARCE[env], graduated(seeds), *successes, TABLE_2[env, "frgr"].large


def reproduction(sweep: str) -> Table:
    yield (
        "task",
        "FRGR",
        "graduated",
        "paper's",
        "success %, small n",
        "paper's",
        "large n",
        "paper's",
        "epochs",
        "paper's",
    )
    for (env, variant), seeds in cells(sweep).items():
        paper = PUBLISHED[sweep][env, variant]
        yield (
            *(env, "on" if variant == "frgr" else "off", graduated(seeds), f"{paper.graduated / 10:g}/10"),
            *(mean(seeds, SMALL), paper.small, mean(seeds, LARGE), paper.large, mean(seeds, "epochs"), paper.epochs),
        )


def effect(sweep: str) -> Table:
    yield "task", "pairs", "change in epochs", "paper's", "change in success %, large n", "paper's"
    found, paper = cells(sweep), PUBLISHED[sweep]
    for env in SWEEPS[sweep].envs:
        on, off = found.get((env, "frgr"), {}), found.get((env, "nlm"), {})
        if pairs := len(on.keys() & off.keys()):
            _, _, large, epochs = np.subtract(paper[env, "frgr"], paper[env, "nlm"])
            yield (
                env,
                pairs,
                difference(on, off, "epochs"),
                f"{epochs:+.1f}",
                difference(on, off, LARGE),
                f"{large:+.1f}",
            )


def compared(seeds: Seeds, baseline: Seeds, cost: str, digits: int = 1) -> tuple[str, ...]:
    """How many graduated; then the cost and the large n's success, each with its change from the baseline."""
    costs = mean(seeds, cost, digits), difference(seeds, baseline, cost, digits)
    return graduated(seeds), *costs, mean(seeds, LARGE), difference(seeds, baseline, LARGE)


def figure4() -> Table:
    without = "FRGR off: graduated", "epochs", "success %, large n"
    yield "task", "examples", *without, "on: graduated", "epochs", "minus off's", "success %, large n", "minus off's"
    found = cells("figure4")
    for (env, variant), on in found.items():
        name, examples = variant.split("-")
        if name == "frgr" and (off := found.get((env, f"nlm-{examples}"))):
            yield env, examples, graduated(off), mean(off, "epochs"), mean(off, LARGE), *compared(on, off, "epochs")


def readings(sweep: str, reproduction: str) -> Table:
    yield "task", "reading", "graduated", "epochs", "minus FRGR off's", "success %, large n", "minus FRGR off's"
    reproduced = cells(reproduction)
    for (env, variant), seeds in cells(sweep).items():
        yield env, variant, *compared(seeds, reproduced[env, "nlm"], "epochs")


def against_baseline(sweep: str) -> Table:
    found, baseline = cells(sweep), SWEEPS[sweep].baseline or ""
    less = f"minus `{baseline}`'s"
    yield "task", "variant", "graduated", "updates", less, "success %, large n", less
    for (env, variant), seeds in found.items():
        yield env.rpartition(":")[2], variant, *compared(seeds, found[env, baseline], "updates", 0)


def suite(part: str) -> Table:
    yield "task", "kind", "graduated", "median s", "most s", "success % at 5n, by seed", "machines that graduated"
    rows = Results(ROOT / "results" / "suite.csv").rows
    for task in getattr(examples.suite, part):
        seeds = {seed: row for (env, _, seed), row in rows.items() if env.endswith(f"/{task.__name__}-v0")}
        named = task.__name__, "one-step" if issubclass(task, OneStepTask) else "sequential"
        if not seeds:
            yield *named, "no run ended", *[""] * 4
            continue
        seconds, rates = figures_of(seeds, "cpu_seconds"), ", ".join(f"{x:.0f}" for x in figures_of(seeds, LARGE))
        models = ", ".join(dict.fromkeys(row["model"] for row in seeds.values() if row["graduated"] == "True"))
        yield *named, graduated(seeds), f"{np.median(seconds):.1f}", f"{seconds.max():.1f}", rates, models


TABLES = {
    t.__name__: t
    for t in (fast, sparse, steps, scarce, reproduction, effect, figure4, readings, against_baseline, suite)
}
TABLES |= {table.__name__: table for table in (*program_tables.TABLES, *ipc_tables.TABLES)}


def filled(page: str) -> str:
    def fill(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        headings, *rows = (f"| {' | '.join(map(str, row))} |" for row in TABLES[name](*arguments))
        lines = [headings, "|---" * (headings.count("|") - 1) + "|", *rows] if rows else ["Not run yet."]
        return "\n".join([f"<!-- table: {match[1]} -->", *lines, "<!-- end -->"])

    return re.sub(r"<!-- table: (.+?) -->.*?<!-- end -->", fill, page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
