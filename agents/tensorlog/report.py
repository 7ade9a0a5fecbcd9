"""What a run shows and writes of its rules, its results and its answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.datalog import format_rule
from agents.runs.display import Display
from agents.tensorlog.problem import Rules
from frgr_gym.facts.writing import write_csv

COLUMNS = ["query", "rank", "entity", "score", "known", "fact", "rule", "precision", "facts"]
SPLITS = {
    "valid": "valid",
    "test": "test",
    "test_chains_only": "test, by the chains alone",
    "test_prior_only": "test, by the prior alone",
}


def in_words(figures: Mapping[str, Any]) -> str:
    shown = {key: f"{value:.3f}" if isinstance(value, float) else value for key, value in figures.items()}
    return ", ".join(
        f"{key.replace('held_out_', 'held-out ')} {value}" for key, value in shown.items() if value is not None
    )


def listed(rules: Rules) -> list[dict[str, Any]]:
    return [{"rule": format_rule(rule), **figures} for rule, figures in rules.items()]


def show_results(display: Display, summary: Mapping[str, Any]) -> None:
    display.close()
    for figures in map(dict, summary["rules"]):
        display.note(f"{figures.pop('rule')}  // {in_words(figures)}")
    show_scores(display, summary)
    if not summary["solved"]:
        display.note(
            f"Neural LP found no {'exact' if 'env' in summary else 'precise'} rules for {summary['name']} within "
            f"{summary['steps']} steps. It cannot express negation, counting, recursion or any inequality but X != Y. "
            "Try more --steps, `frgr difflog` or `frgr supervised`."
        )


def show_scores(display: Display, summary: Mapping[str, Any]) -> None:
    if "env" in summary:
        results = {f"n = {n}": figures for n, figures in summary["test"].items()}
    else:
        results = {name: summary[split] for split, name in SPLITS.items() if summary.get(split)}
    for name, figures in results.items():
        display.note(f"{name}: {in_words(figures) or 'too few facts to hold any out'}")


def show_answers(display: Display, query: str, answers: Sequence[Mapping[str, Any]]) -> None:
    if not answers:
        display.note(f"No rule gives an answer to {query}.")
    for answer in answers:
        display.note(f"{answer['rank']}. {answer['fact']}  score {answer['score']:.3f}" + "  (known)" * answer["known"])
        display.note(f"   by    {answer['rule']}  // precision {answer['precision']:.3f}")
        display.note(f"   from  {', '.join(answer['facts'])}")


def write_answers(path: Path, answers: Sequence[Mapping[str, Any]]) -> None:
    rows = ({**answer, "facts": ", ".join(answer["facts"])} for answer in answers)
    write_csv(path, COLUMNS, (tuple(str(row[column]) for column in COLUMNS) for row in rows))
