"""The curriculum in a Stable-Baselines3 run. A rollout is one of its batches, and each lesson is padded to one size."""

import copy
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from agents.evaluation.playing import passes
from agents.sb3.origin import origin_of
from agents.sb3.reflection import OutcomesCallback
from agents.training.recipes import Recipe, curriculum_for, recipe_for
from curricula import Curriculum, Exam, Schedule
from frgr_gym import Episodes, InputError, SequentialTask, State, Task
from frgr_gym.core.state import batch_size, select
from frgr_gym.support import checks
from frgr_gym.vector import TaskVectorEnv
from frgr_gym.wrappers import PadObjects
from frgr_gym.wrappers.adapter import Adapter, VectorAdapter
from frgr_gym.wrappers.padding import Padding


class CurriculumCallback(OutcomesCallback):
    """Plays the curriculum's instances in the model's environments, holds its exams, and ends `learn` at graduation.

    The environments come from `make_vec_env(..., pad_to=N)`. Without a `curriculum` it makes the one that our own agent
    would use, with lessons up to N; the keywords replace numbers of its `Schedule`.
    """

    def __init__(self, curriculum: Curriculum | None = None, **schedule: Any) -> None:
        super().__init__()
        if curriculum is not None and (schedule or not isinstance(curriculum, Curriculum)):
            raise InputError("Give CurriculumCallback either a Curriculum or keywords for its Schedule.")
        for name in schedule:
            checks.choice("number of a Schedule", name, [spec.name for spec in fields(Schedule)])
        self._schedule, self.solved = schedule, []
        self.exams: list[Exam] = []
        if curriculum is not None:
            self.curriculum = curriculum

    def _init_callback(self) -> None:
        if not isinstance(self.model, OnPolicyAlgorithm):
            raise InputError(f"CurriculumCallback is for MaskablePPO, PPO and A2C; got {type(self.model).__name__}.")
        self._padded, self._size, self._outer = _find_padding(getattr(self.training_env.unwrapped, "envs", None))
        envs = self._padded.env
        self._own = envs.replaces if isinstance(envs, _LessonEnvs) else envs  # after an interrupted `learn`
        self._padded.wrap(self._own)
        env, arguments, task = origin_of(self.training_env)
        if not isinstance(task, SequentialTask):
            raise InputError(f"{task.name} is a one-step task, which has no lessons. Leave out CurriculumCallback.")
        if not hasattr(self, "_chance"):  # for a task's `move`, in lessons and exams
            self._chance = np.random.default_rng(self.model.seed).spawn(1)[0]
        if not hasattr(self, "curriculum"):
            _, schedule = recipe_for(task, overrides={"last": self._size, **self._schedule})
            seed = int(np.random.default_rng(self.model.seed).integers(2**63))
            self.curriculum = curriculum_for(env, task, schedule, arguments, seed, "fast")
        lesson, last = self.curriculum.task, self.curriculum.schedule.last
        if last > self._size or (lesson.name, lesson.predicates) != (task.name, task.predicates):
            raise InputError(
                f"The curriculum teaches {lesson.name} up to n = {last}, and the environments play {task.name} padded "
                f"to {self._size}. Make both with the same task and arguments, and with pad_to={last}."
            )

    def _on_rollout_start(self) -> None:
        # Here, after the update, so that an exam or a rollback leaves the weights that the next rollout plays with.
        if self.solved and not self.curriculum.graduated:
            _, exam = self.curriculum.review(self.solved, self._judge, self._snapshot, self._roll_back)
            self.exams += [exam] if exam else []
        super()._on_rollout_start()
        task, starts = self.curriculum.draw(self.training_env.num_envs)
        envs = self._padded.env
        if isinstance(envs, _LessonEnvs) and envs.task is task:
            envs.instances.waiting = starts
        else:
            envs = _LessonEnvs(task, _LessonInstances(self.curriculum, task, starts), self._own)
            envs.np_random = self._chance
            self._switch(envs)

    def _on_step(self) -> bool:
        return super()._on_step() and not self.curriculum.graduated

    def _on_rollout_end(self) -> None:
        self.logger.record("curriculum/lesson", self.curriculum.lesson)

    def _on_training_end(self) -> None:
        self._switch(self._own)

    def _snapshot(self) -> dict[str, Any]:
        return copy.deepcopy(self.model.get_parameters())

    def _roll_back(self, snapshot: dict[str, Any]) -> None:
        self.model.set_parameters(copy.deepcopy(snapshot))  # an optimiser goes on to change the tensors that it loads

    def _switch(self, envs: VectorEnv) -> None:
        """Between rollouts, when the returns of the episodes that this cuts short have been bootstrapped."""
        self._padded.wrap(envs)
        self.model._last_obs = self.training_env.reset()  # type: ignore[assignment]
        self.model._last_episode_starts = np.ones(envs.num_envs, bool)

    def _judge(self, task: Task, starts: State) -> np.ndarray:
        assert isinstance(task, SequentialTask)
        padding = Padding(task, self._size)

        def choose(episodes: Episodes) -> np.ndarray:
            legal = episodes.mask()
            observations, masks = padding.observation(episodes.observe()), padding.spread(legal).view(bool)
            for adapter in self._outer:
                observations = adapter.observation(observations, {"action_mask": masks})
            given: dict[str, Any] = {"action_masks": masks} if self.locals.get("use_masking") else {}
            actions = padding.sources[self.model.predict(observations, deterministic=True, **given)[0]]
            return np.where(actions < 0, legal.argmin(axis=1), actions)

        return passes(choose, task, starts, self._chance, Recipe.exam_attempts)


def _find_padding(envs: Any) -> tuple[VectorAdapter, int, list[Adapter]]:
    """The wrapper that pads, the n that it pads to, and the adapters that come after it."""
    outer: list[Adapter] = []
    while isinstance(envs, VectorWrapper):
        if isinstance(envs, VectorAdapter):
            if isinstance(envs.adapter, PadObjects):
                return envs, envs.adapter.padding.padded.n, outer
            outer.insert(0, envs.adapter)
        envs = envs.env
    raise InputError("A curriculum needs room for its last lesson. Use agents.sb3.make_vec_env(..., pad_to=10).")


class _LessonInstances:
    """Stands in for a vector environment's own source of instances."""

    def __init__(self, curriculum: Curriculum, task: Task, waiting: State) -> None:
        self._curriculum, self._task, self.waiting = curriculum, task, waiting
        self._batch = batch_size(waiting)

    def seed(self, row: int, seed: int | None) -> None:
        """The curriculum has a seed of its own."""

    def take(self, rows: np.ndarray) -> State:
        while batch_size(self.waiting) < len(rows):
            task, starts = self._curriculum.draw(self._batch)
            if task is self._task:  # with a window of lessons, a batch may be of another
                self.waiting = starts
        taken, self.waiting = select(self.waiting, slice(len(rows))), select(self.waiting, slice(len(rows), None))
        return taken


class _LessonEnvs(TaskVectorEnv):
    def __init__(self, task: Task, instances: _LessonInstances, replaces: VectorEnv) -> None:
        super().__init__(task, replaces.num_envs, AutoresetMode.SAME_STEP, replaces.render_mode)
        self.instances = self.prefetcher = instances  # type: ignore[assignment]
        self.replaces, self.spec = replaces, replaces.spec
