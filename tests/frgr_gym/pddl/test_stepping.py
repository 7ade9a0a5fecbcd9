import os
import random
from itertools import islice, product

import numpy as np
import pytest

from frgr_gym import InputError
from frgr_gym.core.atoms import NO_OBJECT
from frgr_gym.pddl import read_problem
from tests.frgr_gym.pddl.textbook import Textbook, true_atoms, words

SEEDS = int(os.environ.get("PDDL_SEEDS", "150"))  # raise it for a longer search
TYPES = ["object", "a", "b", "c", "empty", "(either b c)"]


def random_texts(rng):
    """A domain and a problem with repeated variables, constants, empty types and, half the time, all of ADL."""
    arities = {f"p{number}": rng.choice([0, 1, 1, 2, 2, 3, 4]) for number in range(rng.randint(1, 5))}
    depth, objects = rng.choice([0, 2]), [f"o{number}" for number in range(rng.randint(0, 4))]

    def atom(terms, names=tuple(arities)):
        name = rng.choice(names)
        return f"({name} {' '.join(rng.choices(terms, k=arities.get(name, 2)))})"

    def literal(terms, names=(*arities, *arities, "=")):
        return f"(not {atom(terms, names)})" if rng.random() < 0.35 else atom(terms, names)

    def declared(variables):
        return " ".join(f"{variable} - {rng.choices(TYPES, [6, 4, 2, 2, 1, 2])[0]}" for variable in variables)

    def formula(terms, depth):
        word = rng.choice(["and", "or", "imply", "not", "forall", "exists", "", ""]) if depth else ""
        if word in ("forall", "exists"):
            variable = rng.choice(["?v0", "?q", "?r"])
            return f"({word} ({declared([variable])}) {formula([*terms, variable, variable], depth - 1)})"
        count = {"not": 1, "imply": 2}.get(word, rng.randint(0, 3))
        return f"({word} {' '.join(formula(terms, depth - 1) for _ in range(count))})" if word else literal(terms)

    def conjunction(terms):
        return f"(and {' '.join(formula(terms, depth) for _ in range(rng.randint(0, 3)))})"

    def effect(terms, depth):
        word = rng.choice(["forall", "when", ""]) if depth else ""
        if word == "forall":
            return f"(forall ({declared(['?q'])}) {effect([*terms, '?q', '?q'], depth - 1)})"
        return f"(when {formula(terms, 1)} {effect(terms, depth - 1)})" if word else literal(terms, tuple(arities))

    schemas = []
    for number in range(rng.randint(1, 3)):
        parameters = [f"?v{place}" for place in range(rng.randint(0, 4))]
        terms = [*parameters * 3, "k"]
        effects = " ".join(effect(terms, depth) for _ in range(rng.randint(0, 3)))
        schemas.append(
            f"(:action s{number} :parameters ({declared(parameters)}) "
            f":precondition {conjunction(terms)} :effect (and {effects}))"
        )
    predicates = " ".join(f"({name}{' ?x' * arity})" for name, arity in arities.items())
    domain = (
        f"(define (domain d) (:types b - a c empty) (:constants k - b) (:predicates {predicates}) {' '.join(schemas)})"
    )
    init = [
        f"({name} {' '.join(each)})"
        for name, arity in arities.items()
        for each in product(["k", *objects], repeat=arity)
        if rng.random() < 0.5
    ]
    typed = " ".join(f"{name} - {rng.choice('abc')}" for name in objects)
    goal = conjunction(["k", *objects])
    return (
        domain,
        f"(define (problem p) (:domain d) (:objects {typed}) (:init {' '.join(init + init[:2])}) (:goal {goal}))",
    )


def test_random_domains_step_as_the_textbook_says(read):
    steps = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        texts = random_texts(rng)
        problem, book = read(*texts), Textbook(*texts)
        state, atoms, seen = problem.initial, book.initial, {}
        possible = set(problem.possible_actions(10**6))
        schemas = range(len(book.schemas))
        for _ in range(5):
            assert true_atoms(problem, state) == atoms, texts
            assert problem.is_goal(state) == book.holds(book.goal, atoms, {}), texts
            assert seen.setdefault(frozenset(atoms), state) == state
            assert len(seen) == len(set(seen.values())) == len({each.hash for each in seen.values()})
            actions = problem.applicable(state)
            assert sorted(map(words, actions)) == sorted(book.applicable(atoms)), texts
            assert list(actions) == actions[:] == [a for schema in schemas for a in problem.applicable(state, schema)]
            assert set(actions) <= possible
            for first, name in enumerate(problem.objects):
                expected = [str(a) for a in actions if len(a.objects) > 1 and a.objects[0] == first]
                assert sorted(map(str, problem.starting_with(state, name))) == sorted(expected), texts
            if not actions:
                break
            action = rng.choice(actions)
            for length in range(len(action.objects) + 1):
                for prefix in (action.objects[:length], tuple(rng.choices(range(len(problem.objects)), k=length))):
                    rows = {
                        (a.schema, (*a.objects, NO_OBJECT)[length]) for a in actions if a.objects[:length] == prefix
                    }
                    assert list(map(tuple, problem.extensions(state, schemas, prefix).tolist())) == sorted(rows), texts
            state, atoms, steps = problem.apply(state, action), book.apply(atoms, words(action)), steps + 1
    assert steps > 2 * SEEDS


