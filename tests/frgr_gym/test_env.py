import copy
import hashlib
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from frgr_gym import InputError
from tests.frgr_gym.cases import IDS, every_case, every_sequential_case, make, play

# A seed gives the same instances for as long as the id is -v0. If these change, the ids need a new version.
CHECKSUMS = {
    "frgr/Sorting-v0": "58ee45e8aa9c",
    "frgr/Path-v0": "a56b53594edb",
    "frgr/BlocksWorld-v0": "b97c1f209f58",
    "frgr/HasFather-v0": "1aa8189c3238",
    "frgr/HasSister-v0": "1aa8189c3238",
    "frgr/IsGrandparent-v0": "1aa8189c3238",
    "frgr/IsUncle-v0": "1aa8189c3238",
    "frgr/IsMGUncle-v0": "1aa8189c3238",
    "frgr/OutDegree-v0": "d23afc92ca02",
    "frgr/1-OutDegree-v0": "d23afc92ca02",
    "frgr/2-OutDegree-v0": "d23afc92ca02",
    "frgr/Connectivity-v0": "d23afc92ca02",
    "frgr/4-Connectivity-v0": "d23afc92ca02",
    "frgr/6-Connectivity-v0": "140b53d8ed33",
    "frgr/AdjacentToRed-v0": "ff1fee85cacf",
}


def checksum(id):
    env, instances = gym.make(id), []
    for seed in (0, 1, *[None] * 80):
        env.reset(seed=seed)
        instances.append(env.unwrapped.instance)
    return hashlib.sha256(json.dumps(instances).encode()).hexdigest()[:12]


@pytest.mark.parametrize("id", IDS)
def test_a_seed_gives_the_stored_instances(id):
    assert checksum(id) == CHECKSUMS[id]


@every_case
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(id, arguments):
    check_env(make(id, **arguments))


