"""An error pattern in words: which predicates it names, and how it changed."""

import itertools
from collections.abc import Mapping, Sequence

from agents.frgr.regulariser import FRGR
from agents.frgr.weights import Item
from agents.networks.dense import machine_columns
from agents.nlm import LogicMachine
from frgr_gym import ARITY

SHOWN = 3  # of the weights that joined or left the pattern at a mining


def reflection(frgr: FRGR, machine: LogicMachine, predicates: Mapping[str, Sequence[str]]) -> str:
    """The report on an FRGR that watches one bare machine, whose inputs have these names."""
    return report(frgr, machine_columns(machine, {ARITY[key]: names for key, names in predicates.items()}))


def report(frgr: FRGR, column_names: Mapping[str, list[str]]) -> str:
    """The report on an FRGR that watches one network, given that network's `column_names()`."""
    summary, history = frgr.summary(), frgr.history
    if not history:
        return f"FRGR mines after {frgr.tau} failures and saw {summary['failures']}, so there is no error pattern.\n"
    titles = dict(zip((matrix.name for matrix in frgr.weights.matrices), column_names, strict=True))

    def in_words(item: Item) -> str:
        name, row, column = item
        return f"{titles[name]}, output {row} leans on {column_names[titles[name]][column]}"

    lines = [
        f"FRGR saw {summary['failures']:,} failures and mined {summary['minings']:,} times. "
        f"The last error pattern holds {summary['pattern_size']} of the network's {frgr.weights.rows} outputs.",
        "Each output is a predicate of (x, y, …). layer0.arity2[3] is output 3 of that unit.",
        "\nThe last error pattern",
        *(f"  {in_words(item)}" for item in history[-1][1]),
        "\nHow it changed",
    ]
    for (_, before), (failures, pattern) in itertools.pairwise([(0, []), *history]):
        joined, left = sorted({*pattern} - {*before}), sorted({*before} - {*pattern})
        lines.append(f"  after {failures:,} failures: {len(pattern)} weights; {len(joined)} joined, {len(left)} left")
        for sign, items in [("+", joined), ("-", left)]:
            lines += [f"    {sign} {in_words(item)}" for item in items[:SHOWN]]
    return "\n".join(lines) + "\n"
