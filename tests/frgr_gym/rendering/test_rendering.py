import io
import itertools
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image, ImageColor, ImageSequence

import frgr_gym
from frgr_gym import InputError
from frgr_gym.env import TaskEnv
from frgr_gym.rendering import STAGE, Viewer, gif, palette
from frgr_gym.rendering.network import Network
from frgr_gym.rendering.pedigree import pedigree
from frgr_gym.rendering.window import Window
from frgr_gym.tasks.sorting import Sorting
from tests.frgr_gym.cases import every_case, make, play

KINDS = ["Sorting", "Path", "BlocksWorld", "HasSister", "IsUncle", "AdjacentToRed", "4-Connectivity"]


def area(frame, colour):
    """The pixels of a colour between the heading and the legend."""
    scale = frame.shape[1] / 800
    stage = frame[int(STAGE.top * scale) : int(STAGE.bottom * scale)]
    return np.count_nonzero((stage == ImageColor.getrgb(colour)).all(axis=2))


def text_after(name, instance, actions, n):
    env = make(name, n=n, render_mode="ansi")
    env.reset(options={"instance": instance})
    for action in actions:
        env.step(action)
    return env.render()


@every_case
def test_frames_follow_the_episode_and_leave_it_alone(id, arguments):
    env, plain = make(id, render_mode="rgb_array", **arguments), make(id, **arguments)
    env.reset(seed=0)
    plain.reset(seed=0)
    first = env.render()
    assert (first.shape, first.dtype) == ((480, 800, 3), np.uint8)
    assert data_equivalence(env.step(env.expert_action()), plain.step(plain.expert_action()), exact=True)
    assert not np.array_equal(env.render(), first)
    assert data_equivalence([env.reset(), play(env, 9)], [plain.reset(), play(plain, 9)], exact=True)
    env.reset(seed=0)
    assert np.array_equal(env.render(), first)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(("n", "shape"), [(2, (480, 800, 3)), (50, (720, 1200, 3)), (150, (960, 1600, 3))])
def test_any_size_is_drawn_under_random_play(name, n, shape):
    env, text = make(name, n=n, render_mode="rgb_array"), make(name, n=n, render_mode="ansi")
    for each in (env, text):
        each.reset(seed=0)
        each.action_space.seed(0)
        for _ in range(30):
            mask = each.action_masks().astype(np.int8) if name in KINDS[:3] else None
            if any(each.step(each.action_space.sample(mask))[2:4]):
                break
    assert env.render().shape == shape
    assert f"n = {n} | " in text.render()


def test_the_text_of_each_sequential_task():
    assert text_after("BlocksWorld", {"start": [0, 0, 1], "goal": [2, 3, 0]}, [3 * 4 + 2], 3).splitlines() == [
        "BlocksWorld, n = 3 | step 1: put block 3 on block 2",
        "             [1]",
        "    [3]      [2]",
        "[1] [2]      [3]",
        "=======      ====",
        "now          goal",
    ]
    path = text_after("Path", {"edges": [[0, 1], [1, 2]], "start": 0, "goal": 2}, [1, 1], 3)
    assert "step 2: go to node 1 (not allowed) | not solved\nwalk: 0 → 1\n" in path
    sorting = text_after("Sorting", {"values": [3, -2, 1.5]}, [1], 3)
    assert sorting.splitlines()[-2:] == [" -2   3 1.5", "  ^   ^"]


def test_conclusions_are_marked_and_the_target_is_hidden_until_then():
    instance = {"facts": {"IsFather": [[0, 1], [1, 2]]}}
    assert text_after("HasFather", instance, [[1, 0, 1]], 3).endswith("✓ right: 0\n✕ wrong: 2\n! missed: 1\n")
    assert "right" not in text_after("HasFather", instance, [], 3)
    for name in KINDS[3:5] + KINDS[6:]:
        env = make(name, render_mode="rgb_array")
        for invert, colours in ((0, [True, False, False]), (1, [False, True, True])):
            env.reset(seed=3)
            assert not area(env.render(), palette.GREEN)
            env.step(env.expert_action() ^ invert)
            assert [area(env.render(), c) > 0 for c in (palette.GREEN, palette.RED, palette.AMBER)] == colours


@pytest.mark.parametrize(
    "facts",
    [{}, {"IsFather": [[0, 1], [1, 2], [2, 0]]}, {"IsSon": [[0, 1]]}, {"IsFather": [[0, 1], [0, 2], [1, 2], [3, 2]]}],
)
def test_a_family_that_is_no_tree_is_drawn(facts):
    env = make("IsUncle", n=4, render_mode="rgb_array")
    env.reset(options={"instance": {"facts": facts}})
    env.step(np.ones(16))
    assert area(env.render(), palette.RED)


@pytest.mark.parametrize("n", [10, 50])
def test_no_node_overlaps_another_or_leaves_the_stage(n):
    rng = np.random.default_rng(0)
    graphs = [*frgr_gym.make_task("Path", n=n).draw(rng, 4)["edges"], np.zeros((n, n), np.int8)]
    graphs += list(frgr_gym.make_task("OutDegree", n=n).draw(rng, 4)["binary"][..., 0])
    layouts = [(network.places, network.radius) for network in (Network.of(edges, STAGE) for edges in graphs)]
    for facts in frgr_gym.make_task("IsUncle", n=n).draw(rng, 4)["binary"]:
        parents = facts[..., :2].any(axis=2)
        layouts.append(pedigree(parents, STAGE))
        children, elders = parents.nonzero()
        assert (layouts[-1][0][children, 1] > layouts[-1][0][elders, 1]).all()
    for places, radius in layouts:
        assert radius > 6
        assert (places - radius >= STAGE[:2]).all() and (places + radius <= STAGE[2:]).all()
        assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(places, 2)) > 2 * radius


