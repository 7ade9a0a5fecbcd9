"""The sparse machine's kernels against its plain torch path."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents.networks.shape import Shape
from agents.networks.sparse import portable
from agents.networks.sparse.machine import Engine, SparseMachine
from agents.networks.sparse.network import SparseNetwork
from agents.networks.sparse.ways import Ways
from agents.networks.threads import limit_threads
from examples.suite.graphs import distances
from frgr_gym import AtomBatch, InputError, Signature, make_task
from frgr_gym.core.signature import Symbol

SEEDS = st.integers(0, 10**6)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with limit_threads(1):
        yield


def symbols(arities):
    return tuple(Symbol(f"s{k}", ("object",) * arity) for k, arity in enumerate(arities))


def rows(rng, among, objects, count):
    table = np.full((count, 1 + max(symbol.arity for symbol in among)), -1, np.int32)
    for row in table:
        row[0] = rng.integers(len(among))
        row[1 : 1 + among[row[0]].arity] = rng.integers(objects, size=among[row[0]].arity)
    return np.unique(table, axis=0)


def drawn(seed, states=3):
    rng = np.random.default_rng(seed)
    signature = Signature(symbols(rng.integers(5, size=5).tolist()), symbols(rng.integers(4, size=3).tolist()))
    machine = SparseMachine(signature)
    machine.reset_parameters(torch.Generator().manual_seed(seed))
    objects = rng.integers(1, 9, size=states).tolist()
    atoms = [rows(rng, signature.predicates, n, rng.integers(12)) for n in objects]
    batch = AtomBatch.of(objects, atoms, [rows(rng, signature.schemas, n, 6) for n in objects])
    return rng, signature, machine, batch


def reference(machine, batch, repeats, noise=None):
    return portable.run(machine.layout, machine.parts(machine.weights), batch, repeats, noise)


@given(SEEDS)
def test_the_kernels_give_the_logits_and_gradients_of_plain_torch(seed):
    rng, _, machine, batch = drawn(seed)
    repeats, mix = rng.integers(1, 6, size=3), torch.from_numpy(rng.normal(size=len(batch.actions))).float()
    noise = torch.from_numpy(rng.normal(0, 0.3, (16, 32))).float() if seed % 2 else None
    fast, plain = machine(batch, repeats, noise), reference(machine, batch, repeats, noise)
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad(logits @ mix, machine.weights)[0] for logits in (fast, plain)]
    assert gradients[1].abs().max() > 0
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@given(SEEDS)
def test_recomputing_only_what_changed_gives_what_a_fresh_pass_does(seed):
    rng, signature, machine, _ = drawn(seed)
    pool, repeats = rng.permutation(rows(rng, signature.predicates, 30, 40)), np.array([4])
    static, changing = pool[: len(pool) // 3], pool[len(pool) // 3 :]
    engine, holds = Engine(machine, machine.weights, static), rng.random(len(changing)) < 0.7
    for _ in range(8):
        holds[rng.integers(len(holds))] ^= True
        batch = AtomBatch.of([30], [changing[holds]], [rows(rng, signature.schemas, 30, 4)])
        expected = reference(machine, batch.with_atoms(static), repeats).detach().numpy()
        np.testing.assert_allclose(engine.logits(batch, repeats), expected, atol=1e-5, rtol=1e-4)


@given(SEEDS)
def test_the_ways_are_the_atoms_that_lead_a_step_nearer(seed):
    rng, signature = np.random.default_rng(seed), Signature(symbols([1, 2, 0, 1, 2, 3]), symbols([1]))
    objects = rng.integers(1, 9, size=3).tolist()
    atoms = [rows(rng, signature.predicates, n, rng.integers(30)) for n in objects]
    batch = AtomBatch.of(objects, atoms, [rows(rng, signature.schemas, n, 1) for n in objects])
    added = Ways(signature, signature, True).added_to(batch)
    for n, own, found in zip(objects, atoms, np.split(added.atoms, added.atom_starts[1:-1]), strict=True):
        expected, holds = own[:, :3].tolist(), [np.isin(np.arange(n), own[own[:, 0] == p, 1]) for p in (0, 3)]
        for new, (p, ends) in enumerate(itertools.product((1, 4), [*holds, *np.logical_not(holds)]), 6):
            edges = np.zeros((n, n), bool)
            edges[*own[own[:, 0] == p, 1:3].T] = True
            steps = distances(edges[None], ends[None])[0]
            expected += [[new, x, y] for x, y in np.argwhere(edges) if steps[y] < steps[x]]
        assert sorted(found[:, :3].tolist()) == sorted(expected)


def test_padding_changes_no_logit():
    small, large = (make_task("IsUncle", n=n) for n in (5, 8))
    network = SparseNetwork(small.signature, Shape(model="sparse")).eval()
    observations = large.observe(large.generate(np.random.default_rng(0), 1))
    kept = np.array([0, 2, 3, 6, 7])
    cut = {key: x[np.ix_([0], *[kept] * (x.ndim - 2))] for key, x in observations.items()}
    padded = network(observations | {"present": np.isin(np.arange(8), kept)[None]}).view(8, 8)
    torch.testing.assert_close(padded[kept][:, kept], network(cut).view(5, 5))


def test_larger_states_get_more_repeats_up_to_the_depth():
    network = SparseNetwork(make_task("Path").signature, Shape(model="sparse", depth=40))
    assert network.repeats(np.array([3, 25, 1000])).tolist() == [10, 25, 40]


def test_effort_means_the_same_on_the_plain_torch_path():
    task = make_task("Path", n=8)
    network = SparseNetwork(task.signature, Shape(model="sparse", depth=10))
    batch = task.atoms(task.generate(np.random.default_rng(0), 2))
    short, full = network.scorer(effort=0.2)(batch), network.scorer()(batch)
    assert not np.allclose(short, full, atol=1e-4)
    np.testing.assert_allclose(network.double().scorer(effort=0.2)(batch), short, atol=1e-5)


def test_another_width_is_refused():
    with pytest.raises(InputError, match="width is always 32"):
        SparseNetwork(make_task("Path").signature, Shape(model="sparse", width=64))
