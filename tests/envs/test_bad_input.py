import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded

from couriergym import InputError, compare, make_task


@pytest.mark.parametrize(
    ("env_id", "settings", "cause"),
    [
        ("Grd-v0", {}, "did you mean 'Grid-v0'"),
        ("Grid-v0", {"sise": 5}, "did you mean 'size'"),
        ("Grid-v0", {"num_couriers": 2}, "unknown Grid-v0 setting"),
        ("Grid-v0", {"size": 1}, "size must be"),
        ("Grid-v0", {"size": 4.5}, "size must be"),
        ("Grid-v0", {"size": True}, "size must be"),
        ("Grid-v0", {"size": 10**9}, "size must be"),
        ("Grid-v0", {"order_rate": float("nan")}, "order_rate must be"),
        ("Grid-v0", {"order_rate": "fast"}, "order_rate must be"),
        ("Grid-v0", {"horizon": 0}, "horizon must be"),
        ("Grid-v0", {"patience": -1}, "patience must be"),
        ("Grid-v0", {"offer_rule": "best"}, "unknown offer_rule"),
        ("Grid-v0", {"can_reject": "no"}, "true or false"),
        ("Grid-v0", {"rewards": {"pickup": 1}}, "did you mean 'pick_up'"),
        ("Grid-v0", {"rewards": 3}, "rewards must map"),
        ("Grid-v0", {"customer_weights": np.ones((3, 3))}, r"shape \(10, 10\)"),
        ("Grid-v0", {"customer_weights": np.zeros((10, 10))}, "above zero somewhere"),
        ("Grid-v0", {"restaurant_weights": "corner"}, "array of numbers"),
        ("GridFleet-v0", {"num_couriers": 0}, "num_couriers must be"),
        ("GridFleet-v0", {"num_couriers": 10**5, "order_rate": 10**5}, "the limit is 4 GB"),
        ("Road-v0", {"city": "atlantis"}, "neither a file nor a built-in name"),
        ("Road-v0", {"tick_seconds": 0}, "tick_seconds must be"),
        ("Road-v0", {"restaurant_weights": {"nowhere": 1}}, "no junction 'nowhere'"),
    ],
)
def test_a_bad_setting_names_its_cause(env_id, settings, cause):
    with pytest.raises(InputError, match=cause):
        make_task(env_id, **settings).simulator()


@pytest.mark.parametrize("action", [-1, 9, 2**63, 2**70, 1.5, "1", None, [1, 2], np.float32(2)])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = gym.make("couriergym/Grid-v0")
    env.reset(seed=0)
    before = env.get_state()._contents[:4]
    with pytest.raises(InputError, match="action"):
        env.step(action)
    assert env.get_state()._contents[:4] == before


@pytest.mark.parametrize(
    "actions", [[0, 0, 9], [0, 0], [[0, 0], [0]], np.zeros(3), [0, 0, -(2**40)]]
)
def test_one_bad_action_stops_the_whole_batch(actions):
    env = gym.make_vec("couriergym/Grid-v0", 3)
    env.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        env.step(actions)
    assert not env.simulator.worlds.clocks["now"].any()


def test_a_fleet_needs_one_good_action_for_each_courier():
    parallel, turns = (
        pettingzoo.make(kind, "couriergym/GridFleet-v0") for kind in ("parallel", "aec")
    )
    parallel.reset()
    turns.reset()
    with pytest.raises(InputError, match="courier_1"):
        parallel.step({"courier_0": 0})
    with pytest.raises(InputError, match="action"):
        turns.step(9)
    assert turns.agent_selection == "courier_0"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"orders": [(0, (0, 10), (0, 0))]}, r"orders\[0\]: a column must be"),
        ({"orders": [(-1, (0, 0), (0, 0))]}, "its tick must be"),
        ({"orders": [(0, 5, 6)]}, r"\(row, column\)"),
        ({"orders": [(0, (0, 0))]}, r"must be \(tick, restaurant, customer\)"),
        ({"order": []}, "did you mean 'orders'"),
        ({"orders": 3}, "orders must be a list"),
        ({"couriers": [(0, 0), (1, 1)]}, "must list 1 place"),
        ({"couriers": [(-1, 0)]}, "a row must be"),
    ],
)
def test_a_bad_script_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("couriergym/Grid-v0").reset(options=options)


def test_stepping_needs_an_episode_in_play():
    env = gym.make("couriergym/Grid-v0", horizon=1)
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset()
    env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_state_from_other_settings_is_refused():
    small, large = (gym.make("couriergym/Grid-v0", size=size) for size in (3, 10))
    large.reset()
    with pytest.raises(InputError, match="other settings"):
        small.set_state(large.get_state())


def test_numpy_scalars_mean_what_plain_ones_do():
    narrow = {"patience": np.uint8(255), "num_couriers": np.int8(4), "autopilot": np.False_}
    rows = [
        compare(["rule"], "GridFleet-v0", chosen | {"horizon": 300}, episodes=3).summary
        for chosen in (narrow, {"patience": 255})
    ]
    assert rows[0] == rows[1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda observations: 0, r"\(observations, masks\)"),
        (lambda observations, masks: (masks.argmax(1), None), "actions alone"),
    ],
)
def test_a_misshapen_policy_function_says_so(function, cause):
    with pytest.raises(InputError, match=cause):
        compare([function], episodes=3)
