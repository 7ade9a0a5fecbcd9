"""Training on a domain's problems, with lessons that grow from the smallest of them to all."""

import copy
import math
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from agents.planning.blame import Plan, blame, fatal_step, is_harmless
from agents.planning.choices import Chooser, Noise, two_stage
from agents.planning.episodes import Episode, play
from agents.planning.experience import Example, Replay, as_batch, pack, unpack
from agents.policy import NetworkPolicy
from agents.training import recipes
from agents.training.curve import draw_curve
from agents.training.lessons import CurriculumTraining
from curricula import Curriculum, Exam, Schedule
from frgr_gym import AtomBatch, InputError
from frgr_gym.pddl import Action, Problem, problem_files, read_domain, read_problem
from frgr_gym.support import checks

FIRST_LESSON, GROWTH = 10, 1.5  # its number of problems, and the factor from one lesson to the next
PATIENCE = 25  # steps without progress, in an attempt to finish a failed episode
FATAL_SHARE = 4  # decisions from plans for each one about a fatal step, in memory and in an update
RELIABLE = 0.97  # the share of an exam that such a policy solves
MOST_PROBLEMS = 100_000
LEARNING_SHARE = 0.9  # of the time allowed; the rest is for a last exam


@dataclass(frozen=True, kw_only=True)
class PlanningSchedule(Schedule):
    """The curriculum's numbers, and those that only training on problem files has."""

    blame: float = 4.0  # the weight of a fatal step, where a step of the shortest plan has 1
    caution: float = 1.5  # where steps can be fatal, a reliable policy keeps plans up to this times the shortest
    temperature: float = 8.0  # the highest for a problem's last episode, and for all until it has been solved once
    memory: int = 3000  # decisions kept for replay
    minibatch: int = 64  # decisions in an update
    reuse: float = 4.0  # how often a decision is drawn, on average
    averaging: float = 0.98  # the share of the averaged weights that outlasts an update
    polish: int = 5  # a graduate stops after this many exams in a row that bring no better policy

    RANGES = Schedule.RANGES | dict.fromkeys(("blame", "caution", "temperature", "reuse"), (0, 1000))


NUMBERS: recipes.Numbers = {
    "model": "sparse", "batch": 4, "rollouts": 4, "restart_after": 0, "calibrate": False, "max_epochs": 10_000,
    "ready": 0.0, "patience": 0, "slack": 0.2, "exam": 100, "final_exam": 1000, "enough_failures": 1000, "rest": 0.2,
    "interval": 5, "replay_failed": 0.5,
}  # fmt: skip
NETWORKS: dict[str, recipes.Numbers] = {
    "sparse": {"depth": 10, "width": 32, "learning_rate": 0.003, "weight_decay": 0.05, "frgr_gamma": 1e-4},
    "looped": {"depth": 10, "calibrate": True, "frgr_gamma": 1e-4},
    "dense": {"calibrate": True, "frgr_gamma": 1e-3},
}


