"""Reads atoms, conditions and effects, and checks their names, arities and types."""

import math
from collections.abc import Iterator, Mapping

from frgr_gym.pddl.domain import EQUALITY, Condition, Domain, Effect, Either, Literal, Terms
from frgr_gym.pddl.syntax import Group, Mistake, brief, typed_list, undeclared
from frgr_gym.support.wording import counted

MOST_VARIABLES = 200  # in one action or goal
MOST_OBJECTS = 1_000_000

Scope = Mapping[str, int]  # the variables that may be used, with their numbers

_NUMERIC = {"<", ">", "<=", ">=", "increase", "decrease", "assign", "scale-up", "scale-down"}
_CONNECTIVES = {"and", "or", "not", "imply", "exists", "forall", "when", "oneof", "probabilistic", "preference", "="}


def declared(domain: Domain, group: Group, skip: int, variables: bool) -> Iterator[tuple[str, Either]]:
    """A typed list whose types must be the domain's."""
    for name, either in typed_list(group, skip, variables):
        for kind in either:
            if kind not in domain.subtypes:
                raise undeclared("type", kind, domain.subtypes, group)
        yield name, either


def add_objects(domain: Domain, section: Group, objects: dict[str, str]) -> None:
    for name, (kind, *others) in declared(domain, section, 1, variables=False):
        if others or objects.setdefault(name, kind) != kind:
            raise Mistake(f"The object {name} is given more than one type. Give it one.", section, name)
        if len(objects) > MOST_OBJECTS:
            raise Mistake(f"A problem may have at most {MOST_OBJECTS:,} objects.", section, name)


def cost_number(item: str | Group, parent: Group) -> float:
    try:
        value = float(item) if isinstance(item, str) else math.nan
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise Mistake(f"A cost must be a number, 0 or more, but this is {brief(item)}.", parent, item)
    return int(value) if value.is_integer() else value


def bracketed(item: str | Group, parent: Group) -> Group:
    if not isinstance(item, Group):
        raise Mistake(f"Expected something in brackets, but found {brief(item)}.", parent, item)
    return item


def operands(group: Group, count: int) -> list[Group]:
    if len(group) != count + 1:
        raise Mistake(f"({group.head} …) takes {counted(count, 'part')}, but this one has {len(group) - 1}.", group)
    return [bracketed(item, group) for item in group[1:]]


