import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from agents.datalog import database, read_program
from agents.datalog.database import evaluate
from agents.difflog import Config, train
from agents.relaxation.reading import read_problem
from agents.runs.command import main
from agents.runs.folder import read_record
from frgr_gym import InputError

EDGES = [(str(k), str(k + 1)) for k in range(8)]
PATHS = {(str(a), str(b)) for b in range(9) for a in range(b)}
RULES = """\
.decl Rule(n: number)
.input Rule
.decl edge(a: symbol, b: symbol)
.input edge
path(x, y) :- edge(x, y), Rule(0).
path(x, y) :- edge(y, x), Rule(1).
"""
RECURSION = "path(x, z) :- path(x, y), path(y, z), Rule(2).\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = tmp_path / "task"
    task.mkdir()
    for name, rows in [("edge.facts", EDGES), ("path.expected", PATHS)]:
        (task / name).write_text("".join(f"{a}\t{b}\n" for a, b in rows))
    return task


def command(*args):
    with pytest.raises(SystemExit) as stop:
        main(Config, train, args=list(map(str, args)))
    return stop.value.code


@pytest.mark.parametrize("rules", [RULES + RECURSION, ".decl edge(a: N, b: N)", None])
def test_the_saved_program_runs(folder, capsys, rules):
    if rules:
        (folder / "rules.dl").write_text(rules)
    assert command(folder, "--out", "run") == 0
    program = read_program(folder.parent / "run/program.dl")
    assert (program.inputs, program.outputs, len(program.rules)) == (["edge"], ["path"], 2)
    assert evaluate(program.rules, {"edge": EDGES}) == {"path": PATHS}
    assert "path(x, y) :- edge(x, y)." in capsys.readouterr().out


def test_no_solution_shows_the_nearest_program(folder, capsys):
    (folder / "rules.dl").write_text(RULES)
    assert command(folder, "--out", "run") == 1
    shown = capsys.readouterr().out
    assert "no solution" in shown and "path(x, y) :- edge(x, y)." in shown and "not derived (28)" in shown
    assert len((folder.parent / "run/wrong.txt").read_text().splitlines()) == 28
    assert json.loads((folder.parent / "run/summary.json").read_text())["status"] == "impossible"


def test_a_failure_names_its_likely_causes(folder, capsys):
    (folder / "rules.DL").write_text(RULES + RECURSION)
    (folder / "Loop.expected").write_text("nine\n")
    assert command(folder) == 1
    shown = capsys.readouterr().out
    assert "No candidate has Loop as its head." in shown and "No input holds 'nine'." in shown
    assert command(folder, "--noise", 0.013) == 1
    assert "for Loop it does no better than deriving nothing" in " ".join(capsys.readouterr().out.split())


def write(file, rows):
    file.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def test_the_share_of_wrong_labels_that_is_suggested_is_enough(folder, capsys):
    write(folder / "path.expected", PATHS | {("8", "0")})
    assert command(folder, "--max-size", 2) == 1
    assert "try --noise 0.013" in capsys.readouterr().out
    assert command(folder, "--noise", 0.013, "--max-size", 2) == 0


def test_a_program_that_derives_few_of_the_positives_is_no_solution(folder, capsys):
    pairs = [divmod(number, 200) for number in random.Random(0).sample(range(200 * 200), 270)]
    write(folder / "node.facts", zip(range(200)))
    write(folder / "edge.facts", pairs[:13])
    write(folder / "path.expected", pairs)
    assert command(folder, "--noise", 0.05, "--max-size", 2, "--out", "run") == 1
    summary = json.loads((folder.parent / "run/summary.json").read_text())
    assert (summary["status"], summary["precision"], summary["recall"]) == ("impossible", 1, 13 / 270)
    shown = " ".join(capsys.readouterr().out.split())
    assert "Precision 1.000, recall 0.048" in shown and "no more than half" in shown


