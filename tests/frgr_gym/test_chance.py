"""Tasks with chance, with random numbers of their own, and with state outside the State."""

import io
import random
import warnings

import numpy as np
import pytest
from PIL import Image

from frgr_gym import Episodes, InputError, make_task
from frgr_gym.core.state import copy_of
from frgr_gym.env import TaskEnv
from frgr_gym.registry import build_task
from frgr_gym.rendering.gif import episode_gif
from frgr_gym.tasks.sorting import Sorting
from tests.frgr_gym.cases import Lamps, Slippery

MODULE_RNG = np.random.default_rng()
OWN_NUMBERS = {
    "np.random": lambda task, count: np.random.random(count),  # noqa: NPY002
    "random": lambda task, count: np.array([random.random() for _ in range(count)]),
    "on self": lambda task, count: task.rng.random(count),
    "in the module": lambda task, count: MODULE_RNG.random(count),
    "a new generator": lambda task, count: np.random.default_rng().random(count),
}


def with_own_numbers(source, slip):
    class Own(Lamps):
        rng = np.random.default_rng()

        def move(self, state, rows, actions):
            state["lit"][rows, actions] = OWN_NUMBERS[source](self, len(rows)) < slip

    return Own


def steps_to_solve(env, seed):
    env.reset(seed=seed)
    return next(step for step in range(1, 100) if env.step(env.expert_action())[2])


def test_a_seed_fixes_the_outcomes_of_moves():
    env = TaskEnv(Slippery)
    steps = [steps_to_solve(env, seed) for seed in range(200)]
    assert steps[:20] == [steps_to_solve(env, seed) for seed in range(20)]
    assert np.mean(steps) == pytest.approx(6, abs=0.5)


def test_episodes_draw_from_one_generator_or_from_one_each():
    task = build_task(Slippery, {})
    starts = task.generate(np.random.default_rng(0), 50)
    shared = Episodes(task, starts, np.random.default_rng(1))
    shared.step(shared.expert())
    assert np.array_equal(shared.state["lit"][:, 0], np.random.default_rng(1).random(50) < 0.5)
    each = Episodes(task, starts, [np.random.default_rng(seed) for seed in range(50)])
    each.keep(np.arange(50) >= 30)
    each.step(each.expert())
    assert each.state["lit"][:, 0].tolist() == [np.random.default_rng(seed).random() < 0.5 for seed in range(30, 50)]


def test_the_effect_of_a_schema_can_take_the_generator(gripper):
    class Clumsy(gripper):
        def move_effect(self, s, rows, origin, to, rng):
            s["at_robby"][rows, origin] = stays = rng.random(len(rows)) < 0.5
            s["at_robby"][rows, to] = ~stays

    task = build_task(Clumsy, {"n": 1})
    starts = task.generate(np.random.default_rng(0), 50)
    episodes = Episodes(task, starts, np.random.default_rng(1))
    episodes.step(episodes.mask().argmax(axis=1))
    stayed = (episodes.state["at_robby"] == starts["at_robby"]).all(axis=1)
    assert np.array_equal(stayed, np.random.default_rng(1).random(50) < 0.5) and not gripper().stochastic


def test_only_our_own_tasks_and_those_that_say_so_count_as_deterministic():
    assert make_task("Sorting").deterministic and not make_task("Sorting").stochastic
    assert not any(kind().deterministic for kind in (Lamps, Slippery, type("Mine", (Sorting,), {})))
    assert build_task(type("Sure", (Lamps,), {"deterministic": True}), {}).deterministic
    for kind, message in ((Slippery, "take `rng`"), (with_own_numbers("random", 0.5), "different outcomes")):
        with pytest.raises(InputError, match=message):
            for _ in range(5):  # a trial can repeat by chance
                build_task(type("Sure", (kind,), {"deterministic": True}), {})


@pytest.mark.parametrize("source", OWN_NUMBERS)
def test_own_random_numbers_are_accepted_with_advice(source):
    with pytest.warns(UserWarning, match="Take every random number from the argument `rng`"):
        tasks = [build_task(with_own_numbers(source, 0.5), {}) for _ in range(5)]
    assert not any(task.deterministic or task.stochastic for task in tasks)


class Fuel(Lamps):
    def draw(self, rng, count):
        self.fuel = np.full(count, 1000)
        return super().draw(rng, count)

    def move(self, state, rows, actions):
        self.fuel[rows] -= 1
        state["lit"][rows, actions] = self.fuel[rows] < 0


class EveryOther(Lamps):
    calls = 0

    def move(self, state, rows, actions):
        type(self).calls += 1
        state["lit"][rows, actions] = self.calls % 4 != 0


class Secret(Lamps):
    def draw(self, rng, count):
        self.lamp = int(rng.integers(self.n))
        return super().draw(rng, count)

    def solved(self, state):
        return ~state["lit"][:, self.lamp]


class Tiring(Lamps):
    moves = 0

    def move(self, state, rows, actions):
        self.moves += 1
        state["lit"][rows, actions] = self.moves > 500


@pytest.mark.parametrize(("kind", "name"), [(Fuel, "fuel"), (EveryOther, "calls"), (Secret, "lamp"), (Tiring, "moves")])
def test_state_outside_the_state_is_refused(kind, name):
    with pytest.raises(InputError, match=f"keeps part of its episodes in self.{name}"):
        TaskEnv(kind)


def test_a_counter_or_a_cache_that_changes_no_outcome_is_accepted():
    class Counted(Slippery):
        moves, cache = 0, {}

        def move(self, state, rows, actions, rng):
            self.moves += 1
            self.cache[self.moves] = lambda: None
            super().move(state, rows, actions, rng)

    with warnings.catch_warnings(action="error"):
        assert steps_to_solve(TaskEnv(Counted), 0) == steps_to_solve(TaskEnv(Slippery), 0)


def test_a_video_shows_the_episode_that_happened():
    env = TaskEnv(Slippery, "rgb_array")
    env.reset(seed=1)
    start, actions, states, frames = copy_of(env.state), [], [], []
    while not env.task.solved(env.state)[0]:
        actions.append(env.expert_action())
        env.step(actions[-1])
        states.append(copy_of(env.state))
        frames.append(env.render())
    film = Image.open(io.BytesIO(episode_gif(env.task, start, actions, states)))
    assert len(actions) > env.n
    for step, frame in enumerate(frames, 1):
        film.seek(step)
        assert np.abs(np.array(film.convert("RGB"), int) - frame).mean() < 0.1
    with pytest.raises(InputError, match="cannot be replayed"):
        episode_gif(env.task, start, actions)
