"""From a model's many weighted rules to a few that can stand alone."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress

from agents.datalog import Atom, Rule
from agents.datalog.database import Database, TooLarge
from agents.tensorlog.bodies import variants
from frgr_gym.facts import Fact

# The reader strips spaces, so no relation of the user's has these names.
SUBJECT, ALLOWED = " subject", " allowed"
LEAST_GAIN = 0.005  # of the training facts: what a further rule must add to be more than chance
WORTHLESS = 100  # wrong conclusions for each right one


def measure(rule: Rule, database: Database) -> tuple[Rule, int, int]:
    """The rule's better variant, how many of the database's facts it derives, and how many tuples in all.

    A worthless rule gets 0 and 0. Counting stops early, since a rule through a hub relates all pairs of entities.
    """
    rules = list(map(not_circular, variants(rule)))
    most_wrong = WORTHLESS * len(database.tables.get(rule.head.relation, ()))
    try:
        tallies = zip(rules, database.tally(rules, [most_wrong] * len(rules)).tolist(), strict=True)
    except TooLarge:
        return rule, 0, 0
    useful = [(rule, right, right + wrong) for rule, (right, wrong) in tallies if wrong <= WORTHLESS * right]
    return min(useful, key=lambda count: (-count[1], count[2]), default=(rule, 0, 0))


def not_circular(rule: Rule) -> Rule:
    """The rule without the proofs that use their own conclusion: in r(X, Y) :- r(X, Z), …, those with Z = Y."""
    alike = (atom for atom in rule.body if atom.relation == rule.head.relation)
    differences = ([(a, b) for a, b in zip(atom.terms, rule.head.terms, strict=True) if a != b] for atom in alike)
    unequal = (*rule.unequal, *(pairs[0] for pairs in differences if len(pairs) == 1))
    return rule._replace(unequal=tuple(dict.fromkeys(unequal)))


def precise_enough(
    rules: Sequence[Rule],
    database: Database,
    subjects: Set[str],
    positives: Set[Fact],
    unscored: Set[Fact],
    min_precision: float,
) -> dict[Rule, set[Fact]]:
    """The rules that reach the precision on the subjects' facts, each with what it concludes about them."""
    database.put(SUBJECT, [(name,) for name in sorted(subjects)])
    database.put(ALLOWED, positives | unscored)
    most_wrong = int(len(positives) * (1 / min_precision - 1)) + 1
    kept = {}
    for rule in rules:
        restricted = Rule(Atom(ALLOWED, rule.head.terms), (Atom(SUBJECT, ("X",)), *rule.body), rule.unequal)
        with suppress(TooLarge):
            # Counting stops early and names nothing, so the many bad rules cost little.
            right, wrong = database.tally([restricted], [most_wrong])[0]
            if right and right / (right + wrong) >= min_precision:
                derived = database.consequences([restricted]) - unscored
                if derived and len(derived & positives) / len(derived) >= min_precision:
                    kept[rule] = derived
    return kept


def cover(conclusions: Mapping[Rule, set[Fact]], positives: Set[Fact], min_precision: float) -> list[Rule]:
    """Take the rule that gains most, shortest first among equals, while one gains; then drop those made needless.

    New conclusions break even at `min_precision`, so two exact rules beat one that covers as much with errors.
    """
    exact = min_precision == 1
    error_cost = len(positives) if exact else min_precision / (1 - min_precision)
    least_gain = 0 if exact else LEAST_GAIN * len(positives)

    def gain(rule: Rule, others: Sequence[Rule]) -> float:
        new = conclusions[rule].difference(*(conclusions[other] for other in others))
        return len(new & positives) - error_cost * len(new - positives)

    chosen: list[Rule] = []
    while conclusions:
        best = max(conclusions, key=lambda rule: (gain(rule, chosen), -rule.size))
        if gain(best, chosen) <= least_gain:
            break
        chosen.append(best)
    for rule in chosen.copy():
        others = [other for other in chosen if other != rule]
        if gain(rule, others) <= least_gain:
            chosen = others
    return chosen