@pytest.mark.parametrize("name", ["Path", "BlocksWorld", "HasFather"])
@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
def test_a_vector_shows_what_single_environments_would(name, autoreset):
    id, mode = frgr_gym.resolve_id(name), gym.vector.AutoresetMode(autoreset)
    native = gym.make_vec(id, 3, n=4, render_mode="ansi", autoreset_mode=mode)
    singles = gym.make_vec(id, 3, "sync", {"autoreset_mode": mode}, n=4, render_mode="ansi")
    native.reset(seed=0)
    singles.reset(seed=0)
    native.action_space.seed(0)
    for step in range(20):
        assert native.render() == singles.render()
        actions = native.expert_action() if step % 3 else native.action_space.sample()
        native.step(actions)
        singles.step(actions)


def test_human_mode_prints_where_there_is_no_display(capsys):
    env = gym.make("frgr/Path-v0", render_mode="human")
    env.reset(seed=0)
    env.step(env.unwrapped.expert_action())
    assert capsys.readouterr().out.count("walk: ") == 2
    assert env.render() is None


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_human_mode_keeps_one_window_that_a_copy_does_not_share(monkeypatch):
    from matplotlib import pyplot

    monkeypatch.setattr(Window, "can_open", lambda self: True)
    env, images = make("Sorting", render_mode="human"), make("Sorting", render_mode="rgb_array")
    env.metadata["render_fps"] = 1000
    before = pyplot.get_fignums()
    for each in (env, images):
        each.reset(seed=0)
        each.step(1)
    assert len(pyplot.get_fignums()) == len(before) + 1
    assert np.array_equal(pyplot.gca().images[0].get_array(), images.render())
    pickle.loads(pickle.dumps(env)).close()
    assert len(pyplot.get_fignums()) == len(before) + 1
    env.close()
    assert pyplot.get_fignums() == before


def test_misuse_is_explained():
    with pytest.raises(InputError, match="Choose among rgb_array, ansi, human"):
        TaskEnv(Sorting, render_mode="rgb")
    with pytest.raises(InputError, match="reset"):
        make("Path", render_mode="ansi").render()
    with pytest.warns(UserWarning, match="render_mode"):
        assert make("Path").render() is None
    with pytest.raises(InputError, match="must subclass"):
        TaskEnv(type("Odd", (Sorting,), {"viewer": dict}), render_mode="ansi")


class Everything(frgr_gym.OneStepTask):
    def __init__(self, n=None, keys=(), density=0.1, arity=1):
        super().__init__(n)
        self.predicates = {key: (f"{key}A", f"{key}Ü") for key in keys}
        self.density, self.action_arity = density, arity

    def draw(self, rng, count):
        return {key: (rng.random((count, *s)) < self.density).astype(np.int8) for key, s in self.shapes.items()}

    def target(self, state):
        return np.ones((len(next(iter(state.values()))), self.action_count), np.int8)


@pytest.mark.parametrize("keys", [*([key] for key in frgr_gym.ARITY), list(frgr_gym.ARITY)])
@pytest.mark.parametrize(("density", "arity"), [(0.1, 0), (0.1, 1), (0.5, 2), (0.5, 3)])
def test_any_task_of_ones_own_has_a_picture_and_a_text(keys, density, arity):
    task = Everything(12, keys, density, arity)
    images, texts = TaskEnv(task, "rgb_array"), TaskEnv(task, "ansi")
    for env in (images, texts):
        env.reset(seed=0)
        env.step(np.zeros(task.action_count))
    assert bool(area(images.render(), palette.AMBER)) == (arity in (1, 2))
    assert all(f"{key}Ü: " in texts.render() for key in keys)
    assert f"{task.action_count:,} missed" in texts.render()


def test_a_task_may_bring_its_own_viewer():
    class Filled(Viewer):
        def draw(self, canvas, scene):
            canvas.box(STAGE, palette.RED if scene.moves else palette.BLUE)

    env = TaskEnv(type("Mine", (Sorting,), {"viewer": Filled}), "rgb_array")
    env.reset(seed=0)
    env.step(1)
    assert area(env.render(), palette.RED) == STAGE.width * STAGE.height


def test_record_video_writes_every_frame(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gym.make("frgr/Path-v0", distance=3, render_mode="rgb_array")
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as env:
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.unwrapped.expert_action())
    (file,) = (tmp_path / "videos").glob("*.mp4")
    with moviepy.VideoFileClip(file) as clip:
        assert (clip.size, round(clip.duration * clip.fps)) == ([800, 480], 4)


def test_a_long_gif_skips_frames_and_still_ends_on_the_last(monkeypatch):
    monkeypatch.setattr(gif, "MOST_FRAMES", 4)
    env = make("Sorting", render_mode="rgb_array")
    env.reset(seed=0)
    start, actions = env.task.from_instance(env.instance), []
    while not actions or not env.step(actions[-1])[2]:
        actions.append(env.expert_action())
    film = Image.open(io.BytesIO(gif.episode_gif(env.task, start, actions)))
    frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(film)]
    assert len(actions) > len(frames) == 4
    assert np.abs(frames[-1] - env.render()).mean() < 0.1


def test_nothing_is_loaded_for_rendering_without_a_mode():
    code = """if True:
        import sys, gymnasium, frgr_gym
        gymnasium.make("frgr/Sorting-v0").reset()
        assert not {"frgr_gym.rendering", "PIL", "matplotlib"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
