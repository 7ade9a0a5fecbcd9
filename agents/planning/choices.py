"""An action is chosen in two stages: its first object, and then the rest.

So a network never scores all of a state's applicable actions, which may number millions, and it scores the rest of an
action knowing who acts. An action that names fewer than two objects is chosen whole, in the first stage.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from agents.networks.interface import Network
from frgr_gym.core.atoms import NO_OBJECT, AtomBatch
from frgr_gym.core.signature import OBJECT, Signature, Symbol
from frgr_gym.pddl import Action, Problem, State
from frgr_gym.support.compiled import kernel

FIRST_OBJECT = Symbol("first object", (OBJECT,))  # no name in PDDL has a space
MOST_OPTIONS = 1 << 18  # in the second stage; beyond that, a network sees an even sample of them

Noise = Callable[[int], np.ndarray]  # draws that many numbers


def two_stage(signature: Signature) -> Signature:
    """A domain's signature, with one more schema for the choice of a first object."""
    return replace(signature, schemas=(*signature.schemas, FIRST_OBJECT))


class Choice(NamedTuple):
    """One stage in one state."""

    atoms: np.ndarray  # the changing ones
    options: np.ndarray  # rows of `AtomBatch.actions`, under the two-stage signature
    logits: np.ndarray

    def place_of(self, row: Sequence[int]) -> int:
        """Where an option stands, or -1."""
        matches = (self.options[:, : len(row)] == row).all(axis=1)
        return int(matches.argmax()) if matches.any() else -1

    def ranked(self, noise: Noise | None) -> Iterator[tuple[float, int]]:
        """Each option's regret, which is how far its logit is below the best, and its place. The best comes first.

        With Gumbel noise on the logits, that is sampling without replacement.
        """
        logits = self.logits if noise is None else self.logits + noise(len(self.logits))
        if len(logits):
            yield 0.0, (best := int(logits.argmax()))
            rest = np.argsort(-logits, kind="stable")[1:]
            yield from zip((logits[best] - logits[rest]).tolist(), rest.tolist(), strict=True)


Decision = tuple[Choice, int]  # a choice, and the place of the option taken
Ranked = Iterator[tuple[float, Action]]  # each action after its regret


class Ranker(Protocol):
    """All that playing and searching ask of a policy."""

    problem: Problem
    bytes_scored: int

    def ranked(self, state: State, noise: Noise | None = None) -> Ranked: ...


class Chooser:
    """Scores the choices in one problem's states. With `keep`, each is scored once, however often it is met."""

    def __init__(self, network: Network, problem: Problem, keep: bool = False, effort: float = 1) -> None:
        self.problem, scorer = problem, network.scorer(problem.static_atoms, effort)
        # In one long episode, a stage differs less from the same stage a step before than from the other stage.
        self._scorers = scorer, scorer if keep else network.scorer(problem.static_atoms, effort)
        self._arities = np.array([schema.arity for schema in problem.signature.schemas])
        self._schemas, self._objects = np.arange(len(self._arities)), np.array([len(problem.objects)])
        self.bytes_scored = 0  # of all the choices so far
        self._first_object, self._width = len(self._arities), max(int(self._arities.max()), 1) + 1
        self.keeps, self._kept = keep, dict[tuple[State, int], Choice]()

    def ranked(self, state: State, noise: Noise | None = None) -> Ranked:
        """The applicable actions, by the sum of their stages' regrets. A second stage is scored only when it is due."""
        first = self.first(state)
        queue: list[tuple[float, int, int, float, Choice, Iterator[tuple[float, int]]]] = []

        def push_next(leading: int, base: float, choice: Choice, options: Iterator[tuple[float, int]]) -> None:
            for regret, place in itertools.islice(options, 1):
                heapq.heappush(queue, (base + regret, -leading, place, base, choice, options))

        push_next(-1, 0.0, first, first.ranked(noise))
        while queue:
            regret, leading, place, base, choice, options = heapq.heappop(queue)
            if choice is not first:
                yield regret, self.action(choice, place)
            elif (second := self.second(state, first, place)) is None:
                yield regret, self.action(first, place)
            else:
                push_next(place, regret, second, second.ranked(noise))
            push_next(-leading, base, choice, options)

    def decisions(self, plan: Sequence[Action]) -> list[Decision]:
        """Those that take a plan's actions in turn."""
        state, decisions = self.problem.initial, []
        for action in plan:
            row, first = (action.schema, *action.objects), self.first(state)
            decisions.append((first, place := first.place_of(row if len(row) < 3 else (self._first_object, row[1]))))
            if (second := self.second(state, first, place)) is not None:
                decisions.append((second, second.place_of(row)))
            state = self.problem.apply(state, action)
        return decisions

    def first(self, state: State) -> Choice:
        if known := self._kept.get((state, NO_OBJECT)):
            return known
        starts = self.problem.extensions(state, self._schemas)
        options = _first_options(starts, self._arities, len(self.problem.objects), self._width)
        return self._scored(state, NO_OBJECT, self.problem.changing_atoms(state), options)

    def second(self, state: State, first: Choice, place: int) -> Choice | None:
        """What is left to choose after an option of the first stage, if anything is."""
        schema, leader = first.options[place, :2].tolist()
        if schema != self._first_object:
            return None
        if known := self._kept.get((state, leader)):
            return known
        return self._scored(state, leader, first.atoms, self.problem.starting_with(state, leader).rows(MOST_OPTIONS))

    def action(self, choice: Choice, place: int) -> Action:
        return self.problem.action_of_row(choice.options[place])

    def _scored(self, state: State, leader: int, atoms: np.ndarray, options: np.ndarray) -> Choice:
        logits = np.zeros(len(options), np.float32)
        if len(options) > 1:
            starts = np.array([0, len(atoms), 0, len(options)])
            batch = AtomBatch(self._objects, atoms, starts[:2], options, starts[2:])
            logits = self._scorers[leader != NO_OBJECT](batch)
        choice = Choice(atoms, options, logits)
        self.bytes_scored += atoms.nbytes + 2 * options.nbytes
        if self.keeps:
            self._kept[state, leader] = choice
        return choice


@kernel
def _first_options(starts: np.ndarray, arities: np.ndarray, objects: int, width: int) -> np.ndarray:
    """From the rows (schema, first object) of the applicable actions."""
    options, listed, count = np.full((len(starts), width), NO_OBJECT, np.int32), np.zeros(objects, np.bool_), 0
    for row in range(len(starts)):
        schema, leader = starts[row, 0], starts[row, 1]
        if arities[schema] > 1:
            if listed[leader]:
                continue
            schema, listed[leader] = len(arities), True
        options[count, 0], options[count, 1] = schema, leader
        count += 1
    return options[:count]
