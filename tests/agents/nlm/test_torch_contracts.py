"""What torch promises of any module."""

import copy
import io
import tracemalloc

import pytest
import torch
from torch import func, nn
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import parametrize
from torch.utils.checkpoint import checkpoint

from agents.nlm import LogicMachine, engine, operators, portable
from frgr_gym import InputError
from tests.agents.nlm.test_machine import assert_close, both_paths, pair, random_facts

SHAPE = {"inputs": {1: 2, 2: 1}, "outputs": [0, 1], "depth": 3, "breadth": 3, "residual": True}


@pytest.fixture
def machine():
    return pair(SHAPE)[0]


@pytest.fixture
def compiled():
    yield lambda function, **options: torch.compile(function, backend="aot_eager", **options)
    torch.compiler.reset()


def facts_of(batch=2, n=5):
    return {r: x.float() for r, x in random_facts(SHAPE, batch, n).items()}


def loss_of(machine):
    return lambda weights, facts: func.functional_call(machine, {"weights": weights}, (facts,))[1].square().sum()


def gradient(machine, facts):
    return torch.autograd.grad(loss_of(machine)(machine.weights, facts), machine.weights)[0]


def on_meta():
    with torch.device("meta"):
        return LogicMachine(**SHAPE)


@both_paths
@pytest.mark.parametrize("frozen", [False, True])
def test_assigning_fills_a_meta_machine(dtype, frozen):
    source, model, facts = pair(SHAPE, dtype)[0], nn.Sequential(on_meta()).requires_grad_(not frozen), facts_of()
    model.load_state_dict(nn.Sequential(source).state_dict(), assign=True)
    assert [(p.dtype, p.requires_grad) for p in model.parameters()] == [(dtype, not frozen)]
    assert torch.equal(model(facts)[1], source(facts)[1])


def test_a_load_that_would_leave_a_meta_machine_empty_is_an_error(machine):
    state = machine.state_dict()
    with pytest.raises(RuntimeError, match="assign=True"):
        on_meta().load_state_dict(state)
    state.popitem()
    with pytest.raises(RuntimeError, match="every unit"):
        on_meta().load_state_dict(state, strict=False, assign=True)


@pytest.mark.parametrize("assign", [False, True])
def test_a_partial_load_keeps_the_other_units_and_names_what_does_not_fit(machine, assign):
    before, parameter = copy.deepcopy(machine.state_dict()), machine.weights
    given = {"layer2.arity1.bias": torch.ones(8), "layer9.arity1.bias": torch.ones(8)}
    result = machine.load_state_dict(given, strict=False, assign=assign)
    assert (set(result.missing_keys), result.unexpected_keys) == (before.keys() - given.keys(), ["layer9.arity1.bias"])
    assert_close(machine.state_dict(), before | {"layer2.arity1.bias": torch.ones(8)}, tolerance=0)
    assert (machine.weights is parameter) != assign
    for wrong in (torch.ones(3), [1.0] * 8):
        with pytest.raises(RuntimeError, match=r"layer2.arity1.bias should be a tensor of shape \(8,\)"):
            machine.load_state_dict(before | {"layer2.arity1.bias": wrong}, assign=assign)


def test_loading_runs_the_users_hooks(machine):
    machine.register_load_state_dict_pre_hook(lambda module, state, *others: state.pop("note"))
    assert not any(machine.load_state_dict(machine.state_dict() | {"note": None}))


@pytest.mark.parametrize("parametrized", [False, True])
def test_what_is_added_to_a_machine_is_saved_and_loaded(parametrized):
    def extended():
        machine = LogicMachine(**SHAPE)
        machine.head, machine.scale = nn.Linear(2, 1), nn.Parameter(torch.rand(1))
        machine.register_buffer("count", torch.rand(1))
        return parametrize.register_parametrization(machine, "weights", nn.Tanh()) if parametrized else machine

    source, target = extended(), extended()
    target.load_state_dict(source.state_dict())
    for name in ("weights", "scale", "count"):
        assert torch.equal(getattr(target, name), getattr(source, name))
    assert torch.equal(target.head.weight, source.head.weight)


