"""`staff`, mostly under `nearest`, which is quickest."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym import InputError, make_task
from couriergym.cli.main import main
from couriergym.experiments.staffing.drawn_days import DrawnDays
from couriergym.experiments.staffing.rosters import Roster
from couriergym.experiments.staffing.scheduling import Lateness, Scheduler
from couriergym.experiments.staffing.search import Unreachable
from couriergym.world.day import HOUR, MINUTE

SMALL = {"num_orders": 200}


def town(**settings):
    return make_task("Dispatch-v0", **SMALL | settings).scenario.day(0, 0).day


def test_a_cover_is_the_cheapest_with_shifts_of_the_allowed_lengths():
    hours = np.arange(10, 18)
    roster = Scheduler(hours, 3, 5).covering(np.array([1, 1, 4, 1, 1, 1, 1, 1]))
    lengths = roster.off_hour - roster.on_hour
    assert (roster.on_duty(hours) >= [1, 1, 4, 1, 1, 1, 1, 1]).all()
    # Four shifts hold the peak, and one more the last three hours. None is under 3 hours.
    assert roster.courier_hours == 15 and 3 <= lengths.min() <= lengths.max() <= 5


def test_couriers_go_to_the_hour_in_which_they_save_most():
    model = Lateness(np.array([19, 19]), np.array([64.0, 1.0]), 2.0)
    roster = Scheduler(np.arange(2), 1, 1).within(model, 20, np.full(2, 5), np.full(2, 60))
    couriers = roster.on_duty(np.arange(2))  # by calculus, 39 and 9
    assert couriers == pytest.approx([39, 9], abs=3) and model.at(couriers).sum() <= 20


def test_a_drawn_day_has_each_order_once_at_times_like_the_recorded():
    day = town(num_orders=2000, fleet_mix={"car": 3, "bicycle": 1})
    day = dataclasses.replace(day, is_log=True)
    scenario = make_task("Dispatch-v0", scenario=day).scenario
    days = DrawnDays(scenario, Roster(np.full(40, 11), np.full(40, 15)))
    placed, own, bins = days.day(1, 0), day.orders, np.array([10, 14, 17, 21, 22.01]) * HOUR
    orders, rows = placed.day.orders, pd.Index(own.ids).get_indexer(placed.day.orders.ids)
    assert sorted(rows) == list(range(2000)) and np.array_equal(orders.xy, own.xy[rows])
    assert np.array_equal(orders.ready_at - orders.placed_at, (own.ready_at - own.placed_at)[rows])
    assert np.array_equal(placed.planned_preparation, scenario.day(0, 0).planned_preparation[rows])
    assert np.array_equal(placed.xy[placed.first_customer :], orders.xy)
    counts = [np.histogram(each.placed_at, bins)[0] for each in (orders, own)]
    assert counts[0] == pytest.approx(counts[1], abs=60)
    assert not np.array_equal(orders.placed_at, days.day(2, 0).day.orders.placed_at)
    assert (placed.day.couriers.vehicle == "car").mean() == pytest.approx(0.75, abs=0.08)


def test_the_roster_meets_its_target_on_fresh_days_and_replays(tmp_path):
    settings, out = SMALL | {"no_show_rate": 0.1, "decline_rate": 0.1}, tmp_path / "staffed"
    answer = couriergym.staff("town", 0.8, settings, dispatcher="nearest", least_hours=4, out=out)
    assert 0.8 <= answer.on_time.mean < 0.84
    shifts = pd.read_csv(out / "couriers.csv")
    assert (shifts["off_at"] - shifts["on_at"]).between(4 * 60, 8 * 60).all()
    assert pd.read_csv(out / "hours.csv")["couriers"].sum() == answer.courier_hours
    written = couriergym.replay("nearest", out).days[0].day.couriers
    scenario = make_task("Dispatch-v0", **SMALL).scenario
    fresh = [
        dataclasses.replace(scenario.day(9000 + n, 0).day, couriers=written) for n in range(40)
    ]
    replayed = couriergym.replay("nearest", fresh, {"no_show_rate": 0.1, "decline_rate": 0.1})
    assert replayed.mean("share_within_promise") == pytest.approx(0.81, abs=0.04)
    assert (out / "staffing.png").stat().st_size > 5000


def test_the_command_staffs_a_recorded_day_past_midnight_and_repeats(tmp_path, capsys):
    placed = pd.Timestamp("2024-07-29 22:00") + pd.to_timedelta(np.arange(90) * 2, "min")
    places = {
        "restaurant_x": 0,
        "restaurant_y": 0,
        "customer_x": np.arange(90) * 20,
        "customer_y": 9,
    }
    log = pd.DataFrame({"order_id": range(90), "placed_at": placed, **places})
    log.to_csv(tmp_path / "orders.csv", index=False)
    command = ["staff", str(tmp_path / "orders.csv"), "--dispatcher", "nearest"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "00:00 +1d" in printed and "exactly as recorded" in printed and "15 an hour" in printed
    assert pd.read_csv(tmp_path / "out/couriers.csv")["on_at"].min() == "2024-07-29 22:00:00"
    assert main(command) == 0 and printed.startswith(capsys.readouterr().out)


def test_promises_that_come_before_the_food_are_named(tmp_path):
    day = town(target_click_to_door=90 * MINUTE)
    promised_at = np.where(np.arange(200) % 4, day.orders.promised_at, day.orders.placed_at)
    day = dataclasses.replace(day, orders=dataclasses.replace(day.orders, promised_at=promised_at))
    with pytest.raises(Unreachable, match=r"at most 75\.0% .* 25\.0% are promised before their"):
        couriergym.staff(day, dispatcher="nearest", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_target_that_delays_put_out_of_reach_is_refused_with_the_best_share():
    with pytest.raises(Unreachable, match="no fleet that was tried") as refusal:
        couriergym.staff("town", 0.85, SMALL | {"travel_noise": 2}, dispatcher="nearest")
    assert 0.3 < refusal.value.best < 0.85


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"on_time": 90}, "a share such as 0.9"),
        ({"least_hours": 0}, "least_hours"),
        ({"least_hours": 4, "most_hours": 3}, "most_hours"),
        ({"dispatcher": "recorded"}, "no such record"),
        ({"dispatcher": "rule"}, "cannot play here"),
        ({"settings": {"scenario": "grid"}}, "twice"),
    ],
)
def test_bad_arguments_are_named(bad, message):
    with pytest.raises(InputError, match=message):
        couriergym.staff("town", **bad)
