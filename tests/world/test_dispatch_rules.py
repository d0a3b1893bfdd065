"""Days worked by hand. Couriers ride 100 m a minute, and each service takes 2 + 2 minutes."""

import copy
import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import couriergym
from couriergym import InputError, compare, make_task, replay, train
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.replays import play_days
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms

FIRST, POSTPONE, REFUSE = 0, 6, 7
RESTAURANTS = Restaurants(["a", "b"], [(0, 0), (200, 0)])


def day(orders, couriers=((-300, 0, 600),), **terms):
    """Orders are (restaurant, customer x, placed, ready, tip), and couriers (x, on, off)."""
    restaurant, x, placed, ready, tip = np.array(orders).T
    start, on, off = np.array(couriers).T

    def ids_and_xy(xs):
        return list(range(len(xs))), np.stack([xs, 0 * xs], axis=1)

    ids, xy = ids_and_xy(x)
    return Day(
        "worked",
        Terms(metres_per_minute=100, time_step=60, **terms),
        RESTAURANTS,
        Orders(ids, restaurant, xy, placed * 60, ready * 60, (placed + 40) * 60, tip),
        Couriers(*ids_and_xy(start), on * 60, off * 60),
    )


def play(scenario, *actions, **chosen):
    """Takes `actions`, and then the last of them until the day ends."""
    env = gym.make("couriergym/Dispatch-v0", scenario=scenario, **chosen)
    env.reset(seed=0)
    rewards, terminated = [], False
    while not terminated:
        _, reward, terminated, truncated, _ = env.step(actions[min(len(rewards), len(actions) - 1)])
        rewards.append(reward)
        assert not truncated
    return sum(rewards), env.simulator.outcome()[1]


def minutes(times):
    return (times / 60).tolist()


def test_a_courier_sets_off_just_in_time_and_the_wait_is_weighted_by_the_tip():
    total, outcome = play(day([(0, 450, 5, 20, 10)]), FIRST)
    assert minutes(outcome.legs.departed_at) == [15, 22]
    assert minutes(outcome.arrived_at) == [18] and minutes(outcome.picked_up_at) == [20]
    assert minutes(outcome.delivered_at) == [20 + 2 + 5 + 2]
    assert total == -(1 + 10 / 5) * 24


def test_a_bundle_takes_one_service_and_waits_for_its_last_order():
    _, outcome = play(day([(0, 300, 0, 10, 0), (0, 400, 1, 12, 0)]), FIRST)
    assert minutes(outcome.picked_up_at) == [12, 12]
    assert minutes(outcome.delivered_at) == [19, 24]


@pytest.mark.parametrize(
    ("terms", "picked_up"),
    [({}, [10, 16]), ({"capacity": 1}, [10, 54]), ({"one_restaurant_bundles": True}, [10, 54])],
)
def test_capacity_and_one_restaurant_trips(terms, picked_up):
    _, outcome = play(day([(0, 1900, 0, 10, 0), (1, 2000, 1, 12, 0)], **terms), FIRST)
    assert minutes(outcome.picked_up_at) == picked_up


def test_no_pick_up_after_the_shift_though_a_drop_off_may_be():
    orders = [(0, 900, 0, 10, 0), (1, 300, 0, 11, 0)]
    _, outcome = play(day(orders, [(-300, 0, 10)]), FIRST)
    assert outcome.courier.tolist() == [0, -1] and outcome.delivered_at[0] == 23 * 60


def test_nothing_is_assigned_before_the_shift():
    _, outcome = play(day([(0, 100, 0, 1, 0)], [(0, 30, 60)]), FIRST)
    assert minutes(outcome.assigned_at) == [30] and minutes(outcome.picked_up_at) == [32]


def test_postponing_hides_an_order_until_the_next_tick():
    env = gym.make("couriergym/Dispatch-v0", scenario=day([(0, 100, 0, 9, 0), (0, 200, 0, 9, 0)]))
    env.reset(seed=0)
    trip = env.observation_names.index("trip_time")
    steps = [env.step(POSTPONE) for _ in range(3)]
    assert [round(10 * step[0][trip]) for step in steps] == [2, 1, 2]
    assert [(step[1], step[4]["elapsed"]) for step in steps] == [(0, 0), (-2, 1), (0, 0)]


