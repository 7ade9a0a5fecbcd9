"""Planning tasks in PDDL: reading them, and stepping through them without grounding their actions."""

from frgr_gym.pddl.actions import Action, Actions
from frgr_gym.pddl.domain import Domain
from frgr_gym.pddl.domain_reader import read_domain
from frgr_gym.pddl.files import problem_files
from frgr_gym.pddl.problem import Problem, State
from frgr_gym.pddl.problem_reader import read_problem

__all__ = ["Action", "Actions", "Domain", "Problem", "State", "problem_files", "read_domain", "read_problem"]
