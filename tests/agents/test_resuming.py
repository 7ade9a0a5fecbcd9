"""A run folder after changed options, lost files and mixed-up ones."""

import shutil

import pytest

from agents import evaluate
from agents.reinforce import Config, train
from agents.runs.files import load_archive, save_archive
from frgr_gym import InputError

CHECKPOINT = "checkpoint.safetensors"
QUICK = {"max_n": 6, "quiet": True, "test_episodes": 0, "tune": ("final_exam=64", "epoch=50")}


@pytest.fixture(scope="module")
def graduate(tmp_path_factory):
    out = tmp_path_factory.mktemp("Path")
    assert train(Config(out=out, **QUICK))["graduated"]
    return out


@pytest.fixture
def run(graduate, tmp_path):
    return shutil.copytree(graduate, tmp_path / "run")


def resume(run, **options):
    return train(Config(out=run, resume=True, **QUICK | options))


def assert_refused_untouched(run, message, **options):
    before = {file: file.read_bytes() for file in run.iterdir()}
    with pytest.raises(InputError, match=message):
        resume(run, **options)
    assert {file: file.read_bytes() for file in run.iterdir()} == before


def test_options_may_be_spelt_another_way(run):
    assert resume(run, env="frgr/path-v0", tune=("epoch = 50", "final-exam=64"))["graduated"]


def test_a_lower_max_n_is_refused(run):
    assert_refused_untouched(run, "--max-n 6 or more", max_n=5)


def test_a_graduate_from_below_the_usual_first_lesson_goes_on(tmp_path):
    assert resume(tmp_path, max_n=3)["lesson"] == 3
    assert resume(tmp_path, max_n=5)["lesson"] == 5


def test_weights_whose_checkpoint_was_deleted_are_not_trained_over(run):
    (run / CHECKPOINT).unlink()
    assert_refused_untouched(run, "has trained weights")


@pytest.mark.parametrize(
    ("other", "named", "message"), [({"seed": 1}, True, "another run"), ({"env": "Sorting"}, False, "does not fit")]
)
def test_another_runs_checkpoint_is_refused(other, named, message, run, tmp_path):
    resume(tmp_path / "other", max_epochs=1, **other)
    arrays, outline = load_archive(tmp_path / "other" / CHECKPOINT, "checkpoint")
    if not named:
        del outline["owner"]
    save_archive(run / CHECKPOINT, "checkpoint", arrays, outline)
    assert_refused_untouched(run, message)


def test_a_damaged_log_does_not_stop_a_run(run):
    (run / "metrics.jsonl").write_text('3\n{}\n{"step": "x"}\n')
    assert resume(run)["graduated"]


def test_a_test_size_that_the_arguments_rule_out_is_left_out(tmp_path, capsys):
    options = {"n": 13, "env_arg": ("distance=11",), "max_epochs": 1, "tune": ("epoch=1",), "test_episodes": 1}
    assert "10" not in train(Config(out=tmp_path, **options))["test"]
    assert "Not tested at n = 10" in capsys.readouterr().out
    assert list(evaluate.evaluate(evaluate.Config(str(tmp_path), n=13, episodes=1, reflect_seconds=0))["test"]) == [
        "13"
    ]
