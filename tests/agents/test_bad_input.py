"""What a user can get wrong in Python: the options' types, and the arguments of the library's objects."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from agents import evaluate, reinforce, sweep
from agents.frgr import FRGR
from agents.policy import load_policy
from curricula import Curriculum
from frgr_gym import InputError, make_task


def test_options_take_pythons_own_forms():
    given = reinforce.Config(
        seed=np.int64(3), out="run", env_arg={"encoding": "relational"}, tune="epoch=3", device=torch.device("cpu")
    )
    assert given == reinforce.Config(seed=3, out=Path("run"), env_arg=("encoding='relational'",), tune=("epoch=3",))
    assert given.as_json()["seed"] == 3 and given.arguments == {"encoding": "relational"}
    assert sweep.Config(envs="Path", seeds=range(2)) == sweep.Config(envs=("Path",), seeds=("0", "1"))


@pytest.mark.parametrize(
    ("options", "name", "value"),
    [
        *((reinforce.Config, "seed", value) for value in ("0", 1.5, None, True)),
        (reinforce.Config, "frgr", "no"),
        (reinforce.Config, "out", 3),
        (reinforce.Config, "tune", None),
        (reinforce.Config, "learning_rate", "0.1"),
        (evaluate.Config, "run", None),
        (sweep.Config, "jobs", 1.5),
    ],
)
def test_an_option_of_the_wrong_type_is_named(options, name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        options(**{name: value})


@pytest.mark.parametrize(
    ("number", "message"),
    [("depth=-1", "from 1 to 256"), ("depth=two", "of type int"), ("frgr_support=-1", "above 0 and at most 1")],
)
def test_a_wrong_number_is_told_the_limits_of_the_part_that_uses_it(number, message):
    with pytest.raises(InputError, match=message):
        reinforce.prepare(reinforce.Config(tune=number)).new_learner()


@pytest.mark.parametrize("options", ["--depth 0", "--frgr-tau 0", "--max-n 5000", "--no-curriculum --n 1"])
def test_a_sweep_refuses_numbers_that_every_run_would(options, tmp_path):
    with pytest.raises(InputError, match="does not suit Path"):
        sweep.sweep(sweep.Config(envs=("Path",), variants=(f"a: {options}",), out=tmp_path))


def act(name, change=lambda x: x, mask=None):
    observation, _ = gym.make(f"frgr/{name}-v0", n=3).reset(seed=0)
    return load_policy(name).act({key: change(x) for key, x in observation.items()}, mask)


def regulariser(**numbers):
    return FRGR(torch.nn.Linear(3, 3), **numbers)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reinforce.Config(env_arg=("sizes={1, 2}",)), "numbers, text or lists"),
        (lambda: make_task("Path", task="Path"), "module:Class"),
        (lambda: make_task("Path", task="frgr_gym:Nothing"), "module:Class"),
        (lambda: make_task("Path", task="no_such_module:Path"), "Cannot import"),
        (lambda: load_policy(None), "neither a run folder"),
        (lambda: load_policy("Path", None), "device"),
        (lambda: act("Path", lambda x: "x"), "0s and 1s"),
        (lambda: act("Path", lambda x: [[1], [1, 0]]), "0s and 1s"),
        (lambda: act("Path", lambda x: x * np.nan), "0s and 1s"),
        (lambda: act("Path", mask=["0", "1", "0"]), "0s and 1s"),
        (lambda: act("Sorting", lambda x: x[:0, :0]), "got 0"),
        (lambda: act("BlocksWorld", lambda x: x[:7, :7]), "multiple of 2"),
        (lambda: Curriculum("Path", 12), "Schedule"),
        (lambda: Curriculum("Path", arguments={"n": 5}), "without n"),
        (lambda: Curriculum("Path", final_arguments={"distance": 4}), "must be a dict"),
        (lambda: Curriculum("Path", examples=20.5), "examples"),
        (lambda: Curriculum("Path", seed=-1), "seed"),
        (lambda: Curriculum("Path").draw(0), "count"),
        (lambda: Curriculum("Path").sample(10**12), "count"),
        (lambda: Curriculum("Path").record([]), "True or False"),
        (lambda: Curriculum("Path").examine(lambda task, state: []), "True or False"),
        (lambda: Curriculum("Path").examine(lambda task, state: np.full(64, -0.1)), "True or False"),
        (lambda: Curriculum("Path").examine(lambda task, state: True), "64 instances"),
        (lambda: Curriculum("Path").load_state_dict({}), "state_dict"),
        (lambda: FRGR(torch.nn.Linear(3, 3).parameters()), "the model itself"),
        (lambda: regulariser(gamma="1"), "gamma"),
        (lambda: regulariser(support=None), "support"),
        (lambda: regulariser(form=[]), "form"),
        (lambda: regulariser().observe([False, False]), "one truth value"),
        (lambda: regulariser().observe(torch.tensor([True, False])), "one truth value"),
        (lambda: regulariser().load_state_dict(None), "state_dict"),
    ],
)
def test_a_bad_argument_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