@every_case
def test_sb3s_checker_passes_and_stock_ppo_trains(id, arguments, recwarn):
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env

    recwarn.clear()
    check_env(gym.make(id, **arguments))
    assert not recwarn.list
    env = gym.make(id, n=4, **arguments)
    model = PPO("MultiInputPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0, device="cpu")
    before = model.policy.action_net.weight.detach().clone()
    model.learn(32)
    assert not model.policy.action_net.weight.equal(before)
    assert len(model.ep_success_buffer)


@pytest.mark.parametrize("name", ["Path", "HasFather"])
def test_maskable_ppo_takes_the_masks(name):
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MultiInputPolicy", make(name, n=4), n_steps=16, batch_size=16, n_epochs=1, device="cpu")
    assert model.learn(16).num_timesteps == 16


@every_case
def test_the_attributes_describe_the_spaces(id, arguments):
    env = make(id, n=np.int64(7), **arguments)
    observation, info = env.reset(seed=np.int64(0))
    things = observation["binary"].shape[0] // env.worlds
    assert env.action_space.n == things**env.action_arity
    assert {key: array.shape[-1] for key, array in observation.items()} == {
        key: len(names) for key, names in env.predicates.items()
    }
    assert "target" not in info
    _, reward, terminated, truncated, info = env.step(env.expert_action())
    assert [type(x) for x in (reward, terminated, truncated, info["is_success"])] == [float, bool, bool, bool]


@every_case
@pytest.mark.parametrize("n", [2, 3, 10, 50])
def test_the_expert_solves_everything(id, arguments, n):
    env = make(id, n=n, **arguments)
    for seed in range(10):
        env.reset(seed=seed)
        terminated = False
        while not terminated:
            _, reward, terminated, truncated, info = env.step(env.expert_action())
            assert info.get("valid_action", True) and not truncated
        assert reward == 1 and info["is_success"]


@every_case
def test_an_instance_survives_json(id, arguments):
    env, other = make(id, **arguments), make(id, **arguments)
    first = env.reset(seed=3)
    instance = json.loads(json.dumps(env.instance))
    assert data_equivalence(other.reset(options={"instance": instance}), first, exact=True)
    action = env.expert_action()
    assert data_equivalence(other.step(action), env.step(action), exact=True)
    assert other.instance == env.instance == instance


@every_case
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_plays_on_alike(id, arguments, clone):
    env = gym.make(id, n=5, **arguments)
    env.reset(seed=0)
    play(env, 4)
    twin = clone(env)
    assert data_equivalence(play(env, 60), play(twin, 60), exact=True)


@every_case
def test_a_seeded_reset_forgets_the_past(id, arguments):
    used, fresh = make(id, n=5, **arguments), make(id, n=5, **arguments)
    used.reset(seed=1)
    play(used, 50)
    assert data_equivalence([used.reset(seed=1), play(used, 50)], [fresh.reset(seed=1), play(fresh, 50)], exact=True)


@every_case
def test_writing_to_what_was_returned_changes_nothing(id, arguments):
    env, untouched = make(id, n=5, **arguments), make(id, n=5, **arguments)
    result = env.reset(seed=0)
    untouched.reset(seed=0)
    for _ in range(20):
        for array in (*result[0].values(), *result[-1].values(), env.action_masks(), env.expert_action()):
            if isinstance(array, np.ndarray):
                array[...] = 1
        results = play(env, 1)
        assert data_equivalence(results, play(untouched, 1), exact=True)
        result = results[-1]


@every_case
def test_refused_input_leaves_the_episode_as_it_was(id, arguments):
    env, untouched = gym.make(id, n=6, **arguments), gym.make(id, n=6, **arguments)
    with pytest.raises(InputError):
        env.reset(options={"instance": {}})
    env.reset(seed=0)
    untouched.reset(seed=0)
    count = env.action_space.n
    for action in (-1, count, 2**70, 0.5, None, "1", True, [[0], [0, 1]], np.full(count, 0.5), np.zeros(count + 1)):
        with pytest.raises(InputError, match="action must"):
            env.step(action)
    for options in ({"instance": None}, {"instance": {"x": 1}}, {"instances": {}}, [1]):
        with pytest.raises(InputError):
            env.reset(seed=5, options=options)
    for seed in (-1, 0.5, "0"):
        with pytest.raises(InputError, match="seed"):
            env.reset(seed=seed)
    assert data_equivalence(play(env, 40), play(untouched, 40), exact=True)


@pytest.mark.parametrize("id", IDS)
def test_a_bad_n_is_refused(id):
    for n in (0, 1, -3, 2.5, "10", True, 1001, 10**30):
        with pytest.raises(InputError, match="n must be an integer from 2 to 1,000"):
            gym.make(id, n=n)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Path", {"distanse": 3}, "Did you mean distance"),
        ("Path", {"distance": 10}, "from 1 to 9"),
        ("Path", {"distance": 2, "generator": print}, "not both"),
        ("Sorting", {"horizon": 0}, "horizon must"),
        ("Sorting", {"generator": 3}, "must be a function"),
        ("BlocksWorld", {"encoding": "relation"}, "Did you mean relational"),
        ("IsUncle", {"horizon": 3}, "no IsUncle argument 'horizon'"),
        ("Connectivity", {"k": 0}, "k must"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises(InputError, match=message):
        make(name, **arguments)


def test_an_episode_cannot_be_used_before_it_begins_or_stepped_after_it_ends():
    env = make("HasFather")
    for use in (env.expert_action, env.action_masks, lambda: env.instance, lambda: env.step(0)):
        with pytest.raises(gym.error.ResetNeeded):
            use()
    env.reset()
    env.step(env.expert_action())
    with pytest.raises(InputError, match="reset"):
        env.step(env.expert_action())


@every_sequential_case
def test_the_mask_holds_exactly_the_actions_that_change_the_state(id, arguments):
    env = make(id, n=4, horizon=50, **arguments)
    for seed in range(4):
        before, info = env.reset(seed=seed)
        assert np.array_equal(env.action_masks(), info["action_mask"])
        for action, allowed in enumerate(info["action_mask"]):
            after, reward, terminated, _, outcome = copy.deepcopy(env).step(action)
            assert outcome["valid_action"] == allowed != data_equivalence(before, after, exact=True)
            assert reward == (1 if terminated else -0.01)


@every_sequential_case
def test_a_given_horizon_truncates_and_never_terminates(id, arguments):
    env = make(id, horizon=3, **arguments)
    _, info = env.reset(seed=0)
    idle = info["action_mask"].argmin()
    assert [env.step(idle)[1:4] for _ in range(3)] == [(-0.01, False, False)] * 2 + [(-0.01, False, True)]


@pytest.mark.parametrize(("name", "steps"), [("Sorting", 14), ("BlocksWorld", 28)])
def test_the_default_horizon(name, steps):
    env = make(name, n=7)
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_solving_at_the_last_step_is_no_truncation():
    env = make("Sorting", n=2, horizon=1)
    env.reset()
    assert env.step(1)[1:4] == (1.0, True, False)


def test_a_generator_argument_is_called_once_for_each_episode():
    instances = [{"values": [2, 1, 0]}, {"values": [1, 1, 0]}, {"values": [0, 2.5, 1]}]
    queue = iter(instances)
    env = make("Sorting", n=3, generator=lambda rng, n: next(queue))
    for instance in instances:
        env.reset()
        assert env.instance == instance


def test_no_instance_is_recycled():
    env, seen = make("Sorting", n=20), set()
    env.reset(seed=0)
    for _ in range(1000):
        env.reset()
        seen.add(tuple(env.instance["values"]))
    assert len(seen) == 1000
