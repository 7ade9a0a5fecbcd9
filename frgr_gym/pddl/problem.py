"""A planning problem: its states, and the actions that lead from one to the next."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.core.signature import Signature
from frgr_gym.pddl import joins, plans
from frgr_gym.pddl.actions import Action, Actions, Names
from frgr_gym.pddl.description import Description
from frgr_gym.pddl.domain import EQUALITY, Condition, Either, Literal
from frgr_gym.pddl.index import Index
from frgr_gym.pddl.joins import MOST_CELLS
from frgr_gym.pddl.queries import Planner, Query
from frgr_gym.pddl.shortening import shortened
from frgr_gym.pddl.store import CHECKSUM, HASH, UNMET, atom_rows
from frgr_gym.pddl.syntax import File
from frgr_gym.support.checks import choice, integer, items, show
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import counted


class State:
    """The atoms that actions can change. A state never changes; equal states have equal atoms."""

    __slots__ = ("_store",)

    def __init__(self, store: np.ndarray) -> None:
        self._store = store

    @property
    def hash(self) -> int:
        """A signed 64-bit hash of the atoms, which is the same in every process."""
        return self._store.item(HASH)

    def __hash__(self) -> int:
        return self._store.item(HASH)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._store.tobytes() == other._store.tobytes()

    def __repr__(self) -> str:
        return f"<State {self.hash % 2**64:016x}>"


class Problem:
    """What `read_problem` returns. Objects, predicates and schemas are numbered by their places in `objects` and in
    the signature, and the domain's constants are the first objects.
    """

    def __init__(self, description: Description) -> None:
        self._description, self._index = description, Index(description)
        self.domain, self.name, self.file = description.domain, description.name, description.file
        self.objects = tuple(description.objects)
        self.initial = State(self._index.initial)
        self._static = self._index.static
        self._names = Names(
            tuple(schema.name for schema in self.domain.schemas), self.objects, self.domain.action_width
        )
        self._no_atoms = np.empty((0, self.domain.atom_width), np.int32)
        # Queries are planned when they are first needed.
        self._by_schema: dict[int | str | None, Query] = {}
        self._by_prefix: dict[int, Query] = {}

    def __repr__(self) -> str:
        return f"<Problem {self.name} of {self.domain.name}, with {counted(len(self.objects), 'object')}>"

    @property
    def signature(self) -> Signature:
        return self.domain.signature

    def applicable(self, state: State, schema: int | str | None = None) -> Actions:
        """The actions whose preconditions hold: all of them, or those of one schema."""
        return self.some_applicable(state, schema, MOST_CELLS)

    def some_applicable(self, state: State, schema: int | str | None, enough: int) -> Actions:
        """`applicable`, which may stop listing a schema's actions once it has `enough`."""
        if schema not in self._by_schema:
            numbers = range(len(self.domain.schemas)) if schema is None else [self._schema_number(schema)]
            self._by_schema[schema] = self._planner.applicable(numbers)
        return self._actions(self._by_schema[schema], state, enough=enough)

    def starting_with(self, state: State, first: int | str) -> Actions:
        """The applicable actions that name several objects, and this one first."""
        return self._actions(self._by_first_object, state, _number("object", first, self._object_numbers))

    def possible_actions(self, most: int) -> Actions | None:
        """The actions that the types and the static atoms allow, or None if there are more than `most`."""
        steps, parts = self._planner.applicable(range(len(self.domain.schemas)), only_static=True)
        cells = min((most + len(parts) * (len(self.objects) + 1)) * (self._names.width + 1), MOST_CELLS)
        try:
            actions = self._actions((steps, parts), self.initial, cells=cells)
        except InputError:
            return None
        return actions if len(actions) <= most else None

    def _actions(
        self,
        query: tuple[np.ndarray, np.ndarray],
        state: State,
        leader: int = NO_OBJECT,
        cells: int = MOST_CELLS,
        enough: int = MOST_CELLS,
    ) -> Actions:
        (steps, parts), width = query, self._names.width
        table, length = joins.solutions(steps, parts, self._static, state._store, width, leader, cells, enough)
        return Actions(self._names, len(parts), table, length)

    def apply(self, state: State, action: Action) -> State:
        """The state after an action, which must be applicable. If it both deletes and adds an atom, the atom holds."""
        if type(action) is not Action or (action._names is not self._names and action._names != self._names):
            raise _foreign(action)
        steps, parts = self._successors
        store = joins.successor(steps, parts, self._static, state._store, self._index.goals, action._row)
        if not len(store):
            raise InputError(f"{action} is not applicable: {self._obstacle(state, action)}.")
        return State(store)

    def is_goal(self, state: State) -> bool:
        return not self.unmet_goals(state)

    def unmet_goals(self, state: State) -> int:
        """How many of the goal's literals do not hold. A disjunction or a quantified formula counts as one."""
        unmet = self._own(state).item(UNMET)
        if self._description.goal.excluded:
            unmet += int(joins.unsolved(*self._goal_formulas, self._static, state._store, np.empty(0, np.int64)).sum())
        return unmet

    def arguments(self, state: State, schema: int | str, prefix: Sequence[int] = ()) -> np.ndarray:
        """The objects, in ascending order, that follow `prefix` in at least one applicable action of a schema."""
        objects = self.extensions(state, (self._schema_number(schema),), prefix)[:, 1]
        return objects[:0] if len(objects) == 1 and objects[0] == NO_OBJECT else objects

    def extensions(self, state: State, schemas: Sequence[int] | np.ndarray, prefix: Sequence[int] = ()) -> np.ndarray:
        """`arguments` for several schemas, as int32 rows (schema, object).

        The object is NO_OBJECT where the prefix is already a whole applicable action.
        """
        if len(prefix) not in self._by_prefix:
            integer("A prefix's length", len(prefix), 0, self._names.width - 1)
            self._by_prefix[len(prefix)] = self._planner.extensions(len(prefix))
        steps, parts = self._by_prefix[len(prefix)]
        return joins.extensions(
            steps, parts, self._static, state._store, np.array(schemas, np.int64), np.array(prefix, np.int64)
        )

    def action(self, schema: int | str, objects: Sequence[int | str] | np.ndarray = ()) -> Action:
        """The action of a schema on some objects, each given by its number or its name. It need not be applicable."""
        number = self._schema_number(schema)
        given = objects if type(objects) in (list, tuple) else items("An action's objects", objects)
        name, arity = self.domain.schemas[number][:2]
        if len(given) != arity:
            raise InputError(f"{name} takes {counted(arity, 'object')}, but it is given {len(given)}.")
        row = [number, *[_number("object", each, self._object_numbers) for each in given]]
        return Action(self._names, np.array([row + [NO_OBJECT] * (self._names.width - len(row))], np.int32))

    def action_of_row(self, row: np.ndarray) -> Action:
        """The action of a row of `Actions.rows`."""
        schema, *objects = row.tolist()
        return self.action(schema, [number for number in objects if number != NO_OBJECT])

    def cost(self, action: Action) -> float:
        """What the action adds to total-cost, or 1 if the problem has no metric."""
        if not self._description.has_metric:
            return 1
        total, objects = 0, action.objects
        for summand in self.domain.schemas[action.schema].costs:
            if isinstance(summand, tuple):
                name, terms = summand
                arguments = tuple(objects[term] if term >= 0 else ~term for term in terms)
                if (name, arguments) not in self._description.values:
                    missing = self._text(name, arguments)
                    raise InputError(f"{action} costs {missing}, which has no value. Give it one in {self.file}.")
                summand = self._description.values[name, arguments]
            total += summand  # type: ignore[assignment]
        return total

    @cached_property
    def static_atoms(self) -> np.ndarray:
        """The atoms that every state has, those of the types and the constants included."""
        return self._index.static_atoms()

    def changing_atoms(self, state: State) -> np.ndarray:
        """A state's other atoms: its fluents by predicate and objects, then one for each goal literal."""
        return atom_rows(self._own(state), self._index.predicates, 1, self._index.goals, self._no_atoms)

    def atoms(self, state: State) -> np.ndarray:
        """The static atoms and then the changing ones, as the int32 rows of `AtomBatch.atoms`."""
        return atom_rows(self._own(state), self._index.predicates, 1, self._index.goals, self.static_atoms)

    def atom_text(self, row: Sequence[int] | np.ndarray) -> str:
        """A row of `atoms` as PDDL writes it."""
        return self._text(self.signature.predicates[row[0]].name, [each for each in row[1:] if each != NO_OBJECT])

    def plan_text(self, actions: Iterable[Action]) -> str:
        """A plan in the competition's format: an action a line, then the cost in a comment."""
        plan = list(actions)
        kind = "general" if self._description.has_metric else "unit"
        return "".join(f"{action}\n" for action in plan) + f"; cost = {sum(map(self.cost, plan))} ({kind} cost)\n"

    def validate(self, plan: File | Iterable[Action | str]) -> float:
        """The cost of a plan: a file, or a list of actions or of their texts.

        An InputError names the first step that fails and the atom that it lacks, or a goal that is unmet at the end.
        """
        from_file = isinstance(plan, str | PathLike)
        state, total, count = self.initial, 0.0, 0
        for count, (where, step) in enumerate(plans.steps(plan), 1):
            try:
                action = step if isinstance(step, Action) else self.action(step[0], step[1:])
                state = self.apply(state, action)
                total += self.cost(action)
            except InputError as error:
                raise InputError(f"{where}Step {count} fails. {error}") from None
        if not self.is_goal(state):
            unmet = self._first_false(state, self._description.goal, self._description.goal_types, ())
            where = f"{plan}: " if from_file else ""
            raise InputError(f"{where}The goal is not reached after {counted(count, 'step')}: {unmet}.")
        return int(total) if total.is_integer() else total

    def shorten(self, plan: Sequence[Action]) -> list[Action]:
        """A valid plan without the steps that it does not need, at no higher cost. The work is bounded, so some may
        remain.
        """
        for action in plan:
            if type(action) is not Action or action._names != self._names:
                raise _foreign(action)
        if not plan or self._description.goal.excluded:
            return list(plan)
        rows = np.concatenate([action._row for action in plan])
        kept = shortened(*self._successors, self._static, self.initial._store, self._index.goals, rows)
        shorter = [Action(self._names, row) for row in kept[:, None]]
        with suppress(InputError):  # a step that joins two others may cost more than both, or have no cost given
            if sum(map(self.cost, shorter)) <= sum(map(self.cost, plan)):
                return shorter
        return list(plan)

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._index)

    @cached_property
    def _by_first_object(self) -> Query:
        return self._planner.applicable([i for i, schema in enumerate(self.domain.schemas) if schema.arity > 1], 1)

    @cached_property
    def _successors(self) -> Query:
        return self._planner.successors()

    @cached_property
    def _goal_formulas(self) -> Query:
        formulas = [Condition(excluded=[inner]) for inner in self._description.goal.excluded]
        return self._planner.tests(formulas, self._description.goal_types, 0)

    @cached_property
    def _object_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.objects)}

    @cached_property
    def _schema_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._names.schemas)}

    def _schema_number(self, schema: int | str) -> int:
        return _number("action", schema, self._schema_numbers)

    def _own(self, state: State) -> np.ndarray:
        if state._store.item(CHECKSUM) != self._description.checksum:
            raise InputError(joins.OTHER_PROBLEM)
        return state._store

    def _text(self, name: str, objects: Iterable[int]) -> str:
        return f"({' '.join([name, *(self.objects[number] for number in objects)])})"

    def _obstacle(self, state: State, action: Action) -> str:
        schema = self.domain.schemas[action.schema]
        for number, either in zip(action.objects, schema.types, strict=False):
            if number not in self._description.members(either):
                return f"{self.objects[number]} does not have the type {' or '.join(either)}"
        return self._first_false(state, schema.precondition, schema.types, action.objects)

    def _first_false(self, state: State, condition: Condition, types: list[Either], objects: tuple[int, ...]) -> str:
        """Says which conjunct of a false condition does not hold."""
        query = self._planner.tests([Condition(literals=[each]) for each in condition.literals], types, len(objects))
        false = np.flatnonzero(joins.unsolved(*query, self._static, state._store, np.array(objects, np.int64)))
        if not len(false):
            return "a disjunction or a quantified formula does not hold"
        literal: Literal = condition.literals[false[0]]
        name = "=" if literal.predicate == EQUALITY else self.signature.predicates[literal.predicate].name
        atom = self._text(name, [objects[term] if term >= 0 else ~term for term in literal.terms])
        return f"{f'(not {atom})' if literal.negated else atom} does not hold"


def _foreign(action: object) -> InputError:
    return InputError(f"{show(action)} is no action of this problem. Take one from `applicable` or `action`.")


def _number(what: str, given: Any, numbers: dict[str, int]) -> int:
    """Of a schema or an object that is given by its name or its number."""
    if type(given) is int and 0 <= given < len(numbers):
        return given
    if isinstance(given, str):
        return numbers[choice(what, given.lower(), numbers)]
    return integer(f"An {what}'s number", given, 0, len(numbers) - 1)
