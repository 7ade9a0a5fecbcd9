import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agents.nlm import LogicMachine, engine, portable
from frgr_gym import InputError
from tests.agents.nlm.textbook import Textbook

PATH = {"inputs": {1: 2, 2: 1}, "outputs": [1], "depth": 5, "breadth": 3, "residual": True}
both_paths = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "torch"])


@st.composite
def shapes(draw):
    breadth = draw(st.integers(1, 4))
    arities = st.integers(0, breadth)
    inputs = draw(st.dictionaries(arities, st.integers(1, 11), min_size=1, max_size=3).filter(any))
    outputs = draw(st.lists(arities, min_size=1, max_size=2, unique=True))
    depth = draw(st.integers(1, 4))
    assume(all(min(abs(r - given) for given in inputs) <= depth for r in outputs))
    width, residual = draw(st.sampled_from([1, 3, 8, 8, 13])), draw(st.booleans())
    shape = {"inputs": inputs, "outputs": outputs, "depth": depth, "breadth": breadth, "width": width}
    return shape | {"residual": residual}, draw(st.integers(1, [40, 14, 9, 5][breadth - 1]))


def pair(shape, dtype=torch.float32):
    torch.manual_seed(0)
    oracle, machine = Textbook(**shape).double(), LogicMachine(**shape).to(dtype)
    with torch.no_grad():
        for parameter in oracle.parameters():
            parameter *= 3
    assert not machine.load_state_dict(oracle.state_dict(), strict=False).missing_keys
    return machine, oracle


def random_facts(shape, batch, n):
    return {r: torch.rand(batch, *[n] * r, c, dtype=torch.float64) for r, c in shape["inputs"].items()}