def test_stalling_never_pays_and_losing_costs_more_than_the_latest_delivery():
    scenario = day([(0, 100, 0, 0, 0)], [(0, 0, 600)])
    latest, outcome = play(scenario, *[POSTPONE] * 83, FIRST)
    assert latest == -90 and outcome.delivered.all()
    refused, stalled, lapsed = (
        play(scenario, *a)[0] for a in ([REFUSE], [POSTPONE, REFUSE], [POSTPONE])
    )
    assert latest > refused == stalled == lapsed == -120


def test_a_day_with_nothing_to_decide_still_takes_one_step_and_pays():
    total, outcome = play(day([(0, 100, 50, 50, 0)], [(0, 0, 10)]), POSTPONE)
    assert total == -120 and not outcome.delivered.any()


def test_a_forbidden_action_postpones_at_a_cost():
    scenario = day([(0, 100, 0, 30, 0)])
    assert play(scenario, 3, FIRST)[0] == play(scenario, POSTPONE, FIRST)[0] - 1


def test_a_finished_day_stands_still_while_its_batch_plays_on():
    short, long = day([(0, 100, 0, 0, 0)]), day([(0, 100, n, n, 0) for n in (0, 60, 120)])
    simulator = make_task("Dispatch-v0", scenario=[short, long]).simulator(2)
    simulator.reset(0)
    assert simulator.step([FIRST, FIRST]) == 1
    earned = simulator.scores()["return"][0]
    while simulator.step([FIRST, FIRST]) < 2:
        assert simulator.buffers.rewards[0] == 0
    scores = simulator.scores()
    assert scores["forbidden_actions"].tolist() == [0, 0] and scores["return"][0] == earned


def test_candidates_rank_by_pick_up_time_and_then_by_ride():
    couriers = [(-2000, 0, 600), (500, 0, 600), (-100, 0, 600), (0, 0, 5)]
    env = gym.make("couriergym/Dispatch-v0", scenario=day([(0, 100, 0, 10, 0)], couriers))
    observation, info = env.reset(seed=0)
    rides = [observation[env.observation_names.index(f"candidate_{n}_ride_time")] for n in range(3)]
    assert rides == pytest.approx([0.1, 0.5, 2.0])
    assert info["action_mask"].tolist() == [1, 1, 1, 0, 0, 0, 1, 1]


def test_nearest_takes_the_nearest_idle_courier():
    orders = [(0, 3000, 0, 5, 0), (0, 100, 1, 5, 0)]
    played = replay("nearest", day(orders, [(-900, 0, 600), (100, 0, 600)]))
    assert played.days[0].outcome.courier.tolist() == [1, 0]


def test_the_delay_reward_differs_from_the_wait_by_the_same_amount_for_every_policy():
    def returns(reward):
        chosen = {"num_orders": 80, "num_couriers": 6, "travel_noise": 0.3, "reward": reward}
        rows = compare(["nearest", "random"], "Dispatch-v0", chosen, episodes=3).summary
        return rows[1]["difference"]

    assert returns("delay") == pytest.approx(returns("wait"))


def test_nearests_quick_path_equals_stepping():
    task = make_task("Dispatch-v0", num_orders=100, num_couriers=8)
    env = gym.make("couriergym/Assignment-v0", num_orders=100, num_couriers=8, max_orders=100)
    act = couriergym.load_policy("nearest", env)
    env.reset(seed=4)
    while not env.step(act())[2]:
        pass
    quick = next(play_days(as_policy("nearest"), task, 1, seed=4)).outcome
    np.testing.assert_array_equal(env.simulator.outcome()[1].delivered_at, quick.delivered_at)


def test_the_native_vector_env_equals_gymnasiums():
    chosen = {"num_orders": 12, "preparation_noise": 0.3}
    native, looped = (
        gym.make_vec("couriergym/Dispatch-v0", 3, mode, **chosen) for mode in (None, "sync")
    )
    assert data_equivalence(native.reset(seed=1)[0], looped.reset(seed=1)[0], exact=True)
    act, ends = couriergym.load_policy("random", native), 0
    for _ in range(100):
        actions = act()
        ours, theirs = native.step(actions)[:4], looped.step(actions)[:4]
        assert data_equivalence(ours, theirs, exact=True) and ours[0] in native.observation_space
        ends += ours[2].sum()
    assert ends > 3


