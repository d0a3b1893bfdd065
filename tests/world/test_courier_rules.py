"""Episodes played by hand on a 6×6 grid, where m² is 36 and m/3 is 2."""

import gymnasium as gym
import pettingzoo
import pytest

from couriergym import Action

STAY, ACCEPT, REJECT, PICK_UP, DROP_OFF, NORTH, SOUTH, WEST, EAST = Action


def lone(start, orders, **settings):
    env = gym.make("couriergym/Grid-v0", size=6, **settings)
    env.reset(seed=0, options={"couriers": [start], "orders": orders})
    return env


def fleet(starts, orders, **settings):
    env = pettingzoo.make(
        "parallel", "couriergym/GridFleet-v0", size=6, num_couriers=len(starts), **settings
    )
    env.reset(seed=0, options={"couriers": starts, "orders": orders})
    return env


def play(env, *actions):
    return [env.step(action)[1] for action in actions]


def play_together(env, *actions):
    return list(env.step(dict(zip(env.agents, actions, strict=True)))[1].values())


def allowed(env):
    return {action for action in Action if env.action_masks()[action]}


def place(env):
    simulator = env.simulator
    return simulator.problems[0].city.place_name(simulator.worlds.couriers["place"][0, 0])


def offered(env):
    return [bool(mask[ACCEPT]) for mask in env.action_masks().values()]


def test_idle_stay_is_free_and_idle_moves_cost_a_tenth():
    env = lone((2, 2), [])
    assert play(env, STAY, NORTH, WEST, WEST, SOUTH, SOUTH, EAST) == [0, *[-0.1] * 6]
    assert place(env) == (3, 1)


def test_a_whole_delivery():
    env = lone((0, 0), [(0, (0, 1), (2, 1))])
    assert allowed(env) == {ACCEPT, REJECT, SOUTH, EAST}
    assert play(env, EAST, PICK_UP, SOUTH, SOUTH, DROP_OFF) == [-1, 36, -1, -1, 36]
    scores = env.scores()
    assert (scores["return"], scores["deliveries"], scores["delivery_time"]) == (69, 1, 5)
    assert allowed(env) == {STAY, NORTH, SOUTH, WEST, EAST}


def test_accept_takes_the_lowest_shortest_step():
    env = lone((3, 3), [(0, (1, 1), (5, 5))])
    assert play(env, ACCEPT) == [-1]
    assert place(env) == (2, 3)


@pytest.mark.parametrize("first", [ACCEPT, PICK_UP])
def test_an_offer_at_the_restaurant_is_picked_up_at_once(first):
    env = lone((1, 1), [(0, (1, 1), (1, 1))])
    assert play(env, first, DROP_OFF) == [36, 36]


def test_rejecting_costs_a_third_of_the_size_and_the_order_is_lost():
    env = lone((0, 0), [(0, (5, 5), (0, 0))], lost_penalty=7)
    assert play(env, REJECT) == [-2 - 7]
    assert (env.scores()["rejections"], env.scores()["lost_orders"]) == (1, 1)


@pytest.mark.parametrize(
    ("before", "forbidden"),
    [
        ([], STAY),
        ([], PICK_UP),
        ([], DROP_OFF),
        ([], NORTH),
        ([], WEST),
        ([EAST], REJECT),
        ([EAST], ACCEPT),
        ([EAST], STAY),
        ([EAST], DROP_OFF),
        ([EAST, PICK_UP], PICK_UP),
        ([EAST, PICK_UP], DROP_OFF),
        ([EAST, PICK_UP], STAY),
        ([REJECT], ACCEPT),
        ([REJECT], REJECT),
        ([REJECT], NORTH),
    ],
)
def test_a_forbidden_action_costs_a_tick_and_changes_nothing(before, forbidden):
    env = lone((0, 0), [(0, (0, 1), (2, 1))])
    play(env, *before)
    observation, _ = env.set_state(env.get_state())
    assert forbidden not in allowed(env)
    after, reward, _, _, info = env.step(forbidden)
    assert (reward, info["elapsed"], after.tolist()) == (-36, 1, observation.tolist())