@pytest.mark.parametrize("grad_mode", [False, True])
def test_forward_mode_gives_the_textbooks_tangent(grad_mode):
    (machine, oracle), facts, direction = pair(SHAPE), facts_of(), torch.randn(2, 5, 5, 1)
    tangents = []
    with torch.set_grad_enabled(grad_mode), forward_ad.dual_level():
        for model, dtype in ((machine, torch.float32), (oracle, torch.float64)):
            duals = {1: facts[1].to(dtype), 2: forward_ad.make_dual(facts[2].to(dtype), direction.to(dtype))}
            tangents.append({r: forward_ad.unpack_dual(y).tangent for r, y in model(duals).items()})
    assert_close(*tangents)


def held_bytes(make):
    """Of NumPy's arrays, while what `make` returns is alive."""
    tracemalloc.start()
    try:
        kept = make()
        return kept and tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_losses_kept_after_backward_hold_no_buffers(machine, monkeypatch):
    def step(n):
        loss = machine(facts_of(4, n))[1].sum()
        loss.backward()
        return loss

    monkeypatch.setattr(engine, "CACHE_BYTES", 0)
    step(3)
    one = held_bytes(lambda: [machine(facts_of(4, 30))[1].sum()])
    assert held_bytes(lambda: [step(n) for n in [28, 29, 30] * 10]) < one


def test_a_retained_graph_outlasts_other_calls(machine):
    loss = machine(facts_of())[1].square().sum()
    first = torch.autograd.grad(loss, machine.weights, retain_graph=True)[0]
    gradient(machine, facts_of())
    assert torch.equal(torch.autograd.grad(loss, machine.weights)[0], first)
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_saves_memory_and_changes_no_gradient(machine, reentrant):
    facts, loss = facts_of(4, 30), loss_of(machine)
    expected = gradient(machine, facts)
    plain = held_bytes(lambda: [loss(machine.weights, facts) for _ in range(3)])
    losses = []
    some = (checkpoint(loss, machine.weights, facts, use_reentrant=reentrant) for _ in range(2))
    assert held_bytes(lambda: losses.extend(some) or losses) < plain / 10
    sum(losses).backward()
    assert torch.equal(machine.weights.grad, 2 * expected)


def test_a_hook_that_compresses_saved_floats_loses_only_precision(machine):
    facts = facts_of()
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: x.half() if x.is_floating_point() else x, lambda x: x.float() if x.is_floating_point() else x
    ):
        rounded = gradient(machine, facts)
    assert_close({0: rounded}, {0: gradient(machine, facts)}, tolerance=2e-3)


def test_the_kernels_stay_in_float32_under_autocast(machine):
    facts = facts_of()
    with torch.autocast("cpu"):
        actual = gradient(machine, facts)
    assert torch.equal(actual, gradient(machine, facts))


@both_paths
def test_one_compiled_graph_gives_the_eager_results_at_every_size(dtype, compiled):
    machine = pair(SHAPE, dtype)[0]
    fast = compiled(machine, fullgraph=True, dynamic=True)
    for stance, batch, n in [("default", 3, 5), ("fail_on_recompile", 4, 7)]:
        facts, present = facts_of(batch, n), torch.rand(batch, n) < 0.8
        with torch.compiler.set_stance(stance):
            outputs = fast({r: x.requires_grad_() for r, x in facts.items()}, present)
        results = []
        for ys in (outputs, machine(facts, present)):
            gradients = torch.autograd.grad(ys[0].sum() + ys[1].square().sum(), [machine.weights, *facts.values()])
            results.append(dict(enumerate([*ys.values(), *gradients])))
        assert_close(*results, tolerance=0 if dtype is torch.float32 else 1e-12)


def test_a_compiled_machine_refuses_bad_facts_in_the_same_words(machine, compiled):
    with pytest.raises(InputError, match="Expected arity 1"):
        compiled(machine)(facts_of() | {1: torch.zeros(2, 4, 2)})


def test_a_compiled_function_can_start_the_backward_pass_of_an_eager_call(machine, compiled):
    facts = facts_of()
    compiled(lambda loss: (2 * loss).backward())(loss_of(machine)(machine.weights, facts))
    assert torch.equal(machine.weights.grad, 2 * gradient(machine, facts))


def test_a_transform_can_be_compiled(machine, compiled):
    facts = facts_of()
    actual = compiled(func.grad(loss_of(machine)))(machine.weights.detach(), facts)
    assert_close({0: actual}, {0: gradient(machine, facts)})


def test_the_operator_passes_torchs_own_checks(machine):
    arguments = (machine._description, machine.weights, list(facts_of().values()), None)
    checks = ("test_schema", "test_autograd_registration", "test_faketensor")
    assert set(torch.library.opcheck(operators.forward, arguments, test_utils=checks).values()) == {"SUCCESS"}


