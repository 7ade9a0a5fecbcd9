import numpy as np

from agents import reinforce
from agents.evaluation.playing import as_bytes, play
from agents.networks.shape import Shape
from agents.policy import NetworkPolicy
from agents.training import rollouts
from agents.training.sampling import ActionSampler
from examples import suite
from frgr_gym import Episodes, make_task


def collected(baseline=True, discount=0.95):
    task, rng = make_task("Sorting", n=4), np.random.default_rng(0)
    episodes = rollouts.sample(NetworkPolicy.for_task(task, Shape()), task, task.generate(rng, 8), 8, rng)
    returns = reinforce.discounted_returns(episodes, discount)
    advantages = returns - baseline * reinforce.baseline(episodes.states, returns)
    return rollouts.merge_repeated_states(episodes, advantages), episodes.solved


def test_each_state_is_its_own_baseline_and_only_allowed_actions_are_taken():
    experience, solved = collected()
    assert len(solved) == 64 and 0 < solved.sum() < 64
    assert len(np.unique(as_bytes(experience.observations))) == len(experience.taken) < experience.taken.sum()
    assert np.abs(experience.advantages).max() > 0.1
    np.testing.assert_allclose(experience.advantages.sum(axis=1), 0, atol=1e-4)
    assert not experience.taken[~experience.allowed].any()


def test_without_baseline_or_discount_the_advantages_are_the_rewards():
    experience, solved = collected(baseline=False, discount=0.0)
    rewards = solved.sum() - 0.01 * (experience.taken.sum() - solved.sum())
    np.testing.assert_allclose(experience.advantages.sum(), rewards, rtol=1e-4)


def test_actions_are_drawn_at_the_policys_probabilities():
    sampler, chances = ActionSampler(3), np.array([[0.2, 0, 0.8], [0, 1, 0], [0.5, 0.5, 0]])
    logits = np.log(np.where(chances, chances, 1e30), dtype=np.float32)  # the favourite is not allowed
    sampler.add(logits[:1], chances[:1] > 0)
    sampler.add(logits[1:] + 50, chances[1:] > 0)
    actions = sampler.sample(np.repeat([0, 1, 2], 4000), np.random.default_rng(0)).reshape(3, -1)
    shares = np.array([np.bincount(row, minlength=3) for row in actions]) / 4000
    np.testing.assert_allclose(shares, chances, atol=0.03)
    assert not shares[chances == 0].any()


def test_a_player_that_goes_round_is_stopped_and_charged_its_horizon():
    task, calls = make_task("Sorting", n=30), []
    starts = task.generate(np.random.default_rng(0), 5)

    def swap_the_first_two(episodes):
        calls.append(len(episodes))
        return np.ones(len(episodes), int)

    solved, steps = play(swap_the_first_two, task, starts)
    assert not solved.any() and (steps == 60).all() and len(calls) < 8
    assert play(Episodes.expert, task, starts)[0].all()


def test_a_dead_end_is_charged_its_horizon():
    task = suite.Spanner(n=8)
    starts = task.generate(np.random.default_rng(0), 5)
    solved, steps = play(lambda episodes: episodes.mask().argmax(axis=1), task, starts)
    assert not solved.any() and (steps == task.horizons(starts)).all()
