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
    assert cover({A: rows("2345"), B: rows("123"), C: rows("456")}, rows("123456"), least_gain=0) == [B, C]


def test_an_inequality_is_added_only_where_it_removes_errors():
    database = Database({"p": [("1", "0"), ("2", "0")], "t": [("1", "2")]})
    sibling, parent = parse_program("t(X, Y) :- p(X, Z), p(Y, Z). t(X, Y) :- p(X, Y).").rules
    assert measure(sibling, database) == (sibling._replace(unequal=(("X", "Y"),)), 1, 2)
    assert measure(parent, database) == (parent, 0, 2)
