"""A domain and its problems as a task, so that the package's environments can play it."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from frgr_gym.core.atoms import NO_OBJECT, AtomBatch
from frgr_gym.core.sequential import SequentialTask
from frgr_gym.core.signature import ARITY, Signature
from frgr_gym.core.state import State
from frgr_gym.core.task import Instance
from frgr_gym.pddl import observations
from frgr_gym.pddl.action_spaces import ArgumentActions, FlatActions
from frgr_gym.pddl.domain import Domain
from frgr_gym.pddl.domain_reader import read_domain
from frgr_gym.pddl.files import problem_files
from frgr_gym.pddl.formulas import MOST_OBJECTS
from frgr_gym.pddl.problem import Problem
from frgr_gym.pddl.problem_reader import read_problem
from frgr_gym.pddl.syntax import File
from frgr_gym.support import checks
from frgr_gym.support.errors import InputError

# Up to the SMALL sizes, "auto" gives tensors and flat actions. Asking for them by name works up to the MOST sizes.
SMALL_OBJECTS, SMALL_CELLS, MOST_CELLS = 100, 1 << 22, 1 << 28
SMALL_ACTIONS, MOST_ACTIONS = 1 << 18, 1 << 22

ACTIONS_PER_OBJECT, FEWEST_ACTIONS = 10, 100  # in the default horizon


class PDDLTask(SequentialTask):
    """An instance is one of the problems. A batch has each row's `problem` (its place in `problems`), `state` (an array
    of that problem's states) and `chosen` (the action whose arguments are being chosen).
    """

    min_n, max_n = 0, MOST_OBJECTS
    has_dead_ends = True
    viewer = "frgr_gym.pddl.viewer:PDDLViewer"

    def __init__(
        self,
        domain: File | Domain | None = None,
        problems: File | Iterable[File] | None = None,
        observation: str = "auto",
        actions: str = "auto",
        horizon: int | None = None,
    ) -> None:
        if domain is None or problems is None:
            raise InputError('A PDDL environment needs both of its files: domain="domain.pddl", problems="p01.pddl".')
        checks.choice("observation", observation, ("auto", "tensors", "atoms", "graph"))
        checks.choice("kind of actions", actions, ("auto", "flat", "arguments"))
        self.domain = domain if isinstance(domain, Domain) else read_domain(domain)
        self.problems = [read_problem(self.domain, file) for file in problem_files(problems)]
        self.name = self.domain.name
        self._sizes = np.array([len(problem.objects) for problem in self.problems])
        super().__init__(int(self._sizes.max()), None, horizon)
        self._unsolved = np.flatnonzero([not problem.is_goal(problem.initial) for problem in self.problems])
        if not len(self._unsolved):
            raise InputError(
                f"The goal of {self.problems[0].file} holds at the start. Give a problem that needs a move."
            )
        self.observation = self._observation_form(observation)
        self._numbering = self._number_actions(actions)
        self.actions = "flat" if isinstance(self._numbering, FlatActions) else "arguments"
        self._observer: observations.Tensors | observations.Atoms | observations.Graph
        if self.observation == "tensors":
            self.predicates = {key: self.signature.by_arity.get(arity, ()) for key, arity in ARITY.items()}
            self._observer = observations.Tensors(self.signature, self.shapes)
        else:
            self.predicates = {}
            graph = self.observation == "graph"
            self._observer = observations.Graph(self.domain) if graph else observations.Atoms(self.domain, self.n)

    def _observation_form(self, wanted: str) -> str:
        shapes = observations.tensor_shapes(self.signature, self.n)
        cells = sum(map(math.prod, shapes.values())) if shapes else math.inf
        if wanted == "auto":
            return "tensors" if self.n <= SMALL_OBJECTS and cells <= SMALL_CELLS else "atoms"
        if wanted == "tensors" and cells > MOST_CELLS:
            raise InputError(
                f"Tensors hold predicates of up to {max(ARITY.values())} arguments, in up to {MOST_CELLS:,} cells. "
                f'With {self.n:,} objects and up to {self.domain.atom_width - 1} arguments, use observation="atoms".'
            )
        return wanted

    def _number_actions(self, wanted: str) -> FlatActions | ArgumentActions:
        most = MOST_ACTIONS if wanted == "flat" else SMALL_ACTIONS
        flat = None if wanted == "arguments" else FlatActions.of(self.problems, most)
        if wanted == "flat" and flat is None:
            raise InputError(
                f"These problems have over {most:,} possible actions, or schemas with too many parameters to number. "
                'Use actions="arguments".'
            )
        return flat or ArgumentActions(self.problems)

    @cached_property
    def signature(self) -> Signature:
        return self.domain.signature

    @cached_property
    def action_arity(self) -> int:
        return self.domain.action_width - 1

    @property
    def action_count(self) -> int:
        return self._numbering.count

    def observation_space(self) -> Any:
        parts = dict(self._observer.spaces)
        if self.actions == "arguments":
            parts["chosen"] = observations.row_space(len(self.domain.schemas), self.n, self.domain.action_width)
        return gym.spaces.Dict(parts)

    def draw(self, rng: np.random.Generator, count: int) -> State:
        return self._starts(self._unsolved[rng.integers(len(self._unsolved), size=count)])

    def observe(self, state: State) -> dict[str, np.ndarray]:
        observation = self._observer(self._atoms(state), self._sizes[state["problem"]], state["chosen"])
        if self.actions == "arguments":
            observation["chosen"] = state["chosen"].copy()
        return observation

    def atoms(self, state: State) -> AtomBatch:
        actions = [problem.applicable(each).rows() for problem, each in self._pairs(state)]
        return AtomBatch.of(self._sizes[state["problem"]].tolist(), self._atoms(state), actions)

    def mask(self, state: State) -> np.ndarray:
        mask = np.zeros((len(state["problem"]), self._numbering.count), np.int8)
        for row, (problem, each) in enumerate(self._pairs(state)):
            mask[row][self._numbering.allowed(problem, each, state["chosen"][row])] = 1
        return mask

    def move(self, state: State, rows: np.ndarray, actions: np.ndarray) -> None:
        places, states, chosen = state["problem"], state["state"], state["chosen"]
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            states[row] = self._numbering.choose(self.problems[places[row]], states[row], chosen[row], action)

    def solved(self, state: State) -> np.ndarray:
        return np.array([problem.is_goal(each) for problem, each in self._pairs(state)], bool)

    def default_horizon(self, state: State) -> np.ndarray:
        actions = np.maximum(ACTIONS_PER_OBJECT * self._sizes[state["problem"]], FEWEST_ACTIONS)
        return actions * self._numbering.steps_per_action

    def describe(self, action: int, problem: Problem | None = None) -> str:
        """An action as PDDL writes it. Its objects' names depend on the problem, if there are several."""
        if problem is None and len(self.problems) > 1:
            raise InputError("An action's objects have other names in each problem. Call env.unwrapped.describe.")
        number = checks.integer("The action", np.asarray(action)[()], 0, self.action_count - 1)
        return self._numbering.describe(problem or self.problems[0], number)

    def parse(self, instance: Instance) -> State:
        """`{"problem": …}` names one of the problems: by its path, its place in the list, or its file's name."""
        (given,) = checks.fields(instance, "problem")
        if isinstance(given, int | np.integer):
            return self._starts(np.array([checks.integer("'problem'", given, 0, len(self.problems) - 1)]))
        files = [Path(problem.file) for problem in self.problems]
        matches = [place for place, file in enumerate(files) if file == Path(str(given))][:1] or [
            place for place, file in enumerate(files) if given in (file.name, file.stem)
        ]
        if not matches:
            matches = [place for place, file in enumerate(files) if file.resolve() == Path(str(given)).resolve()][:1]
        if len(matches) != 1:
            some = f"{len(matches)} of" if matches else "none of"
            raise InputError(f"{given} names {some} this environment's problems. Give a path such as {files[0]}.")
        return self._starts(np.array(matches))

    def to_instance(self, state: State, row: int = 0) -> Instance:
        return {"problem": self.problems[state["problem"][row]].file}

    def _starts(self, places: np.ndarray) -> State:
        states = np.array([self.problems[place].initial for place in places], object)
        chosen = np.full((len(places), self.domain.action_width), NO_OBJECT, np.int32)
        return {"problem": places, "state": states, "chosen": chosen}

    def _pairs(self, state: State) -> list[tuple[Problem, Any]]:
        places, states = state["problem"].tolist(), state["state"].tolist()
        return [(self.problems[place], each) for place, each in zip(places, states, strict=True)]

    def _atoms(self, state: State) -> list[np.ndarray]:
        return [problem.atoms(each) for problem, each in self._pairs(state)]
