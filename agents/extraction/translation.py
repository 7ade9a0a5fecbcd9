"""Action rules and their features as Datalog, with a sentence for each invented predicate."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.datalog import Atom, Constant, Rule, format_atom
from agents.extraction.features import ANY_OBJECT, EQUAL, ActionRule, Feature, Primitive, Rules, build
from agents.programs.vocabulary import Vocabulary

Variables = tuple[str, ...]

X, Y, Z = NAMES = ("X", "Y", "Z")
MAX_NAME = 32
EXISTENTIAL = ("any", "some", "other", "exists", "compose", "square")
# An invented predicate's name and its comment. In a name, {0} and {1} are the names of the feature's parts. In a
# comment, they are the parts as conditions on the variables that `Translator.parts_in_words` gives them.
WORDING = {
    "and": ("{0}_and_{1}", "{0} and {1}"),
    "or": ("{0}_or_{1}", "{0} or {1}"),
    "any": ("any_{0}", "some Y has {0}"),
    "some": ("has_{0}", "at least one Y has {0}"),
    "other": ("has_other_{0}", "some Y other than X has {0}"),
    "two": ("has_two_{0}", "at least two Y have {0}"),
    "three": ("has_three_{0}", "at least three Y have {0}"),
    "exists": ("{0}_to_{1}", "some Y has {0} and {1}"),
    "reaches": ("reaches_{1}", "zero or more steps lead from X to a Y with {1}; a step from X to Y needs {0}"),
    "compose": ("{0}_then_{1}", "some Z has {0} and {1}"),
    "square": ("twice_{0}", "two steps lead from X to Y; a step from X to Y needs {0}"),
    "closure": ("chain_of_{0}", "one or more steps lead from X to Y; a step from X to Y needs {0}"),
    "nearer": ("nearer_{1}", "X is fewer steps than Y from a Z with {1}; a step from X to Y needs {0}"),
}


class Definition(NamedTuple):
    """One relation's rules."""

    comment: str
    rules: list[Rule]


def translate(rules: Rules, vocabulary: Vocabulary) -> list[Definition]:
    """The invented predicates, each before its first use, and then the action rules in their order."""
    translator = Translator(vocabulary)
    heads = [translator.action_rule(rule, rank) for rank, rule in enumerate(rules, 1)]
    return [*translator.definitions, Definition("", heads)]


class Translator:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names: dict[Feature, str] = {}
        self.taken = dict.fromkeys([*vocabulary.arities, *vocabulary.schemas])
        self.definitions: list[Definition] = []

    def action_rule(self, rule: ActionRule, rank: int) -> Rule:
        vocabulary = self.vocabulary
        body = Body(self, tuple(itertools.islice(_variables(), vocabulary.signature.schemas[rule.schema].arity)))
        if not vocabulary.one_step:
            body.atom(vocabulary.legal[rule.schema], body.head)
        for feature, arguments, negated in rule.literals:
            body.add(feature, tuple(body.head[k] for k in arguments), negated)
        return body.rule(vocabulary.head(rule.schema, rank))

    def name(self, feature: Feature) -> str:
        """The predicate that holds where the feature does. It is defined when it is first asked for."""
        if feature not in self.names:
            words = self.parts_in_words(feature)
            pattern, comment = WORDING[feature.operator]
            stems = list(map(self.stem, feature.parts))
            if len(name := pattern.format(*stems)) > MAX_NAME:
                name = pattern.format(*["it"] * len(stems)).replace("it_", "").removesuffix("_it")
                name = {"and": "both", "or": "either", "to": "linked", "then": "joined"}.get(name, name)
            self.names[feature] = name = self.unused(name)
            rules, head = self.rules(feature, name), format_atom(Atom(name, NAMES[: feature.arity]))
            self.definitions.append(Definition(f"{head}: {comment.format(*words)}.", rules))
        return self.names[feature]

    def unused(self, name: str) -> str:
        name = self.vocabulary.unused(name + "_is" * self.vocabulary.looks_like_head(name), self.taken)
        self.taken[name] = None
        return name

    def stem(self, feature: Feature) -> str:
        if feature.primitive is not None:
            return feature.primitive.relation
        if feature in self.names or not feature.parts:
            return self.names.get(feature, "same")
        stems = list(map(self.stem, feature.parts))
        if feature.operator in ("extreme", "cover"):
            return f"{feature.operator}_{stems[-1]}"
        if feature.operator in WORDING:
            return WORDING[feature.operator][0].format(*stems)
        return "not_" * (feature.operator == "not") + stems[0]

    def parts_in_words(self, feature: Feature) -> list[str]:
        special: dict[str, list[Variables]] = {"compose": [(X, Z), (Z, Y)], "nearer": [(X, Y), (Z,)]}
        special["and"] = special["or"] = [NAMES[: feature.arity]] * 2
        places = special.get(feature.operator, [(X, Y)[-part.arity :] for part in feature.parts])
        words = []
        for part, variables in zip(feature.parts, places, strict=True):
            body = Body(self, (X, Y, *variables))
            body.add(part, variables)
            words.append(" and ".join(body.words) + f", for some {' and '.join(body.hidden)}" * bool(body.hidden))
        return words

    def rules(self, feature: Feature, name: str) -> list[Rule]:
        first, last = feature.parts[0], feature.parts[-1]

        def rule(head: Variables, *conditions: tuple[Feature | str, Variables]) -> Rule:
            return self.rule(name, head, *conditions)

        match feature.operator:
            case "and" | "or":
                head = NAMES[: feature.arity]
                both = [(part, head) for part in feature.parts]
                return [rule(head, *both)] if feature.operator == "and" else [rule(head, each) for each in both]
            case "reaches":
                return [rule((X,), (last, (X,))), rule((X,), (first, (X, Y)), (name, (Y,)))]
            case "closure":
                return [rule((X, Y), (first, (X, Y))), rule((X, Y), (first, (X, Z)), (name, (Z, Y)))]
            case "nearer":
                within = self.within(first, last)
                closer = rule((X, Y), (within, ("K", X)))
                return [closer._replace(negated=(Atom(within, ("K", Y)),))]
        body = Body(self, NAMES[: feature.arity])
        body.expand(feature, body.head)
        return [body.rule(name)]

    def within(self, step: Feature, goal: Feature) -> str:
        """Stratified Datalog cannot compare the stages of a recursion, so this one counts them."""
        name, onward = self.unused("within"), (self.vocabulary.next, ("K", "L"))
        rules = [
            self.rule(name, (X,), (goal, (X,)))._replace(head=Atom(name, (Constant("0"), X))),
            self.rule(name, ("L", X), onward, (name, ("K", X))),
            self.rule(name, ("L", X), onward, (name, ("K", Y)), (step, (X, Y))),
        ]
        steps, goals = self.parts_in_words(build("reaches", step, goal))
        comment = f"at most K steps lead from X to a Y with {goals}; a step from X to Y needs {steps}"
        self.definitions.append(Definition(f"{name}(K, X): {comment}.", rules))
        return name

    def rule(self, name: str, head: Variables, *conditions: tuple[Feature | str, Variables]) -> Rule:
        body = Body(self, head, [variable for _, variables in conditions for variable in variables])
        for what, variables in conditions:
            body.atom(what, variables) if isinstance(what, str) else body.add(what, variables)
        return body.rule(name)


