"""Names that are probably one name typed in two ways."""

import logging
import unicodedata
from collections.abc import Iterable, Mapping

from frgr_gym.facts.database import Facts
from frgr_gym.support.errors import InputError
from frgr_gym.support.wording import counted


def check_relations(where: str, facts: Facts) -> None:
    if twins := _first_twins(facts):
        raise InputError(f"There is a relation {twins[0]!r} and a relation {twins[1]!r} in {where}. Spell them alike.")


def check_spelling(where: str, facts: Facts) -> None:
    """Refuse twins among relations. Twin entities only get a note, since identifiers often differ by case alone."""
    check_relations(where, facts)
    if twins := _first_twins(facts.entities):
        logging.getLogger(__name__).warning(
            "%r and %r count as two entities in %s. If they are one, spell them alike.", *twins, where
        )


def check_as_in_training(where: str, facts: Facts, arities: Mapping[str, int]) -> None:
    """A relation under a slightly different name, or with other columns, must not pass for an empty one."""
    unknown = {name.casefold(): name for name in facts if name not in arities}
    for name, arity in arities.items():
        if name not in facts and (twin := unknown.get(name.casefold())):
            raise InputError(f"There is {twin!r} in {where}, where training had {name!r}. Spell it so.")
        if facts.get(name) and facts.arity(name) != arity:
            found, trained = (counted(count, "column") for count in (facts.arity(name), arity))
            raise InputError(f"{name!r} has {found} in {where}, and had {trained} in training. Make them alike.")


def _first_twins(names: Iterable[str]) -> tuple[str, str] | None:
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            return other, name
    return None
