"""`fleet_scale`, `demand_scale` and `max_trip_km`."""

import dataclasses

import numpy as np
import pytest

import couriergym
from couriergym import InputError, make_task
from couriergym.world.day import HOUR
from couriergym.world.history import History
from couriergym.world.what_ifs import straight_km


def day_of(seed=0, **settings):
    return make_task("Dispatch-v0", **settings).scenario.day(seed, 0).day


@pytest.fixture(scope="module")
def logged():
    day = day_of(num_orders=1500)
    history = History.of(1500, delivered_at=day.orders.placed_at + 1800)
    return dataclasses.replace(day, history=history)


@pytest.fixture(params=["recorded", "synthetic"])
def given(request, logged):
    return {"scenario": logged} if request.param == "recorded" else {"num_orders": 1500}


def on_duty(day):
    hours = np.arange(11.5, 22) * HOUR
    return ((day.couriers.on_at[:, None] <= hours) & (hours < day.couriers.off_at[:, None])).sum(0)


def test_fleets_are_nested_and_keep_their_shape_and_mix(given):
    given |= {"fleet_mix": {"car": 1, "bicycle": 1}}
    whole, smaller = day_of(**given), set()
    for scale in 0.3, 0.7, 1, 1.4, 2.5:
        day = day_of(fleet_scale=scale, **given)
        shifts = set(zip(day.couriers.ids, day.couriers.on_at, day.couriers.vehicle, strict=True))
        assert smaller < shifts and len(shifts) == round(214 * scale)
        assert on_duty(day) == pytest.approx(scale * on_duty(whole), abs=4)
        assert (day.couriers.vehicle == "car").mean() == pytest.approx(0.5, abs=0.04)
        assert np.array_equal(day.orders.placed_at, whole.orders.placed_at)
        smaller = shifts


def test_demands_are_nested_and_keep_their_shape(given):
    whole, smaller, bins = day_of(**given), set(), np.array([10, 14, 17, 21, 22.01]) * HOUR
    for scale in 0.5, 1, 1.2, 3:
        orders = day_of(demand_scale=scale, **given).orders
        rows = set(zip(orders.ids, orders.placed_at, orders.ready_at, strict=True))
        assert smaller < rows and len(rows) == 1500 * scale
        shares = np.histogram(orders.placed_at, bins)[0] / len(orders)
        assert shares == pytest.approx(
            np.histogram(whole.orders.placed_at, bins)[0] / 1500, abs=0.03
        )
        assert (orders.promised_at - orders.placed_at == 2400).all()
        smaller = rows


def test_copies_have_no_history_and_can_be_copied_again(logged):
    day = day_of(scenario=logged, demand_scale=2, fleet_scale=2)
    waits = day.history.delivered_at - day.orders.placed_at
    assert (waits == 1800).sum() == np.isnan(waits).sum() == 1500
    again = day_of(scenario=day, demand_scale=2, fleet_scale=2)
    assert len(set(again.couriers.ids)) == 4 * 214 and len(again.orders) == 6000


def test_long_trips_are_left_out_and_counted(given, logged):
    task, outside = make_task("Dispatch-v0", max_trip_km=2, **given), straight_km(logged) > 2
    assert list(task.scenario.day(0, 0).day.orders.ids) == list(logged.orders.ids[~outside])
    assert any(f"leaves out {outside.sum():,} of 1,500 orders" in note for note in task.notes)


def test_a_changed_day_is_still_known_as_its_original(logged):
    assert (
        make_task("Dispatch-v0", scenario=logged, demand_scale=0.1).recorded_days[0].orders
        is logged.orders
    )


def test_notes_give_the_pay_and_the_actual_mean(logged):
    notes = " ".join(make_task("Dispatch-v0", scenario=logged, pay_per_km=0.5).notes)
    assert "10 an order and 0.5 a km, and at least 15 an hour" in notes
    assert "a mean of 30.0 minutes" in notes


def test_more_couriers_are_quicker_and_a_world_can_be_reseeded():
    def minutes(**settings):
        return couriergym.replay("nearest", "town", settings).mean("penalised_click_to_door")

    assert minutes(fleet_scale=2) < minutes() < minutes(demand_scale=2)
    scenario = make_task("Dispatch-v0", demand_scale=3, max_trip_km=2).scenario
    going_on = scenario.continued(scenario.day(0, 0), 5, 11 * HOUR, 1).day
    assert len(going_on.orders) > 600 and straight_km(going_on).max() <= 2


@pytest.mark.parametrize(
    "bad", [{"fleet_scale": 0}, {"demand_scale": "2"}, {"max_trip_km": -1}, {"demand_scale": 1e6}]
)
def test_bad_values_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        make_task("Dispatch-v0", **bad)
