"""Vehicles, traffic, declines, no-shows, cancellations, pay, and what stays hidden."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from days import Scripted, on_a_line

from couriergym import InputError, compare, make_task, open_streets, replay
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms

ONE = [(0, 3000, 0, 0)], [(0, 0, 600)]


def played(day, policy="nearest", **chosen):
    return replay(policy, day, chosen).days[0]


def minutes(day, policy="nearest", **chosen):
    return (played(day, policy, **chosen).outcome.delivered_at / 60).tolist()


@pytest.mark.parametrize(
    ("shift", "chosen", "ride"),
    [
        ({"vehicle": ["walking"]}, {}, 36),
        ({"vehicle": ["bicycle"]}, {}, 12),
        ({"vehicle": ["bicycle"], "speed_kmh": [10]}, {}, 18),
        ({"vehicle": ["bicycle"]}, {"vehicles": {"bicycle": {"speed_kmh": 20}}}, 9),
        ({"vehicle": ["drone"]}, {"vehicles": {"drone": {"speed_kmh": 60}}}, 3),
        ({"vehicle": ["car"], "speed_kmh": [10]}, {"metres_per_minute": 200}, 15),
        ({}, {"fleet_mix": {"walking": 1}}, 36),
    ],
)
def test_a_courier_rides_at_its_own_speed(shift, chosen, ride):
    assert minutes(on_a_line(*ONE, shift_columns=shift), **chosen) == [4 + ride + 2]


@pytest.mark.parametrize("policy", ["nearest", "annealing", "matching"])
def test_a_long_trip_goes_to_the_vehicle_that_can_make_it(policy):
    shifts = {"vehicle": ["walking", "car"]}
    day = on_a_line([(0, 9000, 0, 0)], [(0, 0, 600), (2500, 0, 600)], shift_columns=shifts)
    assert minutes(day, policy) == [6 + 4 + 22 + 2]


def test_pay_by_order_km_and_hour_and_the_vehicles_cost():
    day = on_a_line(ONE[0], [(-1000, 0, 60)], shift_columns={"vehicle": ["car"]})
    summary = played(day, pay_per_order=2, pay_per_km=1.5, pay_per_hour=0).summary
    assert (summary["pay"], summary["km_per_delivery"]) == (6.5, 4)
    assert summary["cost_per_delivery"] == 6.5 + 4 * 0.25
    assert played(day, pay_per_order=0, pay_per_hour=12).summary["pay"] == 12


def test_traffic_slows_the_part_of_a_ride_that_meets_it(tmp_path):
    day = on_a_line([(0, 3000, 46, 46)], ONE[1])
    assert minutes(day, traffic=[1, 0.5] + [1] * 22) == [50 + 10 + 40 + 2]
    (tmp_path / "traffic.csv").write_text("Hour;Speed factor\n01:00;0,5\n01:30;1\n")
    assert minutes(day, traffic=tmp_path / "traffic.csv") == [50 + 10 + 30 + 5 + 2]


def test_dispatchers_plan_with_traffic_and_leaving_later_never_arrives_earlier():
    dispatcher, day = Scripted({0: {"o0": "c0"}}), on_a_line([(0, 100, 0, 70)], [(-2000, 0, 600)])
    outcome = played(day, dispatcher, traffic=[1, 0.5] + [1] * 22).outcome
    assert outcome.legs.departed_at[0] == 44 * 60 and outcome.picked_up_at[0] == 70 * 60
    snapshot = dispatcher.snapshots[0]
    ends = snapshot.couriers["place"], snapshot.orders["restaurant_place"]
    arrivals = [at + snapshot.travel_times(*ends, "c0", at).item() for at in range(130)]
    assert (np.diff(arrivals) >= 0).all() and (arrivals[0], arrivals[60]) == (20, 100)


@pytest.mark.parametrize("rate", [0.13, 0.5])
@pytest.mark.parametrize("policy", ["nearest", "matching"])
def test_couriers_decline_at_the_overall_rate_and_most_often_poor_offers(policy, rate):
    days = replay(policy, "town", {"decline_rate": rate}, days=4).days
    assert np.mean([day.summary["share_declined"] for day in days]) == pytest.approx(rate, rel=0.12)
    declines = np.concatenate([day.outcome.declines for day in days])
    tips = np.concatenate([day.day.orders.tip for day in days])
    trips = np.concatenate([day.outcome.trip_metres for day in days])
    assert declines[tips > 3].mean() < 0.8 * declines[tips == 0].mean()
    assert (
        declines[trips > np.median(trips)].mean() > 1.2 * declines[trips < np.median(trips)].mean()
    )


def test_every_policy_meets_the_same_luck():
    chosen = {"no_show_rate": 0.2, "cancel_rate": 0.1, "preparation_noise": 0.3}
    first, second = (played("town", policy, **chosen) for policy in ("nearest", "matching"))
    np.testing.assert_equal(vars(first.day.orders), vars(second.day.orders))
    np.testing.assert_equal(first.outcome.cancelled, second.outcome.cancelled)
    absent = first.day.couriers.off_at == first.day.couriers.on_at
    np.testing.assert_equal(absent, second.day.couriers.off_at == second.day.couriers.on_at)
    assert 8 < absent.sum() < 28 and 40 < first.summary["cancelled"] < 80
    assert not np.isin(np.flatnonzero(absent), first.outcome.legs.courier).any()


def test_a_cancelled_order_keeps_its_courier_until_then_and_is_not_lost():
    cancelled = {"cancelled_at": [20 * 60, np.nan]}
    result = played(on_a_line([(0, 100, 0, 5), (0, 100, 6, 6)], ONE[1], cancelled))
    assert result.outcome.delivered_at[1] == (21 + 4 + 1 + 2) * 60
    assert result.reward == -(20 + 22) and result.summary["share_undelivered"] == 0
    assert result.summary["penalised_click_to_door"] == 22


def test_food_is_not_kept_on_board_past_its_limit():
    day = on_a_line([(0, 1000, 0, 5), (0, 1100, 0, 5)], ONE[1])
    assert minutes(day, "matching") == [19, 24]
    assert minutes(day, "matching", max_time_on_board=16 * 60) == [19, 48]


def test_no_trip_on_streets_is_quicker_than_its_straight_line():
    streets = open_streets("generated", 18)
    corner = streets.xy[streets.xy.sum(axis=1).argmax()]
    restaurant, customer = corner + np.array([[300, 0], [0, 400]])
    orders = Orders(["o"], [0], [customer], [0], [0], [2400], [0])
    shifts = Couriers(["c"], [restaurant], [0], [7200])
    day = Day("off", Terms(), Restaurants(["r"], [restaurant]), orders, shifts, streets=streets)
    legs = played(day).outcome.legs
    assert legs.metres[0] == 0 and legs.metres[1] >= 500
    assert legs.arrived_at[1] - legs.departed_at[1] >= 500 / 5
    assert any("nearest junction" in note for note in make_task("Dispatch-v0", scenario=day).notes)


def test_refusing_everything_is_worst_and_a_lost_order_counts_as_the_maximum():
    def refuse(observations, masks):
        return np.where(masks[:, -1], 7, 6)

    chosen = {"num_couriers": 12, "num_orders": 300, "max_click_to_door": 3 * 3600}
    refusing, matching = compare([refuse, "matching"], "Dispatch-v0", chosen, episodes=1).summary
    assert refusing["mean_return"] < matching["mean_return"]
    assert refusing["penalised_click_to_door"] == 180 > matching["penalised_click_to_door"]


def test_a_logs_recorded_times_are_hidden_by_default():
    day = on_a_line([(0, 100, 0, 40)], [(-1000, 0, 600)], {"hand_over": [600]})
    log = dataclasses.replace(day, is_log=True)
    promised = dataclasses.replace(day.orders, expected_ready_at=[25 * 60])
    expected = []
    for each, chosen in (
        (day, {}),
        (log, {}),
        (dataclasses.replace(log, orders=promised), {}),
        (log, {"preparation_forecast": "truth"}),
    ):
        played(each, dispatcher := Scripted({}), **chosen)
        orders = dispatcher.snapshots[0].orders
        expected.append((orders["expected_ready_at"][0], orders["hand_over_time"][0]))
    assert expected == [(40, 10), (15, 4), (25, 4), (40, 4)]


@pytest.mark.parametrize("is_recorded", [False, True])
def test_reseeding_keeps_the_present_and_nothing_that_was_hidden(is_recorded):
    chosen = {"preparation_noise": 0.4, "travel_noise": 0.4, "cancel_rate": 0.1}
    if is_recorded:
        day = make_task("Dispatch-v0").scenario.day(5, 0).day
        chosen = {"scenario": dataclasses.replace(day, is_log=True)}
    env = gym.make("couriergym/Dispatch-v0", **chosen)
    env.reset(seed=0)
    for _ in range(150):
        env.step(0)
    state, present, ends = env.get_state(), env.snapshot(), []
    for seed in None, 1, 1, 2:
        env.set_state(state)
        if seed:
            env.reseed(seed)
        assert env.snapshot().orders.to_pandas().equals(present.orders.to_pandas())
        while not env.step(0)[2]:
            pass
        ends.append(env.simulator.outcome()[0].orders)
    true, first, again, second = ends
    cooking = (true.placed_at <= 60 * present.now) & (true.ready_at > 60 * present.now + 1)
    rows = np.flatnonzero(cooking & np.isnan(true.cancelled_at))
    np.testing.assert_equal(vars(first), vars(again))
    assert len(rows) > 10 and (first.ready_at[rows] > 60 * present.now).all()
    for other in first, second:
        assert (other.ready_at[rows] != true.ready_at[rows]).mean() > 0.8
        assert (other.placed_at[:150] == true.placed_at[:150]).all()
        assert (other.placed_at[200:400] != true.placed_at[200:400]).mean() > 0.9


@pytest.mark.parametrize("env_id", ["Dispatch-v0", "Assignment-v0"])
def test_a_frame_shows_no_later_order(env_id):
    corners = [(0, 0, 0, 5), (-900, 900, 0, 5)]
    days = [on_a_line([*corners, (x, 4000 - x, 60, 65)], ONE[1]) for x in (0, -900)]
    frames = []
    for day in days:
        env = gym.make(f"couriergym/{env_id}", scenario=day, render_mode="rgb_array")
        env.reset(seed=0)
        frames.append(env.render())
    assert (frames[0] == frames[1]).all() and frames[0].std() > 0


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"fleet_mix": {"horse": 1}}, "vehicles.horse.speed_kmh"),
        ({"fleet_mix": {"car": 0}}, "share above 0"),
        ({"vehicles": {"car": {"speed": 9}}}, "did you mean 'speed_kmh'"),
        ({"vehicles": {"car": {"speed_kmh": 9}}}, "no shift rides"),
        ({"traffic": [1, 2]}, "24 or 48"),
        ({"traffic": [0] * 24}, "from 0.05"),
        ({"traffic": {"car": [1] * 24}}, "no shift rides"),
        ({"decline_rate": 13}, "decline_rate must be"),
    ],
)
def test_a_bad_setting_names_its_cause(chosen, cause):
    with pytest.raises(InputError, match=cause):
        make_task("Dispatch-v0", **chosen)


def test_a_grubhub_day_in_traffic_replays_alike_from_its_own_log(shared_data, tmp_path):
    instance = shared_data / "grubhub-mdrp" / "instances" / "0o50t100s1p100"
    first = replay("nearest", instance, {"traffic": "rush-hour"}, out=tmp_path)
    again = replay("nearest", tmp_path / "orders.csv", {"traffic": "rush-hour"})
    plain = replay("nearest", instance).mean("mean_click_to_door")
    assert again.mean("mean_click_to_door") == first.mean("mean_click_to_door") > plain + 1
