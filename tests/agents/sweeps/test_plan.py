from pathlib import Path

import pytest

from agents import sweep
from agents.sweeps.named import SWEEPS, Sweep
from agents.sweeps.plan import check, plan
from frgr_gym import InputError


@pytest.mark.parametrize(
    "options", ["--tune entropyy=1", "--learning-rate -1", "--max-n 8 --tune first=9", "--examples 3", "--device gpu"]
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
    named = SWEEPS[name]
    assert len(plan(named, Path())) == len(named.envs) * len(named.variants) * len(named.seeds)


@pytest.mark.parametrize(("options", "message"), [("--device cuda:99", "--device cpu"), ("--examples 8", "9 lessons")])
def test_a_sweep_finds_a_bad_device_or_too_few_examples_before_it_writes_anything(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sweep.sweep(sweep.Config(envs=("Path",), variants=("good:", f"bad: {options}"), out=tmp_path / "out"))
    assert not (tmp_path / "out").exists()


def test_a_cluster_may_have_a_gpu_that_this_machine_lacks_but_no_misspelt_device():
    check(plan(Sweep(("Path",), {"gpu": "--device cuda"}), Path()), local=False)
    with pytest.raises(InputError, match="cdua"):
        check(plan(Sweep(("Path",), {"gpu": "--device cdua"}), Path()), local=False)
