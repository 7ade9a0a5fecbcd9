"""Variable elimination. A chain of k atoms is then k - 1 joins of two, in place of one walk along every path."""

from collections.abc import Iterable, Iterator

from agents.datalog.rules import Atom, Rule, Term


def split_rules(rules: Iterable[Rule]) -> list[Rule]:
    """Rules with the same meaning, in which new relations of up to two columns stand for parts of long bodies."""
    return [part for number, rule in enumerate(rules) for part in _split(rule, number)]


def _split(rule: Rule, number: int) -> Iterator[Rule]:
    while len(variables := _variables(rule)) > 3:
        parts = (_part(rule, variable, f"{number}/{variable}") for variable in variables)
        useful = [part for part in parts if part and part.size < rule.size and not part.unsafe_variables()]
        if not useful:
            break
        yield (part := min(useful, key=lambda part: len(part.head.terms)))
        rule = rule._replace(
            body=(*(atom for atom in rule.body if atom not in part.body), part.head),
            unequal=tuple(pair for pair in rule.unequal if pair not in part.unequal),
            negated=tuple(atom for atom in rule.negated if atom not in part.negated),
        )
    yield rule


def _part(rule: Rule, variable: Term, name: str) -> Rule | None:
    """The literals that have the variable, as a rule for their other variables, if those are few."""
    body, negated = (tuple(atom for atom in atoms if variable in atom.terms) for atoms in (rule.body, rule.negated))
    part = Rule(Atom(name, ()), body, tuple(pair for pair in rule.unequal if variable in pair), negated)
    others = tuple(other for other in _variables(part) if other != variable)
    return None if variable in rule.head.terms or len(others) > 2 else part._replace(head=Atom(name, others))


def _variables(rule: Rule) -> list[Term]:
    groups = (*(atom.terms for atom in rule.atoms), *rule.unequal)
    return list(dict.fromkeys(term for terms in groups for term in terms if isinstance(term, str)))