class Formulas:
    """Reads formulas over a domain's predicates and the given objects."""

    def __init__(self, domain: Domain, objects: dict[str, str]) -> None:
        self.domain, self.objects = domain, objects
        self.object_numbers = {name: number for number, name in enumerate(objects)}
        self.predicate_numbers = {name: number for number, name in enumerate(domain.predicates)}
        self.types: list[Either] = []  # of the variables declared so far

    def declare(self, group: Group, scope: Scope) -> tuple[list[int], Scope]:
        """The numbers of a list of new variables, and the scope that includes them."""
        new: dict[str, int] = {}
        for name, either in declared(self.domain, group, 0, variables=True):
            if name in new:
                raise Mistake(f"The variable {name} is declared twice. Rename one.", group, name)
            new[name] = len(self.types)
            self.types.append(either)
        if len(self.types) > MOST_VARIABLES:
            raise Mistake(f"An action or a goal may have at most {MOST_VARIABLES} variables.", group)
        return list(new.values()), {**scope, **new}

    def terms(self, group: Group, expected: tuple[Either, ...], scope: Scope) -> Terms:
        if len(group) - 1 != len(expected):
            takes = counted(len(expected), "argument")
            raise Mistake(f"{group.head} takes {takes}, but {brief(group)} gives it {len(group) - 1}.", group)
        terms = []
        for item, either in zip(group[1:], expected, strict=True):
            if isinstance(item, Group):
                cause = f"Expected an object or a variable, but found {brief(item)}. Functions may only give costs."
                raise Mistake(cause, item)
            allowed = self.domain.below(either)
            if item in scope:
                terms.append(scope[item])
                own = self.types[scope[item]]
                fits = own == either or not allowed.isdisjoint(self.domain.below(own))
            elif item in self.objects:
                terms.append(~self.object_numbers[item])
                own = (self.objects[item],)
                fits = own[0] in allowed
            elif item[0] == "?":
                raise undeclared("variable", item, scope, group)
            else:
                raise undeclared("object or constant", item, self.objects, group)
            if not fits:
                has, needs = " or ".join(own), " or ".join(either)
                raise Mistake(f"In {brief(group)}, {item} has the type {has}, but must have {needs}.", group, item)
        return tuple(terms)

    def atom(self, group: Group, scope: Scope, negated: bool = False) -> Literal:
        head = group.head
        if head in self.predicate_numbers:
            return Literal(
                self.predicate_numbers[head], self.terms(group, self.domain.predicates[head], scope), negated
            )
        if head in _NUMERIC:
            raise Mistake(f"({head} …) is not supported: the only numeric fluent may be total-cost.", group)
        if head in _CONNECTIVES or not head:
            raise Mistake(f"Expected an atom, but found {brief(group)}, which is not supported here.", group)
        raise undeclared("predicate", head, self.predicate_numbers, group)

    def function(self, group: Group, scope: Scope) -> tuple[str, Terms]:
        if group.head not in self.domain.functions:
            raise undeclared("function", group.head or group, self.domain.functions, group)
        return group.head, self.terms(group, self.domain.functions[group.head], scope)

    def require(
        self, into: Condition, group: Group, scope: Scope, negated: bool = False, quantify: bool = False
    ) -> None:
        """Adds a formula, or its negation, to a condition, which takes further variables only if `quantify`."""
        head = group.head
        if head == "not":
            self.require(into, operands(group, 1)[0], scope, not negated, quantify)
        elif head == "=":
            into.literals.append(Literal(EQUALITY, self.terms(group, (("object",),) * 2, scope), negated))
        elif head == ("or" if negated else "and") or (not group and not negated):
            for item in group[1:]:
                self.require(into, bracketed(item, group), scope, negated, quantify)
        elif head == "imply" and negated:
            premise, conclusion = operands(group, 2)
            self.require(into, premise, scope, False, quantify)
            self.require(into, conclusion, scope, True, quantify)
        elif head == ("forall" if negated else "exists"):
            variables, body = operands(group, 2)
            inner = into if quantify else Condition()
            numbers, scope = self.declare(variables, scope)
            inner.variables += numbers
            self.require(inner, body, scope, negated, True)
            if not quantify:
                into.excluded.append(Condition(excluded=[inner]))
        elif head in ("and", "or", "imply", "forall", "exists"):
            into.excluded.append(Condition())
            self.require(into.excluded[-1], group, scope, not negated, True)
        else:
            into.literals.append(self.atom(group, scope, negated))

    def effects(self, group: Group, scope: Scope) -> tuple[list[Effect], list[float | tuple[str, Terms]]]:
        """An action's effects, the unconditional one first, and the summands of its cost."""
        effects = [Effect(Condition(), [])]
        costs: list[float | tuple[str, Terms]] = []

        def read(group: Group, scope: Scope, effect: Effect) -> None:
            head = group.head
            if head == "and" or not group:
                for item in group[1:]:
                    read(bracketed(item, group), scope, effect)
            elif head in ("forall", "when"):
                first, body = operands(group, 2)
                outer = effect.condition
                condition = Condition([*outer.variables], [*outer.literals], [*outer.excluded])
                if head == "when":
                    self.require(condition, first, scope)
                else:
                    numbers, scope = self.declare(first, scope)
                    condition.variables += numbers
                effects.append(Effect(condition, []))
                read(body, scope, effects[-1])
            elif head == "not":
                effect.literals.append(self.atom(operands(group, 1)[0], scope, negated=True))
            elif head == "increase" and len(group) == 3 and group[1] == ["total-cost"]:
                if effect is not effects[0]:
                    raise Mistake("A cost under (when …) or (forall …) is not supported.", group)
                amount = group[2]
                costs.append(cost_number(amount, group) if isinstance(amount, str) else self.function(amount, scope))
                if amount == ["total-cost"]:
                    raise Mistake("A cost cannot depend on total-cost.", group)
            else:
                effect.literals.append(self.atom(group, scope))

        read(group, scope, effects[0])
        return [effect for effect in effects if effect.literals], costs