def test_rewards_are_a_setting():
    table = {"stay": 1, "idle_move": 2, "move": 3, "pick_up": 4, "drop_off": 5}
    orders = [(2, (0, 2), (0, 2)), (5, (0, 0), (0, 0))]
    env = lone((0, 0), orders, rewards=table | {"reject": 6, "forbidden": 7})
    assert play(env, STAY, EAST, EAST, PICK_UP, DROP_OFF, REJECT, NORTH) == [1, 2, 3, 4, 5, 6, 7]


def test_the_horizon_truncates():
    env = lone((0, 0), [], horizon=2)
    assert [env.step(STAY)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_an_order_lapses_once_older_than_patience_and_the_fleet_shares_the_loss():
    env = fleet([(0, 0), (5, 5)], [(0, (0, 1), (2, 2))], patience=3)
    assert play_together(env, REJECT, STAY) == [-2, 0]
    assert offered(env) == [False, True]
    assert play_together(env, STAY, REJECT) == [0, -2]
    assert offered(env) == [False, False]
    assert play_together(env, STAY, STAY) == [0, 0]
    assert play_together(env, STAY, STAY) == [-3, -3]


def test_an_order_on_offer_does_not_lapse():
    env = lone((0, 0), [(0, (0, 0), (0, 0))], lost_penalty=5)
    assert play(env, STAY, STAY, PICK_UP) == [-36, -36, 36]


def test_a_distance_tie_goes_to_the_lowest_courier():
    assert offered(fleet([(5, 5), (2, 3), (2, 1)], [(0, (2, 2), (0, 0))])) == [False, True, False]


@pytest.mark.parametrize(("rule", "times"), [("nearest", [4, 1]), ("min_total", [2, 1])])
def test_offer_rules(rule, times):
    orders = [(0, (0, 2), (0, 0)), (0, (0, 4), (0, 0))]
    env = fleet([(0, 0), (0, 3)], orders, offer_rule=rule)
    column = env.observation_names.index("time_to_target")
    assert (env.state().reshape(2, -1)[:, column] * 6).round().tolist() == times


def test_team_reward_gives_everyone_the_sum():
    env = fleet([(0, 0), (5, 5)], [(0, (0, 0), (1, 1))], team_reward=True)
    assert play_together(env, PICK_UP, NORTH) == [35.9, 35.9]


def test_rejecting_and_roaming_can_be_taken_away():
    env = lone((2, 2), [(1, (0, 0), (1, 1))], can_reject=False, can_roam=False)
    assert allowed(env) == {STAY}
    play(env, STAY)
    assert allowed(env) == {ACCEPT, NORTH, SOUTH, WEST, EAST}


def test_autopilot_delivers_in_one_step():
    env = lone((0, 0), [(0, (0, 1), (2, 1))], autopilot=True)
    assert allowed(env) == {ACCEPT, REJECT}
    _, reward, _, _, info = env.step(ACCEPT)
    assert (reward, info["elapsed"]) == (69, 5)


def test_observation_columns_mean_what_they_say():
    env = lone((5, 0), [(0, (3, 1), (0, 5))])
    seen = dict(zip(env.observation_names, env.set_state(env.get_state())[0], strict=True))
    expected = {"x": 0, "y": 0, "offered": 1, "idle": 0, "target_dx": 0.2, "target_dy": 0.4}
    expected |= {"target_east": 1, "time_to_target": 3 / 6, "trip_time": 7 / 6, "customer_y": 1}
    assert {name: seen[name] for name in expected} == pytest.approx(expected)


def test_fleet_columns_mean_what_they_say():
    orders = [(0, (0, 1), (0, 2)), (0, (5, 4), (5, 5)), (0, (0, 3), (2, 3))]
    env = fleet([(0, 0), (5, 5)], orders)
    seen = dict(zip(env.observation_names, env.state(), strict=False))
    expected = {"idle_colleagues": 0, "waiting_orders": 0.5, "offer_colleague_time": 9 / 6}
    expected |= {"queue_0_waiting": 1, "queue_0_time": 5 / 6, "queue_1_waiting": 0}
    assert {name: seen[name] for name in expected} == pytest.approx(expected)
