from pathlib import Path

import pytest

from agents.sweeps.named import SWEEPS, Sweep
from agents.sweeps.plan import check, plan
from frgr_gym import InputError


@pytest.mark.parametrize(
    "options", ["--tune entropyy=1", "--learning-rate -1", "--max-n 8 --tune first=9", "--examples 3"]
)
def test_a_wrong_number_is_refused_before_anything_runs(options):
    with pytest.raises(InputError, match="does not suit Path"):
        check(plan(Sweep(("Path",), {"wrong": options}), Path()), local=True)


@pytest.mark.parametrize("env", ["Path", "IsUncle"])
def test_a_wrong_argument_of_the_task_is_refused_before_anything_runs(env):
    with pytest.raises(InputError, match="colour"):
        check(plan(Sweep((env,), {"wrong": "--env-arg colour=red"}), Path()), local=True)


def test_lessons_are_checked_against_the_variants_own_last():
    check(trials := plan(Sweep(("Path",), {"late": "--max-n 16 --tune first=14"}), Path()), local=True)
    assert len(trials) == 10


@pytest.mark.parametrize("name", SWEEPS)
def test_every_named_sweep_can_be_planned(name):
    sweep = SWEEPS[name]
    assert len(plan(sweep, Path())) == len(sweep.envs) * len(sweep.variants) * len(sweep.seeds)
