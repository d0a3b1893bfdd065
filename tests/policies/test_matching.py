"""Couriers ride 100 m a minute along a line, and each service takes 2 + 2 minutes."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from couriergym import load_policy, make_task, replay
from couriergym.baselines.catalogue import BASELINES, make_baseline
from couriergym.baselines.dispatch.matching.candidate_routes import SHORTLIST
from couriergym.data.grubhub import write_solution
from couriergym.data.grubhub_checker import check_solution
from couriergym.envs.policy import play_out
from couriergym.world.day import HOUR, Couriers, Day, Orders, Restaurants, Terms

DISPATCHERS = [name for name in BASELINES if make_baseline(name).seat == "dispatcher"]
DISPATCHERS.remove("recorded")  # it needs a log
NOISE = {"preparation_noise": 0.3, "travel_noise": 0.2}


def on_a_line(orders, couriers, **terms):
    """Orders are (restaurant x, customer x, placed, ready, tip), and couriers (x, on, off)."""
    source, customer, placed, ready, tip = np.array(orders).T
    start, on, off = np.array(couriers).T
    kitchens, restaurant = np.unique(source, return_inverse=True)
    return Day(
        "line",
        Terms(**{"metres_per_minute": 100, "time_step": 60} | terms),
        Restaurants(range(len(kitchens)), np.outer(kitchens, [1, 0])),
        Orders(
            range(len(orders)),
            restaurant,
            np.outer(customer, [1, 0]),
            *(60 * np.array([placed, ready, placed + 40])),
            tip,
        ),
        Couriers(range(len(couriers)), np.outer(start, [1, 0]), on * 60, off * 60),
    )


def outcome(day, dispatcher="matching", **settings):
    return replay(dispatcher, day, settings).days[0].outcome


def delivered(*arguments, **settings):
    return (outcome(*arguments, **settings).delivered_at / 60).tolist()


def test_the_nearest_courier_is_left_for_the_order_that_only_it_can_reach_on_time():
    day = on_a_line([(0, 100, 0, 10, 0), (-1000, -1100, 0, 10, 0)], [(-200, 0, 600), (800, 0, 600)])
    assert outcome(day, "nearest").courier.tolist() == [0, 1]
    assert outcome(day).courier.tolist() == [1, 0]
    assert delivered(day) == [15, 15]


def test_an_order_changes_hands_until_its_courier_sets_off():
    day = on_a_line(
        [(0, 100, 0, 20, 0), (-1000, -1100, 5, 20, 0)], [(-200, 0, 600), (2000, 0, 600)]
    )
    env = gym.make("couriergym/Assignment-v0", scenario=day)
    env.reset(seed=0)
    act, holders, terminated = load_policy("matching", env), [], False
    while not terminated:
        terminated = env.step(act())[2]
        holders.append(env.unwrapped.simulator.platforms.orders["courier"][0, 0])
    assert holders[:6] == [0, 0, 0, 0, 0, 1]
    assert delivered(day) == [32, 25]


@pytest.mark.parametrize("one_restaurant", [False, True])
@pytest.mark.parametrize(("capacity", "expected"), [(2, [29, 24]), (1, [53, 24])])
def test_orders_are_bundled_as_far_as_capacity_allows(one_restaurant, capacity, expected):
    orders = [(0, 1100, 0, 10, 0), (0, 1000, 1, 10, 0)]
    day = on_a_line(orders, [(0, 0, 600)], capacity=capacity, one_restaurant_bundles=one_restaurant)
    assert delivered(day) == expected


@pytest.mark.parametrize(("one_restaurant", "expected"), [(False, [36, 31]), (True, [28, 73])])
def test_a_trip_calls_at_a_second_restaurant_only_where_that_is_allowed(one_restaurant, expected):
    orders = [(0, 2200, 0, 0, 0), (300, 2100, 0, 9, 0)]
    day = on_a_line(orders, [(0, 0, 600)], one_restaurant_bundles=one_restaurant)
    assert delivered(day) == expected


@pytest.mark.parametrize(("tip", "expected"), [(0, [11, 26]), (10, [27, 12])])
def test_a_tip_moves_an_order_forward(tip, expected):
    day = on_a_line([(0, 500, 0, 0, 0), (0, -600, 0, 0, tip)], [(0, 0, 600)])
    assert delivered(day) == expected


def test_a_courier_whose_shift_is_ending_takes_the_order_and_spares_a_colleague():
    day = on_a_line([(0, 2000, 0, 10, 0)], [(0, 0, 600), (300, 0, 10)])
    assert outcome(day).courier.tolist() == [1]


def test_no_order_is_given_up_however_much_the_others_would_gain():
    # The old order is in time only if it goes first, which keeps a huge tip waiting an hour.
    orders = [(0, 3000, 0, 50, 0), (0, -100, 45, 50, 500)]
    assert delivered(on_a_line(orders, [(0, 0, 600)], capacity=1)) == [84, 123]


def test_an_order_is_rescued_by_a_courier_beyond_its_shortlist():
    # The near couriers each have an order that only just makes it, and must be fetched at once.
    near = SHORTLIST + 2
    orders = [(0, 8400, 0, 0, 0)] * near + [(0, -4000, 0, 0, 0)]
    day = on_a_line(orders, [(0, 0, 600)] * near + [(-4000, 0, 600)], capacity=1)
    assert outcome(day).courier[-1] == near
    assert outcome(day).delivered.all()


def test_repositioning_learns_where_orders_come_from():
    day = on_a_line([(0, 1500, 0, 0, 0), (0, 1500, 60, 60, 0)], [(0, 0, 600)])
    assert delivered(day) == [21, 96]
    assert delivered(day, "matching-repositioning") == [21, 81]


def test_the_clock_unit_does_not_change_the_plan():
    generator = np.random.default_rng(0)
    placed = np.sort(generator.integers(120, size=30))
    sources, customers = generator.integers(4, size=30) * 500, generator.integers(20, size=30) * 100
    orders = list(zip(sources, customers, placed, placed + 12, placed % 3, strict=True))
    couriers = [(300 * number, 0, 200) for number in range(6)]
    in_minutes, in_seconds = (
        replay("matching", on_a_line(orders, couriers, time_step=step)) for step in (60, 1)
    )
    assert in_minutes.mean("delivered") == in_seconds.mean("delivered") == 30
    score = "mean_click_to_door"
    assert in_seconds.mean(score) == pytest.approx(in_minutes.mean(score), abs=0.01)


@pytest.mark.parametrize("dispatcher", ["matching", "matching-repositioning"])
@pytest.mark.parametrize("scenario", ["town", "grid", "streets"])
def test_it_beats_nearest_on_noisy_synthetic_days(scenario, dispatcher):
    settings = {"num_orders": 150, "num_couriers": 20} | NOISE
    ours, nearest = (replay(name, scenario, settings, seed=7) for name in (dispatcher, "nearest"))
    assert ours.mean("penalised_click_to_door") < nearest.mean("penalised_click_to_door")
    assert ours.mean("delivered") >= nearest.mean("delivered")


def test_a_day_goes_the_same_alone_as_in_a_batch():
    settings = {"num_orders": 100} | NOISE
    together = replay("matching-repositioning", "town", settings, days=3).summary[2]
    assert together == replay("matching-repositioning", "town", settings, seed=2).summary[0]


def decisions_before(dispatcher, day, time):
    """Every leg begun before `time`, and every order's stages that were reached by then."""
    simulator = make_task("Dispatch-v0", scenario=day, **NOISE).simulator()
    play_out(make_baseline(dispatcher), simulator, 0)
    result = simulator.outcome()[1]
    legs = np.column_stack(list(vars(result.legs).values()))
    fetched = np.flatnonzero(result.picked_up_at < time)
    assignments = np.column_stack([fetched, result.courier[fetched], result.assigned_at[fetched]])
    return legs[result.legs.departed_at < time].tolist(), assignments.tolist()


