"""The figures of the FRGR paper's Tables 1 and 2: means of 10 seeds."""

from typing import NamedTuple


class Figures(NamedTuple):
    graduated: float  # % of seeds
    small: float  # % success
    large: float
    epochs: float


def _table(text: str) -> dict[tuple[str, str], Figures]:
    """By task and variant. A line holds the machine alone, and then the machine with FRGR."""
    rows = [line.split() for line in text.strip().splitlines()]
    halves = {"nlm": slice(1, 5), "frgr": slice(5, 9)}
    return {(row[0], variant): Figures(*map(float, row[half])) for row in rows for variant, half in halves.items()}


TABLE_1 = _table("""
HasFather       100 100   100     5.9    100 100   100     6.0
HasSister       100 100   100    18.1    100 100   100    17.6
IsGrandparent   100 100   100    96.2    100 100   100    55.8
IsUncle          90 99.76 82.60 143.7    100 100   100    82.5
IsMGUncle        70 97.16 10.04 203.9    100 99.96 60.44 175.2
1-OutDegree     100 100   100    14.3    100 100   100    17.0
2-OutDegree      90 96.52 90.80  77.9    100 100   100    13.4
4-Connectivity  100 100   100    16.8    100 100   100    20.5
6-Connectivity   40 64.96 53.28 339.9     90 97.12 94.60  69.2
Sorting         100 100   100    24.0    100 100   100    22.2
Path             50 99.55 99.95 311.0     60 100   100   305.2
BlocksWorld      40 97.11 76.89 390.1     60 96.59 83.90 386.7
""")
TABLE_2 = _table("""
HasFather       100 100   100     5.5    100 100   100     5.5
HasSister       100 100   100    13.2    100 100   100    13.3
IsGrandparent    90 68.70 63.40 127.9    100 77.51 72.26  54.3
IsUncle         100 96.49 62.53 134.3    100 98.05 81.50 102.8
IsMGUncle        70 68.52 33.00 356.3    100 94.20 48.00 251.6
1-OutDegree     100 100   100    52.9    100 100   100    61.1
2-OutDegree      90 99.92 99.72 135.7    100 100   100    73.3
4-Connectivity  100 100   100   151.6    100 100   100   195.1
6-Connectivity   80 99.89 99.57  63.8     80 99.56 99.81  38.3
Sorting         100 100   100    28.2    100 100   100    24.6
Path             70 98.94 93.65 304.6    100 99.88 99.80 206.0
BlocksWorld      40 84.13 45.93 414.0     40 90.13 52.60 442.0
""")
