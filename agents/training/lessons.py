"""Training under a curriculum, whatever its instances are: exams, promotions, rollbacks and restarts."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.training.loop import Loop
from curricula import Curriculum, Verdict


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
            self._announce("demoted", f"back to {name(curriculum.lesson)}, with the weights that last passed an exam")
        if exam:
            tally.exam_episodes += exam.played
            if exam.verdict != Verdict.FAILED:
                self._announce(exam.verdict, f"{exam.played - exam.failures} of {exam.played} at {name(exam.lesson)}")
        if 0 < self.recipe.restart_after * 2**tally.restarts <= curriculum.progress.stuck and not self.finished:
            self._announce("restarted", f"stuck at {name(curriculum.lesson)}, so training starts over with new weights")
            curriculum.restart()
            self.new_learner()
            tally.restarts += 1

    def _status(self) -> tuple[dict[str, Any], dict[str, str]]:
        lesson, success = self.curriculum.lesson, self.curriculum.success
        return {"lesson": lesson, "success": success}, {"lesson": str(lesson), "success": f"{success:.0%}"}

    def _state(self) -> dict[str, Any]:
        return {"curriculum": self.curriculum.state_dict(), "passed": self.curriculum.passed}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self.curriculum.passed = state["passed"]
        self._resumed_graduate = state["curriculum"]["progress"]["graduated"]
