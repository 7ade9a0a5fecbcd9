"""Small conditions that are frequent in failures and rare in successes.

Half of the instances propose a condition, and the other half test it. The search tries thousands, but the test sees one
at a time and stops at the first that does not pass, so the chance that random failures get any is at most ALPHA.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import fisher_exact

from agents.failures.measures import Measures
from agents.frgr.mining import frequent_sets

ALPHA = 0.001
SUPPORT = 0.2  # the least share of the failures that a condition must hold in
MAX_CONDITIONS = 3
MAX_BOUNDS = 2  # in one condition
MAX_ITEMS = 128  # the bounds that Apriori sees
THRESHOLDS = np.linspace(0, 1, 11)  # the quantiles of a measure, over the failures, that bounds are tried at


class Bound(NamedTuple):
    """Says that a measure is at least, or at most, a value."""

    measure: str
    at_least: bool
    value: float | bool

    def holds(self, measures: Measures) -> np.ndarray:
        return (np.greater_equal if self.at_least else np.less_equal)(measures[self.measure], self.value)

    def words(self) -> str:
        if isinstance(self.value, bool):
            return f"{self.measure} is {'true' if self.value else 'false'}"
        if self.value in (0, math.inf):
            return f"{self.measure} is {'infinite' if self.value else 0}"
        return f"{self.measure} is at {'least' if self.at_least else 'most'} {self.value:,.0f}"


class Condition(NamedTuple):
    """Bounds that all hold, with counts on the instances that tested it and that meet no earlier condition."""

    bounds: tuple[Bound, ...]
    failures_with: int
    successes_with: int
    failures_without: int
    successes_without: int

    def words(self) -> str:
        return ", and ".join(bound.words() for bound in self.bounds)


def meets(bounds: tuple[Bound, ...], measures: Measures) -> np.ndarray:
    return np.logical_and.reduce([bound.holds(measures) for bound in bounds])


def find_conditions(measures: Measures, failed: np.ndarray) -> list[Condition]:
    """The instances must be independent draws. Each condition is about those that the earlier ones leave."""
    conditions: list[Condition] = []
    proposing, left = np.arange(len(failed)) % 2 == 0, np.ones(len(failed), bool)
    while len(conditions) < MAX_CONDITIONS:
        rows = left & proposing
        if not (bounds := _propose({name: values[rows] for name, values in measures.items()}, failed[rows])):
            break
        met, testing = meets(bounds, measures), left & ~proposing
        table = [[int((testing & side & outcome).sum()) for outcome in (failed, ~failed)] for side in (met, ~met)]
        if fisher_exact(table, alternative="greater").pvalue > ALPHA:
            break
        conditions.append(Condition(bounds, *table[0], *table[1]))
        left &= ~met
    return conditions


def _propose(measures: Measures, failed: np.ndarray) -> tuple[Bound, ...]:
    """Of the sets of bounds that are frequent in the failures, the one that best tells them from the successes."""
    if failed.all() or not failed.any():
        return ()
    needed = math.ceil(SUPPORT * failed.sum())
    distinct: dict[bytes, Bound] = {}
    for bound in _bounds(measures, failed):
        if (met := bound.holds(measures))[failed].sum() >= needed:
            distinct.setdefault(met.tobytes(), bound)
    if not distinct:
        return ()
    bounds, holds = list(distinct.values()), np.frombuffer(b"".join(distinct), bool).reshape(len(distinct), -1)
    items = np.sort(np.argsort(-_evidence(holds, failed), kind="stable")[:MAX_ITEMS])
    sets = [items[members] for members, _ in frequent_sets(holds[items][:, failed], needed, MAX_BOUNDS)]
    evidence = _evidence(np.array([holds[members].all(axis=0) for members in sets]), failed)
    # The best of many bounds gains about this much by luck, so one more must gain more.
    best = np.argmax(evidence - math.log(2 * len(bounds)) * np.array(list(map(len, sets))))
    return tuple(bounds[item] for item in sets[best])


def _bounds(measures: Measures, failed: np.ndarray) -> Iterator[Bound]:
    """Those that hold of some instances and not of all."""
    for name, values in measures.items():
        if (lowest := values.min()) < (highest := values.max()):
            ordered = np.sort(values[failed])
            for value in np.unique(ordered[(THRESHOLDS * (len(ordered) - 1)).astype(int)]).tolist():
                if value > lowest:
                    yield Bound(name, True, value)
                if value < highest:
                    yield Bound(name, False, value)


def _evidence(holds: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """For each row of (conditions, instances), the log-likelihood gained by giving each side its own failure rate.

    It is negative where the instances that meet the condition fail less often than the rest.
    """

    def likelihood(failures: np.ndarray, instances: np.ndarray) -> np.ndarray:
        successes = instances - failures
        return xlogy(failures, failures) + xlogy(successes, successes) - xlogy(instances, instances)

    failures, instances = holds[:, failed].sum(axis=1), holds.sum(axis=1)
    all_failures, all_instances = failed.sum(), np.array(len(failed))
    gain = likelihood(failures, instances) + likelihood(all_failures - failures, all_instances - instances)
    gain -= likelihood(all_failures, all_instances)
    return gain * np.sign(failures * all_instances - all_failures * instances)
