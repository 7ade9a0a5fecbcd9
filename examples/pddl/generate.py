"""Writes random, solvable problems for the domains beside this file.

python examples/pddl/generate.py library training/ --sizes 2 3 4 --count 5
"""

from pathlib import Path
from typing import Literal

import numpy as np
import tyro


def names(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, count + 1)]


def problem_text(domain: str, objects: dict[str, list[str]], init: list[str], goal: list[str], metric: bool) -> str:
    typed = [" ".join([*members, "-", kind]) for kind, members in objects.items()]
    sections = [
        "\n    ".join(["(:objects", *typed]) + ")",
        "\n    ".join(["(:init", *init]) + ")",
        "\n    ".join(["(:goal (and", *goal]) + "))",
        *["(:metric minimize (total-cost))"] * metric,
    ]
    return "\n  ".join([f"(define (problem some-{domain}) (:domain {domain})", *sections]) + ")\n"


def library(rng: np.random.Generator, size: int) -> str:
    """`size` books, each of which belongs on a shelf other than the place where it lies."""
    books, shelves = names("book", size), names("shelf", 2 + size // 3)
    homes = rng.choice(shelves, size)
    starts = [rng.choice([place for place in ["desk", *shelves] if place != home]) for home in homes]
    init, goal = ([f"(lies {book} {at})" for book, at in zip(books, ats, strict=True)] for ats in (starts, homes))
    init += ["(librarian-at desk)", "(hands-free)"]
    return problem_text("library", {"book": books, "place": shelves}, init, goal, metric=False)


def courier(rng: np.random.Generator, size: int) -> str:
    """`size` parcels, on a tree of roads."""
    parcels, towns = names("parcel", size), names("town", 2 + size)
    vans, bikes = names("van", 1 + size // 10), names("bike", 1 + size // 5)
    init, goal = [f"(at {vehicle} {rng.choice(towns)})" for vehicle in vans + bikes], []
    for place, town in enumerate(towns[1:], 1):
        other, distance = towns[rng.integers(place)], rng.integers(1, 10)
        for ends in (f"{town} {other}", f"{other} {town}"):
            init += [f"(road {ends})", f"(= (distance {ends}) {distance})"]
    for parcel in parcels:
        start, end = rng.choice(towns, 2, replace=False)
        init += [f"(at {parcel} {start})", *[f"(heavy {parcel})"] * (rng.random() < 0.3)]
        goal.append(f"(at {parcel} {end})")
    objects = {"van": vans, "bike": bikes, "parcel": parcels, "town": towns}
    return problem_text("courier", objects, [*init, "(= (total-cost) 0)"], goal, metric=True)


def lamps(rng: np.random.Generator, size: int) -> str:
    """`size` switches and lamps. All lamps must go out, and just one set of switches does that."""
    switches, bulbs = names("switch", size), names("lamp", size)
    wired = np.eye(size, dtype=int) + np.triu(rng.random((size, size)) < 2 / size, 1)
    pressed = rng.random(size) < 0.5
    pressed[rng.integers(size)] = True
    init = [f"(wired {switches[switch]} {bulbs[lamp]})" for switch, lamp in np.argwhere(wired)]
    init += [f"(lit {bulbs[lamp]})" for lamp in np.flatnonzero(pressed @ wired % 2)]
    goal = [f"(not (lit {lamp}))" for lamp in bulbs]
    return problem_text("lamps", {"switch": switches, "lamp": bulbs}, init, goal, metric=False)


GENERATORS = {"library": library, "courier": courier, "lamps": lamps}


def main(
    domain: Literal["library", "courier", "lamps"],
    folder: Path,
    /,
    sizes: tuple[int, ...] = (2, 3, 4),
    count: int = 1,
    seed: int = 0,
) -> None:
    """Writes `count` problems of each size as FOLDER/p1.pddl, p2.pddl, …, and overwrites no file."""
    files = [folder / f"p{number}.pddl" for number in range(1, len(sizes) * count + 1)]
    if min(*sizes, count) < 1:
        raise SystemExit("The sizes and the count must be 1 or more.")
    if taken := [file for file in files if file.exists()]:
        raise SystemExit(f"{taken[0]} exists already. Name another folder.")
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for file, size in zip(files, np.repeat(sizes, count).tolist(), strict=True):
        file.write_text(GENERATORS[domain](rng, size), encoding="utf-8")


if __name__ == "__main__":
    tyro.cli(main)
