"""program.dl: the rules, Soufflé's declarations, and a comment that says which task they are for."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.datalog import Program, format_program, format_rule
from agents.extraction.translation import Definition
from agents.programs.task_line import format_task
from agents.programs.vocabulary import Vocabulary

ORDER = "The first of these rules that holds of a legal action decides, and any of its actions may be taken."


def format_rules(definitions: Sequence[Definition], vocabulary: Vocabulary) -> str:
    """What a person reads."""
    *invented, last = definitions
    notes = [
        f"{name}(X, X{world}): the object X{world} shows the thing X in world {world}."
        for world, name in enumerate(vocabulary.in_world, 1)
    ]
    parts = [*(Definition(note, []) for note in notes), *invented]
    parts.append(last._replace(comment="" if vocabulary.one_step else ORDER))
    blocks = ([f"// {comment}"] * bool(comment) + list(map(format_rule, rules)) for comment, rules in parts)
    return "\n\n".join(map("\n".join, blocks))


def format_file(definitions: Sequence[Definition], vocabulary: Vocabulary, origin: Mapping[str, Any]) -> str:
    rules = [rule for definition in definitions for rule in definition.rules]
    outputs = [rule.head.relation for rule in definitions[-1].rules]
    declarations = format_program(Program(rules, outputs=outputs)).partition("\n\n")[0]
    given = ", ".join(f"{name}/{arity}" for name, arity in vocabulary.arities.items())
    footer = f"// A rule may read: {given}.\n{format_task(vocabulary, origin)}\n"
    return "\n\n".join([format_rules(definitions, vocabulary), declarations, footer])