def test_the_signature_and_the_atoms(read, library):
    problem = read(*library)
    assert problem.objects == ("desk", "atlas", "novel", "shelf")
    assert problem.signature == read(*map(str.upper, library)).signature
    assert problem.signature.schemas[1] == ("take", ("book", "place")) and problem.signature.types == ("book", "place")
    state = problem.apply(problem.initial, problem.action("take", ["atlas", "desk"]))
    assert [problem.atom_text(row) for row in problem.atoms(state)] == [
        *("(book atlas)", "(book novel)", "(place desk)", "(place shelf)", "(constant:desk desk)"),
        *("(librarian-at desk)", "(lies novel shelf)", "(carrying atlas)"),
        *("(goal-unmet:lies atlas shelf)", "(goal-met:lies novel shelf)"),
    ]
    assert np.array_equal(problem.atoms(state), np.vstack([problem.static_atoms, problem.changing_atoms(state)]))
    assert problem.atoms(state).dtype == np.int32 and problem.unmet_goals(state) == 1
    assert problem.arguments(state, "shelve").tolist() == [1] and not len(problem.arguments(state, "shelve", (1, 0)))


def test_a_negative_goal_is_unmet_while_its_atom_holds(read, library):
    problem = read(library[0], library[1].replace("(lies atlas shelf)", "(not (hands-free))"))
    taken = problem.apply(problem.initial, problem.action("take", [1, 0]))
    assert "(goal-unmet:hands-free)" in map(problem.atom_text, problem.atoms(problem.initial))
    assert "(goal-met:hands-free)" in map(problem.atom_text, problem.atoms(taken)) and problem.is_goal(taken)


def test_a_trillion_actions_are_counted_and_indexed_without_being_listed(read):
    domain = """(define (domain d) (:predicates (free ?x) (done ?x ?y))
      (:action go :parameters (?a ?b ?c ?d) :precondition (and (free ?a) (free ?b) (free ?c) (free ?d))
       :effect (and (not (free ?a)) (done ?a ?d))))"""
    names = [f"o{number}" for number in range(1000)]
    init = " ".join(f"(free {name})" for name in names)
    problem = read(domain, f"(define (problem p) (:objects {' '.join(names)}) (:init {init}) (:goal (done o1 o2)))")
    actions = problem.applicable(problem.initial)
    assert len(actions) == 10**12 and str(actions[1_002_003_004]) == "(go o1 o2 o3 o4)"
    assert actions[-1].objects == (999,) * 4 and problem.possible_actions(10**6) is None
    assert len(problem.arguments(problem.apply(problem.initial, actions[0]), 0, (5, 6))) == 999
    assert len(problem.starting_with(problem.initial, 7)) == 10**9
    assert [*problem.some_applicable(problem.initial, "go", 3)][-1].objects == (2,) * 4
    for most, starts in [(5, [0]), (4096, [0]), (10_000, [0, 10**12 // 2])]:
        places = actions.rows(most)[:, 1:] @ [10**9, 10**6, 10**3, 1]
        assert places.tolist() == [start + step for start in starts for step in range(min(most, 4096))]
    assert np.array_equal(problem.action_of_row(actions.rows(5)[4]).objects, actions[4].objects)
    assert list(islice(actions, 4090, 4100)) == actions[4090:4100]
    with pytest.raises(InputError, match="too many for one array"):
        actions.rows()
    with pytest.raises(IndexError):
        actions[10**12]


def test_misuse_is_explained(read, library, examples):
    problem = read(*library)
    other = read_problem(examples / "library/domain.pddl", examples / "library/p3.pddl")
    state, walk = problem.initial, problem.action("walk", ["desk", "shelf"])
    for call, message in [
        (lambda: problem.applicable(other.initial), "belongs to another problem"),
        (lambda: problem.atoms(other.initial), "belongs to another problem"),
        (lambda: problem.apply(other.initial, walk), "belongs to another problem"),
        (lambda: other.apply(other.initial, walk), "no action of this problem"),
        (lambda: problem.apply(state, 0), "no action of this problem"),
        (lambda: other.shorten([walk]), "no action of this problem"),
        (lambda: problem.starting_with(state, "dsek"), "Did you mean desk"),
        (lambda: problem.applicable(state).rows(0), "number of rows must be"),
        (lambda: problem.action("wakl", [0, 3]), "Did you mean walk"),
        (lambda: problem.action(0, [0, 4]), "from 0 to 3"),
        (lambda: problem.action(0, [0]), "takes 2 objects"),
        (lambda: problem.arguments(state, 0, (4,)), "does not have"),
        (lambda: problem.extensions(state, [3], ()), "does not have"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert read(*library).apply(state, walk) == problem.apply(state, walk)
