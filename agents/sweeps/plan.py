"""From what was asked for to the list of runs, each checked before any starts."""

import contextlib
import dataclasses
import importlib
import io
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tyro

import frgr_gym
from agents.runs.crashes import in_users_code
from agents.runs.folder import folder_name
from agents.runs.options import flag
from agents.sweeps.named import Sweep
from frgr_gym import InputError

MAX_RUNS = 10_000
SEQUENTIAL_LEARNER, ONE_STEP_LEARNER = "agents.reinforce", "agents.supervised"


@dataclasses.dataclass(frozen=True)
class Trial:
    """One run of a sweep."""

    env: str
    variant: str
    options: str
    learner: str  # a module with `Config`, `prepare` and `train`
    config: Any

    def __str__(self) -> str:
        return f"{self.env}, {self.variant}, seed {self.config.seed}"


def parse_envs(texts: Iterable[str]) -> tuple[str, ...]:
    """["Path,Sorting"] as ("Path", "Sorting"). The path of a domain file stays whole."""
    envs: list[str] = []
    for text in texts:
        envs += [text] if _is_domain(text) and Path(text).is_file() else text.replace(",", " ").split()
    return tuple(envs)


def parse_seeds(texts: Iterable[str]) -> tuple[int, ...]:
    """["0-2", "7,9"] as (0, 1, 2, 7, 9)."""
    seeds: list[int] = []
    for text in " ".join(texts).replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,10})(?:(?:-|\.\.)([0-9]{1,10}))?", text)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise InputError(f"--seeds takes whole numbers and rising ranges, such as 0-9 15; got {text!r}.")
        _check_count(len(seeds) + len(span))
        seeds += span
    return tuple(dict.fromkeys(seeds))


def parse_variants(texts: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """Options by name, from "NAME: OPTIONS" or from the bare name of a known variant."""
    variants: dict[str, str] = {}
    for text in texts:
        name, colon, options = (part.strip() for part in text.partition(":"))
        if not re.fullmatch(r"\w[\w.-]{0,63}", name) or not (colon or name in known):
            raise InputError(
                f"A variant is one of this sweep's ({', '.join(known)}), or a name of letters, digits, . and - "
                f"with the learner's options, such as 'plain: --no-frgr'; got {text!r}."
            )
        if name.lower() in map(str.lower, variants):
            raise InputError(f"Two variants are called {name}. Give each its own name.")
        variants[name] = options if colon else known[name]
    return variants


def plan(sweep: Sweep, out: Path) -> list[Trial]:
    """Seed by seed, so that a sweep stopped early has covered every task and variant."""
    _check_count(len(sweep.envs) * len(sweep.variants) * len(sweep.seeds))
    cells = [_cell(env, variant, sweep) for env in dict.fromkeys(map(_label, sweep.envs)) for variant in sweep.variants]
    return [_seeded(cell, seed, out) for seed in sweep.seeds for cell in cells]


def check(trials: Iterable[Trial], local: bool) -> None:
    """Build one run of each task and variant, as its learner would. A cluster may have a GPU that we lack."""
    for trial in {(trial.env, trial.variant): trial for trial in trials}.values():
        with _blaming(trial.variant, trial.env, trial.learner):
            elsewhere = not local and re.fullmatch(r"cuda(:0)?", trial.config.device)  # Ray shows a run only one GPU
            config = dataclasses.replace(trial.config, device="cpu") if elsewhere else trial.config
            importlib.import_module(trial.learner).prepare(config).new_learner()


@contextlib.contextmanager
def _blaming(variant: str, env: str, learner: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        cause = in_users_code(error) or error
        raise InputError(f"The variant {variant} does not suit {env} (python -m {learner}). {cause}") from error


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"A sweep has at most {MAX_RUNS} runs, and this one would have {runs} or more. Split it.")


def _label(env: str) -> str:
    """One spelling for each task, which a worker can make it from."""
    return env if _is_domain(env) else re.sub(r"^frgr/(.*)-v0$", r"\1", frgr_gym.resolve_id(env))


def _is_domain(env: str) -> bool:
    return env.lower().endswith(".pddl")


def _cell(env: str, variant: str, sweep: Sweep) -> Trial:
    sequential = _is_domain(env) or isinstance(frgr_gym.make_task(env), frgr_gym.SequentialTask)
    learner = SEQUENTIAL_LEARNER if sequential else ONE_STEP_LEARNER
    ours: dict[str, Any] = {"seed": 0, "out": None, "resume": True, "quiet": True}
    ours |= {"domain": Path(env)} if _is_domain(env) else {"env": env}
    usual: dict[str, Any] = {"curriculum": True} if sequential else {}
    if _is_domain(env):
        usual["problems"] = Path(env).with_name("training")
    defaults = importlib.import_module(learner).Config(**ours, **usual)
    with _blaming(variant, env, learner):
        words = shlex.split(f"{sweep.env_options.get(env, '')} {sweep.variants[variant]}")
        config = _with_options(defaults, words)
        if changed := [flag(option) for option, value in ours.items() if getattr(config, option) != value]:
            raise InputError(f"The sweep sets {', '.join(changed)} itself; leave it out.")
    return Trial(env, variant, shlex.join(words), learner, config)


def _with_options(defaults: Any, words: Sequence[str]) -> Any:
    """Read options exactly as the learner's own command would."""
    if not words:
        return defaults
    with contextlib.redirect_stderr(io.StringIO()) as complaint:
        try:
            return tyro.cli(type(defaults), default=defaults, args=words, add_help=False)
        except SystemExit:
            raise InputError("\n" + complaint.getvalue().rstrip()) from None


def _seeded(cell: Trial, seed: int, out: Path) -> Trial:
    folder = out / cell.variant / folder_name(cell.env, seed)
    return dataclasses.replace(cell, config=dataclasses.replace(cell.config, seed=seed, out=folder))