def test_snapshots_copies_and_reseeding():
    def finish(env):
        while not env.step(FIRST)[2]:
            pass
        return env.simulator.outcome()[0].orders.placed_at, env.scores()["return"]

    env = gym.make("couriergym/Dispatch-v0", num_orders=60, travel_noise=0.2)
    env.reset(seed=0)
    for _ in range(20):
        env.step(FIRST)
    state, twin = env.get_state(), copy.deepcopy(env)
    placed, total = finish(env)
    env.set_state(state)
    env.reseed(9)
    other, _ = finish(env)
    assert other[:20].tolist() == placed[:20].tolist() and other[-1] != placed[-1]
    env.set_state(state)
    assert finish(env)[1] == finish(twin)[1] == total


def test_ddqn_learns_to_dispatch_better_than_nearest(tmp_path):
    run = train("ddqn", "Dispatch-v0", steps=200_000, out=tmp_path)
    row = compare(["nearest", run], "Dispatch-v0", episodes=10).summary[1]
    assert row["difference_low"] > 0 and (row["seat"], row["forbidden_actions"]) == (
        "dispatcher",
        0,
    )


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"scenario": "village"}, "neither a folder nor a built-in name"),
        ({"scenario": []}, "neither a folder"),
        ({"city": "generated"}, 'use scenario="streets"'),
        ({"columns": {"tip": "Tip"}}, "does not apply to a built-in"),
        ({"scenario": "streets", "metres_per_minute": 9}, "set max_speed_kmh"),
        ({"scenario": "grid", "tick_seconds": 90}, "multiple of"),
        ({"num_orders": 10**9}, "num_orders must be"),
        ({"num_couriers": 10**9}, "num_couriers must be"),
        ({"capacity": 0}, "capacity must be"),
        ({"num_candidates": 0}, "num_candidates must be"),
        ({"reward": "profit"}, "unknown reward"),
    ],
)
def test_a_bad_setting_names_its_cause(chosen, cause):
    with pytest.raises(InputError, match=cause):
        make_task("Dispatch-v0", **chosen)


def test_sizes_past_the_limits_are_refused_before_anything_is_built():
    with pytest.raises(InputError, match="number of orders"):
        Orders(range(10**12), *[[]] * 6)
    with pytest.raises(InputError, match="number of shifts"):
        Couriers(range(10**12), *[[]] * 3)
    with pytest.raises(InputError, match="lower num_envs"):
        gym.make_vec("couriergym/Dispatch-v0", 100_000)


@pytest.mark.parametrize(("policy", "env_id"), [("rule", "Dispatch-v0"), ("nearest", "Grid-v0")])
def test_a_policy_for_the_other_seat_is_refused(policy, env_id):
    with pytest.raises(InputError, match="seat"):
        compare([policy], env_id)


def test_a_courier_on_back_to_back_shifts_is_never_in_two_places():
    scenario = day([(0, 2000, 0, 8, 0), (0, 100, 11, 11, 0)], [(0, 0, 10), (0, 10, 90)])
    one_person = dataclasses.replace(scenario.couriers, ids=["ann", "ann"])
    _, outcome = play(dataclasses.replace(scenario, couriers=one_person), FIRST)
    assert minutes(outcome.delivered_at)[0] == 32
    assert minutes(outcome.picked_up_at)[1] == 34 + 20 + 2


def test_a_recorded_day_is_not_counted_twice():
    with pytest.raises(InputError, match="no new evidence"):
        compare(["nearest"], "Dispatch-v0", {"scenario": day([(0, 100, 0, 5, 0)])}, episodes=2)


@pytest.mark.parametrize(
    ("scenario", "chosen"),
    [
        ("town", {"max_click_to_door": 2400, "preparation_noise": 0.5}),
        ("grid", {"pick_up_service": 60, "drop_off_service": 60}),
        ("streets", {"pick_up_service": 31, "drop_off_service": 45}),
    ],
)
def test_nobody_beats_the_floor(scenario, chosen):
    row = replay("nearest", scenario, chosen | {"num_orders": 100, "num_couriers": 200}).summary[0]
    assert row["penalised_click_to_door"] >= row["floor_click_to_door"]
    assert row["share_undelivered"] >= row["floor_share_undelivered"]


def test_a_day_with_no_deliveries_leaves_the_others_their_mean():
    days = [day([(0, 100, 0, 5, 0)]), day([(0, 100, 50, 50, 0)], [(0, 0, 10)])]
    assert replay("nearest", days).mean("mean_click_to_door") == 10
