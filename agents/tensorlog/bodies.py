"""Rules read off the attention: multiplied out, a query's score is a weighted sum of rule bodies."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agents.datalog import Atom, Rule
from agents.tensorlog.graph import Operator
from agents.tensorlog.kernels import INTERSECTION, UNION

BEAM = 24  # bodies kept for each memory slot of each chain


class Body(NamedTuple):
    """A set of entities: an operator applied to one set, or the intersection of two. A union is two rules."""

    operator: int
    parts: tuple[Body, ...]


START = Body(UNION, ())  # the query's own entity

Weighted = list[tuple[Body, float]]


def intersect(first: Body, second: Body) -> Body:
    return first if first == second else Body(INTERSECTION, tuple(sorted((first, second))))


def read_rules(attention: Sequence[np.ndarray], operators: Sequence[Operator], head: Operator) -> dict[Rule, float]:
    """The rules in one query's attention, heaviest first, each with what one of its proofs adds to a score."""
    rank = attention[0].shape[-1]
    chains = (_multiply_out(*(part[..., chain] for part in attention[:3])) for chain in range(rank))
    weights: dict[Rule, float] = defaultdict(float)
    for body, weight in _heaviest(itertools.chain(*chains), beam=10 * BEAM):
        rule = to_rule(body, operators, head)
        if rule.body and rule.head not in rule.body:
            weights[rule] += weight
    return dict(sorted(weights.items(), key=lambda term: -term[1]))


def variants(rule: Rule) -> list[Rule]:
    """The rule as it is and, where that means something, with an answer that is never the query's own entity."""
    apart = rule._replace(unequal=(("X", "Y"),))
    return [rule] if apart.unsafe_variables() else [rule, apart]


def _multiply_out(operators: np.ndarray, inputs: np.ndarray, answer: np.ndarray) -> Weighted:
    """The kernels' recurrence for one chain, on bodies in place of entities."""
    memory: list[Weighted] = [[(START, 1.0)]]
    for weights, sides in zip(operators.tolist(), inputs, strict=True):
        first, second = (_heaviest(_read(memory, side)) for side in sides)
        likely = heapq.nlargest(BEAM // 3, range(len(weights) - 2), key=weights.__getitem__)
        applied = [(Body(k, (body,)), weights[k] * weight) for k in likely for body, weight in first]
        united = [(body, weights[UNION] * weight) for body, weight in first + second]
        pairs = itertools.product(first[: BEAM // 3], second[: BEAM // 3])
        intersected = [(intersect(a, b), weights[INTERSECTION] * u * v) for (a, u), (b, v) in pairs]
        memory.append(_heaviest(applied + united + intersected))
    return _read(memory, answer)


def _read(memory: list[Weighted], attention: np.ndarray) -> Weighted:
    shares = zip(memory, attention.tolist(), strict=False)  # the attention also covers slots not yet written
    return [(body, share * weight) for slot, share in shares for body, weight in slot]


def _heaviest(terms: Iterable[tuple[Body, float]], beam: int = BEAM) -> Weighted:
    totals: dict[Body, float] = defaultdict(float)
    for body, weight in terms:
        totals[body] += weight
    return heapq.nlargest(beam, (term for term in totals.items() if term[1] > 0), key=lambda term: term[1])


def to_rule(body: Body, operators: Sequence[Operator], head: Operator) -> Rule:
    """The rule that concludes `head` from a body that leads from the query's entity to the answer."""
    conclusion, atoms = to_atoms(body, operators, head)
    return Rule(conclusion, _renumbered(list(dict.fromkeys(atoms))[:: -1 if head.inverse else 1]))


def to_atoms(body: Body, operators: Sequence[Operator], head: Operator) -> tuple[Atom, list[Atom]]:
    """The conclusion, and an atom for each of the body's operators in the order in which they apply."""
    source, answer = "YX" if head.inverse else "XY"
    fresh = map(str, itertools.count())

    def stays(body: Body) -> bool:
        """Whether the set can hold no entity but the query's own."""
        moves = body.operator >= 0 and operators[body.operator].moves
        return body == START or (not moves and any(map(stays, body.parts)))

    def atoms(body: Body, end: str) -> Iterator[Atom]:
        if body.operator < 0:
            for part in body.parts:
                yield from atoms(part, end)
            return
        operator = operators[body.operator]
        begin = end if not operator.moves else source if stays(body.parts[0]) else next(fresh)
        yield from atoms(body.parts[0], begin)
        terms = (begin, next(fresh) if operator.guard else end)[: operator.arity]
        yield Atom(operator.relation, terms[::-1] if operator.inverse else terms)

    end = source if stays(body) else answer
    terms = (end, source) if head.inverse else (source, end)
    return Atom(head.relation, terms[: head.arity]), list(atoms(body, end))


def _renumbered(atoms: list[Atom]) -> tuple[Atom, ...]:
    """The atoms with their inner variables named Z1, Z2, … in order of appearance."""
    inner = dict.fromkeys(term for atom in atoms for term in atom.terms if term not in ("X", "Y"))
    names = {term: f"Z{number}" for number, term in enumerate(inner, 1)}
    return tuple(Atom(relation, tuple(names.get(term, term) for term in terms)) for relation, terms in atoms)
