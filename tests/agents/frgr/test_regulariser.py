import copy
import math

import pytest
import torch
from torch import nn

from agents.frgr import FORMS, FRGR
from agents.nlm import LogicMachine
from agents.runs.folder import open_run
from agents.runs.options import Options
from frgr_gym import InputError

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(5, 20), nn.Tanh(), nn.Linear(20, 3))


def layer(rows):
    linear = nn.Linear(len(rows[0]), len(rows))
    linear.weight.data = torch.tensor(rows)
    return linear


def fail(frgr, times, shaken=None):
    for _ in range(times):
        if shaken:
            for weight in shaken.parameters():
                weight.data += 0.05 * torch.randn_like(weight)
        frgr.observe(failed=True)
    return frgr


def test_the_penalty_is_equation_2():
    model = layer([[1.0, -9.0, 2.0], [-3.0, -1.0, -2.0], [5.0, 0.0, 0.0]])
    frgr = fail(FRGR(model, tau=3), 2)
    assert frgr.penalty() == 0
    frgr.penalty().backward()
    fail(frgr, 1)
    assert frgr.pattern == [("weight", 0, 2), ("weight", 1, 1), ("weight", 2, 0)]
    assert frgr.penalty().item() == pytest.approx(0.1 * (2 + 1 + 5))
    model.weight.data[2, 1] = 6  # row 2 no longer repeats the error
    assert frgr.penalty().item() == pytest.approx(0.1 * (2 + 1))


@pytest.mark.parametrize("always", [False, True])
def test_successes_are_never_mined_and_are_penalised_only_on_request(always):
    frgr = FRGR(network(), tau=2, always=always)
    penalised = []
    for failed in [False, True, True, False, False, True]:
        frgr.observe(failed)
        frgr.add_gradient()
        penalised.append(frgr.penalty().item() > 0)
    assert penalised == [False, False, True, always, always, True]
    expected = {"failures": 3, "minings": 1, "bounded_minings": 0, "pattern_size": 23}
    assert frgr.summary() == expected | {"penalised_updates": sum(penalised)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("target", [torch.float32, torch.float64, torch.bfloat16, CUDA])
def test_add_gradient_agrees_with_the_penalty(form, target):
    model = network()
    frgr = fail(FRGR(model, tau=5, form=form), 1)
    fail(frgr, 6, shaken=model.to(target))  # moved after FRGR has taken its views
    weights = [model[0].weight, model[2].weight]
    expected = torch.autograd.grad(frgr.penalty(), weights)
    weights[0].grad = torch.ones_like(weights[0])
    frgr.add_gradient()
    assert expected[0].any()
    torch.testing.assert_close([weight.grad for weight in weights], [expected[0] + 1, expected[1]])


def test_a_copy_watches_its_own_model():
    model = layer([[1.0, 2.0]])
    twin_model, twin = copy.deepcopy((model, fail(FRGR(model, tau=1), 1)))
    twin_model.weight.data[0, 0] = 3
    assert fail(twin, 1).pattern == [("weight", 0, 0)]


def test_a_machine_inside_a_model_hides_its_linear_layers():
    machine = LogicMachine(inputs={1: 2, 2: 1}, outputs=[1], depth=2, breadth=2, width=4)
    model = nn.ModuleDict({"machine": machine, "head": nn.Linear(4, 1)})
    units = {name: weight for name, weight in model.state_dict().items() if "arity" in name and weight.ndim == 2}
    assert units
    assert set(fail(FRGR(model, tau=1), 1).pattern) == {
        (name, row, column) for name, weight in units.items() for row, column in enumerate(weight.argmax(1).tolist())
    }


@pytest.mark.parametrize("target", [torch.float32, torch.bfloat16, CUDA])
def test_each_of_two_machines_is_penalised_on_its_own_units(target):
    machines = nn.ModuleList(LogicMachine(inputs={2: 3}, outputs=[1], depth=d, breadth=2) for d in (2, 3))
    frgr = FRGR(machines, tau=1)
    machines.to(target)
    fail(frgr, 1).add_gradient()
    for machine in machines:
        units = machine.unit_weights().values()
        penalty = 0.1 * sum(unit.max(1).values.abs().sum() for unit in units)
        torch.testing.assert_close(machine.weights.grad, *torch.autograd.grad(penalty, machine.weights))
        torch.testing.assert_close(machine.weights.grad, *torch.autograd.grad(frgr.penalty(), machine.weights))


def test_frozen_layers_are_left_out_and_tied_ones_count_once():
    model = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 2), nn.Linear(2, 2))
    model[2].weight = model[1].weight
    assert [item[:2] for item in fail(FRGR(model, tau=1), 1).pattern] == [("2.weight", 0), ("2.weight", 1)]


def test_the_controls():
    def after_mining(**options):
        model = network()
        return model, fail(FRGR(model, tau=10, **options), 10, shaken=model)

    mined = after_mining()[1].pattern
    random = [after_mining(form="random", seed=seed)[1].pattern for seed in (0, 0, 1)]
    assert 0 < len(mined) == len(random[0]) < 23
    assert mined != random[0] == random[1] != random[2]
    model, every_row = after_mining(form="all")
    fail(every_row, 5, shaken=model)
    assert every_row.penalty().item() == pytest.approx(
        0.1 * sum(m.weight.amax(1).abs().sum().item() for m in model[::2])
    )


@pytest.mark.parametrize("form", FORMS)
def test_it_goes_on_the_same_from_a_checkpoint(form, tmp_path):
    model = network()
    first, second = fail(FRGR(model, tau=4, form=form), 10, shaken=model), FRGR(model, tau=4, form=form)
    with open_run("test", "FRGR", Options(out=tmp_path)) as run:
        run.save_checkpoint(first.state_dict())
        second.load_state_dict(run.load_checkpoint())
    for _ in range(7):
        assert first.penalty() == second.penalty()
        fail(first, 1, shaken=model)
        fail(second, 1)
    assert (first.history, first.summary()) == (second.history, second.summary())
    with pytest.raises(InputError, match="another model or tau"):
        FRGR(model, tau=5).load_state_dict(first.state_dict())


def test_the_history_stays_short_and_keeps_both_ends():
    history = fail(FRGR(network(), tau=1), 200).history
    assert len(history) <= 32
    assert (history[0][0], history[-1][0]) == (1, 200)


@pytest.mark.parametrize(
    ("name", "value"),
    [("gamma", -1), ("gamma", math.nan), ("tau", 0), ("tau", 2.5), ("tau", 10**9), ("support", 0), ("form", "x")],
)
def test_bad_numbers_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        FRGR(network(), **{name: value})


@pytest.mark.parametrize(("model", "message"), [(nn.ReLU(), "ReLU has none"), (nn.LazyLinear(2), "Run it once")])
def test_a_model_without_weights_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        FRGR(model)
