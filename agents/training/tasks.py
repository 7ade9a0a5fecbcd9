"""Training on a registered task, with lessons by size, shapes that are tried in turn, and a closing test."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from torch import Tensor

from agents.evaluation import scoring
from agents.networks.interface import Observations
from agents.networks.threads import limit_threads
from agents.policy import NetworkPolicy, as_device
from agents.runs.crashes import in_users_code
from agents.training import recipes, shapes, sizes
from agents.training.attempts import Attempt, Attempts
from agents.training.curve import draw_curve
from agents.training.diagnosis import diagnose
from agents.training.lessons import CurriculumTraining
from agents.training.recipes import Recipe
from curricula import Exam, Verdict
from frgr_gym import InputError, State, Task, resolve_id


class TaskTraining(CurriculumTraining):
    """`exam(training, task, state)` says which instances of a batch the policy solves.

    `grow` lets smaller lessons lead up to the only one that `numbers` asks for, if the task has no recipe of its own.
    """

    def __init__(
        self, kind: str, config: Any, task: Task, numbers: Mapping[str, Any], exam: Callable, grow: bool = False
    ) -> None:
        self.env, self._exam, scarce = resolve_id(config.env), exam, bool(config.examples)
        make = functools.partial(recipes.task_to_test, self.env, config.arguments)
        self._tuned = recipes.in_table(task) and numbers.get("model", "dense") == "dense"
        self._searching = config.preset == "fast" and not self._tuned
        recipe, schedule = recipes.recipe_for(task, config.preset, numbers, scarce)
        self._largest, self._recipes = make(schedule.last), [recipe]
        if self._searching:
            numbers = {**numbers, **sizes.lessons(task, numbers, make, grow and not scarce)}
            self._recipes, schedule = shapes.recipes_for(self._largest, numbers, scarce)
        self.curriculum = recipes.curriculum_for(
            self.env, task, schedule, config.arguments, config.seed, config.preset, config.examples
        )
        self._imitated = getattr(config, "imitate", False)
        name = self.env.rpartition("/")[2].rpartition(":")[2].removesuffix("-v0") + "-imitation" * self._imitated
        recipe = self._recipes[0]
        policy = NetworkPolicy.for_task(task, recipe, recipe.mask)
        policy.origin = {"env": self.env, "arguments": config.arguments}
        super().__init__(kind, name, config, recipe, policy, free=() if scarce else ("max_n",))
        with limit_threads(config.threads):
            policy.require_room(self._largest.objects, recipe.batch * recipe.rollouts)
            self._adopt(recipe)
        self.attempts = Attempts([Attempt(shapes.in_words(recipe))])

    def draw(self) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """For a batch of a one-step task: the logits, the labels, and which atoms are scored."""
        task, state = self.curriculum.draw(self.recipe.batch)
        return self.policy.network(task.observe(state)), task.target(state), task.scored

    def _sample(self) -> Observations:
        task, state = self.curriculum.sample(recipes.CALIBRATION_INSTANCES)
        return task.observe(state)

    def _judge(self, task: Task, instances: State) -> np.ndarray:
        return self._exam(self, task, instances)

    def _adopt(self, recipe: Recipe) -> None:
        """Train with this recipe from now on. If it has another shape, a new learner must follow."""
        self.recipe = replace(recipe, max_epochs=self.recipe.max_epochs)
        if recipe != self.policy.network.shape:
            origin, self.policy = self.policy.origin, NetworkPolicy.for_task(self._largest, recipe, recipe.mask)
            self.policy.origin = origin
            self.policy.network.to(as_device(self.config.device))
        if self._searching:
            self.curriculum.larger = sizes.larger_exam(self.curriculum, self.policy.network)

    def _examine(self, solved: np.ndarray) -> None:
        attempt = self.attempts.latest
        attempt.solved += int(np.count_nonzero(solved))
        attempt.lesson, attempt.success = self.curriculum.progress.highest, self.curriculum.success
        attempt.graduated = False  # a graduate may have been resumed with more lessons
        super()._examine(solved)

    def _note(self, exam: Exam) -> None:
        attempt, curriculum = self.attempts.latest, self.curriculum
        attempt.graduated = exam.verdict == Verdict.GRADUATED
        if exam.lesson > curriculum.schedule.last:
            attempt.failed_at = max(attempt.failed_at, exam.lesson)
            self._announce(
                "failed", f"{exam.failures} wrong of {exam.played} at n = {exam.lesson}, so training goes on"
            )
        elif attempt.graduated and curriculum.larger:
            listed = ", ".join(map(str, [exam.lesson, *curriculum.larger]))
            self._announce(exam.verdict, f"{exam.played} of {exam.played} at n = {listed}")
        else:
            super()._note(exam)

    @property
    def _patience(self) -> int:
        nearly = self.attempts.latest.passed_twice(self.curriculum.schedule.last)
        return self.recipe.restart_after * 2 ** (self.tally.restarts // len(self._recipes) + nearly)

    def _restart(self, anew: str = "new weights") -> None:
        attempts = self.attempts
        if attempts.best is attempts.latest:
            attempts.kept = {"recipe": asdict(self.recipe), "learner": self.learner.state_dict()}
        if len(self._recipes) > 1:
            self._adopt(shapes.next_recipe(self._recipes, attempts.all, self.curriculum.schedule.last))
            anew = shapes.in_words(self.recipe)
        attempts.all.append(Attempt(shapes.in_words(self.recipe)))
        super()._restart(anew)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"attempts": self.attempts.state_dict()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        if (lesson := state["curriculum"]["progress"]["lesson"]) > self.curriculum.schedule.last:
            raise InputError(f"This run has already reached n = {lesson}. Resume it with --max-n {lesson} or more.")
        self._adopt(self.recipe)
        self.new_learner()
        super()._restore(state)
        if "attempts" in state:
            self.attempts = Attempts.from_state_dict(state["attempts"])
        else:  # as release 0.1.0 wrote it
            solved, graduated = state["tally"]["episodes"], self.curriculum.graduated
            self.attempts = Attempts(
                [Attempt(shapes.in_words(self.recipe), lesson, solved=solved, graduated=graduated)]
            )

    def finish(self) -> dict[str, Any]:
        """Write the summary, add the closing test to it size by size, and return it."""
        curriculum, attempts, graduated = self.curriculum, self.attempts, self.curriculum.graduated
        lesson = curriculum.lesson
        if attempts.best is not attempts.latest:  # the folder gets the best weights; the checkpoint has the latest
            lesson = attempts.best.lesson
            self._adopt(Recipe(**attempts.kept["recipe"]))
            self.new_learner()
            self.learner.load_state_dict(attempts.kept["learner"])
        self._end_training("Graduated" if graduated else f"Did not graduate: still at n = {lesson}", graduated)
        tried = "; ".join(dict.fromkeys(map(str, attempts.all)))
        if self._searching:
            self.display.note(f"What was tried: {tried}.")
        first = {"env": self.env, "graduated": graduated, "lesson": lesson, "model": self.recipe.model, "tried": tried}
        first |= {"imitated": self._imitated, "recipe": asdict(self.recipe) | asdict(curriculum.schedule)}
        test = self._test(first)
        scoring.show(self.display, test)
        # A task in the table is tested at the papers' sizes, whatever it was trained at.
        held_to = {} if self._tuned else {int(n): test[n] for n in test if int(n) <= sizes.largest_test(self._largest)}
        failed = {n: scores for n, scores in held_to.items() if sizes.falls_short(self._largest, scores)}
        first["passed_test"] = not failed if held_to else None
        if failed or not graduated:
            first["diagnosis"] = findings = diagnose(curriculum, attempts, failed, test, self.run)
            self.display.note("\n".join(["This run fell short.", *(f"- {finding}" for finding in findings)]))
        return self._summarise(first, test)

    def _test(self, first: dict[str, Any]) -> dict[str, scoring.Scores]:
        config, test = self.config, dict[str, scoring.Scores]()
        own = [] if self._tuned else [sizes.largest_test(self._largest)]
        tested = sorted({*recipes.sizes_to_test(self._largest), *own}) if config.test_episodes else []
        untested = dict.fromkeys(map(str, tested), "The test did not end. Use --resume to run it again.")
        first["untested"] = untested
        self._summarise(first, test)
        draw_curve(self.run.path, self._largest.name)
        for n in tested:
            try:
                task = recipes.task_to_test(self.env, config.arguments, n)
                test[str(n)] = scoring.score(self.policy, task, config.test_episodes, config.seed, config.test_seconds)
                del untested[str(n)]
                if (played := test[str(n)]["episodes"]) < config.test_episodes:
                    self.display.note(
                        f"At n = {n}, --test-seconds allowed {played} of {config.test_episodes} episodes."
                    )
            except Exception as error:  # the user did not ask for this size, so it is no error of theirs
                if not (place := in_users_code(error)) and not isinstance(error, InputError):
                    raise
                untested[str(n)] = f"Your code failed at {place}" if place else str(error)
                self.display.note(f"Not tested at n = {n}. {untested[str(n)]}")
            self._summarise(first, test)
        return test
