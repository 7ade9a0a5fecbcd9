"""How far a program is checked. Fresh instances are played from the program's text, just as a user would play them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.scoring import FACTS_AT_ONCE
from agents.extraction.arenas import Arena, logits_in_chunks
from agents.extraction.features import Rules
from agents.extraction.playing import Played, by_machine, by_program, by_rules, play
from agents.extraction.teaching import Teacher
from agents.policy import NetworkPolicy
from agents.programs.policy import ProgramPolicy
from frgr_gym import OneStepTask, State
from frgr_gym.core.state import batch_size
from frgr_gym.core.task import Instance

EPISODES = 200  # at each size, or as many as fit in a batch
INSTANCES = 1000, 100  # of a one-step task, at the small size and the large
WORST_STARTS, STARTS_AT_ONCE = 2000, 250
AGREEMENT_STATES = 1000
STANDARD_ERRORS = 2.5  # with chance, how far a program's success may fall below the machine's
MOVES_SHOWN = 12
PLAY_SECONDS = 120  # of the processor, for the fresh instances of one size


class Check(NamedTuple):
    kind: str  # "agreement", "fresh" or "worst_case"
    size: str
    tried: int
    passed: int
    mean_steps: float | None = None  # where it passed
    machine_passed: int | None = None


@dataclass
class Findings:
    checks: list[Check] = field(default_factory=list)
    good: bool = True
    counterexample: Instance | None = None  # the first that was found
    size: str = ""  # of the counterexample
    failure: str = ""  # how the program fails there
    unfinished: int = 0  # fresh instances that were still in play when the time ran out

    def refute(self, instance: Instance, size: str, failure: str) -> None:
        if self.good:
            self.good, self.counterexample, self.size, self.failure = False, instance, size, failure

    def summary(self) -> dict[str, Any]:
        parts: dict[str, dict[str, Any]] = {"agreement": {}, "test": {}, "worst_case": {}}
        for kind, size, tried, passed, steps, _ in self.checks:
            rate = passed / tried if tried else None
            scores = {"episodes": tried, "success_rate": rate, "mean_steps": steps}
            parts["test" if kind == "fresh" else kind][size] = rate if kind == "agreement" else scores
        return parts


def check_answers(
    policy: ProgramPolicy, machine: NetworkPolicy, tasks: Sequence[OneStepTask], rng: np.random.Generator
) -> Findings:
    """The machine is asked only at the first size, where it is sure to fit in memory."""
    findings = Findings()
    for task, count in zip(tasks, INSTANCES, strict=False):
        size, passed, agreed = str(task.n), 0, 0
        for first in range(0, count, chunk := max(1, FACTS_AT_ONCE // task.fact_count)):
            states = task.generate(rng, min(chunk, count - first))
            said = policy.act(task.observe(states))[:, task.scored] != 0
            wrong = (said != (task.target(states)[:, task.scored] != 0)).any(axis=1)
            passed += int(np.count_nonzero(~wrong))
            if wrong.any():
                findings.refute(task.to_instance(states, int(wrong.argmax())), size, "its answer is wrong")
            if task is tasks[0]:
                agreed += int((said == (logits_in_chunks(machine, task, states)[:, task.scored] > 0)).all(axis=1).sum())
        findings.checks += [Check("agreement", size, count, agreed)] * (task is tasks[0])
        findings.checks.append(Check("fresh", size, count, passed))
    return findings


def check_play(
    policy: ProgramPolicy, rules: Rules, teacher: Teacher, fresh: Sequence[Arena], small: Sequence[Arena]
) -> Findings:
    """`small` is for the worst case, which has no meaning with chance."""
    findings, rng = Findings([agreement(rules, teacher)]), teacher.rng
    for arena in fresh:
        starts = arena.draw(rng, EPISODES)
        played = play(arena, by_program(policy), starts, rng, deadline=time.process_time() + PLAY_SECONDS)
        count = batch_size(starts)
        findings.unfinished += int(np.count_nonzero(~played.solved & ~played.failed))
        check = Check("fresh", arena.name, count, int(played.solved.sum()), _mean(played.lengths[played.solved]))
        failed = check.passed < count
        if arena.stochastic:
            check = check._replace(machine_passed=(theirs := int(play(arena, by_machine, starts, rng).solved.sum())))
            pooled = (theirs + check.passed) / (2 * count)
            margin = STANDARD_ERRORS * math.sqrt(2 * count * pooled * (1 - pooled))
            failed = not check.passed or theirs - check.passed > margin
        if failed and played.failed.any():
            _refute(findings, arena, starts, played)
        findings.checks.append(check)
    for arena in (arena for arena in small if not arena.stochastic):
        lengths, failures = [], 0
        for _ in range(arena.repeats(math.ceil(WORST_STARTS / len(small) / STARTS_AT_ONCE))):
            starts = arena.draw(rng, STARTS_AT_ONCE)
            played = play(arena, by_rules(rules), starts, rng, every_move=True)
            lengths += played.lengths[played.solved].tolist()
            if failures := failures + int(played.failed.sum()):
                _refute(findings, arena, starts, played)
        findings.checks.append(Check("worst_case", arena.name, len(lengths) + failures, len(lengths), _mean(lengths)))
    findings.good &= not findings.unfinished
    return findings


def agreement(rules: Rules, teacher: Teacher) -> Check:
    """In how many states of the machine's play on fresh instances the rules allow an action that it would take."""
    arena, rng = teacher.arena, teacher.rng
    states = teacher.some(play(arena, by_machine, arena.draw(rng, EPISODES), rng).states(), AGREEMENT_STATES)
    ours, theirs = by_rules(rules)(arena, states), arena.preferred(states)
    return Check("agreement", arena.name, batch_size(states), len(np.unique(ours.owners[ours.among(theirs)])))


def _refute(findings: Findings, arena: Arena, starts: State, played: Played) -> None:
    if findings.good:
        failed = np.flatnonzero(played.failed)
        start = int(failed[played.lengths[failed].argmin()])
        moves = [arena.describe(starts, start, move) for move in played.failing_moves(start)]
        end = "its steps run out" if len(moves) >= arena.horizons(starts)[start] else "no rule fires"
        way = "; ".join(moves[:MOVES_SHOWN] + ["…"] * (len(moves) > MOVES_SHOWN))
        findings.refute(arena.instance(starts, start), arena.name, f"{end} after: {way}" if moves else end)


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None
