import errno
import math
import subprocess
import sys

import pytest

from agents import cli
from agents.runs import command
from agents.runs.options import check_range, parse_assignments
from frgr_gym import InputError
from tests.agents.runs.toy_learner import Config


def status(job, *args, **keywords):
    with pytest.raises(SystemExit) as stop:
        command.main(Config, job, args=args, **keywords)
    return stop.value.code


def test_the_exit_status_says_whether_the_job_fell_short():
    def job(config):
        return {"graduated": config.frgr}

    assert [status(job), status(job, "--no-frgr"), status(job, fell_short=bool)] == [0, 1, 1]
    assert [status(job, *bad.split()) for bad in ("--seed -1", "--threads 0", "--seed x", "--what")] == [2] * 4


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (InputError("No [such] task."), 2, "error: No [such] task.\n"),
        (OSError(errno.ENOSPC, "No space left on device", "a/b"), 2, "error: a/b: No space left on device.\n"),
        (MemoryError(), 2, "error: Out of memory; try a smaller size or batch.\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_an_error_is_one_message(error, code, message, capsys):
    def job(_):
        raise error

    assert status(job) == code
    assert capsys.readouterr().err == message


def test_torch_running_out_of_memory_is_one_message_and_its_other_errors_are_not_hidden(capsys):
    import torch

    with pytest.raises(SystemExit, match="2"):
        command.main(Config, lambda config: torch.empty(2**55), args=[])
    assert capsys.readouterr().err.startswith("error: Out of memory")
    assert status(lambda config: torch.empty(-1)) == 3
    assert "Traceback" in (printed := capsys.readouterr().err) and "negative" in printed


def test_no_crash_exits_with_the_status_of_falling_short(capsys):
    def closed_pipe(config):
        try:
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")
        except BrokenPipeError:
            sys.exit(1)  # as Rich does

    assert {status(job) for job in (lambda _: 1 / 0, lambda _: sys.exit(1), lambda _: None)} == {3}
    assert status(closed_pipe) == 2


def test_frgr_finds_a_task_module_in_the_current_folder(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_empty_tasks.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.setattr(sys, "argv", ["frgr", "reinforce", "--env", "my_empty_tasks:IsUncle"])
    monkeypatch.delitem(sys.modules, "agents.reinforce", raising=False)  # the command runs it afresh
    with pytest.raises(SystemExit):
        cli.main()
    assert "is a one-step task" in capsys.readouterr().err


def test_env_args_are_repeatable_and_typed():
    seen = {}
    typed = ["k=3", "p = 0.5", "encoding=relational", "two-way=TRUE", "sizes=(1, 2)", "rule=a=b", "empty="]
    status(lambda config: seen.update(parse_assignments(config.env_arg)) or {}, *(f"--env-arg={t}" for t in typed))
    assert seen == {
        "k": 3,
        "p": 0.5,
        "encoding": "relational",
        "two_way": True,
        "sizes": (1, 2),
        "rule": "a=b",
        "empty": "",
    }
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_assignments(["relational"])


@pytest.mark.parametrize("value", [math.nan, math.inf, -1, 0])
def test_a_range_check_names_the_option(value):
    check_range("learning_rate", 0.1, 0, above=True)
    with pytest.raises(InputError, match="--learning-rate must be a finite number, above 0"):
        check_range("learning_rate", value, 0, above=True)


def test_frgr_lists_its_commands_and_refuses_others(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["frgr", "--help"])
    cli.main()
    assert capsys.readouterr().out.count("\n  ") == len(cli.COMMANDS)
    monkeypatch.setattr(sys, "argv", ["frgr", "train"])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "no command 'train'" in capsys.readouterr().err


def test_frgr_runs_a_command_whose_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "agents.cli", "sweep", "--help"], capture_output=True, text=True
    )
    assert "usage: frgr sweep" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "agents.runs.folder" in imported
    assert not imported & {"torch", "pandas", "ray", "tensorboard"}
