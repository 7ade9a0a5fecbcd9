import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.datalog import Atom, Constant, Program, Rule, check_relations, format_program, parse_program, read_program
from frgr_gym import InputError

SAMPLE = """\
.type V <: symbol  // a comment
.type W
.decl edge(a: V, b: V) btree
.decl colour(a: V, c: W)
.input edge, colour(IO=file)
.decl far(a: V, b: V)
.output far
/* two
   lines */
far(x, z) :-
    edge(x, y), edge(y, z), x != z,
    colour(x, "red // \\"ish\\""), colour(z, _), colour(y, _).
far(1, -2.5).
"""


def test_the_subset_is_read():
    program = parse_program(SAMPLE)
    rule, fact = program.rules
    assert (program.inputs, program.outputs, program.columns["colour"]) == (["edge", "colour"], ["far"], ("V", "W"))
    assert rule.unequal == (("x", "z"),)
    assert rule.body[2] == Atom("colour", ("x", Constant('red // "ish"')))
    assert rule.body[3].terms[1] != rule.body[4].terms[1]
    assert fact == Rule(Atom("far", (Constant("1"), Constant("-2.5"))), ())
    assert parse_program(format_program(program)).rules == program.rules


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("far(x, y) :- edge(x y).", "syntax error"),
        ("far(x, y) :- edge(x, y)", "syntax error"),
        ("far(x, y) :- edge(x, y),\n\n", "ends inside a rule"),
        ("far(x, y), far(y, x) :- edge(x, y).", "one atom"),
        ("far(x, y) :- edge(x, y), far(x, y) :- edge(y, x).", "second ':-'"),
        ("far(x, y) :- edge(x, y), not edge(y, x).", "negation is written with '!'"),
        ("far(x, y) :- edge(x, y), !far(y, x).", "negation through recursion: far depends on !far"),
        ("far(x, y) :- edge(x, y), !p(x). p(x) :- q(x). q(x) :- far(x, _).", "through recursion: far depends on !p"),
        ("far(x, y) :- edge(x, y), !edge(y, w).", "unsafe rule: w"),
        ("far(x, y) :- edge(x, y), v = w.", "unsafe rule: v"),
        ("far(x, _) :- edge(x, y).", "unsafe rule: _ is"),
        ("!far(x, y) :- edge(x, y).", "one atom"),
        ("far(x, y) :- edge(x, y); edge(y, x).", "one rule for each"),
        ("far(x, y) :- edge(x, y), x < y.", "only comparison"),
        ("far(x, w) :- edge(x, y).", "unsafe rule: w"),
        ("far(x, y) :- edge(x, y), x != w.", "unsafe rule: w"),
        ("far(x, y) :- edge(x, y, y).", "arity mismatch: edge has 2 columns, but 3"),
        ("far(x, y) :- colour(x, y).", "type mismatch: y"),
        (".decl far(a: V)", "declared twice"),
        (".comp Graph {}", "syntax error"),
        pytest.param('"\\' * 100_000, "syntax error", id="unclosed strings"),
        ("/* open", "never closed"),
        ("far(x, y) :- " + "edge(x, y), " * 64 + "edge(x, y).", "limit is 64"),
    ],
)
def test_a_fault_is_named_by_file_and_line(text, cause):
    with pytest.raises(InputError, match=rf"^rules.dl:14: .*{cause}"):
        parse_program(SAMPLE + text, "rules.dl")


def test_an_unknown_predicate_is_named_by_line():
    check_relations(parse_program(SAMPLE), "p.dl")
    with pytest.raises(InputError, match=r"^p.dl:14: unknown predicate: egde .* Did you mean edge"):
        check_relations(parse_program(SAMPLE + "far(x, y) :- edge(x, y), !egde(y, x)."), "p.dl")
    with pytest.raises(InputError, match=r"^p.dl:4: unknown predicate: colour"):
        check_relations(parse_program(SAMPLE), "p.dl", {"edge": 2})


@given(st.lists(st.text(min_size=1), min_size=3, max_size=3, unique=True), st.text(), st.text())
def test_any_text_stays_text(names, value, comment):
    body = tuple(Atom(name, ("x", Constant(value))) for name in ["count", "a b", "a_b", *names])
    rule = Rule(Atom("target relation", ("x",)), body)
    (read,) = parse_program(format_program(Program([rule]), {rule: comment})).rules
    assert read == rule


@settings(max_examples=400)
@given(st.integers(0, len(SAMPLE)), st.integers(0, 9), st.text('().,:-!="\\/*_ \nxé1;|<', max_size=4))
def test_damaged_text_is_read_or_refused(place, length, junk):
    with contextlib.suppress(InputError):
        program = parse_program(SAMPLE[:place] + junk + SAMPLE[place + length :])
        assert not any(rule.unsafe_variables() for rule in program.rules)


def test_files_as_windows_saves_them(tmp_path):
    path = tmp_path / "rules.dl"
    path.write_text(SAMPLE, encoding="utf-8-sig", newline="\r\n")
    assert read_program(path) == parse_program(SAMPLE)
    path.write_text(SAMPLE, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_program(path)
