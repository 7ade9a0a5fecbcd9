import os
import random
import re

import numpy as np
import pytest

from frgr_gym import InputError
from frgr_gym.pddl import formulas, problem_files, read_domain, syntax
from tests.frgr_gym.pddl.textbook import Textbook, true_atoms, words

MUTANTS = int(os.environ.get("PDDL_MUTANTS", "400"))  # raise it for a longer search

HABITS = {
    "upper case": str.upper,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "comments": lambda text: text.replace("\n", " ; (:init (é) ))\n").encode("latin-1"),
    "no spaces": lambda text: re.sub(r" +(?=[?(])|(?<= -) ", "", text),
    "loose": lambda text: re.sub(";.*", "", text).replace("(", "(\n\t").replace(")", " ) "),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "long :init": lambda text: text.replace("(:init", "(:init" + " (hands-free)" * 6000),
    "no requirements": lambda text: re.sub(r"\(:requirements.*", "", text),
    "Lisp": lambda text: '(in-package "PDDL")\n' + text,
    "repeated variable": lambda text: text.replace("(lies ?b - book ?p - place)", "(lies ?x - book ?x - place)"),
    "constant again": lambda text: text.replace("shelf - place", "shelf desk - place"),
    "false atom": lambda text: text.replace("(:init", "(:init (not (carrying atlas)) (= (total-cost) 0)"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_reads_like_the_clean_file(read, library, habit):
    clean, typed = read(*library), read(*map(HABITS[habit], library))
    assert typed.signature == clean.signature and np.array_equal(typed.atoms(typed.initial), clean.atoms(clean.initial))
    assert list(typed.applicable(typed.initial)) == list(clean.applicable(clean.initial))


def test_the_barest_domain_and_a_name_with_three_meanings(read):
    problem = read(
        "(define (domain d) (:predicates (on)) (:action press :effect (on)) (:action wait :precondition ()))",
        "(define (problem p) (:domain d) (:init) (:goal (on)))",
    )
    assert problem.validate(["(wait)", "(press)"]) == 2 and problem.atoms(problem.initial).tolist() == [[2]]
    problem = read(
        "(define (domain d) (:types x) (:predicates (x ?x - x)))",
        "(define (problem p) (:objects x - x) (:init (x x)) (:goal (x x)))",
    )
    assert [problem.atom_text(row) for row in problem.atoms(problem.initial)] == [
        "(type:x x)",
        "(x x)",
        "(goal-met:x x)",
    ]
    assert not problem.applicable(problem.initial)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(lies novel shelf))\n", "(lise novel shelf))\n", "problem.pddl, line 6: There is no predicate lise. Did you"),
        ("(lies atlas desk)", "(lies atlas\ndeks)", "line 6: There is no object or constant deks. Did you mean desk"),
        ("(lies atlas desk)", "(lies atlas desk\u200b)", "line 5: There is no object or constant desk\\u200b."),
        ("(lies atlas desk)", "(lies desk atlas)", "line 5: In (lies desk atlas), desk has the type place, but must"),
        ("(lies atlas desk)", "(lies atlas)", "line 5: lies takes 2 arguments"),
        ("(lies atlas desk)", "(lies atlas desk desk)", "line 5: lies takes 2 arguments"),
        ("(lies atlas desk)", "lies atlas desk", "line 5: Expected something in brackets"),
        ("(lies atlas desk)", "(lies atlas desk", "line 5: The bracket of (lies … is never closed"),
        ("(lies atlas desk)", "(lies atlas desk))", "line 6: (lies novel shelf) stands outside its section"),
        ("(lies atlas desk)", "(not (hands-free))", "line 5: (hands-free) is said to be both true and false"),
        ("(lies atlas desk)", "(= (fuel) 3)", "line 5: There is no function fuel"),
        ("shelf - place", "shelf - plaec", "line 3: There is no type plaec. Did you mean place"),
        ("shelf - place", "shelf novel - place", "The object novel is given more than one type"),
        ("(:domain library)", "(:domain ferry)", "line 1: The problem says (:domain ferry), but the domain is called"),
        ("(:goal (and", "(:goal (lies atlas desk) (and", "line 7: (:goal …) takes 1 part, but this one has 2"),
        ("(:goal", "(:gaol", "line 7: The section :gaol is not supported. Did you mean :goal"),
        ("(:goal", "(:init) (:goal", "line 7: This is a second :init section"),
        ("(:goal", "(:metric maximize (total-cost)) (:goal", "line 7: The only metric"),
        ("(:goal", "(:goal" + "(" * 200, "line 7: Brackets may be nested at most 100 deep"),
        ("(problem two)", "(domain two)", "line 1: Expected (problem NAME), but found (domain two)"),
        ("(not (= ?from ?to)))", "(not (= ?from ?to))", "domain.pddl, line 10: The bracket of (and … is never closed"),
        ("(= ?from ?to)", "(= ?from ?too)", "line 10: There is no variable ?too. Did you mean ?to"),
        ("(= ?from ?to)", "(> (fuel) 0)", "line 10: (> …) is not supported"),
        ("(librarian-at ?to)", "(carrying ?to)", "line 11: In (carrying ?to), ?to has the type place"),
        ("(librarian-at ?to)", "(oneof (hands-free))", "line 11: Expected an atom, but found (oneof"),
        ("(librarian-at ?to)", "(increase (total-cost) -1)", "line 11: A cost must be a number, 0 or more"),
        ("(?from ?to - place)", "(?to ?to - place)", "line 9: The variable ?to is declared twice"),
        ("(?from ?to - place)", "(from ?to - place)", "line 9: Expected a variable such as ?x, but found from"),
        (":precondition", ":preconditions", "line 10: There is no part of an action called :preconditions"),
        ("(:action take", "(:action walk", "line 13: The action walk is declared twice"),
        ("(:action take", "(:durative-action take", "line 13: Durative actions are not supported"),
        ("(:action take", "(:derived (hands-free) ()) (:action take", "line 13: Derived predicates are not supported"),
        ("(:types book place)", "(:types book - place place - book)", "line 4: The type book is among its own"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(read, library, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(*(text.replace(old, new, 1) for text in library))


def test_files_that_cannot_be_read(read, library, tmp_path, monkeypatch):
    for text, message in [("", "is empty"), (library[1].encode("utf-16"), "not UTF-8")]:
        with pytest.raises(InputError, match=message):
            read(library[0], text)
    for file, message in [(tmp_path / "absent", "No such file"), (tmp_path, "Is a directory"), (None, "by its path")]:
        with pytest.raises(InputError, match=message):
            read_domain(file)
    with pytest.raises(InputError, match="cannot be numbered"):
        read(library[0].replace("(:predicates", f"(:predicates (wide{' ?x' * 40})"), library[1])
    for old, new, message in [
        ("(:types", "(:types" + "".join(f" t{n}" for n in range(1000)), "at most 1,000 types"),
        ("(?from", "(?from" + "".join(f" ?v{n}" for n in range(200)), "at most 200 variables"),
    ]:
        with pytest.raises(InputError, match=message):
            read(library[0].replace(old, new), library[1])
    monkeypatch.setattr(formulas, "MOST_OBJECTS", 3)
    with pytest.raises(InputError, match="line 3: A problem may have at most 3 objects"):
        read(*library)
    monkeypatch.setattr(syntax, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="at most 100"):
        read(*library)


def test_a_damaged_file_is_refused_with_its_line_or_read_as_the_textbook_reads_it(read, examples):
    pairs = [
        [re.sub(";.*", "", (examples / name / file).read_text()) for file in ("domain.pddl", "p1.pddl")]
        for name in ("library", "courier", "lamps")
    ]
    rng, accepted = random.Random(0), 0
    extras = ["()", "-", "?", "=", "not", "either", ":init", "nan", "é", "(and)", "when", "forall", "object"]
    for _ in range(MUTANTS):
        texts, which = list(rng.choice(pairs)), rng.randrange(2)
        tokens = re.findall(r"\([^()]*\)|[()]|[^\s()]+" if rng.random() < 0.5 else r"[()]|[^\s()]+", texts[which])
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(tokens))
            tokens[place : place + rng.randint(0, 2)] = rng.choices(rng.choice([tokens, extras]), k=rng.randint(0, 1))
        texts[which] = " ".join(tokens)
        try:
            problem = read(*texts)
        except InputError as error:
            assert re.search(r"\.pddl, line \d+: ", str(error)), texts
            continue
        book, accepted = Textbook(*texts), accepted + 1
        actions = problem.applicable(problem.initial)
        assert sorted(map(words, actions)) == sorted(book.applicable(book.initial)), texts
        assert true_atoms(problem, problem.initial) == book.initial, texts
        for action in actions[:2]:
            assert true_atoms(problem, problem.apply(problem.initial, action)) == book.apply(
                book.initial, words(action)
            )
    assert 0.1 * MUTANTS < accepted < 0.6 * MUTANTS


def test_a_folder_gives_its_problems_in_natural_order(tmp_path, library):
    (tmp_path / "b").mkdir()
    names = ["b/p1.pddl", "p2.pddl", "P10.PDDL"]
    for name in [*names, "._p2.pddl", "p2.plan"]:
        (tmp_path / name).write_text("; (define (domain library)\n" + library[1])
    (tmp_path / "library.pddl").write_text(library[0].upper())
    assert problem_files(tmp_path) == [tmp_path / name for name in names]
    assert problem_files([tmp_path / "p2.pddl", str(tmp_path / "b")]) == [tmp_path / "p2.pddl", tmp_path / "b/p1.pddl"]
    (tmp_path / "empty").mkdir()
    for wrong, message in [
        ([], "must be a file"),
        (tmp_path / "c", "no file or folder"),
        (tmp_path / "empty", "holds no"),
    ]:
        with pytest.raises(InputError, match=message):
            problem_files(wrong)
