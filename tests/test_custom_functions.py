import copy
import json
import pickle
import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env

import couriergym
from couriergym import Action, InputError, compare, make_task
from couriergym.cli.main import main
from couriergym.envs.policy import random_allowed

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "my_courier.py"))


def with_clock(state):
    return {**state, "left": state.ticks_left}


def progress(step):
    return step.delivered + step.before["time_to_target"] - step.after["time_to_target"]


BOTH = {"observation_function": with_clock, "reward_function": progress}


def stumble(simulator, steps, seed=0):
    """Mostly the first sensible action, with some mistakes."""
    generator, masks = np.random.default_rng(seed), simulator.buffers.masks
    for _ in range(steps):
        actions = np.where(
            masks[..., 3:5].any(-1), 3 + masks[..., 4], random_allowed(masks, generator)
        )
        mistakes = generator.integers(9, size=actions.shape)
        yield simulator.step(np.where(generator.random(actions.shape) < 0.1, mistakes, actions))


def test_places_can_be_subtracted():
    def moved(step):
        assert (step.after.orders["customer"] - 100 < 0).all()
        return step.after.couriers["place"] - step.before.couriers["place"]

    env = gymnasium.make("couriergym/Grid-v0", size=3, reward_function=moved)
    env.reset(seed=0, options={"orders": [], "couriers": [(1, 1)]})
    assert [env.step(move)[1] for move in (Action.WEST, Action.NORTH, Action.EAST)] == [-1, -3, 1]


WORLDS = [
    ("Grid-v0", {"size": 3}),
    ("GridFleet-v0", {"size": 3}),
    ("GridFleet-v0", {"autopilot": True, "can_reject": False}),
    ("Road-v0", {"autopilot": True}),
    ("RoadFleet-v0", {"autopilot": True}),
]


