from agents.datalog import parse_program
from agents.datalog.database import Database
from agents.tensorlog.covering import cover, measure, precise_enough

A, B, C = parse_program("t(X) :- a(X). t(X) :- b(X). t(X) :- c(X).").rules


def rows(names):
    return {(name,) for name in names}


def test_precision_counts_only_the_subjects_scored_tuples():
    database = Database({"a": rows("129"), "b": rows("13"), "c": rows("14")})
    kept = precise_enough([A, B, C], database, set("1234"), rows("12"), unscored=rows("4"), min_precision=0.9)
    assert kept == {A: rows("12"), C: rows("1")}


def test_a_rule_that_later_ones_make_needless_is_dropped():
    assert cover({A: rows("2345"), B: rows("123"), C: rows("456")}, rows("123456"), min_precision=1) == [B, C]


def test_two_exact_rules_beat_one_with_errors():
    conclusions = {A: rows(range(107)), B: rows(range(50)), C: rows(range(50, 100))}
    assert cover(conclusions, rows(range(100)), min_precision=0.9) == [B, C]
    assert cover({A: conclusions[A]}, rows(range(100)), min_precision=0.9) == [A]


def test_an_inequality_is_added_only_where_it_removes_errors():
    database = Database({"p": [("1", "0"), ("2", "0")], "t": [("1", "2")]})
    sibling, parent = parse_program("t(X, Y) :- p(X, Z), p(Y, Z). t(X, Y) :- p(X, Y).").rules
    assert measure(sibling, database) == (sibling._replace(unequal=(("X", "Y"),)), 1, 2)
    assert measure(parent, database) == (parent, 0, 0)


def test_a_rule_through_a_hub_is_given_up_long_before_all_pairs(monkeypatch):
    database = Database({"p": [(str(i), "hub") for i in range(2000)], "t": [("1", "2")]})
    (rule,) = parse_program("t(X, Y) :- p(X, Z), p(Y, Z).").rules
    tallies, tally = [], database.tally
    monkeypatch.setattr(database, "tally", lambda *arguments: tallies.append(tally(*arguments)) or tallies[-1])
    assert measure(rule, database) == (rule, 0, 0)
    assert tallies[0].sum() < 2000


def test_a_fact_is_no_support_for_a_rule_that_needs_it_to_prove_itself():
    (rule,) = parse_program("r(X, Y) :- r(X, A), r(B, A), r(B, Y).").rules
    assert measure(rule, Database({"r": [("a", "1"), ("b", "2")]}))[1:] == (0, 0)
    square = [("a", "1"), ("a", "2"), ("b", "1"), ("b", "2")]
    as_counted = rule._replace(unequal=(("A", "Y"), ("B", "X")))
    assert measure(rule, Database({"r": [*square, ("c", "3")]})) == (as_counted, 4, 4)
