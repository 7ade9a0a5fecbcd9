"""Made-up databases, whose relations follow from rules."""

from collections import defaultdict

import numpy as np


def join(left, right):
    """(x, z) for each left(x, y) and right(y, z) with x ≠ z."""
    after = defaultdict(list)
    for y, z in right:
        after[y].append(z)
    return {(x, z) for x, y in left for z in after[y] if x != z}


def inverse(pairs):
    return {(y, x) for x, y in pairs}


def society(size, seed=0, prefix="p"):
    """Families with a `gender`, a `town` and random `follows`, and relations that can be learnt from those."""
    rng = np.random.default_rng(seed)
    people = [f"{prefix}{i}" for i in rng.permutation(size)]
    male, parent, single, born = {name for name in people if rng.random() < 0.5}, set(), [], 0
    home = {}
    while born < size:
        if len(single) < 2 + rng.integers(6):
            single, born = [*single, people[born]], born + 1
            continue
        couple = [single.pop(rng.integers(len(single))) for _ in range(2)]
        children = people[born : born + rng.integers(1, 4)]
        if home.get(couple[0], 0) == home.get(couple[1], 1):
            continue
        home |= dict.fromkeys(children, born)
        parent |= {(adult, child) for adult in couple for child in children}
        single, born = single + children, born + len(children)
    sibling = join(inverse(parent), parent)
    town = {(name, f"{prefix}-town{rng.integers(max(2, size // 100))}") for name in people}
    stars = people[: 1 + size // 1000]
    follows = {(name, str(rng.choice(stars if rng.random() < 0.5 else people))) for name in people * 2}
    return {
        "parent": parent,
        "sibling": sibling,
        "gender": {(name, "male" if name in male else "female") for name in people},
        "town": town,
        "follows": follows,
        "grandparent": join(parent, parent),
        "uncle": {pair for pair in join(sibling, parent) if pair[0] in male},
        "cousin": join(inverse(parent), join(sibling, parent)),
        "neighbour": join(town, inverse(town)) if size <= 5000 else set(),
        "grandfather": {(x,) for x, _ in join(parent, parent) if x in male},
        "line": {(x, y, z) for x, y in parent for w, z in parent if w == y} if size <= 5000 else set(),
    }
