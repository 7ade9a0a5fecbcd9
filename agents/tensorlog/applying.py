"""A trained run, scored on another graph. The model knows no entity by name, so they may all be new."""

from pathlib import Path
from typing import Any

from agents.datalog import read_program
from agents.datalog.database import Database
from agents.networks.threads import limit_threads
from agents.runs.display import Display
from agents.runs.folder import PROGRAM, open_run
from agents.runs.inferred import write_inferred
from agents.runs.options import Application
from agents.tensorlog import report, saving
from agents.tensorlog.graph import Graph
from agents.tensorlog.model import Model
from agents.tensorlog.splits import Splits
from agents.tensorlog.target import target_scores
from frgr_gym import InputError
from frgr_gym.facts import Fact, Facts, read_facts, read_splits
from frgr_gym.facts.sources import describe, name_of
from frgr_gym.support.wording import listed

NOTES = {
    "missing": "These facts have no {}, so no rule that needs them applies.",
    "unread": "Neither used nor scored, since the run did not learn from them: {}.",
}


def apply(config: Application) -> dict[str, Any]:
    """Score as training does: by ranking in link prediction, and for one target by its program too."""
    if config.facts is None:
        raise InputError(f"{config.run} is a run of neural_lp. Give --facts PATH, the graph to score it on.")
    if config.n is not None:
        raise InputError("--n has no meaning for a run of neural_lp. Leave it out.")
    model, _ = saving.load(config.run)
    with limit_threads(config.threads), Display(config.quiet) as display:
        facts, summary, inferred = (_predict_links if model.predicts_links else _infer_target)(model, config)
        used = dict.fromkeys(operator.relation for operator in model.operators)
        gaps = {
            "missing": [name for name in used if not facts.get(name)],
            "unread": [name for name in facts if name not in used and name != model.heads[0].relation],
        }
        for gap, names in gaps.items():
            if names:
                display.note(NOTES[gap].format(listed(names, most=5)))
        report.show_scores(display, summary)
        with open_run("evaluate", f"{summary.get('target', 'links')}-{name_of(config.facts)}", config) as run:
            if inferred is not None:
                target, arity, *_ = model.heads[0]
                summary |= write_inferred(run.path, display, target, arity, facts.get(target, []), inferred)
            display.note(f"Saved in {run.path}.")
            return run.save_summary({"config": config.as_json(), **gaps, **summary})


def _predict_links(model: Model, config: Application) -> tuple[Facts, dict[str, Any], set[Fact] | None]:
    splits = Splits(read_splits(config.facts), config.seed, model)
    if not len(splits.test):
        raise InputError(
            f"No test fact of {describe(config.facts)} has one of the run's relations, or there are too few facts to "
            "hold a tenth out. Give a folder with a train and a test file."
        )
    return splits.facts, splits.scores(model), None


def _infer_target(model: Model, config: Application) -> tuple[Facts, dict[str, Any], set[Fact] | None]:
    facts, target = read_facts(config.facts), model.heads[0].relation
    model.check_facts(facts)
    inferred = Database(facts).consequences(read_program(Path(config.run, PROGRAM)).rules)
    test = {}
    if given := set(facts.get(target, ())):
        test = target_scores(model, Graph.of(facts, facts.entities, model.operators), inferred, given, given)
    return facts, {"target": target, "test": test}, inferred