class PlanningTraining(CurriculumTraining):
    """Exams are taken by a moving average of the weights. The policy is the average that did best in one."""

    def __init__(self, config: Any) -> None:
        self._start, self._max_seconds, self._out_of_time = time.monotonic(), config.max_seconds, False
        self.domain, files = read_domain(config.domain), problem_files(config.problems)
        checks.integer("The number of problems", len(files), 1, MOST_PROBLEMS)
        problems = sorted((read_problem(self.domain, file) for file in files), key=_size)
        self.problems = [problem for problem in problems if not problem.is_goal(problem.initial)][: config.examples]
        if not self.problems:
            raise InputError("Every problem starts at its goal, so there is nothing to learn. Give other problems.")
        arities = [symbol.arity for symbol in (*self.domain.signature.predicates, *self.domain.signature.schemas)]
        numbers = {"breadth": max(2, *arities)} | NUMBERS | NETWORKS.get(config.overrides.get("model", "sparse"), {})
        recipe, self.schedule = recipes.split_numbers(numbers | config.overrides, PlanningSchedule)
        self.curriculum = Curriculum(list(_lessons(len(self.problems))), self.schedule, seed=config.seed)
        policy = NetworkPolicy(two_stage(self.domain.signature), recipe, one_step=False)
        policy.origin = {"domain": self.domain.name}
        super().__init__("reinforce", self.domain.name, config, recipe, policy, free=("max_seconds",))
        policy.origin["config"] |= {"domain": None, "problems": None}  # weights are shared, and paths are private
        policy.require_room(max(len(problem.objects) for problem in self.problems), self.schedule.minibatch)
        self._checksum = zlib.crc32(b"".join(file.read_bytes() for file in (config.domain, *files)))
        # Fatal steps have a replay of their own, so that they keep their share of each update as they become rare.
        self._replay, self._fatal = (Replay(self.problems, self.schedule.memory // k) for k in (1, FATAL_SHARE))
        self._plans: dict[int, Plan] = {}  # the shortest so far, by problem
        self._exam: list[Episode] = []
        self._reliable = False  # by the last exam
        self._record, self._stale = [-1, 0], 0  # the best exam's problems solved and steps; the exams since

    def new_learner(self) -> None:
        super().new_learner()
        self._average = copy.deepcopy(self.policy)
        if self._record[0] < 0:  # a restart keeps the best policy so far
            self._best = self.policy.arrays()

    @property
    def done(self) -> bool:
        return (self.curriculum.graduated and self._stale >= self.schedule.polish) or self._out_of_time

    def explore(self) -> tuple[np.ndarray, Iterator[list[Example]]]:
        """Play a batch of problems. Return which episodes succeeded, and the minibatches to learn from."""
        solved, new = [], 0
        for number in self.curriculum.draw(self.recipe.batch)[1]:
            chooser = Chooser(self.policy.network, self.problems[number], keep=True)
            episodes = [self._play(chooser, number)]
            for _ in range(self.recipe.rollouts - 1):  # half branch off the greedy episode, to try its later choices
                start = episodes[0].plan[: self.rng.integers(len(episodes[0].plan) + 1) * self.rng.integers(2)]
                hot = number not in self._plans or len(episodes) == self.recipe.rollouts - 1
                temperature = self.schedule.temperature ** self.rng.random() if hot else 1
                episodes.append(self._play(chooser, number, self._noise(temperature), start))
            solved += [episode.solved for episode in episodes]
            new += self._imitate(chooser, number, episodes) + self._blame(chooser, number, episodes)
        count, size = math.ceil(self.schedule.reuse * new / self.schedule.minibatch), self.schedule.minibatch
        return np.array(solved), (
            self._replay.draw(self.rng, size) + self._fatal.draw(self.rng, size // FATAL_SHARE)
            for _ in range(count)
            if self._in_time()
        )

    def step(self) -> None:
        super().step()
        pairs = zip(self._average.network.parameters(), self.policy.network.parameters(), strict=True)
        with torch.no_grad():
            for average, weights in pairs:
                average.lerp_(weights, max(1 - self.schedule.averaging, 1 / self.tally.updates))

    def _noise(self, temperature: float) -> Noise:
        return lambda count: self.rng.gumbel(0, temperature, count)

    def _in_time(self, share: float = LEARNING_SHARE) -> bool:
        return time.monotonic() < self._start + share * self._max_seconds

    def _play(self, chooser: Chooser, number: int, noise: Noise | None = None, start: Sequence[Action] = ()) -> Episode:
        problem, known = chooser.problem, self._plans.get(number)
        horizon = 2 * len(known) + 10 if known else 60 + 20 * problem.unmet_goals(problem.initial)
        if not known and noise is None:  # a plan may be far longer than its goal
            horizon = max(horizon, 3 * max(map(len, self._plans.values()), default=0))
        return play(
            chooser, math.inf, horizon, noise, start, lambda: self._in_time(LEARNING_SHARE if chooser.keeps else 1)
        )

    def _imitate(self, chooser: Chooser, number: int, episodes: Sequence[Episode]) -> int:
        """Replay the shortest of these plans, or else the best one known. Return how many examples that adds."""
        known = self._plans.get(number)
        plans = [chooser.problem.shorten(episode.plan) for episode in episodes if episode.solved]
        if not (plan := min(plans, key=len, default=known)):
            return 0
        self._plans[number], greedy = min(plan, known or plan, key=len), episodes[0]
        # The shortest plans skirt dead ends by margins that hold only on small problems.
        cautious = self._fatal and self._reliable
        if cautious and greedy.solved and len(greedy.plan) <= self.schedule.caution * len(self._plans[number]):
            plan = greedy.plan
        return self._replay.add(number, plan, chooser, np.ones(len(chooser.decisions(plan))))

    def _blame(self, chooser: Chooser, number: int, episodes: Sequence[Episode]) -> int:
        """Replay the fatal step of the first failed episode, if there is one, against a step that is safe."""
        won, lost = ([episode.plan for episode in episodes if episode.solved == outcome] for outcome in (True, False))

        def finish(start: Plan) -> Plan | None:
            horizon = len(start) + 2 * len(won[0])
            attempts = (
                play(chooser, PATIENCE, horizon, noise, start, self._in_time) for noise in (None, self._noise(1))
            )
            return next((episode.plan for episode in attempts if episode.solved), None)

        if not (won and lost and self.schedule.blame and (plans := fatal_step(lost[0], won, finish))):
            return 0
        if is_harmless(chooser.problem, *plans):
            return 0
        plans = plans[0], plans[1][: len(plans[0])]
        pairs = zip(plans, blame(chooser, *plans), strict=True)
        return sum(self._fatal.add(number, plan, chooser, self.schedule.blame * weights) for plan, weights in pairs)

    def _sample(self) -> AtomBatch:
        problems = [self.problems[number] for number in self.curriculum.sample(recipes.CALIBRATION_INSTANCES)[1]]
        return as_batch([Example(p, Chooser(self.policy.network, p).first(p.initial), 0, 0) for p in problems])

    def _judge(self, task: int, instances: Sequence[int]) -> np.ndarray:
        network = self._average.network
        episodes = [self._play(Chooser(network, self.problems[number]), number) for number in instances]
        self._exam += episodes
        return np.array([episode.solved for episode in episodes])

    def _examine(self, solved: np.ndarray) -> None:
        self._exam, progress = [], self.curriculum.progress
        self._out_of_time, self._polishing = not self._in_time(), progress.graduated
        if self.finished:
            progress.next_exam = 0
        super()._examine(solved)
        if self._exam:
            lengths = [len(episode.plan) for episode in self._exam if episode.solved]
            self._reliable = len(lengths) >= RELIABLE * len(self._exam)
            record = [len(lengths), 0 if self._fatal else -sum(lengths)]
            self._stale = 0 if (record[0], record[1] / 0.99) > tuple(self._record) else self._stale + 1
            if record >= self._record:
                self._record, self._best = record, self._average.arrays()
            progress.next_exam = progress.batches + self.schedule.interval + int(self.schedule.rest * len(self._exam))

    def _note(self, exam: Exam) -> None:
        if not self._polishing:
            super()._note(exam)

    def _save_weights(self) -> None:
        self.run.save_weights(self._best, self.policy.description())

    def _state(self) -> dict[str, Any]:
        weights = {"average": self._average.arrays(), "best": self._best, "record": self._record, "stale": self._stale}
        plans = {
            "plans": pack(list(self._plans.items())),
            "replays": {"plans": self._replay.state_dict(), "fatal": self._fatal.state_dict()},
        }
        return super()._state() | weights | plans | {"reliable": self._reliable, "checksum": self._checksum}

    def _restore(self, state: Mapping[str, Any]) -> None:
        if state["checksum"] != self._checksum:
            raise InputError(
                "The domain or the problems have changed since this run. Leave out --resume to start anew."
            )
        super()._restore(state)
        self._resumed_graduate = False  # the saved weights are always the best so far
        self._average.load_arrays(state["average"])
        self._best, self._record, self._stale = state["best"], state["record"], state["stale"]
        self._plans, self._reliable = dict(unpack(state["plans"], self.problems)), state["reliable"]
        for name, replay in {"plans": self._replay, "fatal": self._fatal}.items():
            replay.load_state_dict(state["replays"][name], lambda each: Chooser(self._average.network, each, True))

    def finish(self) -> dict[str, Any]:
        graduated, solved = self.curriculum.graduated, max(self._record[0], 0)
        outcome = "Graduated" if graduated else "Did not graduate"
        self._end_training(f"{outcome}, with {solved} of {len(self.problems)} problems solved", True)
        draw_curve(self.run.path, self.domain.name)
        first = {"domain": self.domain.name, "graduated": graduated, "lesson": self.curriculum.lesson}
        first |= {"problems": len(self.problems), "solved": solved}
        return self._summarise(first | {"recipe": asdict(self.recipe) | asdict(self.curriculum.schedule)}, {})


def _size(problem: Problem) -> int:
    return len(problem.objects) + problem.unmet_goals(problem.initial)


def _lessons(problems: int) -> Iterator[list[int]]:
    """Each holds the one before."""
    count = FIRST_LESSON
    while count < problems:
        yield list(range(count))
        count = math.ceil(GROWTH * count)
    yield list(range(problems))
