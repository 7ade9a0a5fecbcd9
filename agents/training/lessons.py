"""Training under a curriculum, whatever its instances are: exams, promotions, rollbacks and restarts."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.training.loop import Loop
from curricula import Curriculum, Exam, Verdict


class CurriculumTraining(Loop):
    """A subclass sets `curriculum`, and gives `_sample` and `_judge`."""

    curriculum: Curriculum

    @abstractmethod
    def _judge(self, task: Any, instances: Any) -> np.ndarray:
        """Which of these exam instances the policy solves."""

    @property
    def done(self) -> bool:
        return self.curriculum.graduated

    @property
    def promotions(self) -> int:
        return self.curriculum.lesson - self.curriculum.schedule.first

    def _examine(self, solved: np.ndarray) -> None:
        curriculum, tally, name = self.curriculum, self.tally, self.curriculum.lessons.name
        demoted, exam = curriculum.review(solved, self._judge, self.learner.snapshot, self.learner.roll_back)
        if demoted:
            why = "with the weights that last passed an exam" if curriculum.passed else "since next to nothing succeeds"
            self._announce("demoted", f"back to {name(curriculum.lesson)}, {why}")
        while exam:
            tally.exam_episodes += exam.played
            self._note(exam)
            exam = curriculum.examine(self._judge) if exam.verdict == Verdict.PROMOTED and curriculum.exam_due else None
        if 0 < self._patience <= curriculum.progress.stuck and not self.finished:
            self._restart()
            tally.restarts += 1

    def _note(self, exam: Exam) -> None:
        if exam.verdict != Verdict.FAILED:
            name = self.curriculum.lessons.name(exam.lesson)
            self._announce(exam.verdict, f"{exam.played - exam.failures} of {exam.played} at {name}")

    @property
    def _patience(self) -> int:
        """The batches without a promotion that bring a restart."""
        return self.recipe.restart_after * 2**self.tally.restarts

    def _restart(self, anew: str = "new weights") -> None:
        name = self.curriculum.lessons.name(self.curriculum.lesson)
        self._announce("restarted", f"stuck at {name}, so training starts over with {anew}")
        self.curriculum.restart()
        self.new_learner()

    def _status(self) -> tuple[dict[str, Any], dict[str, str]]:
        lesson, success = self.curriculum.lesson, self.curriculum.success
        return {"lesson": lesson, "success": success}, {"lesson": str(lesson), "success": f"{success:.0%}"}

    def _state(self) -> dict[str, Any]:
        return {"curriculum": self.curriculum.state_dict(), "passed": self.curriculum.passed}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self.curriculum.passed = state["passed"]
        self._resumed_graduate = state["curriculum"]["progress"]["graduated"]
