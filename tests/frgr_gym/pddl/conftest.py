from pathlib import Path

import pytest

from frgr_gym.pddl import read_problem


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[3] / "examples" / "pddl"


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads a problem from the two texts."""
    folder = tmp_path_factory.mktemp("pddl")

    def read(domain, problem):
        for name, text in (("domain.pddl", domain), ("problem.pddl", problem)):
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_problem(folder / "domain.pddl", folder / "problem.pddl")

    return read


@pytest.fixture(scope="session")
def library(examples):
    """The texts of the domain and of a problem."""
    problem = """(define (problem two) (:domain library)
      (:objects atlas novel - book
                shelf - place)
      (:init (librarian-at desk) (hands-free)
             (lies atlas desk)
             (lies novel shelf))
      (:goal (and (lies atlas shelf)
                  (lies novel shelf))))
    """
    return (examples / "library" / "domain.pddl").read_text(encoding="utf-8"), problem
