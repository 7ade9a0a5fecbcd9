"""Every literal's truth on the labelled moves, and the search for good conjunctions of them."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from agents.extraction import kernels
from agents.extraction.enumeration import Valued
from agents.extraction.features import ActionRule, Literal
from agents.extraction.samples import Examples

MAX_LITERALS = 5
MAX_TABLE_BYTES = 2**28
STRICTNESS = (1.0, 3.0, 10.0)  # a conjunction is worth its merit × precision**strictness; the beam serves each
BEAM = 3  # for each strictness

Tally = Callable[["Table", np.ndarray], np.ndarray]  # from (bases, words) to the sums that `kernels` describes


class Table:
    """The moves of one schema as bits. `words` gives each move's word, in ascending order, at most 64 to a word."""

    def __init__(self, examples: Examples, schema: int, arity: int, words: np.ndarray) -> None:
        self.sample, self.schema = examples.sample, schema
        own = np.flatnonzero(examples.moves.rows[:, 0] == schema)
        self.words, starts = np.unique(words[own], return_index=True)  # those that hold a move of this schema
        self.starts, moves = np.append(starts, len(own)), examples.moves.select(own)
        self.lookups = {}
        for arguments in (each for r in range(3) for each in itertools.permutations(range(arity), r)):
            places, shifts = self.sample.locate(moves.owners, moves.rows[:, [1 + k for k in arguments]])
            self.lookups[arguments] = places.astype(np.uint32), shifts.astype(np.uint8)
        self.legal, self.good = self._pack(np.ones(len(own))), self._pack(examples.good[own])
        self.literals: list[Literal] = []
        self.known: dict[Literal, np.ndarray] = {}
        self.places = {kernels.digest(self.legal ^ self.legal): -1}  # of the literals, by a digest of their truth
        # Memory that is never written to costs nothing.
        self.room = np.empty((MAX_TABLE_BYTES // max(self.legal.nbytes, 1024), len(self.legal)), np.int64)

    def _pack(self, truth: np.ndarray) -> np.ndarray:
        places = np.arange(len(truth), dtype=np.uint32)
        return kernels.gather(truth.astype(np.int64), places, np.zeros(len(truth), np.uint8), self.starts)

    def add(self, feature: Valued) -> None:
        """Enter the feature's literals. Of those that select the same moves, or just the others, the smallest stays."""
        for arguments, lookup in self.lookups.items():
            if len(arguments) == feature[0].arity and len(self.literals) < len(self.room):
                column = kernels.gather(feature[1], *lookup, self.starts)
                key = kernels.digest(column ^ self.legal if column[0] & 1 else column)
                if (place := self.places.setdefault(key, len(self.literals))) == len(self.literals):
                    self.literals.append(Literal(feature[0], arguments))
                elif place < 0 or self.literals[place].feature.size <= feature[0].size:
                    continue
                self.room[place], self.literals[place] = column, Literal(feature[0], arguments)

    @property
    def columns(self) -> np.ndarray:
        return self.room[: len(self.literals)]

    def close(self) -> None:
        """(literals, 2): what each literal and its negation add to a rule's size. A negation reads a little worse."""
        self.sizes = np.array([literal.feature.size for literal in self.literals], np.float32)[:, None] + [0, 0.1]

    def selected(self, rule: ActionRule) -> np.ndarray:
        selected = self.legal
        for literal in rule.literals:
            if (column := self.known.get(literal)) is None:
                values = self.sample.values(literal.feature)
                column = kernels.gather(values, *self.lookups[literal.arguments], self.starts) ^ -literal.negated
                self.known[literal] = column
            selected = selected & column
        return selected

    def best(self, bases: Sequence[ActionRule], scores: np.ndarray, count: int) -> Iterable[tuple[ActionRule, tuple]]:
        """The best extensions of the bases by one literal, best first, each with its place in (bases, literals, 2)."""
        flat = scores.ravel()
        top = np.argpartition(-flat, count)[:count] if count < len(flat) else np.arange(len(flat))
        for place in zip(*np.unravel_index(top[np.lexsort((top, -flat[top]))], scores.shape), strict=True):
            base, column, negated = place
            literal = self.literals[column]._replace(negated=bool(negated))
            self.known.setdefault(literal, self.columns[column] ^ -negated)
            yield ActionRule(self.schema, (*bases[base].literals, literal)), place

    def conjunctions(self, open_moves: np.ndarray, tally: Tally, price: float) -> list[ActionRule]:
        """Rules that select good moves among the open ones, by beam search. A unit of size costs `price` of merit."""
        beam = [ActionRule(self.schema)]
        found, records = list(beam), dict.fromkeys(STRICTNESS, 0.0)
        seen = {kernels.digest(self.legal & open_moves)}
        for _ in range(MAX_LITERALS if self.literals else 0):
            merit, selected = tally(self, np.array([self.selected(rule) & open_moves for rule in beam]))
            precision = merit / np.maximum(selected, 1e-6)
            sizes = np.array([rule.size for rule in beam], np.float32)[:, None, None] + self.sizes
            bases, beam = beam, []
            for strictness in STRICTNESS:
                # The price is scaled with the rest, or nothing would pay for the first literal of a long rule.
                scores = (merit - price * sizes) * precision**strictness
                wanted, record = len(beam) + BEAM, records[strictness]
                for rule, place in self.best(bases, scores, 10 * BEAM):
                    key = kernels.digest(self.selected(rule) & open_moves)
                    if len(beam) < wanted and scores[place] > record and key not in seen:
                        seen.add(key)
                        beam.append(rule)
                        records[strictness] = max(records[strictness], scores[place])
            if not beam:
                break
            found += beam
        return found


def make_tables(examples: Examples, arities: Sequence[int], words: np.ndarray, features: Iterable[Valued]) -> dict:
    """A table for each schema that has a good move."""
    schemas = np.unique(examples.moves.rows[examples.good, 0]).tolist()
    tables = {schema: Table(examples, schema, arities[schema], words) for schema in schemas}
    for feature in features:
        for table in tables.values():
            table.add(feature)
    for table in tables.values():
        table.close()
    return tables
