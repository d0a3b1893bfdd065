import dataclasses

import numpy as np
import pandas as pd
import pytest

from couriergym.data.days import open_day
from couriergym.data.order_log import write_order_log
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.experiments.replays import replay
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms


class Always:
    def __init__(self, minutes):
        self.value = minutes

    def minutes(self, orders):
        self.seen = orders
        return np.full(len(orders.address), self.value)


def one_order():
    """The courier is 5 minutes from the restaurant, and that is 10 from the customer."""
    orders = Orders(["o"], [0], [[3200, 0]], [0], [900], [2400], [0], ["=1+1"], [600])
    couriers = Couriers(["c"], [[-1600, 0]], [0], [7200])
    return Day("one", Terms(), Restaurants(["r"], [[0, 0]]), orders, couriers)


def test_the_courier_leaves_by_the_plan_and_is_served_by_the_truth():
    true = replay("nearest", one_order()).days[0].outcome
    assert (true.arrived_at[0], true.delivered_at[0]) == (13 * 60, (15 + 2 + 10 + 5) * 60)
    plans = {"preparation_forecast": Always(40), "hand_over_forecast": Always(1)}
    late = replay("nearest", one_order(), plans).days[0].outcome
    # It sets off when the kitchen calls, at 15 minutes.
    assert (late.arrived_at[0], late.delivered_at[0]) == (20 * 60, (22 + 2 + 10 + 5) * 60)
    told = plans["hand_over_forecast"].seen._fields
    assert told == ("restaurant_id", "address", "xy", "placed_at", "origin", "restaurant_xy")


def test_an_average_knows_nothing_that_was_not_over():
    day = make_task("Dispatch-v0", addresses="latin").scenario.day(0, 0).day
    orders, now = day.orders, day.orders.placed_at[300]
    changed = dataclasses.replace(
        orders,
        ready_at=orders.ready_at + 500 * (orders.ready_at >= now),
        hand_over=orders.hand_over + 500 * (orders.placed_at + 5400 >= now),
    )
    plans = {"preparation_forecast": "average", "hand_over_forecast": "average"}
    days = [day, dataclasses.replace(day, orders=changed)]
    scenario = make_task("Dispatch-v0", scenario=days, **plans).scenario
    for name in "expected_ready_at", "expected_hand_over":
        first, second = (getattr(scenario.day(seed, 0), name) for seed in (0, 1))
        assert (first[:301] == second[:301]).all() and second[-1] > first[-1]


@pytest.mark.parametrize("language", ["chinese", "latin"])
def test_synthetic_customers_return_and_lifts_are_slow_at_meals(language):
    scenario = make_task("Dispatch-v0", addresses=language, num_orders=200).scenario
    days = [scenario.day(seed, 0).day.orders for seed in range(30)]
    log = pd.DataFrame(
        {n: np.concatenate([getattr(d, n) for d in days]) for n in ("address", "hand_over")}
    )
    assert log["hand_over"].mean() == pytest.approx(Terms.drop_off_service, rel=0.05)
    assert log["address"].duplicated().mean() > 0.4
    assert log["address"].map(str.isascii).mean() == (language == "latin")
    hours = np.concatenate([day.placed_at for day in days]) / 3600
    over_usual = log["hand_over"] - log.groupby("address")["hand_over"].transform("mean")
    assert over_usual[abs(hours - 12.75) < 0.5].mean() > over_usual[abs(hours - 16) < 1].mean() + 10
    assert (scenario.day(0, 0).day.orders.address == days[0].address).all()


def test_doors_go_into_the_log_and_back(tmp_path):
    for day in one_order(), make_task("Dispatch-v0", addresses="chinese").scenario.day(0, 0).day:
        write_order_log(day, replay("nearest", day).days[0].outcome, tmp_path / day.name)
        back = open_day(tmp_path / day.name).orders
        assert (back.address == day.orders.address).all()
        assert (back.hand_over == day.orders.hand_over).all()
    assert "'=1+1" in (tmp_path / "one" / "orders.csv").read_text()


def test_a_log_may_time_the_door(tmp_path):
    (tmp_path / "couriers.csv").write_text("on_at,off_at\n22:00,02:00\n")
    (tmp_path / "orders.csv").write_text(
        "placed_at,restaurant_x,restaurant_y,customer_x,customer_y,Customer Address,Apartment,"
        "Arrival at Customer,Gone\n"
        "23:30,0,0,900,900,1 Elm Rd,5B,23:58,00:01\n"
        "23:31,0,0,900,900,2 Elm Rd,n/a,23:58,23:50\n"
    )
    day = open_day(tmp_path, {"left_customer_at": "Gone"})
    assert day.orders.address.tolist() == ["1 Elm Rd, #5B", "2 Elm Rd"]
    assert day.hand_over.tolist() == [180, 240]
    assert any("1 of 2 hand-over times" in note for note in day.notes)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"addresses": "greek"}, "unknown addresses"),
        ({"addresses": "latin", "scenario": one_order()}, "does not apply"),
        ({"hand_over_forecast": "mean"}, "fitted model's folder"),
        ({"preparation_forecast": Always(np.nan)}, "from 0 to"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        make_task("Dispatch-v0", **settings)


def test_another_plan_is_another_task():
    plans = "truth", "average", Always(3), Always(5)
    tasks = [make_task("Dispatch-v0", addresses="latin", hand_over_forecast=p) for p in plans]
    assert len({task.fingerprint for task in tasks}) == len(plans)
