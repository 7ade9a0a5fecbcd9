"""Held-out F1 of `agents.supervised --facts` on the family graph: `python -m benchmarks.facts FAMILY_FOLDER`."""

import random
import tempfile
import time
from pathlib import Path

import tyro

from agents.supervised import Config, train
from benchmarks.markdown import header, row
from frgr_gym.facts import Facts, read_facts, write_facts

COPIES, TOWNS = 10, 40


def thinned(facts: Facts, rng: random.Random) -> Facts:
    return Facts({name: [fact for fact in rows if rng.random() < 0.7] for name, rows in facts.items()})


def enlarged(facts: Facts, rng: random.Random) -> Facts:
    """Copies of the graph, tied together by hubs: towns, and someone who knows every second person."""
    copies = {name: [(f"{x}.{k}", f"{y}.{k}") for x, y in rows for k in range(COPIES)] for name, rows in facts.items()}
    people = Facts(copies).entities
    towns = [(person, f"town {rng.randrange(TOWNS)}") for person in people]
    return Facts(copies | {"town": towns, "knows": [(people[0], person) for person in people[::2]]})


def main(family: tyro.conf.Positional[Path], seeds: int = 3) -> None:
    facts, rng = read_facts(family), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        thin, large = Path(scratch, "thin.csv"), Path(scratch, "large.csv")
        write_facts(thin, thinned(facts, rng))
        write_facts(large, enlarged(facts, rng))
        header("data", "target", "held-out F1 by seed", "CPU seconds by seed", labels=2)
        for label, path, target, without in [
            ("family", family, "uncle", ()),
            ("family", family, "father", ()),
            ("family without `nephew` and `niece`", family, "uncle", ("nephew", "niece")),
            ("family less 30% of its facts", thin, "uncle", ()),
            ("10 families with hubs", large, "uncle", ()),
        ]:
            scores, seconds = [], []
            for seed in range(seeds):
                start, out = time.process_time(), Path(scratch, "run")
                summary = train(Config(facts=path, target=target, without=without, seed=seed, out=out, quiet=True))
                scores.append(f"{summary['test']['f1']:.3f}")
                seconds.append(f"{time.process_time() - start:.1f}")
            row(label, f"`{target}`", ", ".join(scores), ", ".join(seconds))


if __name__ == "__main__":
    tyro.cli(main)
