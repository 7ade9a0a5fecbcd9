"""Which instances to train on, and when to move on. This package knows neither torch nor any learner."""

from curricula.curriculum import Curriculum, Exam, Verdict
from curricula.schedule import Schedule

__all__ = ["Curriculum", "Exam", "Schedule", "Verdict"]