def test_an_exported_or_traced_machine_reads_its_inputs(machine):
    file, other = io.BytesIO(), facts_of()
    torch.export.save(torch.export.export(machine, (facts_of(),)), file)
    for graph in (torch.export.load(file).module(), make_fx(machine)(facts_of())):
        assert torch.equal(graph(other)[1], machine(other)[1])


@both_paths
def test_func_grad_and_vmap_give_a_gradient_for_each_example(dtype):
    machine = pair(SHAPE, dtype)[0]
    portable._index.cache_clear()
    examples = [facts_of() for _ in range(3)]
    stacked = {r: torch.stack([facts[r] for facts in examples]) for r in (1, 2)}
    each = func.vmap(func.grad(loss_of(machine)), (None, 0))(machine.weights.detach(), stacked)
    expected = dict(enumerate(gradient(machine, facts) for facts in examples))  # on the tables that were cached
    assert_close(dict(enumerate(each)), expected, tolerance=1e-12)
    assert_close({0: func.grad(loss_of(machine))(machine.weights, examples[0])}, {0: expected[0]})


def test_vmap_runs_an_ensemble_and_takes_padding():
    machines, facts, present = [LogicMachine(**SHAPE) for _ in range(3)], facts_of(), torch.rand(3, 2, 5) < 0.7
    weights, empty = func.stack_module_state(machines)[0], on_meta()
    outputs = func.vmap(lambda own, mask: func.functional_call(empty, own, (facts, mask)))(weights, present)
    for i, machine in enumerate(machines):
        assert_close({r: y[i] for r, y in outputs.items()}, machine(facts, present[i]))


@pytest.mark.parametrize("padded", [False, True])
def test_vmap_takes_any_axis_of_some_inputs_and_autograd_sees_through_it(machine, padded):
    facts, edges = facts_of(), torch.rand(2, 5, 3, 5, 1)
    present = torch.rand(2, 5) < 0.7 if padded else None
    mapped = func.vmap(lambda x: machine(facts | {2: x}, present)[1], 2)(edges)
    looped = torch.stack([machine(facts | {2: x}, present)[1] for x in edges.unbind(2)])
    assert torch.equal(mapped, looped)
    assert_close(*({0: torch.autograd.grad(y.square().sum(), machine.weights)[0]} for y in (mapped, looped)))


@pytest.mark.parametrize("outer", [func.jacfwd, func.jacrev])
def test_func_gives_second_derivatives_in_float32(outer):
    (machine, oracle), facts = pair(SHAPE), random_facts(SHAPE, 1, 3)
    actual = outer(func.jacrev(lambda x: machine(facts | {1: x})[1].square().sum()))(facts[1])
    expected = torch.autograd.functional.hessian(lambda x: oracle(facts | {1: x})[1].square().sum(), facts[1])
    assert_close({0: actual}, {0: expected})


def test_autograd_and_jvp_differentiate_a_func_gradient():
    facts, results = facts_of(), []
    for machine in (pair(SHAPE, dtype)[0] for dtype in (torch.float32, torch.float64)):
        func.grad(loss_of(machine))(machine.weights, facts).square().sum().backward()
        loss, vjp = func.vjp(lambda weights, machine=machine: loss_of(machine)(weights, facts), machine.weights)
        results.append({0: machine.weights.grad, 1: func.jvp(vjp, (loss,), (torch.ones_like(loss),))[1][0]})
    assert_close(*results)


def test_a_backward_pass_that_the_kernels_cannot_do_is_refused(machine):
    y = machine(facts_of())[0]
    directions = torch.rand(3, *y.shape)
    with pytest.raises(InputError, match="jacrev"):
        torch.autograd.grad(y, machine.weights, directions, is_grads_batched=True)
    with pytest.raises(InputError, match="jacrev"):
        func.vmap(lambda direction: torch.autograd.grad(y, machine.weights, direction))(directions)
    with forward_ad.dual_level(), pytest.raises(InputError, match="jacrev"):
        y.backward(forward_ad.make_dual(*directions[:2]))


def test_symbolic_tracing_is_refused_with_a_remedy(machine):
    with pytest.raises(InputError, match=r"torch\.export"):
        torch.fx.symbolic_trace(nn.Sequential(machine))
