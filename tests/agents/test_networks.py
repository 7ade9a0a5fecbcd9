"""What every network in the table must do."""

import numpy as np
import pytest
import torch

from agents import reinforce
from agents.frgr import FRGR
from agents.networks.shape import Shape
from agents.policy import MODELS, NetworkPolicy, load_policy
from examples.gripper import Gripper
from frgr_gym import AtomBatch, InputError, Signature, make_task

MAKERS = {
    "Path": lambda n: make_task("Path", n=n),
    "BlocksWorld": lambda n: make_task("BlocksWorld", n=n),
    "IsUncle": lambda n: make_task("IsUncle", n=n),
    "Gripper": Gripper,
}
pytestmark = pytest.mark.parametrize("model", MODELS)


def drawn(task, model):
    policy = NetworkPolicy.for_task(task, Shape(model=model, depth=3))
    sample = task.atoms(task.generate(np.random.default_rng(0), 4))
    policy.network.initialise(torch.Generator().manual_seed(0), sample)
    return policy


@pytest.mark.parametrize("name", MAKERS)
def test_states_of_mixed_sizes_score_as_each_does_alone_in_dense_form(model, name):
    tasks, rng = [MAKERS[name](n) for n in (4, 6, 5)], np.random.default_rng(0)
    network, batches, expected = drawn(tasks[0], model).network.eval(), [], []
    for task in tasks:
        state = task.generate(rng, 1)
        allowed = task.mask(state) != 0 if hasattr(task, "mask") else np.ones((1, task.action_count), bool)
        batches.append(task.atoms(state))
        expected.append(network(task.observe(state), allowed)[torch.from_numpy(allowed)])
    mixed = AtomBatch.of([b.objects[0] for b in batches], [b.atoms for b in batches], [b.actions for b in batches])
    assert torch.cat(expected).std() > 1e-3
    torch.testing.assert_close(network.score(mixed), torch.cat(expected), atol=1e-4, rtol=1e-4)


def test_a_policy_is_built_again_from_its_description_and_its_logits_can_be_shifted(model):
    task = Gripper(3)
    policy, batch = drawn(task, model), task.atoms(task.generate(np.random.default_rng(1), 2))
    copy = NetworkPolicy.from_description(policy.description())
    copy.load_arrays(policy.arrays())
    copy.network.shift_logits(0.5)
    assert (copy.signature, copy.network.shape) == (task.signature, policy.network.shape)
    torch.testing.assert_close(copy.network.eval().score(batch), policy.network.eval().score(batch) + 0.5)


def test_a_target_without_arguments_is_predicted_at_breadth_1(model):
    policy = NetworkPolicy(Signature.of({"unary": ["lit"]}, {"any_lit": []}), Shape(model=model, breadth=1), True)
    assert policy.logits({"unary": np.ones((2, 3, 1), np.int8)}).shape == (2, 1)


def test_every_matrix_that_frgr_watches_has_a_name_for_each_column(model):
    network = drawn(Gripper(3), model).network
    matrices = FRGR(network).weights.matrices
    assert [matrix.name for matrix in matrices] == list(network.unit_weights())
    assert [matrix.columns for matrix in matrices] == [len(names) for names in network.column_names().values()]
    assert not any(matrix.columns % network.basis_size(matrix.name) for matrix in matrices)


def test_the_model_is_an_option_and_is_saved_with_the_weights(model, tmp_path):
    options = {"n": 4, "quiet": True, "test_episodes": 0, "max_epochs": 1, "tune": ("epoch=2",), "out": tmp_path}
    with pytest.raises(InputError, match=f"Did you mean {model}"):
        reinforce.train(reinforce.Config(model=f"{model}r", **options))
    assert reinforce.train(reinforce.Config(model=model, **options))["recipe"]["model"] == model
    assert type(load_policy(tmp_path).network) is MODELS[model]
