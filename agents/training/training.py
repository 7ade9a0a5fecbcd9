"""Training on a task: its curriculum, exams, restarts and closing test."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from agents.evaluation import scoring
from agents.networks.threads import limit_threads
from agents.policy import Design, Observation
from agents.training import rollouts
from agents.training.curve import draw_curve
from agents.training.loop import Loop
from agents.training.options import MachineOptions
from agents.training.recipes import CALIBRATION_INSTANCES, entry_for, lesson_arguments, recipe_for, sizes_to_test
from curricula import Curriculum, Verdict
from frgr_gym import InputError, SequentialTask, State, Task, resolve_id


class Training(Loop):
    """A learner draws its instances from `curriculum`."""

    def __init__(self, config: MachineOptions, env: str, task: Task, numbers: Mapping[str, Any]) -> None:
        self.env = resolve_id(env)
        recipe, schedule = recipe_for(task, config.preset, numbers, bool(config.examples))
        finals = entry_for(task).final_arguments
        arguments = functools.partial(lesson_arguments, task, config.preset, config.arguments)
        self.curriculum = Curriculum(self.env, schedule, arguments, finals, config.examples, config.seed)
        super().__init__(config, recipe, Design.of(task, recipe), {"env": self.env, "arguments": config.arguments})
        self._passed: dict[str, Any] = {}  # the learner, as it was when it last passed an exam
        largest = scoring.task_to_test(self.env, config.arguments, schedule.last)
        scoring.require_room(self.policy, largest, self.recipe.batch * self.recipe.rollouts)

    def _sample(self) -> Observation:
        task, state = self.curriculum.sample(CALIBRATION_INSTANCES)
        return task.observe(state)

    @property
    def done(self) -> bool:
        return self.curriculum.graduated

    @property
    def promotions(self) -> int:
        return self.curriculum.lesson - self.curriculum.schedule.first

    def _examine(self, solved: np.ndarray) -> None:
        curriculum, tally = self.curriculum, self.tally
        if curriculum.record(solved):
            self.learner.roll_back(self._passed)
            self._announce("demoted", f"back to n = {curriculum.lesson}, with the weights that last passed an exam")
        if curriculum.exam_due:
            exam = curriculum.examine(self._judge)
            tally.exam_episodes += exam.played
            if exam.verdict != Verdict.FAILED:
                self._passed = self.learner.snapshot() if curriculum.schedule.patience else {}
                self._announce(exam.verdict, f"{exam.played - exam.failures} of {exam.played} at n = {exam.lesson}")
        if 0 < self.recipe.restart_after * 2**tally.restarts <= curriculum.progress.stuck and not self.finished:
            self._announce("restarted", f"stuck at n = {curriculum.lesson}, so on with new weights")
            curriculum.restart()
            self._new_learner()
            tally.restarts += 1

    def _judge(self, task: Task, state: State) -> np.ndarray:
        if self.recipe.sampled_exams and isinstance(task, SequentialTask) and task.n < self.curriculum.schedule.last:
            return rollouts.collect(self.policy, task, state, replace(self.recipe, rollouts=1), self.rng)[1]
        return scoring.passes(self.policy, self.recipe.margin, task, state)

    def _standing(self) -> tuple[dict[str, Any], dict[str, str]]:
        lesson, success = self.curriculum.lesson, self.curriculum.success
        return {"lesson": lesson, "success": success}, {"lesson": f"n={lesson}", "success": f"{success:.0%}"}

    def _state(self) -> dict[str, Any]:
        return {"curriculum": self.curriculum.state_dict(), "passed": self._passed}

    def _restore(self, state: Mapping[str, Any]) -> None:
        if (lesson := state["curriculum"]["progress"]["lesson"]) > self.curriculum.schedule.last:
            raise InputError(f"This run has already reached n = {lesson}. Resume it with --max-n {lesson} or more.")
        self.curriculum.load_state_dict(state["curriculum"])
        self._passed = state["passed"]

    def finish(self) -> dict[str, Any]:
        """Test the policy, and write and return the summary."""
        config, graduated = self.config, self.curriculum.graduated
        self._end_training("Graduated" if graduated else f"Did not graduate: still at n = {self.curriculum.lesson}")
        test = {}
        for n in sizes_to_test(self.curriculum.task) if config.test_episodes else ():
            try:
                task = scoring.task_to_test(self.env, config.arguments, n)
                test[str(n)] = scoring.score(self.policy, task, config.test_episodes, config.seed)
            except InputError as error:  # a size that the user did not ask for must not cost the run its summary
                self.display.note(f"Not tested at n = {n}. {error}")
        scoring.show(self.display, test)
        draw_curve(self.run.path, self.curriculum.task.name)
        recipe = asdict(self.recipe) | asdict(self.curriculum.schedule)
        return self._summarise(
            {"env": self.env, "graduated": graduated, "lesson": self.curriculum.lesson, "recipe": recipe}, test
        )


@contextmanager
def open_training(kind: str, config: Any, task: Task, numbers: Mapping[str, Any]) -> Iterator[Training]:
    """Check everything first, so that bad input leaves no folder behind; then claim one, and resume if asked to."""
    with limit_threads(config.threads):
        training = Training(config, config.env, task, numbers)
        name = training.env.rpartition("/")[2].rpartition(":")[2].removesuffix("-v0")
        with training.open(kind, name, ("max_n",) if config.examples is None else ()):
            yield training
