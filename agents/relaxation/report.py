"""A result in words."""

from decimal import ROUND_UP, Context

from agents.datalog import format_fact, format_rule
from agents.relaxation.acceptance import Result
from agents.relaxation.problem import Problem
from agents.relaxation.settings import MAX_NOISE, Settings
from frgr_gym.support.wording import counted, listed

SHOWN = 20  # wrong tuples of each kind


def headline(problem: Problem, settings: Settings, result: Result) -> str:
    if result.status == "solved":
        fit = f"disagrees with {counted(result.errors, 'label')}, within --noise" if result.errors else "is exact"
        return f"Found a program that {fit}:"
    lines = [reason(problem, settings, result)]
    if problem.candidates is not None:
        heads = {rule.head.relation for rule in problem.candidates}
        if unreached := [name for name, rows in problem.expected.items() if rows and name not in heads]:
            lines.append(f"No candidate has {' or '.join(unreached)} as its head.")
    if unknown_constants := problem.unknown_constants():
        lines.append(f"No input holds {listed(unknown_constants, 5)}.")
    share = float(Context(prec=2, rounding=ROUND_UP).divide(result.errors, max(problem.count_labels(), 1)))
    if result.rejection_reason:
        lines.append(f"The program below has few enough errors, but {result.rejection_reason}.")
    elif result.recall > 0.5 and share <= MAX_NOISE:
        lines.append(f"If some labels may be wrong, try --noise {share:g}, which allows for the errors below.")
    return "\n".join([*lines, f"The nearest program found gets {counted(result.errors, 'tuple')} wrong:"])


def reason(problem: Problem, settings: Settings, result: Result) -> str:
    candidates = counted(result.candidates, "candidate rule")
    if result.status == "timeout":
        return f"No solution found in {settings.timeout:g} s. Raise --timeout or --threads, or give other candidates."
    if result.status == "limit":
        return f"No solution found among {candidates}. The search was cut short: {result.limit}"
    if settings.noise:  # the screen for wrong labels is a heuristic, so nothing is proved
        return f"No program within --noise {settings.noise:g} was found among the {candidates}."
    if problem.candidates is not None:
        return f"There is no solution among the {candidates}."
    return (
        f"No solution found: the {candidates} that were enumerated or grown cannot express the target. "
        "It may need negation or counting, or else a larger --max-size or --invent."
    )


def describe(problem: Problem, settings: Settings, result: Result) -> str:
    lines = [*problem.notes, headline(problem, settings, result), ""]
    lines += [f"  {format_rule(rule)}" for rule in result.rules] or ["  (no rules)"]
    derives = f"it derives {result.explained:,} of {counted(result.explained + len(result.missing), 'expected tuple')}"
    others = counted(len(result.spurious), "negative tuple")
    lines += ["", f"Precision {result.precision:.3f}, recall {result.recall:.3f}: {derives}, and {others}."]
    for relation in (name for name, rows in problem.negative.items() if not rows):
        lines.append(f"No tuple of {relation} is labelled negative, so no rule for it could be refuted.")
    for title, facts in (("Expected but not derived", result.missing), ("Derived but negative", result.spurious)):
        if facts:
            lines += ["", f"{title} ({len(facts):,}):", *(f"  {format_fact(*fact)}" for fact in facts[:SHOWN])]
        if len(facts) > SHOWN:
            lines.append("  … and the rest in wrong.txt")
    return "\n".join([*lines, ""])


def wrong_tuples(result: Result) -> str:
    kinds = (("missing", result.missing), ("spurious", result.spurious))
    return "".join(f"{kind} {format_fact(*fact)}\n" for kind, facts in kinds for fact in facts)
