"""Made-up databases, whose relations follow from rules."""

from collections import Counter, defaultdict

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


def school(classes, sizes, seed=0):
    """Classes of `sizes` pupils. In a class of any size, only about one pupil has each of the traits that matter."""
    rng, facts = np.random.default_rng(seed), defaultdict(set)
    for number in range(classes):
        group, teacher = f"c{number}", f"t{number // 2}"
        pupils = [f"p{number}.{k}" for k in range(rng.integers(sizes[0], sizes[1] + 1))]

        def few(pupils=pupils):
            return [str(pupil) for pupil in rng.permutation(pupils)[: rng.integers(3)]]

        allergic, orphans, strangers = few(), few(), few()
        facts["teaches"].add((teacher, group))
        facts["allergic"] |= {(pupil,) for pupil in allergic}
        facts["doctor"] |= {(f"g{pupil}",) for pupil in few()}
        facts["rival"] |= {tuple(pair) for pair in [few()] if len(pair) == 2}
        for pupil in pupils:
            facts["attends"].add((pupil, group))
            facts["diet"].add((pupil, "nut-free" if pupil in allergic else "any"))
            facts["young"] |= {(pupil,)} if rng.random() < 0.5 else set()
            facts["guardian"] |= set() if pupil in orphans else {(pupil, f"g{pupil}")}
            facts["knows"] |= set() if pupil in strangers else {(teacher, pupil)}
            facts["knows"].add((f"t{(number // 2 + rng.integers(1, classes // 2)) % (classes // 2)}", pupil))
            if number and rng.random() < 0.5:
                facts["rival"].add((pupil, f"p{rng.integers(number)}.0"))

    def with_any(pupils):
        return {(group,) for pupil, group in facts["attends"] if (pupil,) in pupils}

    everyone, groups = ({pair[k : k + 1] for pair in facts["attends"]} for k in (0, 1))
    class_of, teacher_of = dict(facts["attends"]), dict(inverse(facts["teaches"]))
    counts = Counter(class_of[pupil] for (pupil,) in facts["allergic"])
    careful = with_any(facts["allergic"])
    unfamiliar = with_any({(x,) for (x,) in everyone if (teacher_of[class_of[x]], x) not in facts["knows"]})
    return facts | {
        "careful": careful,
        "safe": groups - careful,
        "watched": with_any(facts["allergic"] & facts["young"]),
        "twice": {(group,) for group, count in counts.items() if count > 1},
        "covered": with_any({(pupil,) for pupil, adult in facts["guardian"] if (adult,) in facts["doctor"]}),
        "escorted": groups - with_any(everyone - {pair[:1] for pair in facts["guardian"]}),
        "tense": with_any({(x,) for x, y in facts["rival"] if class_of[x] == class_of[y]}),
        "warned": {pair for pair in facts["teaches"] if pair[1:] in careful},
        "consulted": join({pair for pair in facts["knows"] if pair[1:] in facts["allergic"]}, facts["attends"]),
        "familiar": {pair for pair in facts["teaches"] if pair[1:] not in unfamiliar},
        "risk": {(group, "high" if (group,) in careful else "low") for (group,) in groups},
    }
