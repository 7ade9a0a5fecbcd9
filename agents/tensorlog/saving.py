"""A trained model and the facts that it answers from, as a run's weights file."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.runs.folder import load_weights
from agents.tensorlog.controller import Controller
from agents.tensorlog.graph import Operator
from agents.tensorlog.log_linear import LogLinearController
from agents.tensorlog.model import Model
from frgr_gym import InputError
from frgr_gym.facts import Facts

KIND = "neural_lp"


def pack(model: Model, facts: Facts) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the description for `Run.save_weights`."""
    arrays = {f"controller/{name}": tensor.numpy() for name, tensor in model.controller.state_dict().items()}
    arrays |= {f"facts/{number}": facts.array(name).astype(np.int32) for number, name in enumerate(facts)}
    description = {
        "kind": KIND,
        "log_linear": isinstance(model.controller, LogLinearController),
        "steps": model.controller.steps,
        "rank": model.controller.rank,
        "operators": model.operators,
        "heads": model.heads,
        "reflexive": model.reflexive,
        "relations": list(facts),
        "entities": facts.entities,
    }
    return arrays, description


def load(path: str | Path) -> tuple[Model, Facts]:
    arrays, saved = load_weights(path)
    if saved.get("kind") != KIND:
        raise InputError(f"{path} was not trained by neural_lp. Give the folder of a Neural LP run.")
    operators, heads = ([Operator(*fields) for fields in saved[key]] for key in ("operators", "heads"))
    kind = LogLinearController if saved.get("log_linear") else Controller  # 0.1.0 summed the chains in every protocol
    controller = kind(len(heads), len(operators), saved["steps"], saved["rank"])
    controller.load_state_dict({name: torch.tensor(arrays[f"controller/{name}"]) for name in controller.state_dict()})
    names = np.array(saved["entities"], object)
    facts = {name: map(tuple, names[arrays[f"facts/{number}"]]) for number, name in enumerate(saved["relations"])}
    return Model(controller, operators, heads, np.array(saved["reflexive"])), Facts.of_names(facts)
