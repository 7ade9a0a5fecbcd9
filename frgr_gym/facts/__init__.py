"""The user's own facts: read from the files that people keep, split by entity, and written back by name."""

from frgr_gym.facts.database import Facts, not_found, split_entities
from frgr_gym.facts.folders import read_relations
from frgr_gym.facts.sources import Source, read_facts, read_splits
from frgr_gym.facts.tables import read_souffle, read_tuples
from frgr_gym.facts.values import Fact
from frgr_gym.facts.writing import write_facts

__all__ = [
    "Fact",
    "Facts",
    "Source",
    "not_found",
    "read_facts",
    "read_relations",
    "read_souffle",
    "read_splits",
    "read_tuples",
    "split_entities",
    "write_facts",
]
