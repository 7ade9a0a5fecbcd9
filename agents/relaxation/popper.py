"""Popper's files: the background knowledge in bk.pl, the examples in exs.pl and the language bias in bias.pl."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from agents.datalog import Constant, Row, Rule
from agents.datalog.database import evaluate
from agents.datalog.prolog import TOKEN, Clause, NotDatalog, Tokens, arguments, read_clauses, split, to_rule
from agents.datalog.strata import InvalidRule, check_rules, dependencies
from agents.relaxation.problem import Bias
from frgr_gym import InputError
from frgr_gym.support.wording import listed, suggest

Relations = dict[str, list[Row]]

IGNORED_DIRECTIVES = {"dynamic", "discontiguous", "table", "style_check", "set_prolog_flag", "multifile", "module"}
# Prolog defines these, so a file that does not is not saying that they are empty.
BUILT_INS = re.compile(
    r"(succ|plus|between|member|memberchk|length|append|nth[01]|last|reverse|msort|sort|sum_list|sumlist|max_list"
    r"|min_list|select|findall|forall|call|once|ground|var|nonvar|atom|atomic|number|integer|float|is_list|true)/\d+"
)
ONE_VARIABLE = re.compile(
    r":-clause\((\w+)\),#count\{(\w+):(?:clause_var\(\1,\2\),)?var_type\(\1,\2,([a-z]\w*)\)\}(?:!=|>)1"
)
SETTINGS = ("head_pred/2", "body_pred/2", "max_body/1", "enable_recursion/0", "enable_pi/0")


class Clauses:
    """A file's facts and rules, by name/arity. A clause that is not Datalog is a fault only if it is needed."""

    def __init__(self) -> None:
        self.facts: Relations = defaultdict(list)
        self.rules: dict[Rule, Clause] = {}
        self.faults: dict[str, InputError] = {}
        self.may_be_empty: set[str] = set()

    def add(self, clause: Clause, tokens: Tokens | None = None) -> None:
        if tokens is None and (fact := clause.flat()):
            self.facts[f"{fact[0]}/{len(fact[1])}"].append(fact[1])
            return
        tokens = tokens or clause.tokens()
        try:
            rule = to_rule(tokens)
        except NotDatalog as cause:
            try:
                name, terms = arguments(split(tokens, {":-", "-->"})[0])
            except NotDatalog:
                raise clause.error("syntax error: expected a fact such as edge(a, b), or a rule") from None
            message = f"Datalog cannot express {name}/{len(terms)}, which uses {cause}. List its tuples as facts"
            if f"{name}/{len(terms)}" not in self.faults:
                self.faults[f"{name}/{len(terms)}"] = clause.error(message)
            return
        if rule.size:
            self.rules[rule] = clause
        else:
            self.facts[rule.head.relation].append(constants(rule))

    @property
    def defined(self) -> list[str]:
        return list(dict.fromkeys([*self.facts, *(rule.head.relation for rule in self.rules), *self.faults]))

    def tuples(self, wanted: Collection[str]) -> Relations:
        """All the tuples of these predicates, from facts and from rules."""
        needs, defined = dependencies(self.rules), set(self.defined)
        needed = {name for relation in wanted for name in needs.get(relation, [relation])}
        for name, fault in self.faults.items():
            if name in needed:
                raise fault
        rules = [rule for rule in self.rules if rule.head.relation in needed]
        for user, name in [(rule, atom.relation) for rule in rules for atom in rule.atoms]:
            if name not in defined and (BUILT_INS.fullmatch(name) or name not in self.may_be_empty):
                raise self.rules[user].error(f"{name} is not defined in this file, and Datalog has no built-ins")
        try:
            check_rules(rules)
        except InvalidRule as error:
            raise self.rules[rules[error.place]].error(error.cause) from None
        derived = evaluate(rules, self.facts) if rules else {}
        return {
            name: list(dict.fromkeys([*self.facts.get(name, ()), *sorted(derived.get(name, ()))])) for name in wanted
        }


def constants(fact: Rule) -> Row:
    return tuple(term.value for term in fact.head.terms if isinstance(term, Constant))


@dataclass
class Declarations:
    """What bias.pl says. Predicates are called name/arity."""

    heads: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    types: dict[str, tuple[str, ...]] = field(default_factory=dict)
    bias: Bias = field(default_factory=Bias)
    invents: bool = False
    notes: list[str] = field(default_factory=list)


