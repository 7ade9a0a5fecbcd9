"""The competition's own files. `python -m benchmarks.pddl --check` goes through all of the large ones."""

import json
import tarfile

import pytest

from frgr_gym import InputError
from frgr_gym.pddl import read_problem
from tests.frgr_gym.pddl.textbook import Textbook, true_atoms, words

# plado recorded the walks, and it errs in these ADL domains: in Schedule, it punches a hole that the precondition says
# must not be there yet. So they are compared with the textbook instead.
MISRECORDED = {"assembly", "schedule", "trucks"}
DERIVED = {"optical-telegraphs", "psr-large"}


@pytest.fixture(scope="module")
def domains(outside_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("competition")
    with tarfile.open(outside_data / "pddl.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return {file.parent.name: (file, file.with_name("problem.pddl")) for file in folder.rglob("domain.pddl")}


def test_every_walk_replays_and_only_derived_predicates_are_refused(domains):
    replayed = 0
    for name, files in domains.items():
        if name in DERIVED:
            with pytest.raises(InputError, match=r"domain.pddl, line \d+: Derived predicates"):
                read_problem(*files)
            continue
        problem, record = read_problem(*files), files[0].with_name("walk.json")
        if record.exists() and name not in MISRECORDED:
            walk, state, counts = json.loads(record.read_text()), problem.initial, []
            for schema, *objects in map(words, walk["actions"]):
                counts.append(len(problem.applicable(state)))
                state = problem.apply(state, problem.action(schema, objects))
            assert [*counts, len(problem.applicable(state))][: len(walk["applicable"])] == walk["applicable"], name
            replayed += 1
    assert replayed == 34


@pytest.mark.parametrize("name", [*sorted(MISRECORDED), "miconic-fulladl", "miconic-simpleadl", "storage"])
def test_the_domains_with_no_sound_walk_step_as_the_textbook_says(domains, name):
    problem, book = read_problem(*domains[name]), Textbook(*(file.read_text() for file in domains[name]))
    record = domains[name][0].with_name("walk.json")
    recorded = json.loads(record.read_text())["actions"] if record.exists() else []
    state, atoms = problem.initial, book.initial
    for step in range(6):
        actions = {str(action): action for action in problem.applicable(state)}
        assert sorted(map(words, actions)) == sorted(book.applicable(atoms)) and true_atoms(problem, state) == atoms
        if not actions:
            break
        action = actions.get("".join(recorded[step : step + 1])) or list(actions.values())[step % len(actions)]
        state, atoms = problem.apply(state, action), book.apply(atoms, words(action))
