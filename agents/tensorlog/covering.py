"""From a model's many weighted rules to a few that can stand alone."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress

from agents.datalog import Atom, Rule
from agents.datalog.database import Database, TooLarge
from agents.tensorlog.bodies import variants
from frgr_gym.facts import Fact

# The reader strips spaces, so no relation of the user's has these names.
SUBJECT, ALLOWED = " subject", " allowed"
ERROR_COST = 2  # in facts gained


def measure(rule: Rule, database: Database) -> tuple[Rule, int, int]:
    """The rule's better variant, how many of the database's facts it derives, and how many tuples in all."""
    try:
        tallies = zip(variants(rule), database.tally(variants(rule)).tolist(), strict=True)
    except TooLarge:  # millions of conclusions, few of which can be facts
        return rule, 0, 0
    rule, (right, wrong) = min(tallies, key=lambda tally: (-tally[1][0], tally[1][1]))
    return rule, right, right + wrong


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


def cover(conclusions: Mapping[Rule, set[Fact]], positives: Set[Fact], least_gain: float) -> list[Rule]:
    """Take the rule that gains most, shortest first among equals, while one gains; then drop those made needless."""

    def gain(rule: Rule, others: Sequence[Rule]) -> int:
        new = conclusions[rule].difference(*(conclusions[other] for other in others))
        return len(new & positives) - ERROR_COST * len(new - positives)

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