def read_bias(path: Path) -> Declarations:
    clauses, single, unused = Clauses(), set(), []
    for clause in read_clauses(path):
        tokens = clause.tokens()
        if match := ONE_VARIABLE.fullmatch("".join(tokens)):
            single.add(match[3])
        elif not tokens[0][0].islower():
            unused.append(f"the constraint on line {clause.line}")
        else:
            clauses.add(clause, flattened(tokens))
    clauses.may_be_empty = {atom.relation for rule in clauses.rules for atom in rule.atoms}
    typing = [name for name in clauses.defined if name.startswith("type/")]
    declarations = clauses.tuples([*SETTINGS, *typing])
    heads, body, sizes, recursion, invention = (declarations[name] for name in SETTINGS)
    if not all(size.isdecimal() and 0 < int(size[:9]) <= 64 for (size,) in sizes):
        raise InputError(f"{path}: max_body must be a whole number from 1 to 64.")
    used = {
        *declarations,
        *(name for names in dependencies(clauses.rules).values() if names & declarations.keys() for name in names),
    }
    unused = [name.partition("/")[0] for name in clauses.defined if name not in used] + unused
    unused = [name for name in dict.fromkeys(unused) if name != "direction"]  # it only tells Prolog an order
    return Declarations(
        ["/".join(row) for row in heads],
        ["/".join(row) for row in body],
        {f"{name}/{len(kinds)}": tuple(kinds) for key in typing for name, *kinds in declarations[key]},
        Bias(bool(recursion), False, min((int(size) for (size,) in sizes), default=None), frozenset(single)),
        bool(invention),
        [f"Difflog does not apply these parts of {path.name}: {listed(unused, spell=str)}."] * bool(unused),
    )


def flattened(tokens: Tokens) -> Tokens:
    """type(p, (a, b)) as type(p, a, b), which is Datalog."""
    if tokens[0] not in ("type", "direction"):
        return tokens
    head = split(tokens, {":-"})[0]
    terms = [term for term in split([token for token in head[1:] if token not in "()"], {","}) if term]
    return [head[0], "(", *[token for term in terms for token in (",", *term)][1:], ")", *tokens[len(head) :]]


def read_background(path: Path, wanted: Collection[str]) -> tuple[Relations, list[str]]:
    """The tuples of the wanted predicates or, if none is named, of all; and those that the file does not define."""
    clauses = Clauses()
    for clause in read_clauses(path):
        if not clause.text.startswith((":-", "?-")):
            clauses.add(clause)
            continue
        directive = TOKEN.findall(clause.text[2:])
        if "dynamic" in directive[:1]:
            clauses.may_be_empty.update(re.findall(r"\w+/\d+", "".join(directive[1:])))
        if not (IGNORED_DIRECTIVES.intersection(directive[:1]) or "library" in directive[2:3]):
            raise clause.error(
                "loading runs no Prolog, so this directive cannot be followed. Put its facts in the file"
            )
    undefined = [name for name in wanted if name not in clauses.defined]
    if built_in := next(filter(BUILT_INS.fullmatch, undefined), None):
        raise InputError(f"Datalog cannot express Prolog's built-in {built_in}. List its tuples as facts in {path}.")
    return clauses.tuples([name for name in wanted or clauses.defined if name not in undefined]), undefined


def read_examples(path: Path, heads: Collection[str]) -> tuple[Relations, Relations]:
    """The positive tuples and the negative ones. `heads` has the predicates that they may be of, if that is known."""
    examples: dict[str, Relations] = {"pos": defaultdict(list), "neg": defaultdict(list)}
    for clause in read_clauses(path):
        if clause.text.startswith(":-") and IGNORED_DIRECTIVES.intersection(re.findall(r"\w+", clause.text)[:1]):
            continue
        label = clause.text[:3]
        if label in examples and (fact := clause.flat(label)):
            name, row = f"{fact[0]}/{len(fact[1])}", fact[1]
        else:
            try:
                label, terms = arguments(clause.tokens())
                if label not in examples or len(terms) != 1 or (rule := to_rule(terms[0])).size:
                    raise clause.error("expected an example such as pos(f(a)) or neg(f(b))")
            except NotDatalog as cause:
                raise clause.error(
                    f"Datalog cannot express an example that uses {cause}. Give only constants"
                ) from None
            name, row = rule.head.relation, constants(rule)
        if heads and name not in heads:
            raise clause.error(f"{name} is not a head_pred of the bias. {suggest(name, heads)}")
        examples[label][name].append(row)
    names = [*examples["pos"], *examples["neg"]]
    positive, negative = ({name: list(dict.fromkeys(rows[name])) for name in names} for rows in examples.values())
    return positive, negative
