import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.datalog import parse_program
from agents.datalog.database import evaluate
from agents.relaxation.reading import read_problem
from agents.relaxation.settings import Settings
from agents.relaxation.synthesis import solve
from frgr_gym import InputError

FILES = {
    "bk.pl": """\
:- discontiguous mother/2.
mother(ann, bob). mother(bob, 'Cy Young').  % a comment. mother(no, one).
/* mother(no, two). */
father('ann', di).
father(di,
       eve).
parent(X, Y) :- mother(X, Y).
parent(X, Y) :- father(X, Y).
childless(X) :- parent(_, X), \\+ parent(X, _).
double(X, Y) :- Y is 2 * X.
""",
    "exs.pl": "pos(grand(ann, 'Cy Young')).\npos(grand(ann,eve)).\nneg(grand(ann, bob)).\nneg(grand(bob, eve)).",
    "bias.pl": """\
max_body(3). max_vars(5).
head_pred(grand, 2).
body_pred(parent, 2).
property(childless).
body_pred(P, 1) :- property(P).
type(grand, (person, person)). type(parent, (person, person)).
type(P, (person,)) :- property(P).
direction(parent, (in, out)).
:- clause(C), #count{V : var_type(C,V,game)} != 1.
""",
}


def read(folder, **changes):
    for name, text in FILES.items():
        if (text := changes.get(name.removesuffix(".pl"), text)) is not None:
            (folder / name).write_text(text)
    return read_problem(folder)


def test_the_three_files_are_read(tmp_path):
    problem = read(tmp_path)
    assert problem.inputs == {
        "parent": [("ann", "bob"), ("ann", "di"), ("bob", "Cy Young"), ("di", "eve")],
        "childless": [("Cy Young",), ("eve",)],
    }
    assert problem.expected == {"grand": [("ann", "Cy Young"), ("ann", "eve")]}
    assert problem.negative == {"grand": [("ann", "bob"), ("bob", "eve")]}
    assert problem.columns["childless"] == ("person",)
    assert (problem.bias.max_size, problem.bias.recursion, problem.bias.single_types) == (3, False, {"game"})
    assert problem.notes == ["Difflog does not apply these parts of bias.pl: max_vars."]
    assert solve(problem).status == "solved"


def test_without_a_bias_every_predicate_may_be_used(tmp_path):
    background = "sunny. age(a, 007). age(b, -1.50). age(a). list(a, [1, 'x']). e(a, b). e(b, c). e(c, a)."
    problem = read(tmp_path, bias=None, bk=background, exs="pos(f(a)). neg(f(b)).")
    assert problem.inputs["age/2"] == [("a", "7"), ("b", "-1.5")]
    assert [problem.inputs[name] for name in ("sunny", "age/1", "list")] == [[()], [("a",)], [("a", "[1,x]")]]
    assert solve(problem).status == "solved"


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("parent([H|_], H).", "cannot express parent/2, which uses a list with a variable"),
        ("parent(s(X), X).", "a compound term with a variable"),
        ("parent(X, Y) :- mother(X, Z), Y is Z + 1.", "uses arithmetic"),
        ("parent(X, Y) :- mother(X, Y), X < Y.", "uses arithmetic"),
        ("parent(X, Y) :- mother(X, Y), !.", "uses a cut"),
        ("parent(X, Y) :- (mother(X, Y) ; father(X, Y)).", "uses a disjunction"),
        ("parent(Ann, bob).", "a variable, Ann, that no atom gives a value"),
        ("parent(X, Y) :- mother(X, Z), succ(Z, Y).", "succ/2 is not defined in this file"),
        ("parent(X, Y) :- mother(X, Y), \\+ parent(Y, X).", "negation through recursion"),
        (":- consult(more).", "loading runs no Prolog"),
        ("mother(a, b)\nmother(b, c).", "no ',' or '.' after an atom"),
        ("mother(a, b", "add a '.'"),
        ("mother(\u2018a\u2019, b).", "no Prolog sign"),
    ],
)
def test_what_datalog_cannot_express_is_named_by_line(tmp_path, clause, message):
    with pytest.raises(InputError, match=rf"bk\.pl:11: .*{message}"):
        read(tmp_path, bk=FILES["bk.pl"] + clause)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exs": "pos(grand(X, bob))."}, r"exs\.pl:1: .*Give only constants"),
        ({"exs": "grand(ann, bob)."}, r"expected an example such as pos"),
        ({"exs": "pos(gran(ann, bob))."}, "Did you mean grand/2"),
        ({"exs": FILES["exs.pl"] + " neg(grand(ann, eve))."}, "labelled both ways"),
        ({"bias": "body_pred(succ, 2)."}, "built-in succ/2"),
        ({"bias": "max_body(many)."}, "max_body must be"),
    ],
)
def test_a_fault_in_the_examples_or_the_bias_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        solve(read(tmp_path, **changes))


@settings(max_examples=150, deadline=None)
@given(
    st.sampled_from(sorted(FILES)), st.integers(0, 300), st.integers(0, 6), st.text("().,:-\\+'[]|_ \nxX1%", max_size=3)
)
def test_damaged_text_is_read_or_refused(tmp_path_factory, name, place, length, junk):
    text = FILES[name][:place] + junk + FILES[name][place + length :]
    try:
        problem = read(tmp_path_factory.mktemp("task"), **{name.removesuffix(".pl"): text})
    except InputError:
        return
    assert all(len(row) == len(problem.columns[name]) for name, rows in problem.inputs.items() for row in rows)


@pytest.mark.parametrize(
    ("task", "noise", "literals", "errors"),
    [
        ("kinship-pi", 0, 4, 0),
        ("zendo1", 0, 5, 0),
        ("iggp-buttons-next", 0, 42, 0),
        ("noisy-zendo2-10", 0.2, 12, 19),
    ],
)
def test_poppers_own_tasks(popper_tasks, task, noise, literals, errors):
    result = solve(read_problem(popper_tasks / task), Settings(noise=noise, timeout=600))
    assert (result.status, result.errors) == ("solved", errors)
    assert sum(rule.size for rule in result.rules) <= literals


def test_three_positive_examples_give_the_least_general_ancestor(popper_tasks):
    problem = read_problem(popper_tasks / "kinship-ancestor")
    intended = "ancestor(x, y) :- mother(x, y). ancestor(x, y) :- father(x, y). "
    intended += "ancestor(x, z) :- ancestor(x, y), ancestor(y, z)."
    assert evaluate(solve(problem).rules, problem.inputs) == evaluate(parse_program(intended).rules, problem.inputs)


@pytest.fixture(scope="module")
def popper_tasks(outside_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("popper")
    with tarfile.open(outside_data / "ilp.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "ilp"
