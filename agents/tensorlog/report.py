"""What a run shows and writes of its rules, its results and its answers."""

from collections.abc import Mapping
from typing import Any

from agents.datalog import Program, format_program, format_rule
from agents.runs.display import Display
from agents.tensorlog.problem import Rules


def _words(figures: Mapping[str, Any]) -> str:
    shown = {key: f"{value:.3f}" if isinstance(value, float) else value for key, value in figures.items()}
    return ", ".join(
        f"{key.replace('held_out_', 'held-out ')} {value}" for key, value in shown.items() if value is not None
    )


def program_text(rules: Rules, given: list[str]) -> str:
    """The rules for Soufflé. A relation that is both `given` and concluded is read as well as written."""
    comments = {rule: _words(figures) for rule, figures in rules.items()}
    return format_program(Program(list(rules), inputs=given), comments)


def listed(rules: Rules) -> list[dict[str, Any]]:
    return [{"rule": format_rule(rule), **figures} for rule, figures in rules.items()]


def show_results(display: Display, summary: Mapping[str, Any]) -> None:
    display.close()
    for figures in map(dict, summary["rules"]):
        display.note(f"{figures.pop('rule')}  // {_words(figures)}")
    if "env" in summary:
        results = {f"n = {n}": figures for n, figures in summary["test"].items()}
    else:
        results = {split: summary[split] for split in ("valid", "test") if summary.get(split)}
    for name, figures in results.items():
        display.note(f"{name}: {_words(figures) or 'too few facts to hold any out'}")
    if not summary["solved"]:
        display.note(
            f"Neural LP found no {'exact' if 'env' in summary else 'precise'} rules for {summary['name']} within "
            f"{summary['steps']} steps. It cannot express negation, counting, recursion or any inequality but X != Y. "
            "Try more --steps, `frgr difflog` or `frgr supervised`."
        )


def show_answers(display: Display, query: str, answers: list[dict[str, Any]]) -> None:
    if not answers:
        display.note(f"No rule gives an answer to {query}.")
    for place, answer in enumerate(answers, 1):
        display.note(f"{place}. {answer['fact']}  score {answer['score']:.3f}" + "  (known)" * answer["known"])
        display.note(f"   by    {answer['rule']}  // precision {answer['precision']:.3f}")
        display.note(f"   from  {', '.join(answer['facts'])}")
