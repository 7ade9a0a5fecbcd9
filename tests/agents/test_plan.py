"""Learning a general policy from PDDL problems, and planning with it."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from agents import evaluate, extract, plan, reinforce, sweep
from agents.planning.blame import fatal_step
from agents.planning.choices import Chooser
from agents.planning.episodes import play
from agents.planning.search import best_first
from agents.planning.training import PlanningSchedule, PlanningTraining
from agents.policy import SHIPPED, load_policy
from agents.runs import command
from agents.runs.folder import load_weights
from agents.training import loop
from examples.pddl import generate
from frgr_gym import InputError
from frgr_gym.pddl import read_problem

EXAMPLES = Path(generate.__file__).parent
DOMAIN = EXAMPLES / "library" / "domain.pddl"


def write_problems(folder, sizes):
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number, size in enumerate(sizes):
        (folder / f"p{number}.pddl").write_text(generate.library(rng, size))
    return folder


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    return write_problems(tmp_path_factory.mktemp("library") / "training", [2, 3, 4, 5, 6] * 3)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write_problems(tmp_path_factory.mktemp("library") / "testing", [40, 60])


def train(problems, out, **options):
    return reinforce.train(reinforce.Config(domain=DOMAIN, problems=problems, out=out, quiet=True, **options))


@pytest.fixture(scope="module")
def run(problems, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    assert train(problems, out)["graduated"]
    return str(out)


def status(*args):
    with pytest.raises(SystemExit) as ended:
        command.main(plan.Config, plan.plan, lambda summary: not summary["solved"], [*map(str, args)])
    return ended.value.code


def test_a_policy_from_small_problems_solves_large_ones_without_search(run, large):
    summary = evaluate.evaluate(evaluate.Config(run, domain=DOMAIN, problems=large, quiet=True))
    assert (summary["solved_without_search"], summary["coverage"]) == (2, 1.0)
    assert summary["mean_length"] == np.mean([row["length"] for row in summary["rows"]]) > 40


@pytest.mark.parametrize("file", sorted((SHIPPED / "pddl").iterdir()), ids=lambda file: file.stem)
def test_a_shipped_policy_is_found_by_the_name_of_its_domain(file):
    assert file.stem.startswith(load_policy(file.stem.title(), prefer_pddl=True).origin["domain"])


def test_the_blocks_world_task_keeps_its_name():
    assert load_policy("blocksworld").origin["env"] == "frgr/BlocksWorld-v0"


def test_the_plan_file_is_valid(run, large, tmp_path):
    assert status(run, DOMAIN, large / "p0.pddl", "--plan-file", tmp_path / "plan") == 0
    assert read_problem(DOMAIN, large / "p0.pddl").validate(tmp_path / "plan") > 40


def test_no_plan_in_time_exits_with_1_and_writes_nothing(run, large, tmp_path):
    assert status(run, DOMAIN, large / "p0.pddl", "--plan-file", tmp_path / "plan", "--timeout", "1e-9") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", [None, "Path"])
def test_a_policy_of_another_domain_exits_with_2(run, source, capsys):
    assert status(source or run, EXAMPLES / "courier/domain.pddl", EXAMPLES / "courier/p1.pddl") == 2
    assert "The domain is courier" in capsys.readouterr().err


def test_a_plan_is_never_written_over_a_problem(run, large):
    with pytest.raises(InputError, match="write a plan over"):
        plan.Config(run, DOMAIN, large / "p0.pddl", plan_file=large / "p1.pddl")


def test_a_run_out_of_time_saves_a_policy_that_search_can_use(problems, tmp_path):
    assert not train(problems, tmp_path, max_seconds=1e-9)["graduated"]
    problem = read_problem(DOMAIN, problems / "p1.pddl")
    assert problem.validate(best_first(Chooser(load_policy(tmp_path).network, problem), lambda: True)) > 0


def test_search_ends_where_there_is_no_plan(run, tmp_path):
    text = (EXAMPLES / "library/p1.pddl").read_text()
    problem = read_problem(DOMAIN, EXAMPLES / "library/p1.pddl")
    atom = problem.atom_text(problem.changing_atoms(problem.initial)[0])
    (tmp_path / "p.pddl").write_text(f"{text[: text.index('(:goal')]}(:goal (and {atom} (not {atom}))))")
    summary = plan.plan(plan.Config(run, DOMAIN, tmp_path / "p.pddl", search=True, quiet=True))
    assert summary["searched"] and not summary["solved"]


def test_a_resumed_run_ends_as_an_unbroken_one(problems, tmp_path, monkeypatch):
    options, explore = {"max_epochs": 1, "tune": ("epoch=12",)}, PlanningTraining.explore
    train(problems, tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(
            PlanningTraining,
            "explore",
            lambda self: explore(self) if self.tally.batches < 7 else signal.raise_signal(signal.SIGINT),
        )
        train(problems, tmp_path / "parts", **options)
    assert train(problems, tmp_path / "parts", resume=True, **options)["episodes"] == 12 * 16
    whole, parts = (load_weights(tmp_path / name)[0] for name in ("whole", "parts"))
    np.testing.assert_equal(whole, parts)


def test_resuming_on_changed_problems_is_refused(problems, tmp_path):
    copy = shutil.copytree(problems, tmp_path / "problems")
    train(copy, tmp_path / "run", max_epochs=1, tune=("epoch=1",))
    (copy / "p0.pddl").unlink()
    with pytest.raises(InputError, match="have changed"):
        train(copy, tmp_path / "run", max_epochs=2, tune=("epoch=1",), resume=True)


def test_the_dense_machine_trains_on_pddl_too(problems, tmp_path):
    summary = train(problems, tmp_path, model="dense", depth=3, max_epochs=1, examples=4, tune=("epoch=3",))
    assert summary["updates"] and summary["solved"] and load_policy(tmp_path).network.shape.model == "dense"


def test_a_sweep_takes_a_domain_file(problems, tmp_path):
    variant = f"short: --problems {problems} --max-epochs 1 --tune epoch=1"
    domain = DOMAIN.copy(tmp_path / "my domain, revised.pddl")
    config = sweep.Config(envs=(str(domain),), variants=(variant,), seeds=("0",), out=tmp_path, jobs=1, quiet=True)
    assert sweep.sweep(config)["crashed"] == 0
    assert json.loads(next(tmp_path.rglob("summary.json")).read_text())["problems"] == 15


@pytest.mark.parametrize(
    "options", [{"domain": DOMAIN}, {"domain": DOMAIN, "problems": EXAMPLES, "max_n": 5}, {"max_seconds": 5}]
)
def test_an_option_that_would_be_ignored_is_refused(options):
    with pytest.raises(InputError, match="--domain"):
        reinforce.Config(**options)


def test_the_schedule_is_checked_as_any_curriculums():
    assert PlanningSchedule(candidate_exam=0, blame=2).blame == 2
    with pytest.raises(InputError, match="their sum is at most 1"):
        PlanningSchedule(replay_failed=0.6, replay_solved=0.6)


def test_the_two_stages_reach_every_applicable_action_once(run):
    problem = read_problem(DOMAIN, EXAMPLES / "library/p3.pddl")
    chooser, state = Chooser(load_policy(run).network, problem, keep=True), problem.initial
    episode = play(chooser, 20, noise=np.random.default_rng(0).random)
    assert all(place >= 0 for _, place in chooser.decisions(episode.plan))
    for action in episode.plan:
        assert sorted(str(each) for _, each in chooser.ranked(state)) == sorted(map(str, problem.applicable(state)))
        state = problem.apply(state, action)


@pytest.mark.parametrize("fatal", range(9))
def test_bisection_finds_the_fatal_step(fatal):
    lost = list(range(9))
    found = fatal_step(lost, [["other"]], lambda start: [*start, "safe"] if len(start) <= fatal else None)
    assert found == (lost[: fatal + 1], [*lost[:fatal], "safe" if fatal else "other"])


def test_an_episode_that_only_ran_out_of_steps_has_no_fatal_one():
    assert fatal_step([1, 2, 3], [[4]], lambda start: [*start, 5]) is None


def test_a_program_is_extracted_and_plans_for_larger_problems(run, problems, large, tmp_path):
    with pytest.raises(InputError, match="Give --domain"):
        extract.extract(extract.Config(run, out=tmp_path / "out"))
    summary = extract.extract(extract.Config(run, domain=DOMAIN, problems=problems, out=tmp_path / "out", quiet=True))
    assert summary["found"]
    program = summary["program"]
    assert evaluate.evaluate(evaluate.Config(program, domain=DOMAIN, problems=large, quiet=True))["coverage"] == 1
    assert status(program, DOMAIN, large / "p0.pddl") == 0
    lamps = EXAMPLES / "lamps"
    assert status(program, lamps / "domain.pddl", lamps / "p1.pddl") == 2
