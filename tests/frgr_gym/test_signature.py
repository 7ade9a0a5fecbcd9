"""The signature, several action schemas, and the conversions between the dense form and the atom form."""

import json
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from frgr_gym import AtomBatch, InputError, SequentialTask, Signature, Symbol, make_task
from frgr_gym.core import dense
from frgr_gym.env import TaskEnv
from frgr_gym.wrappers import PadObjects
from tests.frgr_gym.cases import every_case

GRIPPER = "gripper:example/Gripper-v0"
MIXED = Signature.of({"binary": ["R"], "nullary": ["P"]}, {"two": ["object"] * 2, "none": [], "four": ["object"] * 4})


def allowed(env):
    return {env.task.describe(action): action for action in np.flatnonzero(env.action_masks())}


def test_flat_actions_are_the_schemas_blocks_in_c_order():
    rows = [
        [place, *objects, *[-1] * (4 - schema.arity)]
        for place, schema in enumerate(MIXED.schemas)
        for objects in product(range(3), repeat=schema.arity)
    ]
    numbers = np.arange(MIXED.action_count(3))
    assert dense.action_rows(MIXED, numbers, 3).tolist() == rows
    assert dense.flat_actions(MIXED, np.array(rows), 3).tolist() == numbers.tolist()
    assert dense.named_action(MIXED, 9, 3) == ("none", []) and dense.count_things(MIXED, len(rows)) == 3


@every_case
def test_atoms_say_what_the_observation_and_the_mask_do(id, arguments):
    task = make_task(id, n=4, **arguments)
    signature, state = task.signature, task.generate(np.random.default_rng(0), 3)
    assert Signature.from_json(json.loads(json.dumps(signature.to_json()))) == signature
    batch, observations = task.atoms(state), task.observe(state)
    for row in range(3):
        atoms = batch.atoms[batch.atom_starts[row] : batch.atom_starts[row + 1]].tolist()
        assert {(signature.predicates[p].name, *[x for x in objects if x >= 0]) for p, *objects in atoms} == {
            (task.predicates[key][c], *objects)
            for key, x in observations.items()
            for *objects, c in np.argwhere(x[row])
        }
        actions = batch.actions[batch.action_starts[row] : batch.action_starts[row + 1]]
        mask = task.mask(state)[row] if isinstance(task, SequentialTask) else np.ones(task.action_count)
        assert np.array_equal(dense.flat_actions(signature, actions, task.things), np.flatnonzero(mask))


@every_case
def test_states_of_different_sizes_are_padded_as_the_wrapper_pads_them(id, arguments):
    envs = [PadObjects(gym.make(id, n=n, **arguments), 5) for n in (3, 5)]
    expected = [env.reset(seed=0)[0] for env in envs]
    parts = [env.unwrapped.task.atoms(env.unwrapped.state) for env in envs]
    batch = AtomBatch.of([p.objects[0] for p in parts], [p.atoms for p in parts], [p.actions for p in parts])
    observations, present = dense.to_dense(envs[0].unwrapped.task.signature, batch)
    for row in range(2):
        np.testing.assert_equal(
            {key: x[row] for key, x in (observations | {"present": present}).items()}, expected[row]
        )


def test_a_predicate_too_wide_for_a_dense_observation_is_named():
    wide = Signature((Symbol("Wide", ("object",) * 4),), MIXED.schemas)
    with pytest.raises(InputError, match="Wide has more"):
        dense.to_dense(wide, AtomBatch.of([2], [np.zeros((0, 5), np.int32)], [np.zeros((0, 5), np.int32)]))


@pytest.mark.filterwarnings("error")
def test_gripper_follows_its_schemas(gripper):
    env = gym.make(GRIPPER, n=1, render_mode="rgb_array").unwrapped
    check_env(env, skip_render_check=True)
    assert env.task.signature.types == ("room", "ball", "gripper") and env.action_space.n == 5**2 + 2 * 5**3
    types = {"room": [[0], [1]], "gripper": [[2], [3]], "ball": [[4]]}
    facts = {"at_robby": [[0]], "free": [[2], [3]], "at": [[4, 0]], "carry": [], "goal_at": [[4, 1]]}
    env.reset(options={"instance": {"facts": types | facts}})
    assert env.task.to_instance(env.state) == env.instance and env.task.size_of(env.instance) == 1
    assert list(allowed(env)) == ["move(0, 1)", "pick(4, 0, 2)", "pick(4, 0, 3)"]
    rewards = [env.step(allowed(env)[words])[1] for words in ("pick(4, 0, 3)", "move(0, 1)", "drop(4, 1, 3)")]
    assert rewards == [-0.01, -0.01, 1] and env.render().shape == (480, 800, 3)


def test_padding_keeps_the_meaning_of_each_schemas_actions(gripper):
    padded, large = PadObjects(gym.make(GRIPPER, n=2), 4), gripper(n=4)
    twin, rng = gym.make(GRIPPER, n=2).unwrapped, np.random.default_rng(0)
    (_, info), _ = padded.reset(seed=0), twin.reset(seed=0)
    for _ in range(5):
        actions = np.flatnonzero(info["action_mask"])
        assert [large.describe(action) for action in actions] == list(allowed(twin))
        action = rng.choice(actions)
        info, _ = padded.step(action)[-1], twin.step(allowed(twin)[large.describe(action)])
        assert data_equivalence(padded.unwrapped.state, twin.state)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"schemas": {}}, "must give each schema's types"),
        ({"schemas": {"move": "room"}}, "must be a list"),
        ({"schemas": {"move": ("room", "rom")}}, "Did you mean room"),
        ({"schemas": {"jump": ("room",)}}, "must define jump_precondition"),
        ({"draw": lambda self, rng, count: {"room": np.zeros((count, 2), bool)}}, "empty_state"),
        ({"mask": lambda self, state: np.ones((2, self.action_count), np.int8)}, "move on an object that is no room"),
    ],
)
def test_a_mistake_in_the_schemas_is_named(gripper, mistake, message):
    with pytest.raises(InputError, match=message):
        TaskEnv(type("Mistaken", (gripper,), mistake))
