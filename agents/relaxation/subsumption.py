"""θ-subsumption: whether one rule derives all that another does, on any facts."""

from agents.datalog import Atom, Constant, Rule, Term

Substitution = dict[Term, Term]


def subsumes(general: Rule, special: Rule) -> bool:
    unequal = {*special.unequal, *(pair[::-1] for pair in special.unequal)}

    def embeds(atoms: tuple[Atom, ...], substitution: Substitution | None) -> bool:
        if substitution is None:
            return False
        if not atoms:
            return all((substitution.get(a, a), substitution.get(b, b)) in unequal for a, b in general.unequal)
        return any(embeds(atoms[1:], match(atoms[0], atom, substitution)) for atom in special.body)

    return embeds(general.body, match(general.head, special.head, {}))


def match(pattern: Atom, atom: Atom, substitution: Substitution) -> Substitution | None:
    if pattern.relation != atom.relation:
        return None
    extended = dict(substitution)
    for term, image in zip(pattern.terms, atom.terms, strict=True):
        if (term if isinstance(term, Constant) else extended.setdefault(term, image)) != image:
            return None
    return extended
