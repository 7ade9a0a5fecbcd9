"""Train on tasks × variants × seeds in parallel: `python -m agents.sweep fast`."""

import dataclasses
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import tyro

from agents.runs import command
from agents.runs.conforming import conform
from agents.runs.display import Display
from agents.runs.folder import lock
from agents.runs.options import check_range
from agents.sweeps.cluster import run_on_ray
from agents.sweeps.named import SWEEPS, Sweep
from agents.sweeps.plan import Trial, check, parse_envs, parse_seeds, parse_variants, plan
from agents.sweeps.results import Results
from agents.sweeps.table import markdown
from agents.sweeps.workers import Crash, run_locally
from frgr_gym import InputError
from frgr_gym.support.atomic import write_atomically


@dataclasses.dataclass
class Config:
    """Train on tasks × variants × seeds, and write a CSV row for each run and a table. Run it again to resume."""

    name: tyro.conf.Positional[str | None] = None
    """A named sweep, such as fast, which the options below narrow."""
    envs: tuple[str, ...] = ()
    """The tasks, or PDDL domain files. Each learns from the folder `training` beside it, or a variant's --problems."""
    variants: tuple[str, ...] = ()
    """Each a name and the learner's options, as in 'plain: --no-frgr'; or just the name of one of the sweep's."""
    seeds: tuple[str, ...] = ()
    """Numbers and ranges; 0-9 unless the named sweep has others."""
    baseline: str | None = None
    """Also tabulate each variant's difference from this one, seed by seed."""
    out: Path | None = None
    """Where the run folders go; sweeps/<name> by default."""
    csv: Path | None = None
    """The results; <out>/results.csv by default. The table goes beside it, as .md."""
    jobs: int | None = None
    """Runs at a time on this machine; one for each core by default."""
    ray: str | None = None
    """Run on the Ray cluster at this address (HOST:PORT, ray://HOST:PORT or auto) instead."""
    quiet: bool = False
    """Print nothing."""

    def __post_init__(self) -> None:
        conform(self)
        check_range("jobs", self.jobs, 1, 1024)


def sweep(config: Config) -> dict[str, Any]:
    """Do the runs that the CSV has no result for. A run that does not graduate has a result; a crashed one has none."""
    out = config.out or Path("sweeps", (config.name or "custom").lower())
    csv = config.csv or out / "results.csv"
    if csv.suffix.lower() != ".csv":
        raise InputError(f"--csv takes a file name that ends in .csv; got {csv}.")
    chosen = _chosen(config)
    trials = plan(chosen, out)
    check(Results(csv).missing(trials), local=not config.ray)
    with lock(out), Display(config.quiet) as display:
        csv.parent.mkdir(parents=True, exist_ok=True)
        results = Results(csv)
        if missing := results.missing(trials):
            _run(missing, len(trials), config, results, display)
        table = markdown(results.rows, [trial.env for trial in trials], chosen.baseline)
        write_atomically(csv.with_suffix(".md"), table)
        display.close()
        display.note(f"\n{table}\nThe runs are in {csv}, and this table is in {csv.with_suffix('.md')}.")
    return {"runs": len(trials), "crashed": len(results.missing(trials)), "csv": str(csv), "table": table}


def _chosen(config: Config) -> Sweep:
    named = SWEEPS.get(config.name.lower()) if config.name else Sweep()
    envs = parse_envs(config.envs)
    if named is None or not (envs or named.envs):
        got = f"; there is no sweep called {config.name!r}" if config.name else ""
        raise InputError(f"Name a sweep ({', '.join(SWEEPS)}), or give tasks with --envs{got}.")
    variants = parse_variants(config.variants, named.variants) or named.variants
    if config.baseline and config.baseline not in variants:
        raise InputError(f"--baseline must be one of the variants ({', '.join(variants)}); got {config.baseline!r}.")
    return dataclasses.replace(
        named,
        envs=envs or named.envs,
        variants=variants,
        seeds=parse_seeds(config.seeds) or named.seeds,
        baseline=config.baseline or named.baseline,
    )


def _run(trials: list[Trial], total: int, config: Config, results: Results, display: Display) -> None:
    started, ended = time.monotonic(), total - len(trials)
    display.note(f"{len(trials)} of {total} runs to do.")
    try:
        with closing(run_on_ray(trials, config.ray) if config.ray else run_locally(trials, config.jobs)) as outcomes:
            for trial, outcome in outcomes:
                results.record(trial, outcome)
                if isinstance(outcome, Crash):
                    log = Path(f"{trial.config.out}.crash.txt")
                    log.parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(log, outcome.traceback)
                    display.note(f"{trial} crashed: {outcome.error} (see {log})")
                elif not outcome["graduated"]:
                    display.note(f"{trial} did not graduate.")
                ended += 1
                display.status(runs=f"{ended}/{total}", seconds=round(time.monotonic() - started), last=trial)
    except (KeyboardInterrupt, OSError) as error:
        error.add_note(f"The finished runs are in {results.path}. To go on, run the same command again.")
        raise


def _as_command(config: Config) -> dict[str, Any]:
    if (summary := sweep(config))["crashed"]:
        raise InputError(f"{summary['crashed']} of the runs crashed. The column `error` of {summary['csv']} says why.")
    return summary


if __name__ == "__main__":
    command.main(Config, _as_command)
