import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

from agents.evaluation import scoring
from agents.sb3 import CurriculumCallback, FRGRCallback, TaskVecEnv, logic_model, make_vec_env
from curricula import Curriculum, Schedule, Verdict
from frgr_gym import InputError, make_task
from frgr_gym.wrappers import FlatObservation, MaskInObservation, PadObjects

QUICK = {"first": 3, "interval": 2, "exam": 16, "final_exam": 64}


class Watcher(BaseCallback):
    """Notes the sizes in each rollout's buffer."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        (size,) = np.unique(self.model.rollout_buffer.observations["present"].sum(axis=-1))
        self.sizes.append(size)


@pytest.mark.parametrize(("algorithm", "masks"), [(MaskablePPO, False), (PPO, True), (A2C, False)])
def test_the_lessons_grow_and_learning_stops_with_the_weights_that_graduated(algorithm, masks):
    envs = make_vec_env("Sorting", pad_to=5, mask_in_observation=masks)
    model, lessons, watcher = logic_model(algorithm, envs, seed=0), CurriculumCallback(**QUICK), Watcher()
    model.learn(20_000, callback=[lessons, watcher])
    assert watcher.sizes == sorted(watcher.sizes) and set(watcher.sizes) == {3, 4, 5}
    assert lessons.exams[-1].verdict is Verdict.GRADUATED and model.num_timesteps < 20_000
    assert scoring.score(model.policy.greedy, make_task("Sorting", n=5), 50, 0)["success_rate"] > 0.95
    weights = model.policy.parameters_to_vector()
    assert np.array_equal(model.learn(1000, callback=lessons).policy.parameters_to_vector(), weights)


def test_a_given_curriculum_supplies_every_instance_for_a_stock_policy_too():
    schedule = Schedule(first=4, last=6, window=2, interval=1, ready=0.0, slack=1.0, exam=4, final_exam=64)
    curriculum, envs = Curriculum("Sorting", schedule, examples=3), make_vec_env("Sorting", 4, pad_to=7)
    model, watcher, seen = PPO("MultiInputPolicy", envs, n_steps=16, n_epochs=1, seed=0), Watcher(), set()

    def note(*_):
        seen.update(tuple(instance["values"]) for instance in envs.get_attr("instance"))
        return True

    curriculum.progress.lesson = 5
    model.learn(640, callback=[CurriculumCallback(curriculum), watcher, ConvertCallback(note)])
    assert len(seen) == len(set(watcher.sizes)) > 1  # one example for each lesson
    assert envs.reset()["present"].all()  # and afterwards the environments are the user's own again


def test_exams_show_the_policy_its_own_form_of_observation():
    envs = gym.make_vec("frgr/Sorting-v0", 4, n=3, autoreset_mode="SameStep")
    envs = TaskVecEnv(FlatObservation(MaskInObservation(PadObjects(envs, 3))))
    lessons = CurriculumCallback(first=2, interval=1, ready=0.0)
    MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, seed=0, device="cpu").learn(128, callback=lessons)
    assert lessons.exams[0].verdict is Verdict.PROMOTED  # at n = 2, every legal swap sorts


def test_a_failed_exam_is_replayed_and_the_tasks_arguments_are_kept():
    envs = make_vec_env("BlocksWorld", 4, pad_to=6, encoding="relational", horizon=3)
    lessons = CurriculumCallback(first=6, interval=1, ready=0.0, rest=1.0, pool=1, replay_failed=1.0)
    model, seen = logic_model(MaskablePPO, envs, n_steps=16, seed=0, policy_kwargs={"depth": 2}), []
    model.learn(128, callback=[lessons, ConvertCallback(lambda *_: seen.append(envs.get_attr("instance")) or True)])
    assert [exam.verdict for exam in lessons.exams] == [Verdict.FAILED]
    assert seen[0].count(seen[0][0]) == 1 and seen[-1].count(seen[-1][0]) == 4
    assert max(episode["l"] for episode in model.ep_info_buffer) == 3


@pytest.mark.parametrize("stock", [False, True])
def test_frgr_mines_failures_and_its_penalty_moves_the_weights(stock):
    def run(**options):
        envs, settings = make_vec_env("Sorting", 4, n=6, horizon=2), {"n_steps": 16, "n_epochs": 2, "seed": 0}
        model = PPO("MultiInputPolicy", envs, **settings) if stock else logic_model(PPO, envs, **settings)
        callback = FRGRCallback(**options) if options else None
        return model.learn(192, callback=callback), callback

    (plain, _), (idle, _), (model, callback) = run(), run(tau=2, gamma=0.0), run(tau=2)
    assert np.array_equal(plain.policy.parameters_to_vector(), idle.policy.parameters_to_vector())
    assert not np.array_equal(plain.policy.parameters_to_vector(), model.policy.parameters_to_vector())
    assert all(name.startswith("actor.machine") != stock for name, _, _ in callback.frgr.pattern)
    model.learn(64).learn(64, callback=callback)
    assert (callback.frgr.summary()["failures"], callback.frgr.summary()["minings"]) == (8, 4)


def test_frgr_counts_no_failure_where_every_episode_is_solved():
    callback = FRGRCallback()
    logic_model(MaskablePPO, make_vec_env("Sorting", n=2)).learn(256, callback=callback)
    assert callback.frgr.summary()["failures"] == 0


def test_bad_input_is_explained():
    padded = make_vec_env("Sorting", 2, pad_to=5)
    for env, callback, message in [
        (make_vec_env("Sorting", 2), CurriculumCallback(), "pad_to"),
        (gym.make("frgr/Sorting-v0"), CurriculumCallback(), "pad_to"),
        (make_vec_env("HasFather", 2, pad_to=5), CurriculumCallback(), "one-step"),
        (padded, CurriculumCallback(last=6), "pad_to=6"),
        (padded, CurriculumCallback(Curriculum("Path", Schedule(last=5))), "teaches Path"),
        (padded, CurriculumCallback(exam=-1), "exam must"),
        (padded, FRGRCallback(tau=0), "tau must"),
    ]:
        with pytest.raises(InputError, match=message):
            PPO("MultiInputPolicy", env, n_steps=64).learn(1, callback=callback)
    for callback in (CurriculumCallback(), FRGRCallback()):
        with pytest.raises(InputError, match="got DQN"):
            DQN("MultiInputPolicy", padded, buffer_size=10).learn(1, callback=callback)
    with pytest.raises(InputError, match="either a Curriculum"):
        CurriculumCallback("Sorting")
    with pytest.raises(InputError, match="Did you mean exam"):
        CurriculumCallback(exams=1)
    with pytest.raises(InputError, match="is_success"):
        PPO("MlpPolicy", "CartPole-v1", device="cpu").learn(500, callback=FRGRCallback())


def test_a_demoted_model_goes_back_to_the_weights_that_passed():
    lessons, seen = CurriculumCallback(first=2, interval=1, ready=0.0, rest=1.0, patience=2), []
    model = logic_model(MaskablePPO, make_vec_env("Sorting", 4, pad_to=6), n_steps=16, seed=0)

    def fail_after_the_first_lesson(*_):
        seen.append((lessons.curriculum.lesson, model.policy.parameters_to_vector()))
        if lessons.curriculum.lesson > 2:
            lessons.solved[:] = [False]
        return True

    lessons._judge = lambda task, starts: np.full(len(starts["values"]), task.n == 2)
    model.learn(256, callback=[lessons, ConvertCallback(fail_after_the_first_lesson)])
    (_, _), (second, passed), (third, later), (fourth, demoted) = seen[::16]
    assert (second, third, fourth) == (3, 3, 2)
    assert np.array_equal(demoted, passed) and not np.array_equal(later, passed)
