"""Acting by ordered rules."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from agents.datalog import Atom, Program, Rule, check_relations, parse_program
from agents.datalog.arrays import CompiledProgram
from agents.datalog.parser import read_text
from agents.networks.acting import LogitPolicy
from agents.networks.interface import Observations
from agents.nlm.limits import require_memory
from agents.programs.task_line import read_task
from agents.programs.vocabulary import Reader, truth_in
from frgr_gym import ARITY, InputError
from frgr_gym.core import dense
from frgr_gym.support.wording import listed


class ProgramPolicy(LogitPolicy):
    """Takes the first action that the program allows or, if it allows none, the first that is legal."""

    masked = True

    def __init__(self, text: str, source: str = "<program>") -> None:
        program = parse_program(text, source)
        self.vocabulary, self.origin = read_task(text, source)
        self.signature, self.one_step = self.vocabulary.signature, self.vocabulary.one_step
        check_relations(program, source, self.vocabulary.arities)
        heads = self._heads(program, source)
        rules = [self._guarded(rule, heads) for rule in program.rules]
        ranks: dict[int, dict[str, int]] = defaultdict(dict)
        for head, (rank, schema) in heads.items():
            ranks[rank][head] = schema
        # One for each rank, so that a step pays only for the rules that it reaches.
        self._ranks = [(CompiledProgram(rules, ranks[rank]), ranks[rank]) for rank in sorted(ranks)]
        self._unconditional = {
            head.relation
            for head, body, *rest in rules
            if head.relation in heads and not self.one_step and len(body) == 1 and not any(rest)
            if len({term for term in head.terms if isinstance(term, str)}) == len(head.terms)
        }
        joined = (program for program, own in self._ranks if own.keys() - self._unconditional)
        self.joins = {name for program in joined for name in program.arities}  # the relations that must be whole
        self._common_facts = functools.lru_cache(8)(self.vocabulary.common_facts)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_text(path), str(path))

    def ranked(self, read: Reader, things: int) -> Iterator[tuple[int, np.ndarray]]:
        """For each action rule that fires in a state, in order: its schema and its (actions, arity) objects."""
        vocabulary, common, read = self.vocabulary, self._common_facts(things), functools.cache(read)
        for program, heads in self._ranks:
            derived = None
            for head, schema in heads.items():
                if not self.one_step and not _holds(legal := read(vocabulary.legal[schema])):
                    continue
                if head in self._unconditional:
                    yield schema, np.argwhere(legal) if legal.dtype == bool else legal
                    continue
                if derived is None:
                    given = (name for name in program.arities if name in vocabulary.arities and name not in common)
                    derived = program(common | {name: read(name) for name in given}, things * self.signature.worlds)
                if len(derived[head]):
                    yield schema, derived[head]

    def logits(self, observations: Observations, allowed: np.ndarray | None = None) -> np.ndarray:
        """1 for the actions of the first rule that fires, or for the atoms that are derived, and 0 for the rest."""
        widest = observations[max(observations, key=ARITY.__getitem__)]
        things = widest.shape[1] // self.signature.worlds
        logits = np.zeros((len(widest), self.signature.action_count(things)), np.float32)
        arrays = self.vocabulary.of_tensors(observations, allowed, things)
        blocks = dense.blocks(self.signature.schemas, logits, things)
        for row in range(len(logits)):
            for schema, tuples in self.ranked(functools.partial(truth_in, arrays, row), things):
                if not self.one_step:
                    blocks[schema][row, *tuples.T] = 1
                    break
                blocks[schema][row, *tuples[(tuples < things).all(axis=1)].T] = 1
        return logits

    def require_room(self, objects: int, states: int = 1) -> None:
        facts = sum(objects**predicate.arity for predicate in self.signature.predicates)
        actions = self.signature.action_count(objects // self.signature.worlds)
        require_memory(states * (2 * facts + 16 * actions), objects)

    def _heads(self, program: Program, source: str) -> dict[str, tuple[int, int]]:
        """The rank and the schema of each relation that says what to do."""
        vocabulary, heads = self.vocabulary, {}
        used = {atom.relation for rule in program.rules for atom in rule.body + rule.negated}
        expected = listed([vocabulary.head(schema, 1) for schema in range(len(vocabulary.schemas))], spell=str)
        for name, terms in (rule.head for rule in program.rules):
            where = f"{source}:{program.lines[name]}"
            if action := vocabulary.action_of(name):
                heads[name] = action
                if len(terms) != (arity := self.signature.schemas[action[1]].arity):
                    raise InputError(f"{where}: arity mismatch: {name} has {len(terms)} columns, but must have {arity}")
            elif name not in used and re.search(r"_\d+$", name):
                raise InputError(f"{where}: unknown action: {name}. Name an action rule like {expected}.")
        if not heads:
            raise InputError(f"{source} has no rule that says what to do. Add one for {expected}.")
        return heads

    def _guarded(self, rule: Rule, heads: dict[str, tuple[int, int]]) -> Rule:
        """An action rule holds only of legal actions, whether or not it says so."""
        if self.one_step or rule.head.relation not in heads:
            return rule
        legal = Atom(self.vocabulary.legal[heads[rule.head.relation][1]], rule.head.terms)
        return rule._replace(body=tuple(dict.fromkeys((legal, *rule.body))))


def _holds(facts: np.ndarray) -> bool:
    return bool(facts.any() if facts.dtype == bool else len(facts))
