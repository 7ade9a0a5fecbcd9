"""Compile a program once, and evaluate it many times on arrays of object indices, as a policy does at each step."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from agents.datalog import bitjoin
from agents.datalog.bitplan import Plans
from agents.datalog.database import Database, too_long
from agents.datalog.projection import split_rules
from agents.datalog.rules import Constant, Rule
from agents.datalog.store import NONE
from agents.datalog.strata import dependencies, stratify
from frgr_gym import InputError

MAX_MATRIX_OBJECTS = 4096  # a bit matrix then takes 2 MB; with more objects, every relation is a table of tuples
FEWEST_REMEMBERED = 100  # objects; with fewer, comparing facts costs more than deriving anew

Arrays = Mapping[str, np.ndarray]


class CompiledProgram:
    """Stratified rules, ready to be called on one set of facts after another.

    Only the rules that `outputs` depend on are run; by default every derived relation is an output. A constant in a
    rule stands for the object that `constants` gives it or, if it is a whole number, for the object of that index.
    """

    def __init__(
        self, rules: Sequence[Rule], outputs: Collection[str] | None = None, constants: Mapping[str, int] | None = None
    ) -> None:
        strata = stratify(split_rules(rule for stratum in stratify(rules) for rule in stratum))
        needs = dependencies(rule for stratum in strata for rule in stratum)
        self.outputs = list(dict.fromkeys((rule.head.relation for rule in rules) if outputs is None else outputs))
        if underived := [name for name in self.outputs if name not in needs]:
            raise InputError(f"No rule derives the output {underived[0]}. Add a rule for it, or leave it out.")
        needed = {name for output in self.outputs for name in needs[output]}
        self.strata = [stratum for stratum in strata if stratum[0].head.relation in needed]
        rules = [rule for stratum in self.strata for rule in stratum]
        self.arities: dict[str, int] = {}  # of every relation that is read or derived
        for name, terms in (atom for rule in rules for atom in rule.atoms):
            if self.arities.setdefault(name, len(terms)) != len(terms):
                raise InputError(f"arity mismatch: the rules give {name} {self.arities[name]} and {len(terms)} columns")
        self.constants = object_indices(rules, constants or {})
        self.fewest_objects = 1 + max(self.constants.values(), default=0)

        narrow = {name for name in needed & needs.keys() if all(self.arities[other] <= 2 for other in needs[name])}
        on_bits = [rules for rules in self.strata if rules[0].head.relation in narrow]
        self.matrices = Plans(on_bits, self.constants)
        self.narrow = [({rule.head.relation for rule in rules}, needs[rules[0].head.relation]) for rules in on_bits]
        # A binary recursion is dear, and from one step of an episode to the next its facts often stay the same.
        kinds = self.matrices.arrays[0]
        self.remembers = bool(((kinds[:, bitjoin.ARITY] == 2) & (kinds[:, bitjoin.CYCLE] != NONE)).any())
        self.last: tuple[np.ndarray, np.ndarray] | None = None  # the matrices before and after the last call
        wide = [rules for rules in self.strata if rules[0].head.relation not in narrow]
        self.tables = Tables(wide, self.constants) if wide else None
        wanted = {*self.outputs, *(self.tables.code.arities if self.tables else ())}
        self.from_matrices = [name for name in self.arities if name in narrow and name in wanted]

    def __call__(self, facts: Arrays, objects: int) -> dict[str, np.ndarray]:
        """The tuples of each output, as (tuples, arity) indices in sorted order. A true nullary relation has one.

        A relation's facts are (tuples, arity) indices below `objects`, or a Boolean array with an axis for each
        column. A relation that `facts` lacks has none.
        """
        objects = max(objects, self.fewest_objects)
        if objects > MAX_MATRIX_OBJECTS:
            return self.on_tables(self.all_tables, facts, objects, {})
        derived = self.on_matrices(facts, objects) if self.from_matrices else {}
        return self.on_tables(self.tables, facts, objects, derived) if self.tables else derived

    @cached_property
    def all_tables(self) -> Tables:
        return Tables(self.strata, self.constants)

    def on_matrices(self, facts: Arrays, objects: int) -> dict[str, np.ndarray]:
        plans = self.matrices
        bits = np.zeros((bitjoin.MATRICES * (1 + len(plans.numbers)), objects, (objects + 63) // 64), np.int64)
        for name, number in plans.numbers.items():
            if name not in facts:
                continue
            array, both_ways = self.checked(name, facts[name], objects), plans.both_ways[name]
            if array.dtype == bool:
                packed = np.packbits(np.atleast_2d(array), axis=1, bitorder="little")
                bits[bitjoin.MATRICES * number].view(np.uint8)[: len(packed), : packed.shape[1]] = packed
                if both_ways:
                    bitjoin.transpose(bits, bitjoin.MATRICES * number)
            elif not bitjoin.load(bits, number, both_ways, array):
                raise out_of_range(name, objects)
        relations, spans, *rest = plans.arrays
        if remembers := self.remembers and objects >= FEWEST_REMEMBERED:
            given = bits[:: bitjoin.MATRICES].copy()
            spans = spans * self.stale(given, bits)[:, None]
        if (stopped := bitjoin.saturate(bits, relations, spans, *rest)) != NONE:
            raise too_long(plans.rules[stopped])
        if remembers:
            self.last = given, bits
        return {name: bitjoin.unload(bits, plans.numbers[name], self.arities[name]) for name in self.from_matrices}

    def stale(self, given: np.ndarray, bits: np.ndarray) -> np.ndarray:
        """Which strata read a fact that differs from the last call's. The results of the rest are copied to `bits`."""
        stale, last, numbers = np.ones(len(self.narrow), bool), self.last, self.matrices.numbers
        if last is not None and last[0].shape == given.shape:
            changed = (last[0] != given).any(axis=(1, 2))
            for place, (heads, needs) in enumerate(self.narrow):
                stale[place] = any(changed[numbers[name]] for name in needs)
                for first in () if stale[place] else (bitjoin.MATRICES * numbers[name] for name in heads):
                    bits[first : first + bitjoin.DELTA] = last[1][first : first + bitjoin.DELTA]
        return stale

    def on_tables(self, tables: Tables, facts: Arrays, objects: int, derived: Arrays) -> dict[str, np.ndarray]:
        given = dict(derived)
        for name in tables.code.arities:
            if name in facts and name not in derived:
                array = self.checked(name, facts[name], objects)
                given[name] = array = np.argwhere(array) if array.dtype == bool else array
                if array.size and not 0 <= array.min() <= array.max() < objects:
                    raise out_of_range(name, objects)
        rows = tables.database.saturate(tables.code, given).rows
        outputs = {}
        for name in self.outputs:
            if (tuples := derived.get(name)) is None:
                tuples = tables.database.select(rows, name, self.arities[name])
                tuples = tuples[np.lexsort(tuples.T[::-1])] if tuples.size else tuples
            outputs[name] = tuples
        return outputs

    def checked(self, name: str, facts: np.ndarray, objects: int) -> np.ndarray:
        array, arity = np.asarray(facts), self.arities[name]
        if array.dtype.kind in "iu" and array.shape[1:] == (arity,):
            return array
        if array.dtype == bool and array.ndim == arity and max(array.shape, default=0) <= objects:
            return array
        raise InputError(
            f"The facts of {name} must be integers of shape (tuples, {arity}) or Booleans of shape "
            f"{(objects,) * arity}; got {array.dtype} of shape {array.shape}."
        )


class Tables:
    """Strata compiled for the join on tuples."""

    def __init__(self, strata: Sequence[Sequence[Rule]], constants: Mapping[str, int]) -> None:
        self.database = Database({})
        self.database.numbers.update(constants)
        self.code = self.database.compile(strata)


def object_indices(rules: Sequence[Rule], known: Mapping[str, int]) -> dict[str, int]:
    terms = (term for rule in rules for terms in (*(a.terms for a in rule.atoms), *rule.unequal) for term in terms)
    indices = {}
    for name in (term.value for term in terms if isinstance(term, Constant)):
        if name not in known and not (name.isdecimal() and len(name) < 10):
            raise InputError(f"The constant {name!r} names no object. Use a variable, or an object's index.")
        indices[name] = int(known.get(name, name))
    return indices


def out_of_range(name: str, objects: int) -> InputError:
    return InputError(f"The facts of {name} hold an index that is not between 0 and {objects - 1}.")
