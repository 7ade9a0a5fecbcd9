import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import frgr_gym
from frgr_gym import InputError
from frgr_gym.env import TaskEnv
from frgr_gym.wrappers import FlatObservation, FloatObservation, MaskInObservation, PadObjects
from tests.frgr_gym.cases import every_sequential_case
from tests.frgr_gym.test_vector import assert_agree

WRAPPERS = {
    "float": FloatObservation,
    "flat": FlatObservation,
    "mask": MaskInObservation,
    "pad": partial(PadObjects, n=6),
    "tianshou": lambda env: MaskInObservation(FlatObservation(env), "mask", "obs"),
    "all": lambda env: FlatObservation(FloatObservation(MaskInObservation(PadObjects(env, 5), observation_key="o"))),
}
CASES = [(name, wrapper) for name in ("Path", "BlocksWorld") for wrapper in WRAPPERS]
CASES += [(name, wrapper) for name in ("IsUncle", "AdjacentToRed") for wrapper in ("float", "flat", "pad")]
every_wrapper = pytest.mark.parametrize(
    ("id", "wrap"), [(f"frgr/{n}-v0", WRAPPERS[w]) for n, w in CASES], ids=map(str, CASES)
)


def play(env, steps):
    env.action_space.seed(0)
    record = []
    for step in range(steps):
        record.append(env.step(env.expert_action() if step % 3 else env.action_space.sample()))
        if record[-1][2] or record[-1][3]:
            record.append(env.reset())
    return record


@every_wrapper
@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped")
def test_a_wrapped_environment_passes_the_checker_and_can_be_made_from_its_spec(id, wrap):
    env = wrap(gym.make(id, n=4))
    check_env(env, skip_render_check=True, skip_close_check=True)
    assert data_equivalence(gym.make(env.spec).reset(seed=1), env.reset(seed=1), exact=True)


@every_wrapper
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_wrapped_vector_agrees_with_wrapped_single_environments(id, wrap, mode):
    native = wrap(gym.make_vec(id, 3, n=4, autoreset_mode=mode))
    sync = gym.make_vec(id, 3, "sync", {"autoreset_mode": mode}, [wrap], n=4)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert_agree(native.reset(seed=0), sync.reset(seed=0))
    native.action_space.seed(0)
    for step in range(40):
        assert np.array_equal(native.action_masks(), sync.call("action_masks"))
        actions = native.expert_action() if step % 3 else native.action_space.sample()
        assert_agree(native.step(actions), sync.step(actions))


@every_wrapper
def test_copies_and_reseeded_environments_play_alike(id, wrap):
    env, fresh = wrap(gym.make(id, n=4)), wrap(gym.make(id, n=4))
    env.reset(seed=0)
    play(env, 2)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    record = play(env, 20)
    assert all(data_equivalence(play(twin, 20), record, exact=True) for twin in twins)
    assert data_equivalence([env.reset(seed=0), play(env, 9)], [fresh.reset(seed=0), play(fresh, 9)], exact=True)


def test_a_wrapped_vector_pickles():
    envs = WRAPPERS["all"](gym.make_vec("frgr/Path-v0", 2, n=4))
    envs.reset(seed=0)
    twin, actions = pickle.loads(pickle.dumps(envs)), envs.expert_action()
    assert_agree(twin.step(actions), envs.step(actions))


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_truncation_stays_truncation(wrap):
    env = wrap(gym.make("frgr/Sorting-v0", n=4, horizon=2))
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_the_forms_hold_the_same_facts():
    env = gym.make("frgr/Path-v0")
    plain, info = env.reset(seed=0)
    flat, floats = FlatObservation(env).reset(seed=0)[0], FloatObservation(env).reset(seed=0)[0]
    assert flat.dtype == np.float32 and np.array_equal(flat, gym.spaces.flatten(env.observation_space, plain))
    assert data_equivalence(floats, {key: x.astype(np.float32) for key, x in plain.items()}, exact=True)
    mask = info["action_mask"].astype(bool)
    assert data_equivalence(MaskInObservation(env).reset(seed=0)[0], plain | {"action_mask": mask})
    assert data_equivalence(WRAPPERS["tianshou"](env).reset(seed=0)[0], {"obs": flat, "mask": mask})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_mask_in_an_observation_is_never_stale(mode):
    envs = MaskInObservation(PadObjects(gym.make_vec("frgr/Path-v0", 8, n=6, autoreset_mode=mode), 8))
    envs.reset(seed=0)
    for _ in range(12):
        batch, *_, info = envs.step(envs.expert_action())
        finals = [final for final in info.get("final_obs", ()) if final is not None]
        for seen in [*gym.vector.utils.iterate(envs.observation_space, batch), *finals]:
            assert np.array_equal(seen["action_mask"], seen["binary"][seen["unary"][:, 0].argmax(), :, 0])


