"""Queries as users write them: RELATION:NAME or RELATION:?:NAME, alone or a line each in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agents.tensorlog.graph import Operator
from frgr_gym import InputError
from frgr_gym.facts import Facts, not_found
from frgr_gym.facts.files import normalised, read_text


class Query(NamedTuple):
    text: str
    head: int  # its place among the model's heads
    source: int


def parse_query(text: str, heads: Sequence[Operator], facts: Facts) -> Query:
    """Either name may hold colons."""
    text, relations = normalised(text).strip(), {head.relation: head.arity for head in heads}
    if ":" not in text:
        raise InputError(f"A query is RELATION:NAME, such as {heads[0].relation}:NAME; got {text[:200]!r}.")
    colons = (place for place in reversed(range(len(text))) if text[place] == ":")
    colon = next((place for place in colons if text[:place].strip() in relations), None)
    if colon is None:
        raise not_found("learned relation", text.partition(":")[0], relations)
    relation, name = text[:colon].strip(), text[colon + 1 :].strip()
    inverse = name.startswith("?:") and name not in facts.index
    name = name.removeprefix("?:").strip() if inverse else name
    if (head := Operator(relation, relations[relation], inverse)) not in heads:
        raise InputError(f"This run learned {relation!r} from its first entity only. Ask {relation}:NAME.")
    if name not in facts.index:
        raise not_found("entity", name, facts.entities)
    return Query(text, heads.index(head), facts.index[name])


def read_queries(path: Path, heads: Sequence[Operator], facts: Facts) -> list[Query]:
    """Empty lines, and those that start with '# ', are skipped."""
    queries = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("# "):
            try:
                queries.append(parse_query(line, heads, facts))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not queries:
        raise InputError(f"{path} holds no query. Write one on each line, such as {heads[0].relation}:NAME.")
    return queries
