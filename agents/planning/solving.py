"""Finding a plan for a problem with a trained policy."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from agents.nlm.limits import require_memory
from agents.planning.choices import Chooser, Ranker, two_stage
from agents.planning.episodes import play
from agents.planning.rules import RuleChooser
from agents.planning.search import best_first
from agents.policy import NetworkPolicy, load_policy
from agents.programs.policy import ProgramPolicy
from frgr_gym import InputError
from frgr_gym.pddl import Action, Domain, Problem

# The repeats of the first episode, and of those that follow a failure, as shares of the most that training uses.
EFFORTS = (0.6, 1, 0.4, 2)
PATIENCE, PATIENCE_PER_OBJECT = 200, 2  # steps without a new fewest of unmet goals


class Outcome(NamedTuple):
    plan: list[Action] | None
    episodes: int  # the greedy ones that were started
    searched: bool
    cost: float | None = None
    steps_played: int | None = None  # the plan's length before its needless steps were left out

    def summary(self) -> dict[str, Any]:
        found = {"solved": self.plan is not None, "length": None if self.plan is None else len(self.plan)}
        return found | dict(zip(self._fields[1:], self[1:], strict=True))


def policy_for(source: str | Path, domain: Domain, device: str = "cpu") -> NetworkPolicy | ProgramPolicy:
    """`load_policy`, for a policy that was trained on this domain or on one with the same predicates and actions."""
    policy = load_policy(source, device, prefer_pddl=True)
    if policy.signature != (domain.signature if isinstance(policy, ProgramPolicy) else two_stage(domain.signature)):
        trained_on = policy.origin.get("domain") or policy.origin.get("env") or "other facts"
        other = "another version of it" if trained_on == domain.name else trained_on
        raise InputError(
            f"The domain is {domain.name}, but {source} was trained on {other}, whose predicates or actions differ. "
            "Train a policy for it with python -m agents.reinforce --domain FILE --problems FOLDER."
        )
    return policy


def solve(
    policy: NetworkPolicy | ProgramPolicy,
    problem: Problem,
    deadline: float,
    search: bool = False,
    clock: Callable[[], float] = time.monotonic,
) -> Outcome:
    """Play greedily and then, if allowed, search, until `clock` shows the deadline. A plan that comes back is valid."""
    objects, efforts = len(problem.objects), EFFORTS if isinstance(policy, NetworkPolicy) else (1,)
    if isinstance(policy, NetworkPolicy):
        require_memory(policy.network.bytes_needed(2 * math.ceil(max(EFFORTS)) * objects), objects)
    greedy_deadline = (clock() + deadline) / 2 if search else deadline  # for the episodes after the first

    def before(end: float) -> Callable[[], bool]:
        return lambda: clock() < end

    def ranker(effort: float = 1) -> Ranker:
        if isinstance(policy, ProgramPolicy):
            return RuleChooser(policy, problem)
        return Chooser(policy.network, problem, effort=effort)

    plan: list[Action] | None = [] if problem.is_goal(problem.initial) else None
    episodes = 0
    for effort in efforts:
        if plan is None and clock() < (end := greedy_deadline if episodes else deadline):
            chooser, episodes = ranker(effort), episodes + 1
            episode = play(chooser, PATIENCE + PATIENCE_PER_OBJECT * objects, going_on=before(end))
            plan = episode.plan if episode.solved else None
    if searched := plan is None and search:
        plan = best_first(ranker(), before(deadline))
    if plan is None:
        return Outcome(None, episodes, searched)
    shorter = problem.shorten(plan)
    return Outcome(shorter, episodes, searched, problem.validate(shorter), len(plan))
