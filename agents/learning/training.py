"""All that surrounds a learning algorithm: the run folder, exams, restarts, checkpoints, progress and the closing test."""

import functools
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from torch import Tensor

from agents.learning import scoring
from agents.learning.learner import Learner
from agents.learning.options import MachineOptions
from agents.learning.recipes import Recipe, entry_for, recipe_for, sizes_to_test
from agents.learning.threads import limit_threads
from agents.policy import Design, Policy, as_device
from agents.runs.display import Display
from agents.runs.folder import Run, open_run
from curricula import Curriculum, Verdict
from frgr_gym import Task, resolve_id

CHECKPOINT_SECONDS = 2.0
LOGS_AN_EPOCH = 10
CALIBRATION_INSTANCES = 8
FREE_ON_RESUMING = ("max_epochs", "test_episodes", "threads", "device")


@dataclass
class Tally:
    seconds: float = 0.0
    batches: int = 0
    episodes: int = 0
    updates: int = 0
    exam_episodes: int = 0
    restarts: int = 0
    loss: float = 0.0


class Training:
    """One run. A learner draws from `curriculum`, calls `update`, and ends each batch with `review`."""

    run: Run
    display: Display

    def __init__(self, config: MachineOptions, env: str, task: Task, overrides: Mapping[str, Any]) -> None:
        self.config, self.env = config, resolve_id(env)
        self.recipe, schedule = recipe_for(task, config.preset, {**config.overrides, **overrides})
        finals = entry_for(task).final_arguments
        self.curriculum = Curriculum(self.env, schedule, config.arguments, finals, config.examples, config.seed)
        origin = {"env": self.env, "arguments": config.arguments, "config": config.as_json() | {"out": None}}
        self.policy = Policy(Design.of(task, self.recipe), origin).to(as_device(config.device))
        largest = scoring.task_to_test(self.env, config.arguments, schedule.last)
        scoring.require_room(self.policy, largest, self.recipe.batch * self.recipe.rollouts)
        self.rng, self.tally = np.random.default_rng([config.seed, 4]), Tally()
        self.learner = self._new_learner()
        self._started = self._saved = time.perf_counter()

    def _new_learner(self) -> Learner:
        task, state = self.curriculum.sample(CALIBRATION_INSTANCES)
        return Learner(self.policy, self.recipe, self.config.frgr, task.observe(state), int(self.rng.integers(2**63)))

    @property
    def finished(self) -> bool:
        return self.curriculum.graduated or self.tally.batches >= self.recipe.max_epochs * self.recipe.epoch

    @property
    def promotions(self) -> int:
        return self.curriculum.lesson - self.curriculum.schedule.first

    def update(self, loss: Tensor, failed: bool) -> None:
        """One step of the optimiser on the loss and on FRGR's penalty."""
        self.learner.update(loss, failed, self.recipe.learning_rate * self.recipe.learning_rate_decay**self.promotions)
        self.tally.updates += 1
        self.tally.loss = loss.item()

    def review(self, solved: np.ndarray) -> None:
        """End a batch: sit an exam if one is due, start afresh if stuck, report, and save."""
        curriculum, tally = self.curriculum, self.tally
        tally.batches += 1
        tally.episodes += len(solved)
        if curriculum.record(solved):
            self._announce("demoted", f"back to n = {curriculum.lesson}")
        if curriculum.exam_due:
            exam = curriculum.examine(functools.partial(scoring.passes, self.policy, self.recipe.margin))
            tally.exam_episodes += exam.played
            if exam.verdict != Verdict.FAILED:
                self._announce(exam.verdict, f"{exam.played - exam.failures} of {exam.played} at n = {exam.lesson}")
        if 0 < self.recipe.restart_after <= curriculum.progress.stuck and not self.finished:
            self._announce("restarted", f"stuck at n = {curriculum.lesson}, so on with new weights")
            curriculum.restart()
            self.learner = self._new_learner()
            tally.restarts += 1

        now = time.perf_counter()
        tally.seconds, self._started = tally.seconds + now - self._started, now
        if tally.batches % max(1, self.recipe.epoch // LOGS_AN_EPOCH) == 0 or self.finished:
            self._report()
        if now - self._saved >= CHECKPOINT_SECONDS or self.finished:
            self._save()

    def _announce(self, event: str, detail: str) -> None:
        self.display.note(f"{self.tally.seconds:6.1f} s  {event}: {detail}")
        self.run.log(self.tally.updates, {"event": event, "lesson": self.curriculum.lesson})

    def _report(self) -> None:
        tally, progress, frgr = self.tally, self.curriculum.progress, self.learner.frgr_summary()
        values = {"lesson": progress.lesson, "success": progress.success, "loss": tally.loss, "seconds": tally.seconds}
        self.run.log(tally.updates, values | {name: frgr[name] for name in ("minings", "pattern_size")})
        self.display.status(
            lesson=f"n={progress.lesson}",
            success=f"{progress.success:.0%}",
            updates=tally.updates,
            FRGR_pattern=f"{frgr['pattern_size']} weights" if self.config.frgr else "off",
            time=f"{tally.seconds:.1f} s",
        )

    def _save(self) -> None:
        parts = {"curriculum": self.curriculum.state_dict(), "learner": self.learner.state_dict()}
        fixed = {"recipe": asdict(self.recipe)}
        self.run.save_checkpoint(fixed | parts | {"tally": asdict(self.tally), "rng": self.rng.bit_generator.state})
        self.run.save_weights(self.policy.arrays(), self.policy.description())
        self._saved = time.perf_counter()

    def resume(self, state: Mapping[str, Any]) -> None:
        self.recipe = Recipe(**state["recipe"] | {"max_epochs": self.recipe.max_epochs})
        self.curriculum.load_state_dict(state["curriculum"])
        self.learner.load_state_dict(state["learner"])
        self.tally, self.rng.bit_generator.state = Tally(**state["tally"]), state["rng"]
        self.display.note(f"Resuming {self.run.path} at update {self.tally.updates}, n = {self.curriculum.lesson}.")

    def finish(self) -> dict[str, Any]:
        """Test the policy, and write and return the summary."""
        config, tally, graduated = self.config, self.tally, self.curriculum.graduated
        self.display.close()
        self.run.save_weights(self.policy.arrays(), self.policy.description())
        outcome = "Graduated" if graduated else f"Did not graduate: still at n = {self.curriculum.lesson}"
        self.display.note(
            f"{outcome} after {tally.seconds:.1f} s, {tally.episodes:,} episodes, {tally.updates:,} updates."
        )
        test = {
            str(n): scoring.score(
                self.policy, scoring.task_to_test(self.env, config.arguments, n), config.test_episodes, config.seed
            )
            for n in (sizes_to_test(self.curriculum.task) if config.test_episodes else ())
        }
        scoring.show(self.display, test)
        self.display.note(f"The run is in {self.run.path}")
        return self.run.save_summary(
            {
                "env": self.env,
                "seed": config.seed,
                "config": config.as_json(),
                "recipe": asdict(self.recipe) | asdict(self.curriculum.schedule),
                "graduated": graduated,
                "lesson": self.curriculum.lesson,
                "epochs": tally.batches / self.recipe.epoch,
                **{
                    name: getattr(tally, name)
                    for name in ("seconds", "episodes", "updates", "exam_episodes", "restarts")
                },
                "frgr": self.learner.frgr_summary(),
                "test": test,
            }
        )


@contextmanager
def open_training(kind: str, config: Any, task: Task, overrides: Mapping[str, Any]) -> Iterator[Training]:
    """Check everything first, so that bad input leaves no folder behind; then claim one, and resume if asked to."""
    with limit_threads(config.threads):
        training = Training(config, config.env, task, overrides)
        name = training.env.rpartition("/")[2].rpartition(":")[2].removesuffix("-v0")
        free = FREE_ON_RESUMING + (("max_n",) if config.examples is None else ())
        with open_run(kind, name, config, free) as training.run, Display(config.quiet) as training.display:
            if state := training.run.load_checkpoint():
                training.resume(state)
            yield training