def weight_gradients(model):
    if isinstance(model, LogicMachine):
        return model._named_slices("", model.weights.grad)
    return {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


def differentiate(model, facts, **options):
    """The outputs, the inputs' gradients and the weights' gradients, under a fixed random loss."""
    dtype = next(model.parameters()).dtype
    facts = {r: x.detach().to(dtype).requires_grad_() for r, x in facts.items()}
    model.zero_grad()
    outputs = model(facts, **options)
    for r, y in outputs.items():
        direction = torch.randn(y.shape, generator=torch.Generator().manual_seed(r)).to(dtype)
        (y * direction).sum().backward(retain_graph=True)
    inputs = {r: torch.zeros_like(x) if x.grad is None else x.grad for r, x in facts.items()}
    return outputs, inputs, weight_gradients(model)


def assert_close(actual, expected, tolerance=2e-5):
    assert actual.keys() == expected.keys()
    for key, values in expected.items():
        scale = max(1.0, values.abs().max().item())
        torch.testing.assert_close(actual[key].double(), values.double(), rtol=0, atol=tolerance * scale)


def assert_matches_the_textbook(shape, batch, n, dtype=torch.float32):
    machine, oracle = pair(shape, dtype)
    facts = random_facts(shape, batch, n)
    expected = differentiate(oracle, facts)
    for actual, wanted in zip(differentiate(machine, facts), expected, strict=True):
        assert_close(actual, wanted)
    with torch.no_grad():
        assert_close(machine(facts), expected[0])


def select(x, arity, objects):
    for axis in range(1, arity + 1):
        x = x.index_select(axis, objects)
    return x


@both_paths
@settings(max_examples=80)
@given(shapes(), st.integers(1, 3))
def test_outputs_and_gradients_are_the_textbooks(dtype, shape_and_n, batch):
    shape, n = shape_and_n
    assert_matches_the_textbook(shape, batch, n, dtype)


def test_torch_operations_infer_a_large_batch_in_parts(monkeypatch):
    machine, _ = pair(PATH, torch.float64)
    facts, present = random_facts(PATH, 5, 6), torch.rand(5, 6) < 0.8
    whole, run, sizes = machine(facts, present), portable.run, []
    monkeypatch.setattr(portable, "PART_BYTES", 2 * portable._bytes_per_instance(machine.structure, [facts[2]]))
    monkeypatch.setattr(portable, "run", lambda *given: sizes.append(len(given[-1])) or run(*given))
    with torch.no_grad():
        assert_close(machine(facts, present), whole)
    assert sizes == [2, 2, 1]


@both_paths
@given(shapes())
def test_padding_changes_no_output_and_no_gradient(dtype, shape_and_n):
    shape, n = shape_and_n
    machine, oracle = pair(shape, dtype)
    present = torch.rand(3, n) < 0.7
    present[:, n // 2] = True
    facts = {r: x * 1.4 - 0.2 for r, x in random_facts(shape, 3, n).items()}
    for r, x in facts.items():
        for axis in range(1, r + 1):
            x.movedim(axis, 1)[~present] = torch.nan
    outputs = machine(facts, present=present)
    sum(y.square().sum() for y in outputs.values()).backward()
    for i, objects in enumerate(row.nonzero()[:, 0] for row in present):
        expected = oracle({r: select(x[i : i + 1], r, objects) for r, x in facts.items()})
        sum(y.square().sum() for y in expected.values()).backward()
        assert_close({r: select(y[i : i + 1], r, objects) for r, y in outputs.items()}, expected)
    assert_close(weight_gradients(machine), weight_gradients(oracle))


@pytest.mark.parametrize(
    ("shape", "n"),
    [
        ({"inputs": {2: 4}, "outputs": [2], "depth": 6, "breadth": 3, "width": 13}, 11),
        ({"inputs": {1: 9, 2: 12}, "outputs": [0, 1], "depth": 7, "breadth": 2, "residual": True}, 23),
        ({"inputs": {4: 1}, "outputs": [4], "depth": 2, "breadth": 5, "width": 2}, 6),
    ],
    ids=["planes used again", "deep", "breadth 5"],
)
def test_larger_machines_are_the_textbooks_too(shape, n):
    assert_matches_the_textbook(shape, 2, n)


def test_padding_may_move_between_calls():
    machine, facts = pair(PATH)[0], random_facts(PATH, 1, 7)
    for present in [*(torch.rand(20, 1, 7) < 0.6), *(torch.arange(7) < torch.tensor([[[2]], [[7]], [[4]]]))]:
        assert torch.equal(machine(facts, present)[1], copy.deepcopy(machine)(facts, present)[1])


@both_paths
def test_ties_pass_on_the_gradient_once(dtype):
    machine, oracle = pair(PATH, dtype)
    facts = {1: torch.zeros(2, 6, 2), 2: torch.ones(2, 6, 6, 1)}
    (outputs, _, weights), (expected_outputs, _, expected_weights) = (
        differentiate(m, facts) for m in (machine, oracle)
    )
    assert_close(outputs, expected_outputs)
    assert_close(weights, expected_weights)


@given(shapes())
def test_it_commutes_with_renaming_objects(shape_and_n):
    shape, n = shape_and_n
    machine, facts, names = pair(shape)[0], random_facts(shape, 2, n), torch.randperm(n)
    renamed = machine({r: select(x, r, names) for r, x in facts.items()})
    assert_close(renamed, {r: select(y, r, names) for r, y in machine(facts).items()})


@pytest.mark.parametrize(("batch", "kept_bytes"), [(1, engine.CACHE_BYTES), (5, engine.CACHE_BYTES), (5, 0)])
def test_threads_agree_with_one(batch, kept_bytes, monkeypatch):
    monkeypatch.setattr(engine, "CACHE_BYTES", kept_bytes)
    monkeypatch.setattr(engine, "MIN_CELLS_PER_THREAD", 10)
    monkeypatch.setattr(engine, "MIN_CELLS_TO_SHARE", 1)
    machine, facts = pair(PATH)[0], random_facts(PATH, batch, 13)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        with torch.no_grad():
            inferred = machine(facts)
        results.append((inferred, *differentiate(machine, facts)))
    for shared, alone in zip(*results, strict=True):
        assert_close(shared, alone)


@pytest.mark.parametrize("in_turn", [False, True], ids=["together", "workers start after the end"])
def test_splitting_an_instance_gives_the_bits_of_one_thread(in_turn, monkeypatch):
    shape = PATH | {"outputs": [1, 2]}
    machine, facts, present = pair(shape)[0], random_facts(shape, 1, 45), torch.rand(1, 45) < 0.9
    if in_turn:
        monkeypatch.setattr(engine, "in_parallel", lambda work, shares: [work(*each) for each in enumerate(shares)])
    results = []
    for threads in (1, *[2] * 20, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        with torch.no_grad():
            results.append(machine(facts, present))
    assert all(torch.equal(result[r], results[0][r]) for result in results for r in (1, 2))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_forked_process_can_use_threads_too(monkeypatch):
    monkeypatch.setattr(engine, "MIN_CELLS_PER_THREAD", 10)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    machine, facts = pair(PATH)[0], random_facts(PATH, 4, 6)
    expected = machine(facts)[1]
    child = multiprocessing.get_context("fork").Process(
        target=lambda: torch.testing.assert_close(machine(facts)[1], expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_callers_on_several_threads_do_not_disturb_each_other():
    machine, batches = pair(PATH)[0], [random_facts(PATH, 4, 9) for _ in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for facts, outputs in zip(batches, pool.map(machine, batches), strict=True):
            assert torch.equal(outputs[1], machine(facts)[1])


def test_several_forward_passes_can_wait_for_one_backward():
    machine, oracle = pair(PATH)
    batches = [random_facts(PATH, batch, n) for batch, n in [(2, 5), (3, 5), (1, 8)]]
    for model in (machine, oracle):
        sum(model(facts)[1].sum() for facts in batches).backward()
    assert_close(
        {0: machine.slices(machine.structure.units[0], machine.weights.grad)[0]}, {0: oracle.layer0.arity0.weight.grad}
    )


def test_it_sees_weights_that_were_changed_behind_autograds_back():
    machine, facts = pair(PATH)[0], random_facts(PATH, 1, 4)
    before = machine(facts)[1]
    machine.state_dict()["layer4.arity1.bias"].numpy()[:] += 1
    assert (machine(facts)[1][..., -8:] > before[..., -8:]).all()


def test_copies_are_independent_and_equal():
    machine, facts = pair(PATH)[0], random_facts(PATH, 1, 4)
    expected = machine(facts)
    copies = [copy.deepcopy(machine), pickle.loads(pickle.dumps(machine))]
    machine.reset_parameters()
    for other in copies:
        assert torch.equal(other(facts)[1], expected[1])


@both_paths
def test_nothing_in_gives_nothing_out(dtype):
    machine = pair(PATH, dtype)[0]
    for batch, n in [(0, 4), (2, 0)]:
        y = machine(random_facts(PATH, batch, n))[1]
        y.sum().backward()
        assert y.shape == (batch, n, 42)
    assert not machine(random_facts(PATH, 2, 3), torch.zeros(2, 3, dtype=torch.bool))[1].any()


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -torch.inf, 1e38])
def test_an_instance_that_is_not_finite_spoils_no_other_and_no_later_call(bad):
    machine, facts = pair(PATH)[0], random_facts(PATH, 3, 7)
    expected = differentiate(machine, facts)
    spoilt = {r: x.index_fill(0, torch.tensor(1), bad) for r, x in facts.items()}
    assert torch.equal(differentiate(machine, spoilt)[0][1][::2], expected[0][1][::2])
    for actual, wanted in zip(differentiate(machine, facts), expected, strict=True):
        assert_close(actual, wanted, tolerance=0)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("padded", [False, True])
def test_a_fact_that_is_not_finite_shows_in_its_instances_outputs(bad, padded):
    machine, facts = LogicMachine({2: 1}, [0, 1], depth=3, breadth=3), {2: torch.rand(3, 6, 6, 1)}
    present = (torch.arange(6) != 2).expand(3, 6) if padded else None
    facts[2][1, 4, 3] = facts[2][2, 2, 3] = bad
    for y in machine(facts, present).values():
        assert y.flatten(1).isnan().all(1).tolist() == y.flatten(1).isnan().any(1).tolist() == [False, True, not padded]


def test_a_weight_that_is_not_finite_shows_in_the_outputs():
    machine, facts = LogicMachine({2: 1}, [0], depth=4, breadth=3), {2: torch.rand(1, 6, 6, 1)}
    for unit in machine.structure.units:
        machine.slices(unit, machine.weights.data)[1][0] = torch.nan
        assert machine(facts)[0].isnan().all()
        machine.reset_parameters()
        assert machine(facts)[0].isfinite().all()


def test_the_sigmoid_is_accurate_and_saturates():
    machine = LogicMachine({1: 1}, [1], depth=1, breadth=1, width=1)
    machine.load_state_dict({"layer0.arity1.weight": torch.ones(1, 1), "layer0.arity1.bias": torch.zeros(1)})
    z = torch.linspace(-100, 100, 20_001).view(-1, 1, 1)
    torch.testing.assert_close(machine({1: z})[1].double(), z.double().sigmoid(), rtol=0, atol=3e-7)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.int64, torch.bfloat16])
def test_facts_may_have_any_dtype(dtype):
    machine, facts = pair(PATH)[0], {r: x.round() for r, x in random_facts(PATH, 2, 5).items()}
    assert torch.equal(machine({r: x.to(dtype) for r, x in facts.items()})[1], machine(facts)[1])


def test_second_derivatives_need_float64_and_are_never_silently_zero():
    def penalise(model):
        facts = {r: x.requires_grad_() for r, x in random_facts(PATH, 1, 4).items()}
        torch.autograd.grad(model(facts)[1].sum(), facts[2], create_graph=True)[0].square().sum().backward()

    with pytest.raises(InputError, match="double"):
        penalise(pair(PATH)[0])
    machine, oracle = pair(PATH, torch.float64)
    for model in (machine, oracle):
        torch.manual_seed(1)
        penalise(model)
    assert_close(weight_gradients(machine), weight_gradients(oracle))


def test_changing_weights_between_forward_and_backward_is_an_error():
    machine = pair(PATH)[0]
    loss = machine(random_facts(PATH, 1, 4))[1].sum()
    machine.reset_parameters()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_calibrated_units_get_inputs_of_mean_0_and_variance_1():
    machine = LogicMachine(**PATH | {"depth": 3})
    facts = {r: (x < 0.3).float() for r, x in random_facts(PATH, 16, 6).items()}
    present = torch.arange(6) < torch.randint(3, 7, (16, 1))
    machine.calibrate(facts, present)
    z = machine(facts, present)[1][present][:, 2:].logit()
    assert z.mean(0).abs().max() < 1e-3
    assert z.std(0).min() > 0.7 and z.std(0).max() < 1.05


@pytest.mark.parametrize(("batch", "n"), [(0, 4), (1, 1), (2, 2)])
def test_calibrating_on_next_to_nothing_leaves_finite_weights(batch, n):
    machine = LogicMachine(**PATH)
    machine.calibrate(random_facts(PATH, batch, n))
    assert machine.weights.isfinite().all()


def test_inference_holds_one_ternary_block_of_a_machine_without_residuals():
    machine = LogicMachine({2: 4}, [2], depth=8, breadth=3)
    assert 1 < machine.engine.bytes_needed(200) / (200**3 * 8 * 4) < 2


def test_outputs_that_would_not_fit_are_refused():
    facts = {1: torch.zeros(1).expand(10**12, 3, 2), 2: torch.zeros(1).expand(10**12, 3, 3, 1)}
    with torch.no_grad(), pytest.raises(InputError, match="GiB"):
        LogicMachine(**PATH)(facts)


def test_strided_inputs_read_like_contiguous_ones():
    machine = pair(PATH)[0]
    facts = {1: torch.rand(1, 1, 2).expand(2, 5, 2), 2: torch.rand(2, 5, 5, 3).transpose(1, 2)[..., ::3]}
    assert torch.equal(machine(facts)[1], machine({r: x.contiguous() for r, x in facts.items()})[1])


@pytest.mark.parametrize(
    ("facts", "present", "message"),
    [
        ({2: torch.zeros(1, 3, 3, 1)}, None, "arities"),
        ([torch.zeros(1, 3, 2)], None, "dict"),
        ({1: torch.zeros(1, 4, 2), 2: torch.zeros(1, 3, 3, 1)}, None, r"\(1, 3, 2\)"),
        ({1: torch.zeros(1, 3, 2), 2: torch.zeros(1, 3, 4, 1)}, None, r"\(1, 3, 3, 1\)"),
        ({1: torch.zeros(1, 3, 2), 2: None}, None, "Expected arity"),
        ({1: torch.zeros(1, 3, 2), 2: torch.zeros(1, 3, 3, 1)}, torch.ones(1, 4, dtype=torch.bool), "present"),
        ({1: torch.zeros(1).expand(1, 9999, 2), 2: torch.zeros(1).expand(1, 9999, 9999, 1)}, None, "GiB"),
    ],
)
def test_bad_facts_are_refused(facts, present, message):
    with pytest.raises(InputError, match=message):
        LogicMachine(**PATH)(facts, present)


@pytest.mark.parametrize(
    "change",
    [
        {"depth": 0},
        {"breadth": 9},
        {"width": 2.5},
        {"outputs": []},
        {"outputs": [4]},
        {"inputs": {0: 1}},
        {"width": 999},
    ],
)
def test_bad_shapes_are_refused(change):
    with pytest.raises(InputError):
        LogicMachine(**PATH | change)
