import copy
import runpy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from frgr_gym import InputError
from frgr_gym.core import dense
from frgr_gym.pddl import task as pddl_task

FORMS = [
    ("tensors", "flat"),
    ("tensors", "arguments"),
    ("atoms", "arguments"),
    ("graph", "flat"),
    ("graph", "arguments"),
]
every_form = pytest.mark.parametrize(("observation", "actions"), FORMS)


@pytest.fixture
def files(examples):
    return lambda name, problem="": {"domain": examples / name / "domain.pddl", "problems": examples / name / problem}


def make(**arguments):
    return gym.make("frgr/PDDL-v0", **arguments).unwrapped


@every_form
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(files, observation, actions):
    env = make(**files("courier"), observation=observation, actions=actions)
    check_env(env, skip_render_check=(observation, actions) != FORMS[0])


def test_the_mask_is_the_applicable_actions_and_a_number_keeps_its_meaning(files):
    env = make(**files("courier"))
    env.action_space.seed(0)
    for place in range(3):
        obs, info = env.reset(options={"instance": {"problem": place}})
        problem, meanings = env.problem, [env.describe(action) for action in range(env.action_space.n)]
        state = problem.initial
        for _ in range(20):
            applicable = {str(action): action for action in problem.applicable(state)}
            assert sorted(meanings[action] for action in np.flatnonzero(env.action_masks())) == sorted(applicable)
            tensors, _ = dense.to_dense(problem.signature, env.task.atoms(env.state))
            for key, (tensor,) in tensors.items():
                assert np.array_equal(np.argwhere(obs[key]), np.argwhere(tensor))
                assert obs[key].shape[-1] == len(env.predicates[key])
            action = env.action_space.sample(info["action_mask"])
            obs, _, terminated, _, info = env.step(action)
            state = problem.apply(state, applicable[env.describe(action)])
            assert env.state["state"][0] == state and terminated == problem.is_goal(state)
            if terminated:
                break


def test_large_problems_get_atoms_and_choose_argument_by_argument(read, library, monkeypatch):
    monkeypatch.setattr(pddl_task, "SMALL_OBJECTS", 3)
    monkeypatch.setattr(pddl_task, "SMALL_ACTIONS", 9)
    problem = read(*library)
    env = make(domain=problem.domain, problems=problem.file)
    obs, info = env.reset()
    assert np.array_equal(obs["atoms"], problem.atoms(problem.initial)) and obs["objects"] == 4
    for choice in ["(take …)", "atlas", "desk", "(walk …)", "desk", "shelf", "(shelve …)", "atlas", "shelf"]:
        allowed = {env.describe(action): action for action in np.flatnonzero(info["action_mask"])}
        assert choice != "atlas" or list(allowed) == ["atlas"]
        obs, reward, terminated, _, info = env.step(allowed[choice])
        assert choice != "atlas" or obs["chosen"].tolist()[1:] == [1, -1]
    assert (reward, terminated, info["is_success"]) == (1, True, True)


def test_the_graph_holds_the_atoms_and_the_action_being_chosen(files):
    env = make(**files("library", "p1.pddl"), observation="graph", actions="arguments")
    env.reset()
    env.step(0)
    nodes, edges, links = env.step(3)[0]["graph"]
    problem, atoms = env.problem, []
    for node in np.flatnonzero(nodes):
        leaving = links[:, 0] == node
        atoms.append([nodes[node] - 1, *links[leaving, 1][edges[leaving].argsort()]])
    expected = [[each for each in row if each >= 0] for row in problem.atoms(problem.initial).tolist()]
    assert atoms == [*expected, [len(problem.signature.predicates), 0]]
    assert sorted(links.tolist()) == sorted(links[:, ::-1].tolist())


def test_a_dead_end_ends_the_episode_and_costs_as_much_as_running_out_of_time(read, examples):
    text = (
        "(define (problem p) (:objects s - switch l - lamp) (:init (wired s l)) (:goal (and (broken s) (not (lit l)))))"
    )
    problem = read((examples / "lamps/domain.pddl").read_text(), text)
    env = make(domain=problem.domain, problems=problem.file, horizon=30)
    env.reset()
    _, reward, terminated, truncated, info = env.step(0)
    assert reward == pytest.approx(-0.3) and terminated is True and truncated is False and not info["is_success"]


@every_form
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_is_its_single_ones(files, observation, actions, mode):
    arguments = {**files("lamps"), "observation": observation, "actions": actions, "horizon": 6}
    ours = gym.make_vec("frgr/PDDL-v0", 3, autoreset_mode=mode, **arguments)
    theirs = gym.make_vec("frgr/PDDL-v0", 3, "sync", {"autoreset_mode": mode}, **arguments)
    assert ours.observation_space == theirs.observation_space and ours.action_space == theirs.action_space
    assert data_equivalence(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    ours.action_space.seed(0)
    for step in range(25):
        moves = ours.action_masks().argmax(axis=1) if step % 5 else ours.action_space.sample()
        assert ours.describe(moves) == [
            env.unwrapped.describe(move) for env, move in zip(theirs.envs, moves, strict=True)
        ]
        (*got, info), (*expected, expected_info) = ours.step(moves), theirs.step(moves)
        assert data_equivalence(tuple(got), tuple(expected)) and got[0] in ours.observation_space
        assert np.array_equal(info["action_mask"], expected_info["action_mask"])


def test_the_vector_environment_takes_a_time_limit(files):
    envs = gym.make_vec("frgr/PDDL-v0", 2, max_episode_steps=2, **files("library"))
    envs.reset(seed=0)
    assert [envs.step([0, 0])[3].tolist() for _ in range(2)] == [[False, False], [True, True]]


def test_an_instance_is_one_of_the_problems(files):
    env = make(**files("library"))
    assert {env.reset(seed=seed) and env.instance["problem"][-7:] for seed in range(20)} == {
        f"p{n}.pddl" for n in "123"
    }
    for given in (1, "p2", "p2.pddl", files("library", "p2.pddl")["problems"]):
        env.reset(options={"instance": {"problem": given}})
        assert env.problem is env.task.problems[1]
    assert data_equivalence(copy.deepcopy(env).step(0), env.step(0))
    with pytest.raises(InputError, match="none of this environment's problems"):
        env.reset(options={"instance": {"problem": "p9"}})


def test_text_and_pictures(read, library):
    problem = read(*library)
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = make(domain=problem.domain, problems=problem.file, render_mode=mode)
        env.reset()
        first = env.render()
        env.step([env.describe(action) for action in range(env.action_space.n)].index("(take atlas desk)"))
        frames[mode] = first, env.render()
    assert frames["ansi"][1].splitlines() == [
        "library, n = 4 | step 1: (take atlas desk)",
        "state: (librarian-at desk) (lies novel shelf) (carrying atlas)",
        "unmet goals: (lies atlas shelf)",
    ]
    before, after = frames["rgb_array"]
    assert before.shape == (480, 800, 3) and (before[64:440, :500] != after[64:440, :500]).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": None}, "needs both of its files"),
        ({"problem": "p1.pddl"}, "Did you mean problems"),
        ({"observation": "tensor"}, "Did you mean tensors"),
        ({"horizon": 0}, "horizon must be"),
    ],
)
def test_wrong_arguments_are_explained(files, arguments, message):
    with pytest.raises(InputError, match=message):
        make(**files("library") | arguments)


def test_maskable_ppo_learns_a_small_problem(examples, capsys):
    runpy.run_path(str(examples.parent / "train_pddl.py"))
    assert int(capsys.readouterr().out.split("Solved at cost ")[1]) <= 9  # the shortest plan has 7 steps
