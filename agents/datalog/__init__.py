"""Datalog for the rule learners: one form of rules, a reader and a printer of Soufflé syntax, and one evaluator.

The evaluator is in `agents.datalog.database`. It loads numba, so it is not imported here.
"""

from agents.datalog.parser import parse_program, read_program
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
    "format_atom",
    "format_fact",
    "format_program",
    "format_rule",
    "parse_program",
    "read_program",
]
