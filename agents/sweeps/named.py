"""The sweeps that have a name. Options are written as on the learner's command line."""

from dataclasses import dataclass, field

FAMILY = ("HasFather", "HasSister", "IsGrandparent", "IsUncle", "IsMGUncle")
GRAPHS = ("1-OutDegree", "2-OutDegree", "4-Connectivity", "6-Connectivity")
SEQUENTIAL = ("Sorting", "Path", "BlocksWorld")
TWELVE = (*FAMILY, *GRAPHS, *SEQUENTIAL)


@dataclass(frozen=True)
class Sweep:
    envs: tuple[str, ...] = ()
    variants: dict[str, str] = field(default_factory=lambda: {"default": ""})  # name: options
    seeds: tuple[int, ...] = tuple(range(10))
    env_options: dict[str, str] = field(default_factory=dict)  # task: options that come before each variant's
    baseline: str | None = None  # the variant that the others are compared with, seed by seed


PAPER = {"nlm": "--preset paper --no-frgr", "frgr": "--preset paper"}
# The FRGR paper's Table 2
SCARCE = dict(zip(TWELVE, (100, 100, 200, 200, 400, 100, 200, 100, 100, 140, 600, 1100), strict=True))
FEW_EXAMPLES = {env: f"--examples {count}" for env, count in SCARCE.items()}
REGULARISED = ("IsUncle", "IsMGUncle", "6-Connectivity", "Path")
CONTROLS = {
    "none": "--weight-decay 0 --no-frgr",
    "decay": "--weight-decay 0.05 --no-frgr",
    "frgr": "--weight-decay 0",
    "every-row": "--weight-decay 0 --frgr-form all",
    "random-rows": "--weight-decay 0 --frgr-form random",
    "frgr-and-decay": "--weight-decay 0.05",
}
# The tasks that took the most updates with FRGR off, on seed 100
SUITE = ("Even", "Maze", "VisitAll", "Clash", "TwoChildren")
SLOW = ("IsMGUncle", *(f"examples.suite:suite/{name}-v0" for name in SUITE))
FORMS = {
    "none": "--weight-decay 0 --no-frgr",
    "decay": "--no-frgr",
    "random-rows": "--frgr-form random",
    "frgr": "",
}
READINGS = {
    "gamma-0.01": "--preset paper --frgr-gamma 0.01",
    "support-0.7": "--preset paper --frgr-support 0.7",
    "support-1": "--preset paper --frgr-support 1",
}

SWEEPS = {
    "fast": Sweep(TWELVE),
    "blocks": Sweep(("BlocksWorld",), {"relational": "--env-arg encoding=relational", "no-mask": "--no-mask"}),
    "scarce": Sweep(TWELVE, env_options=FEW_EXAMPLES),
    "table1": Sweep(TWELVE, PAPER, baseline="nlm"),
    "table2": Sweep(TWELVE, PAPER, env_options=FEW_EXAMPLES, baseline="nlm"),
    "figure4": Sweep(
        ("IsUncle", "Path"),
        {f"{name}-{k}": f"{options} --examples {k}" for k in (100, 600, 1000) for name, options in PAPER.items()},
    ),
    "readings": Sweep((*REGULARISED, "BlocksWorld"), READINGS),
    "scarce-readings": Sweep(("IsUncle", "Path", "BlocksWorld"), READINGS, env_options=FEW_EXAMPLES),
    "on-off": Sweep(
        SEQUENTIAL,
        {"off": "--no-frgr", "on": ""},
        env_options=dict.fromkeys(SEQUENTIAL, "--test-episodes 50"),
        baseline="off",
    ),
    "forms": Sweep(SLOW, FORMS, tuple(range(5)), dict.fromkeys(SLOW, "--test-episodes 30"), baseline="decay"),
    "controls": Sweep(
        REGULARISED, CONTROLS, env_options=dict.fromkeys(REGULARISED, "--test-episodes 50"), baseline="none"
    ),
}
