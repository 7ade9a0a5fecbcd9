import numpy as np
import pytest

from frgr_gym import Episodes, make_task
from frgr_gym.core.state import join
from tests.frgr_gym.cases import every_case, every_sequential_case


@every_sequential_case
def test_a_batch_plays_to_its_end_and_leaves_the_starts_alone(id, arguments):
    task = make_task(id, **arguments)
    starts = task.generate(np.random.default_rng(0), 200)
    episodes, wins = Episodes(task, starts), 0
    while len(episodes):
        episodes.mask()[:] = 0
        _, terminated, truncated, solved, valid = episodes.step(episodes.expert())
        assert valid.all()
        wins += solved.sum()
        episodes.keep(~(terminated | truncated))
    assert wins == 200
    assert not task.solved(starts).any()


@every_sequential_case
@pytest.mark.parametrize("n", [2, 3])
def test_no_instance_starts_solved(id, arguments, n):
    task = make_task(id, n=n, **arguments)
    solved = task.solved(task.generate(np.random.default_rng(0), 500))
    assert solved.shape == (500,) and not solved.any()


@every_case
def test_instances_do_not_depend_on_the_size_of_the_batch(id, arguments):
    task, rng = make_task(id, n=3, **arguments), np.random.default_rng(0)
    one_by_one = join([task.generate(rng, 1) for _ in range(30)])
    np.testing.assert_equal(task.generate(np.random.default_rng(0), 30), one_by_one)


@pytest.mark.parametrize(
    ("name", "action", "words"),
    [("Sorting", 13, "swap positions 1 and 3"), ("Path", 4, "go to node 4"), ("BlocksWorld", 22, "2 on the ground")],
)
def test_actions_are_described(name, action, words):
    assert make_task(name).describe(action).endswith(words)
