"""The machine on the family graph, and how its cost grows: `python -m benchmarks.facts FAMILY_FOLDER`."""

import random
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro

from agents import evaluate
from agents.supervised import Config, train
from benchmarks.markdown import header, row
from frgr_gym.facts import Facts, read_facts, write_facts

TOWNS = 40


def thinned(facts: Facts, rng: random.Random) -> Facts:
    return Facts({name: [fact for fact in rows if rng.random() < 0.7] for name, rows in facts.items()})


def enlarged(facts: Facts, count: int, rng: random.Random) -> Facts:
    """Copies of the graph, tied together by hubs: towns, and someone who knows every second person."""
    copies = {name: [(f"{x}.{k}", f"{y}.{k}") for x, y in rows for k in range(count)] for name, rows in facts.items()}
    people = Facts(copies).entities
    towns = [(person, f"town {rng.randrange(TOWNS)}") for person in people]
    return Facts(copies | {"town": towns, "knows": [(people[0], person) for person in people[::2]]})


def timed(job: Callable[[Any], Any], argument: Any) -> tuple[Any, str]:
    start = time.process_time()
    return job(argument), f"{time.process_time() - start:.2f}"


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def growth(facts: Facts, scratch: Path) -> None:
    """Run this first, as a process's peak memory never falls."""
    path, run = scratch / "large.csv", scratch / "run"
    train(Config(facts={"r": [(1, 2), (2, 3)], "s": [(1, 3)]}, target="s", out=scratch / "warm", quiet=True))
    idle = peak_megabytes()
    header("facts", "reading, s", "training, s", "applying, s", "added peak, MB", "held-out F1", labels=0)
    for count in (1, 10):
        write_facts(path, enlarged(facts, count, random.Random(0)))
        size, reading = timed(lambda path: read_facts(path).size, path)
        summary, training = timed(train, Config(facts=path, target="uncle", out=run, quiet=True))
        applying = timed(evaluate.evaluate, evaluate.Config(str(run), facts=path, out=scratch / "found", quiet=True))[1]
        added = peak_megabytes() - idle
        row(f"{size:,}", reading, training, applying, str(added), f"{summary['test']['f1']:.3f}")


def accuracy(facts: Facts, scratch: Path, seeds: int) -> None:
    header("data", "target", "held-out F1", "CPU seconds", labels=2)
    for label, data, target, without in [
        ("family", facts, "uncle", ()),
        ("family", facts, "father", ()),
        ("family without `nephew` and `niece`", facts, "uncle", ("nephew", "niece")),
        ("family less 30% of its facts", thinned(facts, random.Random(0)), "uncle", ()),
    ]:
        options = {"facts": data, "target": target, "without": without, "out": scratch / target, "quiet": True}
        runs = [timed(train, Config(**options, seed=seed)) for seed in range(seeds)]
        scores = (f"{summary['test']['f1']:.3f}" for summary, _ in runs)
        row(label, f"`{target}`", ", ".join(scores), ", ".join(seconds for _, seconds in runs))


def main(family: tyro.conf.Positional[Path], seeds: int = 1) -> None:
    facts = read_facts(family)
    with tempfile.TemporaryDirectory() as scratch:
        growth(facts, Path(scratch))
        accuracy(facts, Path(scratch), seeds)


if __name__ == "__main__":
    tyro.cli(main)
