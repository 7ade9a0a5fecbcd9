"""Training on a registered task, with lessons by size and a closing test."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from torch import Tensor

from agents.evaluation import scoring
from agents.networks.interface import Observations
from agents.networks.threads import limit_threads
from agents.policy import NetworkPolicy
from agents.training import recipes
from agents.training.curve import draw_curve
from agents.training.lessons import CurriculumTraining
from frgr_gym import InputError, State, Task, resolve_id


class TaskTraining(CurriculumTraining):
    """`exam(training, task, state)` says which instances of a batch the policy solves."""

    def __init__(self, kind: str, config: Any, task: Task, numbers: Mapping[str, Any], exam: Callable) -> None:
        self.env, self._exam = resolve_id(config.env), exam
        recipe, schedule = recipes.recipe_for(task, config.preset, numbers, bool(config.examples))
        self.curriculum = recipes.curriculum_for(
            self.env, task, schedule, config.arguments, config.seed, config.preset, config.examples
        )
        name = self.env.rpartition("/")[2].rpartition(":")[2].removesuffix("-v0")
        policy = NetworkPolicy.for_task(task, recipe, recipe.mask)
        policy.origin = {"env": self.env, "arguments": config.arguments}
        super().__init__(kind, name, config, recipe, policy, free=() if config.examples else ("max_n",))
        largest = recipes.task_to_test(self.env, config.arguments, schedule.last)
        with limit_threads(config.threads):
            policy.require_room(largest.objects, recipe.batch * recipe.rollouts)

    def draw(self) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """For a batch of a one-step task: the logits, the labels, and which atoms are scored."""
        task, state = self.curriculum.draw(self.recipe.batch)
        return self.policy.network(task.observe(state)), task.target(state), task.scored

    def _sample(self) -> Observations:
        task, state = self.curriculum.sample(recipes.CALIBRATION_INSTANCES)
        return task.observe(state)

    def _judge(self, task: Task, instances: State) -> np.ndarray:
        return self._exam(self, task, instances)

    def _restore(self, state: Mapping[str, Any]) -> None:
        if (lesson := state["curriculum"]["progress"]["lesson"]) > self.curriculum.schedule.last:
            raise InputError(f"This run has already reached n = {lesson}. Resume it with --max-n {lesson} or more.")
        super()._restore(state)

    def finish(self) -> dict[str, Any]:
        """Write the summary, add the closing test to it size by size, and return it."""
        config, curriculum, graduated = self.config, self.curriculum, self.curriculum.graduated
        outcome = "Graduated" if graduated else f"Did not graduate: still at n = {curriculum.lesson}"
        self._end_training(outcome, graduated)
        sizes = recipes.sizes_to_test(curriculum.task) if config.test_episodes else []
        test: dict[str, scoring.Scores] = {}
        untested = dict.fromkeys(map(str, sizes), "The test did not end. Use --resume to run it again.")
        first = {"env": self.env, "graduated": graduated, "lesson": curriculum.lesson, "untested": untested}
        first["recipe"] = asdict(self.recipe) | asdict(curriculum.schedule)
        summary = self._summarise(first, test)
        draw_curve(self.run.path, curriculum.task.name)
        for n in sizes:
            try:
                task = recipes.task_to_test(self.env, config.arguments, n)
                test[str(n)] = scoring.score(self.policy, task, config.test_episodes, config.seed, config.test_seconds)
                del untested[str(n)]
                if (played := test[str(n)]["episodes"]) < config.test_episodes:
                    self.display.note(
                        f"At n = {n}, --test-seconds allowed {played} of {config.test_episodes} episodes."
                    )
            except InputError as error:  # the user did not ask for this size, so it is no error of theirs
                untested[str(n)] = str(error)
                self.display.note(f"Not tested at n = {n}. {error}")
            summary = self._summarise(first, test)
        scoring.show(self.display, test)
        return summary
