"""Render modes, and whether scenes say what the worlds hold."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import networkx as nx
import numpy as np
import pettingzoo
import pytest

import couriergym
from couriergym import Action
from couriergym.envs.catalogue import TASK_MAKERS
from couriergym.envs.drawing import screen, style
from couriergym.envs.drawing.picture import draw_panel
from couriergym.envs.drawing.scene import make_painter
from couriergym.envs.drawing.ways import rest_of
from couriergym.envs.policy import play_out
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.world.actions import CourierStatus

DRAWN_IDS = [env_id for env_id in TASK_MAKERS if couriergym.make_task(env_id).painter]
SCRIPT = {"orders": [(0, (0, 2), (2, 2))], "couriers": [(0, 0)]}


def shows(frame, mark):
    """Whether a mark's colour is on the map of a default frame, and not just in its legend."""
    return (frame[56:536] == mark.colour).all(axis=-1).any()


class FakeWindow:
    is_open = True

    def __init__(self):
        self.pictures = []

    def show(self, picture):
        self.pictures.append(picture)

    def close(self):
        self.is_open = False


@pytest.fixture
def window(monkeypatch):
    fake = FakeWindow()
    monkeypatch.setattr(screen, "Window", lambda: fake)
    return fake


@pytest.mark.parametrize("env_id", DRAWN_IDS)
def test_frames_change_and_drawing_changes_nothing(env_id):
    def play(render_mode):
        env, frames = gym.make(f"couriergym/{env_id}", render_mode=render_mode), []
        _, info = env.reset(seed=1)
        env.action_space.seed(0)
        for step in range(40):
            mask = info.get("action_mask")
            action = env.action_space.sample() if mask is None else mask.argmax(-1)
            observation, *_, info = env.step(action)
            frames += [env.render()] if render_mode and step % 13 == 0 else []
        return gym.spaces.flatten(env.observation_space, observation).tolist(), frames

    observation, frames = play("rgb_array")
    assert observation == play(None)[0]
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((590, 508, 3), "uint8")}
    assert (frames[0] != frames[-1]).any()


def test_text_follows_a_delivery():
    env = gym.make("couriergym/Grid-v0", size=3, render_mode="ansi")
    env.reset(seed=0, options=SCRIPT)
    assert env.render().splitlines()[1:4] == ["O + p", "+ + .", ". . c"]
    for action in Action.EAST, Action.EAST, Action.PICK_UP, Action.SOUTH:
        env.step(action)
    heading, *rows = env.render().splitlines()[:4]
    assert rows == [". + .", "+ + C", ". . c"] and "tick 4" in heading and "return 6" in heading


def test_a_courier_takes_the_colour_of_its_state():
    env = gym.make("couriergym/Grid-v0", size=3, render_mode="rgb_array")
    env.reset(seed=0, options=SCRIPT)
    offered, carrying = (
        style.COURIERS[CourierStatus.OFFERED],
        style.COURIERS[CourierStatus.CARRYING],
    )
    assert shows(env.render(), offered)
    for action in Action.EAST, Action.EAST, Action.PICK_UP:
        env.step(action)
    assert not shows(env.render(), offered)
    assert env.render()[56 + 80, 14 + 400].tolist() == list(carrying.colour)  # the north-east cell


def test_a_courier_in_mid_edge_is_drawn_there():
    graph = nx.Graph([("a", "b", {"seconds": 100}), ("b", "c", {"seconds": 100})])
    nx.set_node_attributes(graph, {"a": (0, 0), "b": (1000, 0), "c": (1000, 1000)}, "pos")
    simulator = couriergym.make_task(
        "RoadFleet-v0", city=graph, num_couriers=2, tick_seconds=25
    ).simulator()
    simulator.reset(0, {"orders": [(0, "c", "a")], "couriers": ["a", "a"]})
    simulator.step([Action.ACCEPT, Action.STAY])
    scene = make_painter(simulator).scene(0, 1)
    assert scene.couriers.tolist() == [[250, 0], [0, 0]]
    assert np.unique(scene.routes[0], axis=0).tolist() == [[250, 0], [1000, 0], [1000, 1000]]


def test_the_rest_of_a_path():
    path = np.array([(0.0, 0), (0, 0), (0, 2), (6, 2)])
    assert rest_of(path, 0.5).tolist() == [[2, 2], [6, 2]]
    assert rest_of(path, -1)[0].tolist() == [0, 0] and rest_of(path, 1).tolist() == [[6, 2]]
    assert rest_of(path[:1], 0.5).tolist() == rest_of(path[:2], 0.5).tolist() == [[0, 0]]


