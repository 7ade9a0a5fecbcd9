"""What a run that fell short saw, and what to try. docs/diagnosis.md has a section for each finding."""

import json
from collections.abc import Iterator, Mapping

import numpy as np

from agents.evaluation.playing import play
from agents.evaluation.scoring import Scores
from agents.runs.folder import Run
from agents.training.attempts import Attempts
from agents.training.lookalikes import find_lookalikes
from curricula import Curriculum
from frgr_gym import Episodes, SequentialTask

LOOKALIKES = "lookalikes.json"
EXPERT_EPISODES = 32


def diagnose(
    curriculum: Curriculum, attempts: Attempts, failed: Mapping[int, Scores], test: Mapping[str, Scores], run: Run
) -> list[str]:
    """`failed` holds the sizes at which the closing test was failed."""
    findings = [*_lookalikes(curriculum, run), *_expert(curriculum, test)]
    best, last = attempts.best, curriculum.schedule.last
    sequential = isinstance(curriculum.task, SequentialTask)
    larger = f"Train on larger instances, with {'--max-n' if sequential else '--n'} {2 * last}"
    if curriculum.graduated:
        rates = " and ".join(f"{scores['success_rate']:.1%} at n = {n}" for n, scores in failed.items())
        findings.append(f"It fits small instances and fails large ones: it graduated, but solves {rates}. {larger}.")
    elif best.failed_at:
        findings.append(
            f"It fits small instances and fails large ones: it passed at n = {last} and failed at "
            f"n = {best.failed_at}. {larger}, or make `draw` give the hard cases at small n too."
        )
    elif sequential and not any(attempt.solved for attempt in attempts.all):
        findings.append(
            f"No episode was ever solved, down to n = {curriculum.schedule.lowest}. Check `solved`, `mask` and the "
            "horizon. Then make `draw` give some easy instances, or write an `expert` and add --imitate."
        )
    else:
        findings.append(
            f"The best attempt stayed at n = {best.lesson}, where it solved {best.success:.0%} in training. To go on, "
            "raise --max-epochs and add --resume. A predicate for what is hard to infer helps more."
        )
        if sequential and curriculum.task.stochastic:
            findings.append("The task has chance. If the best policy can lose too, add --tune exam_attempts=10.")
    return findings


def _lookalikes(curriculum: Curriculum, run: Run) -> Iterator[str]:
    """Small instances are the likeliest to look alike."""
    lessons, schedule = curriculum.lessons, curriculum.schedule
    for n in list(filter(lessons.offers, range(schedule.lowest, min(schedule.first + 1, schedule.last) + 1)))[:4]:
        if pair := find_lookalikes(task := lessons.task(n)):
            run.write(LOOKALIKES, json.dumps([task.to_instance(state) for state in pair]) + "\n")
            yield (
                f"Two instances at n = {n} look alike, but for the numbering of their objects, and need different "
                f"answers: see {LOOKALIKES}. Add a predicate for what tells them apart."
            )
            return


def _expert(curriculum: Curriculum, test: Mapping[str, Scores]) -> Iterator[str]:
    task, rng = curriculum.task, np.random.default_rng(0)
    if isinstance(task, SequentialTask) and task.has_expert:
        rates = {str(task.n): play(Episodes.expert, task, task.generate(rng, EXPERT_EPISODES), rng)[0].mean()}
        for n, rate in (rates | {n: scores["expert_success_rate"] for n, scores in test.items()}).items():
            if rate < 1:
                yield (
                    f"The task's own expert solves only {rate:.0%} at n = {n}, and the last exam allows no failure. "
                    "Check that every instance can be solved within the horizon."
                )
                return
