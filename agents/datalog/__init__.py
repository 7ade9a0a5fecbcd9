"""Datalog for the rule learners: one form of rules, a reader and a printer of Soufflé syntax, and one evaluator.

`agents.datalog.database` evaluates rules on tuples of names, and `agents.datalog.arrays` on arrays of indices. They
load numba, so they are not imported here.
"""

from agents.datalog.parser import check_relations, parse_program, read_program
from agents.datalog.printer import format_atom, format_fact, format_program, format_rule
from agents.datalog.rules import Atom, Constant, Facts, Program, Row, Rule, Term

__all__ = [
    "Atom",
    "Constant",
    "Facts",
    "Program",
    "Row",
    "Rule",
    "Term",
    "check_relations",
    "format_atom",
    "format_fact",
    "format_program",
    "format_rule",
    "parse_program",
    "read_program",
]
