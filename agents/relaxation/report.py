"""A result in words."""

from agents.datalog import format_fact, format_rule
from agents.relaxation.problem import Problem
from agents.relaxation.settings import Settings
from agents.relaxation.synthesis import Result

SHOWN = 20  # wrong tuples of each kind


def headline(problem: Problem, settings: Settings, result: Result) -> str:
    if result.status == "solved":
        fit = f"disagrees with {result.errors:,} labels, within --noise" if result.errors else "is exact"
        return f"Found a program that {fit}:"
    if result.status == "timeout":
        reason = f"No solution found in {settings.timeout:g} s. Raise --timeout or --threads, or give other candidates."
    elif result.status == "limit":
        reason = f"No solution found among the first {result.candidates:,} candidates, and then {result.limit}"
    elif problem.candidates is not None:
        reason = f"There is no solution among the {result.candidates:,} candidate rules."
    else:
        reason = (
            f"There is no solution: the {result.candidates:,} candidate rules of size up to {settings.max_size} "
            "cannot express the target. It may need negation or counting, or else a larger --max-size or --invent."
        )
    hint = "" if settings.noise else " If some labels may be wrong, give --noise."
    return f"{reason}{hint}\nThe nearest program found gets {result.errors:,} tuples wrong:"


def describe(problem: Problem, settings: Settings, result: Result) -> str:
    lines = [headline(problem, settings, result), ""]
    lines += [f"  {format_rule(rule)}" for rule in result.rules] or ["  (no rules)"]
    for title, facts in (("Expected but not derived", result.missing), ("Derived but not expected", result.spurious)):
        if facts:
            lines += ["", f"{title} ({len(facts):,}):", *(f"  {format_fact(*fact)}" for fact in facts[:SHOWN])]
        if len(facts) > SHOWN:
            lines.append("  … and the rest in wrong.txt")
    return "\n".join([*lines, ""])


def wrong_tuples(result: Result) -> str:
    kinds = (("missing", result.missing), ("spurious", result.spurious))
    return "".join(f"{kind} {format_fact(*fact)}\n" for kind, facts in kinds for fact in facts)
