"""A program's results on the labels, and whether wrong labels can account for its errors."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from agents.datalog import Row, Rule, format_rule
from agents.datalog.database import Database
from agents.relaxation.problem import Problem
from agents.relaxation.screening import coverage, on_labelled
from frgr_gym.support.wording import counted

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["solved", "impossible", "timeout", "limit"]

PATTERN_CANDIDATES = 5000
PATTERN_LIFT = 3  # real wrong labels are not spread quite evenly, so chance is credited with this many times its rate
SIGNIFICANCE = 1e-3


@dataclass
class Result:
    """A program, and the tuples that it gets wrong when run on the inputs."""

    rules: list[Rule]
    missing: list[tuple[str, Row]]
    spurious: list[tuple[str, Row]]
    explained: int  # the expected tuples that it derives
    status: Status = "solved"
    limit: str = ""  # which one, if that is the status
    rejection_reason: str = ""  # why it is no solution, although it has few enough errors
    unknown: int = 0  # the tuples with no label that it derives on the way to the labelled ones
    candidates: int = 0
    steps: int = 0
    derived: dict[str, set[Row]] = field(default_factory=dict, repr=False)  # less the unlabelled tuples

    @property
    def errors(self) -> int:
        return len(self.missing) + len(self.spurious)

    @property
    def precision(self) -> float:
        return self.explained / max(self.explained + len(self.spurious), 1)

    @property
    def recall(self) -> float:
        return self.explained / max(self.explained + len(self.missing), 1)

    def to_frame(self, relation: str) -> pd.DataFrame:
        """A row for each tuple of an expected relation that is expected or wrongly derived, saying which it is."""
        import pandas as pd

        missing, spurious = (
            {row for name, row in facts if name == relation} for facts in (self.missing, self.spurious)
        )
        rows = sorted(self.derived.get(relation, set()) | missing)
        frame = pd.DataFrame(rows).rename(columns=lambda place: f"arg{place + 1}")
        return frame.assign(
            expected=[row not in spurious for row in rows], derived=[row not in missing for row in rows]
        )


def check(problem: Problem, database: Database, rules: list[Rule]) -> Result:
    """Run a program from the inputs, trusting nothing that the search has worked out."""
    derived = database.evaluate(on_labelled(problem, rules)) if rules else {}
    missing, spurious, explained, unknown = [], [], 0, 0
    for relation, rows in problem.expected.items():
        found = derived.get(relation, set())
        missing += [(relation, row) for row in dict.fromkeys(rows) if row not in found]
        if relation in problem.negative:
            extra = found & problem.negative_sets[relation]
        else:
            extra = found.difference(rows, problem.unlabelled.get(relation, ()))
        spurious += [(relation, row) for row in sorted(extra)]
        explained += len(right := found.intersection(rows))
        derived[relation] = right | extra
        unknown += len(found) - len(derived[relation])
    return Result(sorted(rules, key=reading_order), missing, spurious, explained, unknown=unknown, derived=derived)


def reading_order(rule: Rule) -> tuple[str, bool, int]:
    return rule.head.relation, any(atom.relation == rule.head.relation for atom in rule.body), rule.size


def rejection_reason(problem: Problem, database: Database, result: Result, candidates: list[Rule], noise: float) -> str:
    """Why a program with few enough errors does not explain the expected tuples; empty if it does.

    Most labels of a sparse relation are negative, so a small share of all labels can be all of the positive ones.
    """
    if result.recall <= 0.5:
        return "it derives no more than half of the expected tuples"
    for relation, rows in problem.expected.items():
        missing = [row for name, row in result.missing if name == relation]
        if rows and len(missing) + sum(name == relation for name, _ in result.spurious) >= len(set(rows)):
            return f"for {relation} it does no better than deriving nothing"
        if len(missing) > noise * len(rows):
            rules = [rule for rule in candidates if rule.head.relation == relation][:PATTERN_CANDIDATES]
            if rules and (pattern := find_pattern(problem, database, result, rules, missing)):
                return f"the tuples that it misses are not random errors, since {pattern}"
    return ""


def find_pattern(problem: Problem, database: Database, result: Result, rules: list[Rule], missing: list[Row]) -> str:
    """Describe a rule that derives far more of the missing tuples than chance allows, if there is one."""
    relation = rules[0].head.relation
    chance = (
        PATTERN_LIFT * len(missing) / max(problem.count_labels(relation) - len(result.derived.get(relation, ())), 1)
    )
    tolerance = 4 * len(problem.expected[relation])
    hits, others = np.array(coverage(database, rules, result.derived, {relation: missing}, tolerance)).T
    usual = chance * (hits + others)
    ratio = np.maximum(hits / np.maximum(usual, 1e-9), 1)
    surprise = usual * (ratio * np.log(ratio) - ratio + 1)  # Chernoff's bound on the chance of so many, as -ln p
    if surprise[best := surprise.argmax()] < np.log(len(rules) / SIGNIFICANCE):
        return ""
    return f"{counted(int(hits[best]), 'tuple')} among them follow from {format_rule(rules[best]).rstrip('.')}"
