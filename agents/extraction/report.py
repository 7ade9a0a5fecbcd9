"""What `extract` says of a program's checks."""

import shlex
from pathlib import Path

from agents.extraction.checks import PLAY_SECONDS, Findings
from agents.runs.display import Display

KINDS = {
    "agreement": "agrees with the machine",
    "fresh": "solves fresh instances",
    "worst_case": "solves them whichever allowed actions are taken",
}


def show_checks(display: Display, findings: Findings, planning: bool) -> None:
    rows, kinds = [], KINDS | ({"fresh": "solves the given problems"} if planning else {})
    for kind, size, tried, passed, steps, theirs in findings.checks:
        beside = "" if theirs is None else f" (the machine: {theirs:,})"
        rows.append([kinds[kind], size, f"{passed:,} of {tried:,}{beside}", "" if steps is None else f"{steps:.1f}"])
    shown = 3 + any(row[3] for row in rows)
    display.table(
        ["the program", "objects" if planning else "n", "cases", "mean steps"][:shown], [row[:shown] for row in rows]
    )


def verdict(findings: Findings, competent: bool, program: Path, counterexample: Path, domain: Path | None) -> str:
    if findings.good and competent:
        return f"The program is in {program}. It passed the checks above, which do not cover every instance."
    lines = [f"No good program was found. The nearest is in {program}."]
    if not competent:
        lines.append("The machine itself solves too few instances to have a rule. Train it until it graduates.")
    if findings.unfinished:
        lines.append(
            f"It is too slow to check: {findings.unfinished:,} instances were still in play after {PLAY_SECONDS} s, "
            "and count as unsolved. Play it on smaller ones with `frgr evaluate`."
        )
    if findings.counterexample is not None:
        command = ["frgr", "evaluate", str(program), "--instance", str(counterexample), "--n", findings.size]
        if domain is not None:
            command = ["frgr", "plan", str(program), str(domain), findings.counterexample["problem"]]
        lines += [f"On the instance in {counterexample}, {findings.failure}.", f"To play it: {shlex.join(command)}"]
    return "\n".join(lines)
