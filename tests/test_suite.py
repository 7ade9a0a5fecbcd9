"""The suite's tasks are well posed: experts solve them, and targets are neither always true nor always false."""

import numpy as np
import pytest

from agents.evaluation.playing import play
from examples import suite
from frgr_gym import Episodes, OneStepTask, make_task


@pytest.mark.parametrize("n", [4, 30])
@pytest.mark.parametrize("kind", suite.TASKS)
def test_a_task_is_well_posed(kind, n):
    task, rng = make_task(f"suite/{kind.__name__}-v0", n=n), np.random.default_rng(0)
    state = task.generate(rng, 30)
    if isinstance(task, OneStepTask):
        assert 0.02 < task.target(state).mean() < 0.9
    else:
        assert play(Episodes.expert, task, state, rng)[0].all()
