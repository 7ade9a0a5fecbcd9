"""The search works out features on bits, and the policy runs Datalog. They must mean the same."""

import random

import numpy as np
import pytest

from agents.extraction.arenas import dense_sample
from agents.extraction.features import OPERATORS, ActionRule, Literal, build
from agents.extraction.primitives import primitives_of
from agents.extraction.program_file import format_file
from agents.extraction.samples import Moves
from agents.extraction.translation import translate
from agents.programs.policy import ProgramPolicy
from agents.programs.vocabulary import Vocabulary
from frgr_gym import ARITY, Signature
from frgr_gym.core import dense

PARTS = {"any": [1], "exists": [2, 1], "extreme": [2, 1], "reaches": [2, 1], "nearer": [2, 1], "compose": [2, 2]}


def random_feature(rng, primitives, arity, depth):
    given = [feature for feature in primitives if feature.arity == arity]
    if depth <= 0 or rng.random() < 0.2:
        return rng.choice(given)
    operator = rng.choice([name for name, (own, _) in OPERATORS.items() if own in (None, arity)])
    parts = ({"not": [arity], "and": [arity] * 2, "or": [arity] * 2} | PARTS).get(operator, [2])
    return build(operator, *(random_feature(rng, primitives, part, depth - 1) for part in parts))


def random_rule(rng, vocabulary):
    schema = rng.randrange(len(vocabulary.schemas))
    arity, literals = vocabulary.signature.schemas[schema].arity, []
    for _ in range(rng.choice([1, 1, 2])):
        feature = random_feature(rng, primitives_of(vocabulary), rng.randint(0, min(arity, 2)), 2)
        literals.append(Literal(feature, tuple(rng.sample(range(arity), feature.arity)), rng.random() < 0.4))
    return ActionRule(schema, tuple(literals))


@pytest.mark.parametrize("worlds", [1, 2])
def test_random_rules_allow_the_same_actions_as_their_programs(worlds):
    predicates = {"nullary": ["on"], "unary": ["red"], "binary": ["e", "f"], "ternary": ["t"]}
    signature = Signature.of(predicates, {"wait": [], "go": ["object"] * 2, "put": ["object"] * 3}, worlds)
    vocabulary, rng, coins, selective = Vocabulary(signature, False), random.Random(0), np.random.default_rng(0), 0
    for _ in range(100):
        shapes = {key: (4, *[5 * worlds] * ARITY[key], len(names)) for key, names in predicates.items()}
        facts = {key: coins.random(shape) < 0.5 ** max(ARITY[key], 1) for key, shape in shapes.items()}
        mask = coins.random((4, signature.action_count(5))) < 0.5
        owners, actions = np.nonzero(mask)
        rules = (random_rule(rng, vocabulary), random_rule(rng, vocabulary))
        sample = dense_sample(vocabulary, vocabulary.of_tensors(facts, mask, 5), 5)
        owners, rows = sample.allowed(rules, Moves(owners, dense.action_rows(signature, actions, 5)))
        wanted = np.zeros_like(mask)
        wanted[owners, dense.flat_actions(signature, rows, 5)] = True
        text = format_file(translate(rules, vocabulary), vocabulary, {})
        assert np.array_equal(ProgramPolicy(text).logits(facts, mask), wanted), text
        selective += 4 < wanted.sum() < mask.sum() / 2
    assert selective > 30


def test_a_tasks_own_names_stay_apart_from_souffles_words_and_ours():
    signature = Signature.of({"unary": ["thing", "count"], "binary": ["next", "is near\n.decl"]}, {"go-to": ["object"]})
    vocabulary = Vocabulary(signature, one_step=False)
    thing, _, after, *_ = (feature for feature in primitives_of(vocabulary) if feature.primitive)
    rules = (ActionRule(0, (Literal(build("exists", build("nearer", after, thing), thing), (0,), True),)),)
    policy = ProgramPolicy(format_file(translate(rules, vocabulary), vocabulary, {}))
    assert policy.signature == signature
    assert len({*vocabulary.predicates, vocabulary.thing, vocabulary.next}) == 6
