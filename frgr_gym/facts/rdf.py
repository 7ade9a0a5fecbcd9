"""N-Triples and Turtle files, through Oxigraph's parser, which is given bytes and opens nothing."""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from frgr_gym.facts.files import format_of, normalised, read_bytes
from frgr_gym.facts.values import Fact
from frgr_gym.support.errors import InputError

RDF_SUFFIXES = (".nt", ".ttl")
BASE = "file:///"  # for relative IRIs, so that a name does not depend on where its file lies
_UNUSABLE = re.compile(r"[\n\r\0]|^$")


def read_rdf(paths: list[Path]) -> list[list[Fact]]:
    """The files are read together, so that a term has the same name in all of them."""
    graphs = [_parse(path) for path in paths]
    entities = _names({term for head, _, tail in chain(*graphs) for term in (head, tail)})
    relations = _names({relation for _, relation, _ in chain(*graphs)})
    return [[(entities[h], relations[r], entities[t]) for h, r, t in graph] for graph in graphs]


def _parse(path: Path) -> list[tuple[Any, ...]]:
    try:
        from pyoxigraph import BlankNode, RdfFormat, Triple, parse
    except ImportError:
        raise InputError(f"Reading {path} needs Oxigraph. In the frgr-gym checkout: pip install '.[rdf]'") from None
    terms: dict[Any, Any] = {}

    def shared(term: Any) -> Any:
        """One object for each term. The parser labels `[]` at random, and a label holds only within its file."""
        if term not in terms:
            if isinstance(term, Triple):
                raise InputError(f"{path} has a triple inside a triple: {str(term)[:80]}. Give it an IRI of its own.")
            terms[term] = f"_:{path.name.partition('.')[0]}.{len(terms)}" if isinstance(term, BlankNode) else term
        return terms[term]

    # Only a mark at the start of a line is dropped here, as within a literal it may follow a backslash.
    content = re.sub(rb"(?m)^\xef\xbb\xbf", b"", read_bytes(path))
    syntax = RdfFormat.N_TRIPLES if format_of(path) == ".nt" else RdfFormat.TURTLE
    try:
        return [
            (shared(x.subject), shared(x.predicate), shared(x.object)) for x in parse(content, syntax, base_iri=BASE)
        ]
    except (SyntaxError, MemoryError) as error:
        raise InputError(f"{path} is not valid {syntax.name}: {error}. Correct it.") from None


def _names(terms: set[Any]) -> dict[Any, str]:
    """An IRI's last part, or a literal's text. Terms that would share a name are written in full, as in N-Triples."""
    by_name = defaultdict(list)
    for term in terms:
        text = getattr(term, "value", term)
        short = unquote(re.split("[#/]", text)[-1]) if _is_iri(term) else text
        by_name[normalised(short).strip()].append(term)
    names: dict[Any, str] = {}
    for name, namesakes in by_name.items():
        iris = list(filter(_is_iri, namesakes))
        owners = [] if _UNUSABLE.search(name) else iris or namesakes  # a label does not take its subject's name
        names |= {term: name if owners == [term] else str(term) for term in namesakes}
    return names


def _is_iri(term: Any) -> bool:
    return type(term).__name__ == "NamedNode"
