"""A machine that learnt a relation of one database, applied to another."""

from dataclasses import replace
from typing import Any

from agents.neighbourhoods import inference
from agents.neighbourhoods.graph import Graph
from agents.neighbourhoods.schema import Schema
from agents.neighbourhoods.subgraphs import Extent, Sampler
from agents.networks.threads import limit_threads
from agents.policy import Policy, load_machine
from agents.runs.display import Display
from agents.runs.folder import open_run
from agents.runs.inferred import write_inferred
from agents.runs.options import Application
from frgr_gym import InputError
from frgr_gym.facts import Facts, read_facts
from frgr_gym.facts.sources import describe, name_of
from frgr_gym.facts.spelling import check_as_in_training
from frgr_gym.support.wording import listed

NOTES = {
    "missing": "These facts have no {}, which the machine may rely on and will take to be false everywhere. "
    "If such facts are unknown here, train again and name them after --without.",
    "missing_constants": "These facts never name {}, which the machine knows by name. Spell such values alike.",
    "unread": "Not read, since the machine did not learn from them: {}.",
}
WITHOUT_CONDITIONS = (
    "Release 0.1.0 trained this run, and saved no conditions, so the machine sees only some of a hub's neighbours. "
    "Repeat the training command with --resume to add them."
)


def apply(config: Application) -> dict[str, Any]:
    """Infer the target, score that if the facts have it too, and write it all to a folder of its own."""
    policy = load_machine(config.run, config.device)
    schema, extent = _saved(policy, config)
    facts = read_facts(config.facts)
    check_as_in_training(describe(config.facts), facts, schema.relations | {schema.target: schema.arity})
    inputs = Facts({name: facts[name] for name in schema.relations if facts.get(name)})
    if not inputs:
        raise InputError(
            f"This machine reads {listed(schema.relations)}, and none of the relations is in {describe(config.facts)}. "
            f"It has {listed(facts)}. Name them alike."
        )
    gaps = {
        "missing": [name for name in schema.relations if name not in inputs],
        "missing_constants": [
            name for name in schema.constants if name not in inputs.index and name not in schema.classes
        ],
        "unread": [name for name in facts if name not in inputs and name != schema.target and facts[name]],
    }
    graph, given = Graph(schema, inputs), facts.get(schema.target, [])
    with limit_threads(config.threads), Display(config.quiet) as display:
        for gap, names in gaps.items():
            if names:
                display.note(NOTES[gap].format(listed(names)))
        if "conditions" not in policy.origin["extent"]:
            display.note(WITHOUT_CONDITIONS)
        inferred, reached = inference.infer(policy, Sampler(graph, extent), given, display)
        test = {}
        if given:
            test = inference.score({*graph.names, *facts.entities}, given, inferred, reached)
            inference.show(display, schema.target, {"all": test})
        with open_run("evaluate", f"{schema.target}-{name_of(config.facts)}", config) as run:
            counts = write_inferred(run.path, display, schema.target, schema.arity, given, inferred)
            return run.save_summary(
                {"target": schema.target, "config": config.as_json(), **gaps, **counts, "test": test}
            )


def _saved(policy: Policy, config: Application) -> tuple[Schema, Extent]:
    if "schema" not in policy.origin:
        raise InputError(f"{config.run} was trained on a task, not on facts. Train with --facts, or leave it out here.")
    extent = Extent.from_json(policy.origin["extent"])
    return Schema.from_json(policy.origin["schema"]), replace(extent, nearest=config.n or extent.nearest)