@pytest.mark.parametrize("dispatcher", DISPATCHERS)
@pytest.mark.parametrize("cut", [12.25 * HOUR, 18.5 * HOUR])
def test_changing_later_orders_never_changes_an_earlier_decision(dispatcher, cut):
    scenario = make_task("Dispatch-v0", num_orders=150, num_couriers=24).scenario
    day = scenario.day(0, 0).day
    kept = int(np.searchsorted(day.orders.placed_at, cut))
    other = scenario.continued(scenario.day(0, 0), kept, cut, 1).day
    shorter = Orders(**{name: values[: kept + 1] for name, values in vars(other.orders).items()})
    expected = decisions_before(dispatcher, day, cut)
    assert len(expected[1]) > 10
    for changed in other, dataclasses.replace(day, orders=shorter):
        assert decisions_before(dispatcher, changed, cut) == expected
    later = cut + HOUR
    assert decisions_before(dispatcher, other, later) != decisions_before(dispatcher, day, later)


def checked_replay(dispatcher, instances, pattern, folder):
    result = replay(dispatcher, instances / pattern)
    for played in result.days:
        name = played.day.name
        write_solution(played.day, played.outcome, folder / name)
        assert check_solution(instances / name, folder / name, "reposition" in dispatcher) == []
    return result


def test_every_grubhub_day_is_feasible_and_close_to_the_floor(shared_data, tmp_path):
    result = checked_replay("matching", shared_data / "grubhub-mdrp/instances", "*", tmp_path)
    assert len(result.days) == 144
    assert result.mean("penalised_click_to_door") <= 32.2
    assert result.mean("share_undelivered") <= 0.012
    half_size = [day for day in result.summary if day["day"][:4] in ("0o50", "0r50")]
    assert len(half_size) == 16 and all(day["delivered"] == day["orders"] for day in half_size)
    assert np.mean([day["mean_click_to_door"] for day in half_size]) <= 31.2


@pytest.mark.parametrize(
    ("dispatcher", "pattern"), [("nearest", "*s1p100"), ("matching-repositioning", "[01]o50*")]
)
def test_other_solutions_are_feasible(dispatcher, pattern, shared_data, tmp_path):
    checked_replay(dispatcher, shared_data / "grubhub-mdrp/instances", pattern, tmp_path)