@pytest.mark.parametrize("scenario", ["town", "grid", "streets"])
def test_a_past_moment_of_a_day_looks_as_it_did_then(scenario):
    task = couriergym.make_task("Dispatch-v0", scenario=scenario, num_orders=150, num_couriers=8)
    live, played, policy = task.simulator(), task.simulator(), as_policy("nearest")
    play_out(policy, played, 0)
    live.reset(0)
    policy.start(live, 0)
    painter = make_painter(live)
    while painter.now(0) < 19.5 * 60:
        painter.step(policy)
    delivered, lost = (live.scores()[name].item() for name in ("deliveries", "lost_orders"))
    painter.step(policy)  # which makes that tick's assignments
    then, later = (each.scene(0, 19.5 * 60) for each in (painter, make_painter(played)))
    assert lost > 0 and then.score.startswith(f"{delivered} ") and f" {lost} lost" in then.score
    assert (then.score, then.clock) == (later.score, "19:30")
    for name in "couriers", "statuses", "waiting", "pick_ups", "doors":
        assert getattr(then, name).tolist() == getattr(later, name).tolist()


def test_openstreetmap_is_credited(shared_data):
    city = shared_data / "street-networks" / "West-Oakland.osm.bz2"
    env = gym.make("couriergym/Road-v0", city=city, render_mode="ansi")
    env.reset(seed=0)
    assert "OpenStreetMap contributors" in env.render()
    painter = make_painter(env.unwrapped.simulator)
    corner = np.array(draw_panel(painter.ground(0), painter.scene(0, 0), ""))[-14:, -150:-14]
    assert (corner == 255).all(-1).mean() > 0.5 and (corner < 160).all(-1).any()


def test_every_view_draws_the_same_world():
    def first_frame(env, **seed):
        env.reset(**seed)
        return env.render()

    name, mode = "couriergym/GridFleet-v0", {"render_mode": "rgb_array"}
    frame = first_frame(gym.make(name, **mode), seed=4)
    for kind in "parallel", "aec":
        assert (first_frame(pettingzoo.make(kind, name, **mode), seed=4) == frame).all()
    other, same = first_frame(gym.make_vec(name, 2, **mode), seed=3)
    assert (same == frame).all() and (other != frame).any()


def test_stable_baselines_tiles_a_few_worlds():
    pytest.importorskip("stable_baselines3")
    from couriergym.envs.sb3 import NativeVecEnv

    worlds = NativeVecEnv("GridFleet-v0", 100, render_mode="rgb_array")
    worlds.reset()
    assert worlds.render().shape == (2 * 590, 2 * 508, 3) and worlds.metadata["render_fps"] > 0


def test_a_window_follows_world_time_and_not_steps(window):
    env = gym.make("couriergym/RoadFleet-v0", horizon=12, order_rate=2, render_mode="human")
    rule, steps = couriergym.load_policy("rule", env), 1
    env.reset(seed=0)
    assert len(window.pictures) == 1
    while not env.step(rule())[3]:
        steps += 1
    assert 12 < len(window.pictures) <= 26 < steps / 2
    env.close()
    assert not window.is_open


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_watched_environment_steps_itself(window, duplicate):
    env = gym.make("couriergym/Grid-v0", size=3, render_mode="human")
    env.reset(seed=0, options=SCRIPT)
    twin = duplicate(env)
    twin.step(Action.ACCEPT)
    assert (env.scores()["return"], twin.scores()["return"], len(window.pictures)) == (0, -1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a display needs no variable")
def test_human_mode_says_once_that_it_has_no_display(monkeypatch, caplog):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = gym.make("couriergym/Grid-v0", render_mode="human")
    env.reset(seed=0)
    assert env.render() is None and caplog.text.count("Nothing is shown") == 1


@pytest.mark.filterwarnings("ignore:.*not in the possible render_modes")
def test_rendering_at_the_wrong_time_or_in_no_mode():
    with pytest.raises(TypeError, match="render_mode must be one of"):
        gym.make("couriergym/Grid-v0", render_mode="oil")
    with pytest.raises(gym.error.ResetNeeded):
        gym.make("couriergym/Grid-v0", render_mode="ansi").render()


def test_nothing_is_loaded_until_the_first_frame():
    program = (
        "import sys, couriergym, gymnasium as gym;"
        "env = gym.make('couriergym/Grid-v0', render_mode='rgb_array'); env.reset(); env.step(0);"
        "print({'PIL', 'matplotlib', 'couriergym.envs.drawing.scene'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
