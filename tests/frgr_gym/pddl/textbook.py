"""PDDL's semantics by brute force on the text itself. It shares no code with the package."""

import re
from itertools import product


def parse(text):
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text.lower())):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0][0]


def typed(items):
    if "-" not in items:
        return [(name, "object") for name in items]
    dash = items.index("-")
    return [(name, items[dash + 1]) for name in items[:dash]] + typed(items[dash + 2 :])


class Textbook:
    """A state is a set of atoms, and an atom or an action is a tuple of names."""

    def __init__(self, domain, problem):
        sections = parse(domain)[2:] + parse(problem)[2:]
        found = {section[0]: section[1:] for section in sections}
        self.parents = typed(found.get(":types", []))
        self.objects = dict(typed(found.get(":constants", [])) + typed(found.get(":objects", [])))
        self.schemas = {s[1]: dict(zip(s[2::2], s[3::2], strict=True)) for s in sections if s[0] == ":action"}
        self.initial = {tuple(atom) for atom in found[":init"] if atom[0] not in ("=", "not")}
        self.goal = found[":goal"][0]

    def is_a(self, kind, wanted):
        if isinstance(wanted, list):
            return any(self.is_a(kind, one) for one in wanted[1:])
        return wanted in (kind, "object") or any(self.is_a(up, wanted) for down, up in self.parents if down == kind)

    def bindings(self, variables, outer):
        pairs = typed(variables)
        choices = [[name for name, kind in self.objects.items() if self.is_a(kind, wanted)] for _, wanted in pairs]
        return [outer | dict(zip(dict(pairs), values, strict=True)) for values in product(*choices)]

    def holds(self, formula, state, binding):
        match formula:
            case [] | ["and", *_]:
                return all(self.holds(part, state, binding) for part in formula[1:])
            case ["or", *parts]:
                return any(self.holds(part, state, binding) for part in parts)
            case ["not", part]:
                return not self.holds(part, state, binding)
            case ["imply", premise, conclusion]:
                return self.holds(["or", ["not", premise], conclusion], state, binding)
            case ["forall" | "exists" as word, variables, body]:
                values = (self.holds(body, state, inner) for inner in self.bindings(variables, binding))
                return all(values) if word == "forall" else any(values)
        atom = tuple(binding.get(word, word) for word in formula)
        return atom[1] == atom[2] if atom[0] == "=" else atom in state

    def applicable(self, state):
        return [
            (name, *binding.values())
            for name, schema in self.schemas.items()
            for binding in self.bindings(schema.get(":parameters", []), {})
            if self.holds(schema.get(":precondition", []), state, binding)
        ]

    def changes(self, effect, state, binding):
        match effect:
            case [] | ["and", *_]:
                return [change for part in effect[1:] for change in self.changes(part, state, binding)]
            case ["forall", variables, body]:
                return [c for inner in self.bindings(variables, binding) for c in self.changes(body, state, inner)]
            case ["when", condition, body]:
                return self.changes(body, state, binding) if self.holds(condition, state, binding) else []
            case ["increase", *_]:
                return []
        atom = effect[1] if effect[0] == "not" else effect
        return [(effect[0] != "not", tuple(binding.get(word, word) for word in atom))]

    def apply(self, state, action):
        schema = self.schemas[action[0]]
        binding = dict(zip(dict(typed(schema.get(":parameters", []))), action[1:], strict=True))
        changes = self.changes(schema.get(":effect", []), state, binding)
        return state - {atom for adds, atom in changes if not adds} | {atom for adds, atom in changes if adds}


def words(text):
    return tuple(str(text)[1:-1].split())


def true_atoms(problem, state):
    """What the package says, in the textbook's form."""
    own = len(problem.domain.predicates)
    return {words(problem.atom_text(row)) for row in problem.atoms(state) if row[0] < own}