@pytest.mark.parametrize(("env_id", "settings"), WORLDS)
def test_passing_the_table_through_changes_nothing(env_id, settings):
    same = {"observation_function": dict, "reward_function": lambda step: step.rewards}
    plain, custom = (
        make_task(env_id, horizon=40, **settings, **more).simulator(5) for more in ({}, same)
    )
    plain.reset(1), custom.reset(1)
    for first, second in zip(stumble(plain, 50), stumble(custom, 50), strict=True):
        assert first == second
        for expected, found in zip(plain.buffers, custom.buffers, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_allclose(custom.scores()["return"], plain.scores()["return"])


@pytest.mark.parametrize(("env_id", "settings"), WORLDS[1:4])
@pytest.mark.parametrize(
    ("event", "tally"),
    [
        ("delivered", "delivered"),
        ("picked_up", "picked_up"),
        ("rejected", "rejections"),
        ("forbidden", "forbidden"),
        ("lost", "lost"),
    ],
)
def test_events_add_up_to_the_worlds_own_counts(env_id, settings, event, tally):
    task = make_task(env_id, horizon=60, reward_function=lambda s: getattr(s, event), **settings)
    simulator = task.simulator(8)
    simulator.reset(0)
    list(stumble(simulator, 70))
    counted = simulator.worlds.tallies[tally] * (simulator.num_agents if event == "lost" else 1)
    assert counted.any() or (event == "rejected" and "can_reject" in settings)
    np.testing.assert_array_equal(simulator.scores()["return"], counted)


def test_a_worked_delivery():
    def reward(step):
        return step.accepted + 10 * step.picked_up + 100 * step.delivered * step.before.order_age

    env = gymnasium.make("couriergym/Grid-v0", size=3, **BOTH | {"reward_function": reward})
    env.reset(seed=0, options={"couriers": [(0, 0)], "orders": [(0, (0, 1), (0, 2))]})
    steps = [env.step(a) for a in (Action.EAST, Action.PICK_UP, Action.EAST, Action.DROP_OFF)]
    assert [step[1] for step in steps] == [1, 10, 0, 300]
    assert [step[0][-1] for step in steps] == [199, 198, 197, 196]
    assert env.unwrapped.scores()["return"] == 311


def test_a_policy_earns_the_same_on_autopilot():
    by_hand, flown = (
        compare(["rule"], "Grid-v0", BOTH | {"autopilot": on}, episodes=5).summary[0]["mean_return"]
        for on in (False, True)
    )
    assert flown == pytest.approx(by_hand)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_every_view_uses_the_functions():
    check_env(gymnasium.make("couriergym/Grid-v0", **BOTH), skip_render_check=True)
    flat = BOTH | {"reward_function": lambda step: 2, "horizon": 2}
    envs = gymnasium.make_vec("couriergym/Grid-v0", 3, **flat)
    envs.reset(seed=0)
    steps = [envs.step([0, 0, 0]) for _ in range(3)]
    assert [(step[0][0, -1], step[1][0]) for step in steps] == [(1, 2), (0, 2), (2, 0)]
    fleet = pettingzoo.make("parallel", "couriergym/GridFleet-v0", team_reward=True, **flat)
    fleet.reset(seed=0)
    seen, rewards, *_ = fleet.step(dict.fromkeys(fleet.agents, 0))
    assert seen["courier_3"][fleet.observation_names.index("left")] == 1
    assert rewards["courier_3"] == 8


def test_snapshots_and_copies_carry_on_alike():
    simulator = make_task("GridFleet-v0", autopilot=True, **BOTH).simulator(2)
    simulator.reset(0)
    list(stumble(simulator, 10))
    state = simulator.get_state()
    twins = copy.deepcopy(simulator), pickle.loads(pickle.dumps(simulator)), simulator
    list(stumble(simulator, 10))
    expected = simulator.scores()["return"], simulator.buffers.observations.copy()
    simulator.set_state(state)
    for twin in twins:
        list(stumble(twin, 10))
        np.testing.assert_equal((twin.scores()["return"], twin.buffers.observations), expected)
    with pytest.raises(InputError, match="other settings"):
        other = BOTH | {"reward_function": lambda step: 0}
        make_task("GridFleet-v0", autopilot=True, **other).simulator(2).set_state(state)


def test_a_task_is_known_and_scaled_by_what_its_function_does():
    tasks = [
        make_task("Grid-v0", reward_function=lambda step, prize=prize: prize * step.delivered)
        for prize in (3, 3, 4)
    ]
    assert tasks[0].fingerprint == tasks[1].fingerprint != tasks[2].fingerprint
    assert [task.reward_scale for task in tasks] == [3, 3, 4]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward_function": 3}, "must be a function"),
        ({"reward_function": "nowhere:reward"}, "cannot load"),
        ({"reward_function": lambda step: None}, "must be numbers"),
        ({"reward_function": lambda step: step.rewards.sum(1)}, r"shape \[worlds, ...\]"),
        ({"reward_function": lambda step: np.ones((2, 3))}, r"shape \[worlds, ...\]"),
        ({"reward_function": lambda step: np.nan}, "not finite"),
        ({"observation_function": lambda state: state["x"]}, "must return a dict"),
        ({"observation_function": lambda state: {"a": state["idel"]}}, "did you mean 'idle'"),
        ({"observation_function": lambda state: {"a": 0, "b": np.inf}}, "'b' is not finite"),
        ({"observation_function": lambda state: {str(state.ticks.max()): 0}}, "same columns"),
    ],
)
def test_a_bad_function_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        compare(["rule"], "GridFleet-v0", settings, episodes=4)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_function_cannot_change_the_world(moment):
    def meddle(step):
        getattr(step, moment).couriers["place"] = 10**6

    with pytest.raises(ValueError, match="read-only"):
        compare(["rule"], "Grid-v0", {"reward_function": meddle}, episodes=1)


def test_what_cannot_honour_a_function_refuses(tmp_path):
    with pytest.raises(InputError, match="reward_function"):
        compare(["optimal"], "Grid-v0", BOTH)
    with pytest.raises(InputError, match="use ddqn"):
        couriergym.train("q-learning", "Grid-v0", BOTH, steps=10, out=tmp_path)


def test_ddqn_learns_a_users_reward(tmp_path):
    settings = {"size": 3, "horizon": 20, "reward_function": lambda step: step.rejected / 100}
    run = couriergym.train("ddqn", "Grid-v0", settings, steps=20_000, out=tmp_path, progress=False)
    learned, best = compare([run, EXAMPLE["refuse_all"]], "Grid-v0", settings, episodes=50).summary
    assert learned["rejections"] > 0.95 * best["rejections"] > 0


@pytest.mark.parametrize("agent", ["ddqn", "ddqn-joint", "ddqn-fleet"])
def test_commands_take_functions_by_name_and_a_run_imports_none(agent, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "examples")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    run, env = str(tmp_path), ["--env", "GridFleet-v0", "--set", "horizon=10"]
    own = ["--set", "observation_function=my_courier:observation"]
    own += ["--set", "reward_function=my_courier:reward"]
    assert main(["train", agent, *env, *own, "--steps", "200", "--out", run]) == 0
    assert main(["compare", run, "my_courier:refuse_all", *env, *own, "--episodes", "2"]) == 0
    assert "lateness" in json.loads((tmp_path / "run.json").read_text())["model"]["columns"]
    del sys.modules["my_courier"]
    assert main(["compare", run, *env]) == 2
    assert "my_courier" not in sys.modules