class Body:
    """A rule's body, built up one condition at a time."""

    def __init__(self, translator: Translator, head: Variables, taken: Sequence[str] = ()) -> None:
        self.translator, self.vocabulary, self.head = translator, translator.vocabulary, head
        self.fresh = (variable for variable in _variables() if variable not in (*head, *taken))
        self.hidden: list[str] = []  # those taken from `fresh`
        self.atoms: dict[bool, list[Atom]] = {False: [], True: []}  # by whether they are negated
        self.pairs: dict[bool, list[tuple[str, str]]] = {False: [], True: []}
        self.things: list[str] = []  # the variables that must stand for things
        self.bound: set[str] = set()  # those that can stand for nothing else
        self.words: list[str] = []

    def add(self, feature: Feature, variables: Variables, negated: bool = False) -> None:
        """Require that the feature holds, or does not. A conjunction, with or without new variables, is written out."""
        self.things += variables
        parts = feature.parts
        match feature.operator:
            case "given":
                assert feature.primitive is not None
                self.primitive(feature.primitive, variables, negated)
            case "equal":
                self.pairs[negated].append((variables[0], variables[1]))
                self.words.append(f" {'!' * negated}= ".join(variables))
            case "not":
                self.add(parts[0], variables, not negated)
            case "inverse":
                self.add(parts[0], variables[::-1], negated)
            case "diagonal":
                self.add(parts[0], variables * 2, negated)
            case "extreme":
                self.add(build("and", parts[1], build("not", build("exists", *parts))), variables, negated)
            case "cover":
                self.add(build("and", parts[0], build("not", build("square", *parts))), variables, negated)
            case operator if operator == ("or" if negated else "and"):
                for part in parts:
                    self.add(part, variables, negated)
            case operator if operator in EXISTENTIAL and not negated and feature not in self.translator.names:
                self.expand(feature, variables)
            case _:
                self.atom(self.translator.name(feature), variables, negated)

    def expand(self, feature: Feature, variables: Variables) -> None:
        """Require a feature that says that some things exist, with new variables for them."""
        first, last, other = feature.parts[0], feature.parts[-1], next(self.fresh)
        self.hidden.append(other)
        self.add(first, (*variables[:1], other))
        if feature.operator in ("exists", "compose", "square"):
            self.add(last, (other, *variables[1:]))
        elif feature.operator == "other":
            self.add(EQUAL, (*variables, other), negated=True)
        others = [other, *itertools.islice(self.fresh, {"two": 1, "three": 2}.get(feature.operator, 0))]
        for other in others[1:]:
            self.add(first, (*variables, other))
        self.pairs[True] += itertools.combinations(others, 2)

    def primitive(self, primitive: Primitive, variables: Variables, negated: bool) -> None:
        terms = []
        for column, world in zip(primitive.columns, primitive.worlds, strict=True):
            terms.append("_" if column == ANY_OBJECT else variables[column] + str(world or ""))
            if world:
                self.atom(self.vocabulary.in_world[world - 1], (variables[column], terms[-1]))
                self.words.pop()
        # With several worlds, a predicate also holds of objects that are not things.
        binds = self.vocabulary.signature.worlds == 1 or primitive.relation in self.vocabulary.legal
        self.atom(primitive.relation, terms, negated, binds)

    def atom(self, relation: str, terms: Sequence[str], negated: bool = False, binds: bool = True) -> None:
        self.atoms[negated].append(atom := Atom(relation, tuple(terms)))
        self.words.append("not " * negated + format_atom(atom))
        self.bound.update(terms if binds and not negated else ())

    def rule(self, name: str) -> Rule:
        loose = [Atom(self.vocabulary.thing, (v,)) for v in (*self.head, *self.things) if v not in self.bound]
        positive, negated = (tuple(dict.fromkeys(atoms)) for atoms in (self.atoms[False] + loose, self.atoms[True]))
        return Rule(Atom(name, self.head), positive, tuple(self.pairs[True]), negated, tuple(self.pairs[False]))


def _variables() -> Iterator[str]:
    return itertools.chain(NAMES, "UVWABCD", (f"V{k}_" for k in itertools.count(1)))
