"""Rules as plans for the join on bit matrices: the order of each rule's variables, and the rows that filter each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from agents.datalog.bitjoin import DELTA, IDENTITY, MATRICES, TRANSPOSED, TUPLES
from agents.datalog.rules import Atom, Constant, Rule, Term
from agents.datalog.store import NONE

Operand = str | int  # a variable, or an object


class Literal(NamedTuple):
    """Every relation is treated as binary: u(x) is row 0 of a matrix, and a nullary atom is its first bit."""

    matrix: int
    row: Operand
    column: Operand
    negated: bool = False


class Plans:
    """Stratified rules, in the arrays that `bitjoin.saturate` takes."""

    def __init__(self, strata: Sequence[Sequence[Rule]], constants: Mapping[str, int]) -> None:
        self.constants = constants
        self.numbers: dict[str, int] = defaultdict(count(IDENTITY + 1).__next__)
        self.rules: list[Rule] = []  # the rule of each plan
        # A plan: its first level, its last depth, the head's matrix, row and column, and the depth to go back to.
        self.plans: list[tuple[int, ...]] = []
        self.levels = [0]  # where the filters of each variable begin
        self.filters: list[tuple[int, int, int]] = []  # a matrix, the term for its row, and -1 if negated or else 0
        self.matrices: set[int] = set()  # those that any plan uses
        self.arities = {name: len(terms) for rules in strata for rule in rules for name, terms in rule.atoms}

        spans, cycles = [], {}
        for number, rules in enumerate(strata):
            heads = {rule.head.relation for rule in rules}
            start = len(self.plans)
            for rule in rules:
                self.add(rule, None)
            first_round = len(self.plans)
            for rule in rules:
                for place, atom in enumerate(rule.body):
                    if atom.relation in heads:
                        self.add(rule, place)
                        cycles[atom.relation] = number
            spans.append((start, first_round, len(self.plans)))

        self.both_ways = {name: MATRICES * k + TRANSPOSED in self.matrices for name, k in self.numbers.items()}
        relations = [(self.arities[name], self.both_ways[name], cycles.get(name, NONE)) for name in self.numbers]
        self.arrays = (
            np.array([(2, False, NONE), *relations], np.int64),
            np.array(spans, np.int64).reshape(-1, 3),
            np.array(self.plans, np.int64).reshape(-1, 6),
            np.array(self.levels, np.int64),
            np.array(self.filters, np.int64).reshape(-1, 3),
        )

    def add(self, rule: Rule, fresh: int | None) -> None:
        """Plan a rule, with the atom at the place `fresh` reading only the tuples of the last round."""
        head, literals = self.literals(rule, fresh)
        order = variable_order(head, literals, () if fresh is None else literals[fresh][1:3])

        def term(operand: Operand) -> int:
            return order.index(operand) if isinstance(operand, str) else ~operand

        def oriented(literal: Literal) -> tuple[int, int, int]:
            """The matrix, row and column, such that the column is bound last."""
            matrix, row, column = literal.matrix, term(literal.row), term(literal.column)
            if row > max(column, -1):
                matrix, row, column = matrix + TRANSPOSED * (matrix != IDENTITY), column, row
            self.matrices.add(matrix)
            return matrix, row, column

        first = len(self.levels) - 1
        filters = [(*oriented(literal), -literal.negated) for literal in literals]
        for depth in range(len(order)):
            self.filters += [(matrix, row, flip) for matrix, row, column, flip in filters if column == depth]
            self.levels.append(len(self.filters))
        matrix, row, column = oriented(head)
        self.plans.append((first, len(order) - 1, matrix, row, column, max(column, -1)))
        self.rules.append(rule)

    def literals(self, rule: Rule, fresh: int | None) -> tuple[Literal, list[Literal]]:
        """The head and the body. A column that could not be bound after its row becomes a variable of its own."""
        equalities: list[Literal] = []

        def operand(term: Term) -> Operand:
            return self.constants[term.value] if isinstance(term, Constant) else term

        def literal(matrix: int, terms: Sequence[Term], negated: bool = False) -> Literal:
            row, column = (0, 0, *map(operand, terms))[-2:]
            if row == column or (isinstance(column, int) and (isinstance(row, int) or matrix % MATRICES == DELTA)):
                equalities.append(Literal(IDENTITY, column, copy := f"={len(equalities)}"))
                column = copy
            return Literal(matrix, row, column, negated)

        def of_atom(atom: Atom, kind: int = TUPLES, negated: bool = False) -> Literal:
            return literal(MATRICES * self.numbers[atom.relation] + kind, atom.terms, negated)

        body = [of_atom(atom, DELTA if place == fresh else TUPLES) for place, atom in enumerate(rule.body)]
        body += [of_atom(atom, negated=True) for atom in rule.negated]
        body += [literal(IDENTITY, pair, negated=True) for pair in rule.unequal]
        return of_atom(rule.head), body + equalities


def variable_order(head: Literal, body: Sequence[Literal], first: Sequence[Operand]) -> list[str]:
    """After `first`, always take the variable that those before it restrict most; among equals, one of the head."""
    order = [operand for operand in first if isinstance(operand, str)]
    operands = dict.fromkeys(operand for literal in (head, *body) for operand in literal[1:3])
    rest = [operand for operand in operands if isinstance(operand, str) and operand not in order]

    def restriction(variable: str) -> tuple[bool, int, int]:
        others = [
            (literal.matrix, literal.row if literal.column == variable else literal.column)
            for literal in body
            if not literal.negated and variable in literal[1:3]
        ]
        known = [(matrix, other) for matrix, other in others if other not in rest]
        single = any(matrix == IDENTITY for matrix, _ in known)
        return single, sum(isinstance(other, str) for _, other in known), len(known)

    while rest:
        order.append(max(rest, key=restriction))
        rest.remove(order[-1])
    return order