@every_sequential_case
def test_padding_has_the_larger_tasks_spaces_and_plays_the_smaller_task(id, arguments):
    small, large = (gym.make(id, n=n, horizon=99, **arguments).unwrapped for n in (4, 7))
    env = PadObjects(gym.make(id, n=4, horizon=99, **arguments), 7)
    assert env.action_space == large.action_space
    assert all(env.observation_space[key] == space for key, space in large.observation_space.items())
    (padded, info), (plain, _) = env.reset(seed=0), small.reset(seed=0)
    things, room = small.task.things, large.task.things
    real = [world * room + thing for world in range(small.worlds) for thing in range(things)]
    assert padded["present"].nonzero()[0].tolist() == real
    assert np.array_equal(padded["binary"][np.ix_(real, real)], plain["binary"])
    assert padded["binary"].sum() == plain["binary"].sum()
    for action, allowed in enumerate(info["action_mask"]):
        named = np.unravel_index(action, (room,) * small.action_arity)
        after, *outcome, report = copy.deepcopy(env).step(action)
        assert report["valid_action"] == allowed == env.action_masks()[action]
        if max(named) < things:
            expected = copy.deepcopy(small).step(np.ravel_multi_index(named, (things,) * small.action_arity))
            assert np.array_equal(after["binary"][np.ix_(real, real)], expected[0]["binary"])
            assert tuple(outcome) == expected[1:4]
        else:
            assert not allowed and outcome == [-0.01, False, False] and data_equivalence(after, padded)


def test_atoms_that_name_padding_are_not_scored():
    env = PadObjects(gym.make("frgr/IsGrandparent-v0", n=8), 9)
    env.reset(seed=0)
    right = env.expert_action().reshape(9, 9)
    noisy = right.copy()
    noisy[8], noisy[:, 8] = 1, 1
    assert np.array_equal(env.action_masks().reshape(9, 9, 2).all(axis=2), noisy == right)
    _, reward, _, _, info = env.step(noisy.ravel())
    assert reward == 1 and np.array_equal(info["target"], right.ravel())


def test_naming_padding_is_refused_where_no_action_is_illegal():
    class Lenient(type(frgr_gym.make_task("Sorting"))):
        def mask(self, state):
            return np.ones_like(super().mask(state))

    env = PadObjects(TaskEnv(Lenient, n=3), 4)
    env.reset(seed=0)
    with pytest.raises(InputError, match="names padding"):
        env.step(15)


def test_bad_input_is_explained():
    env, question = gym.make("frgr/Sorting-v0", n=4), gym.make("frgr/HasFather-v0", n=4)
    for make, message in [
        *((partial(PadObjects, env, n), "n must be an integer from 4") for n in (3, -1, 4.5, None, 10**9)),
        (lambda: PadObjects(gym.make_vec("frgr/Sorting-v0", 4096), 1000), "limit is 512 MiB"),
        (lambda: PadObjects(FlatObservation(env), 5), "before any wrapper"),
        (lambda: PadObjects(gym.make("CartPole-v1"), 5), "needs a frgr_gym environment"),
        (lambda: FloatObservation("frgr/Sorting-v0"), "what gym.make"),
        (lambda: FlatObservation(gym.make("CartPole-v1")), "from 0 to 1"),
        (lambda: MaskInObservation(question), "Only a sequential task"),
        (lambda: MaskInObservation(env, "binary"), "another mask_key"),
        (lambda: MaskInObservation(env, None), "must be strings"),
        (lambda: MaskInObservation(gym.make("CartPole-v1")).reset(), "does not give"),
    ]:
        with pytest.raises(InputError, match=message):
            make()
    for padded in (PadObjects(env, 5), PadObjects(question, 5), PadObjects(gym.make_vec("frgr/Path-v0", 2, n=4), 5)):
        padded.reset(seed=0)
        for action in (-1, 25, 0.5, None, True, "1", [], [4, 4, 4], [[0], [0, 1]]):
            with pytest.raises(InputError, match="action"):
                padded.step(action)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_masks_and_the_expert_pass_through_gymnasiums_own_vector_environments(mode):
    inner = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("frgr/Sorting-v0", 2, mode, n=4))
    envs, native = FloatObservation(MaskInObservation(inner)), gym.make_vec("frgr/Sorting-v0", 2, n=4)
    envs.reset(seed=0), native.reset(seed=0)
    assert data_equivalence(envs.action_masks(), native.action_masks())
    assert data_equivalence(envs.expert_action(), native.expert_action())
    envs.close()
