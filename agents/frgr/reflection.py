"""A logic machine's error pattern in words: which predicates it names, and how it changed."""

import itertools
from collections.abc import Mapping, Sequence

from agents.frgr.regulariser import FRGR
from agents.frgr.weights import Item
from agents.nlm import LogicMachine
from agents.nlm.structure import Unit
from frgr_gym import ARITY

VARIABLES = "xyzuvw"
SHOWN = 3  # of the weights that joined or left the pattern at a mining

Predicates = Mapping[str, Sequence[str]]  # the machine's inputs, as a task names them


def column_names(unit: Unit, predicates: Predicates) -> list[str]:
    """What each column of a unit's weights reads, when the unit concludes something of (x, y, …)."""
    inputs = {ARITY[key]: names for key, names in predicates.items()}
    bound, columns = VARIABLES[unit.arity], []
    for axes in itertools.permutations(range(unit.arity)):
        arguments = [VARIABLES[axes.index(place)] for place in range(unit.arity)] + [bound]
        for source in unit.sources:
            quantifiers = (f"∃{bound} ", f"∀{bound} ") if source.arity > unit.arity else ("",)
            for channel in range(source.channels):
                name = f"{source.name}[{channel}]" if isinstance(source, Unit) else inputs[source.arity][channel]
                atom = f"{' '.join(name.split())}({', '.join(arguments[: source.arity])})"
                columns += [quantifier + atom for quantifier in quantifiers]
    return columns


def reflection(frgr: FRGR, machine: LogicMachine, predicates: Predicates) -> str:
    """The report on an FRGR that watches this one machine."""
    summary, history = frgr.summary(), frgr.history
    if not history:
        return f"FRGR mines after {frgr.tau} failures and saw {summary['failures']}, so there is no error pattern.\n"
    units = {f"{unit.name}.weight": unit for unit in machine.structure.units}
    columns = {name: column_names(unit, predicates) for name, unit in units.items()}

    def in_words(item: Item) -> str:
        name, row, column = ".".join(item[0].split(".")[-3:]), *item[1:]
        return f"layer {units[name].layer}, arity {units[name].arity}, output {row} leans on {columns[name][column]}"

    rows = sum(unit.channels for unit in units.values())
    lines = [
        f"FRGR saw {summary['failures']:,} failures and mined {summary['minings']:,} times. "
        f"The last error pattern holds {summary['pattern_size']} of the machine's {rows} outputs.",
        "An output concludes something of (x, y, …). layer0.arity2[3] is output 3 of that unit.",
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