@pytest.mark.parametrize("patterned", [True, False])
def test_missing_tuples_pass_for_noise_only_if_they_are_random(folder, capsys, patterned):
    pairs = [divmod(number, 200) for number in random.Random(0).sample(range(200 * 200), 700)]
    write(folder / "edge.facts", pairs[:170])
    write(folder / "road.facts", pairs[170 if patterned else 270 :])
    write(folder / "path.expected", pairs[:270])
    assert command(folder, "--noise", 0.05, "--max-size", 2) == patterned
    assert ("not random errors" in " ".join(capsys.readouterr().out.split())) == patterned


def test_a_run_saved_by_the_first_release_opens():
    run = Path(__file__).parents[1] / "fixtures/runs/difflog"
    record = read_record(run)
    assert record["kind"] == "difflog"
    assert Config(**record["config"]).search == "hybrid"
    assert json.loads((run / "summary.json").read_text())["status"] == "solved"
    assert evaluate(read_program(run / "program.dl").rules, {"edge": EDGES}) == {"path": PATHS}


@pytest.mark.parametrize(
    ("file", "text", "args", "message"),
    [
        ("rules.dl", RULES + "path(x, y) :- edge(x, y), !edge(y, x).", [], "cannot learn with negation"),
        ("rules.dl", RULES + "path(x, y) :- egde(x, y).", [], "rules.dl:7: unknown predicate: egde has no facts"),
        ("rules.dl", "\npath(x, x) :- edge(x).", [], "rules.dl:2: arity mismatch: edge has 1 columns here, but 2"),
        ("rules.dl", RULES, ["--invent", 1], "--invent"),
        ("path.expected", "", [], "no expected tuples"),
        ("edge.facts", "", [], "no input tuples"),
        ("path.facts", "1\t2\n", [], "both as an input and as expected"),
        ("notes.md", "", ["--noise", 2], "--noise"),
        ("notes.md", "", ["--timeout", "nan"], "--timeout"),
        ("notes.md", "", ["--max-size", 0], "--max-size"),
        ("notes.md", "", ["--env", "IsUncle"], "either"),
    ],
)
def test_bad_input(folder, capsys, file, text, args, message):
    (folder / file).write_text(text)
    assert command(folder, *args) == 2
    assert message in capsys.readouterr().err
    assert not (folder.parent / "runs").exists()


def test_a_grounding_past_the_limit_is_refused(folder, capsys, monkeypatch):
    monkeypatch.setattr(database, "MAX_DERIVATIONS", 20_000)
    (folder / "edge.facts").write_text("".join(f"{k}\t{k + 1}\n" for k in range(60)))
    (folder / "rules.dl").write_text(
        f"far(x, y) :- edge(x, y). {RECURSION.replace('path', 'far')}path(x, y) :- far(x, y)."
    )
    assert command(folder) == 2
    assert "more than 20,000 derivations" in capsys.readouterr().err


@pytest.mark.parametrize(("env", "sizes"), [("IsGrandparent", ["20", "100"]), ("AdjacentToRed", ["10", "20"])])
def test_a_task_is_learned_small_and_tested_large(tmp_path, env, sizes):
    summary = train(Config(env=env, out=tmp_path, quiet=True))
    assert summary["graduated"]
    assert {n: test["success_rate"] for n, test in summary["test"].items()} == dict.fromkeys(sizes, 1)


def test_a_target_that_needs_counting_is_declined(tmp_path, capsys):
    assert command("--env", "1-OutDegree", "--out", tmp_path) == 1
    assert "cannot express the target" in capsys.readouterr().out


def test_the_options_load_no_compiler():
    check = "import sys, agents.difflog; sys.exit('numba' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_task_saved_by_a_spreadsheet_is_read(tmp_path):
    (tmp_path / "boss.csv").write_text("From;To\r\nann;bob\r\nbob;cy\r\n", encoding="utf-8-sig")
    (tmp_path / "skip.expected").write_text("From;To\r\nann;cy\r\n", encoding="utf-8-sig")
    with pytest.raises(InputError, match=r"skip\.expected should be separated by tabs, but its rows hold semicolons"):
        read_problem(tmp_path)
    (tmp_path / "skip.expected").rename(tmp_path / "skip.expected.csv")
    problem = read_problem(tmp_path)
    assert (list(problem.inputs), problem.expected) == (["boss"], {"skip": [("ann", "cy")]})
