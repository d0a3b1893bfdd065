"""Logs as platforms export them: nothing is made up, dropped on a guess or refused needlessly."""

import datetime
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from couriergym.data.days import open_day, open_days
from couriergym.data.order_log import write_order_log
from couriergym.errors import InputError
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.world.day import Legs, Outcome

PLACES = {"pickup_lat": 52.5, "pickup_lng": 13.4, "dropoff_lat": 52.51, "dropoff_lng": 13.4}
ALL_DAY = "courier_id,on_at,off_at\nc1,06:00,23:00\n"


@pytest.fixture
def write(tmp_path):
    def write(couriers=None, name="orders.csv", **columns):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        pd.DataFrame(columns).assign(
            **{n: v for n, v in PLACES.items() if n not in columns}
        ).to_csv(folder / name, index=False)
        if couriers:
            (folder / "couriers.csv").write_text(couriers, encoding="utf-8")
        return folder

    return write


def waits(day, column):
    return ((getattr(day.orders, column) - day.orders.placed_at) / 60).tolist()


def noted(day, words):
    return any(words in note for note in day.notes)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Expected Drop-off Time", "12:15"),
        ("deliver_by", "12:15"),
        ("ETA", "12:15"),
        ("ESTIMATED_DELIVERY_MINUTES", 15),
        ("Promised (min)", "15 min"),
        ("sla_minutes", "0.25 h"),
    ],
)
def test_a_promise_is_found_under_its_usual_headings(write, heading, cell):
    assert waits(open_day(write(placed_at=["12:00"], **{heading: cell})), "promised_at") == [15]


@pytest.mark.parametrize(
    ("heading", "ours"),
    [("guaranteedDropTime", "promised_at"), ("kitchen_done", "ready_at"), ("Tip (net)", "tip")],
)
def test_no_default_replaces_a_column_that_could_be_it(write, heading, ours):
    folder = write(placed_at=["12:00"], **{heading: "2" if ours == "tip" else "12:15"})
    with pytest.raises(InputError) as refusal:
        open_day(folder)
    assert f"no column '{ours}', but '{heading}'" in str(refusal.value)
    assert not noted(open_day(folder, {ours: heading}), "not used")
    assert noted(open_day(folder, {ours: ""}), f"not used: {heading}")


def test_columns_that_only_share_a_word_with_ours_are_just_listed(write):
    others = dict.fromkeys(["created_by", "amount_due", "estimated_distance", "prepaid"], 1)
    assert noted(open_day(write(placed_at=["12:00"], **others)), ", ".join(others))


def test_a_refusal_names_all_that_is_missing_and_counts_every_bad_row(write):
    folder = write("courier_id,on_at\nc1,06:00\n", tip=[1])
    with pytest.raises(InputError, match=r"no column 'placed_at'.*no column 'off_at'"):
        open_day(folder)
    with pytest.raises(InputError, match="2 more row"):
        open_day(write(placed_at=[f"2024-02-{day} 12:00" for day in (28, 30, 31, 32)]))


@pytest.mark.parametrize("name", ["Suma", "Summe", "Mean", "Razem"])
def test_a_courier_is_no_row_of_totals(write, name):
    shifts = "courier_id,on_at,off_at,lat,lon\nA,600,700,52.5,13.4\nB,610,710,52.5,13.4\n"
    shifts += f"{name},900,1100,,"
    assert open_day(write(shifts, placed_at=[720])).couriers.ids[-1] == name


def test_two_digit_years_are_read_by_what_the_dates_show(write):
    def dates(*cells, **options):
        return [
            str(d.start.date())
            for d in open_days(write(placed_at=[f"{c} 12:00" for c in cells]), **options)
        ]

    assert (
        dates("24/07/29", "24/07/31")
        == dates("29/07/24", "31/07/24")
        == ["2024-07-29", "2024-07-31"]
    )
    with pytest.raises(InputError, match="the day or the year first"):
        dates("15/07/24")
    assert dates("15/07/24", day_first=True) == ["2024-07-15"]


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        (None, "2024-01-15 00:00:00"),
        ("Asia/Manila", "2024-01-15 00:00:00+08:00"),
        ("America/Los_Angeles", "2024-01-15 00:00:00-08:00"),
    ],
)
def test_a_zone_name_with_two_meanings_keeps_the_local_hour(write, zone, start):
    day = open_day(write(placed_at=["2024-01-15 12:00 PST"]), time_zone=zone)
    assert (str(day.start), day.orders.placed_at[0] / 3_600) == (start, 12)


@pytest.mark.parametrize(
    ("placed", "ready"), [("03-31 01:55", "03-31 03:05"), ("10-27 02:55", "10-27 02:05")]
)
def test_a_change_of_the_clocks_is_never_passed_in_silence(write, placed, ready):
    folder = write(placed_at=[f"2024-{placed}"], ready_at=[f"2024-{ready}"])
    with pytest.raises(InputError, match=r"change their clocks\. Set time_zone"):
        open_day(folder)
    if placed.startswith("03"):
        assert waits(open_day(folder, time_zone="Europe/Berlin"), "ready_at") == [10]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("count", "again"), [(3, slice(None)), (1_200, slice(500, 530))])
def test_rows_that_were_pasted_again_count_once(write, has_ids, count, again):
    numbers = np.append(np.arange(count), np.arange(count)[again])
    times = pd.Timestamp("2024-07-29 10:00") + pd.to_timedelta(numbers * 20, "s")
    folder = write(placed_at=times, **({"order_id": numbers} if has_ids else {}))
    day = open_day(folder)
    assert len(day.orders) == len(read_log(folder, COLUMNS)) == count
    assert noted(day, f"left out {len(numbers) - count} row(s) that repeat")


def test_two_like_orders_with_no_ids_are_two(write):
    assert len(open_day(write(placed_at=["12:00", "12:00", "12:30", "13:00"])).orders) == 4


def test_cancelled_orders_are_cancelled_or_listed(write):
    folder = write(
        placed_at=["12:00", "12:10", "12:20"],
        order_status=["Delivered", "CANCELED", "cancelled by customer"],
        cancel_time=["", "12:16", ""],
        delivered_at=["12:30", "12:16", "12:25"],
    )
    day = open_day(folder)
    np.testing.assert_equal(waits(day, "cancelled_at"), [np.nan, 6])
    assert noted(day, "1 row(s) that were cancelled at no given time: line 4")
    assert np.isnan(read_log(folder, COLUMNS)["delivered_at"]).tolist() == [False, True, True]


def test_an_order_placed_ahead_is_released_in_time_for_its_promise(write):
    folder = write(ALL_DAY, placed_at=["07:00", "12:00"], promised_at=["21:00", "12:45"])
    orders = open_day(folder).orders
    assert (orders.placed_at / 60).tolist() == [720, 21 * 60 - 40]
    np.testing.assert_equal(orders.ordered_at / 60, [np.nan, 420])


def test_unusable_rows_are_left_out_only_when_asked(write):
    times = [f"12:{minute:02}" for minute in range(20)]
    times[3], times[7], lat = "soon", "12:99", [52.51] * 19 + [5.251]
    folder = write(placed_at=times, dropoff_lat=lat)
    with pytest.raises(InputError, match=r"line 5.*set skip_bad_rows"):
        open_day(folder)
    day = open_day(folder, skip_bad_rows=True)
    assert len(day.orders) == 17 and all(noted(day, f": line {n}.") for n in (5, 9, 21))
    with pytest.raises(InputError, match="too many rows to leave out"):
        open_day(write(placed_at=["12:00", "12:01", "x:", "y:"]), skip_bad_rows=True)
    assert len(read_log(folder, ["placed_at", "minutes"], Reading(skip_bad_rows=True))) == 19


def test_a_bad_cell_in_a_column_that_a_replay_can_do_without_is_blank(write):
    day = open_day(write(placed_at=["12:00", "12:10"], delivered_at=["12:30", "nc"]))
    np.testing.assert_equal(day.history.delivered_at / 60, [750, np.nan])
    assert noted(day, "'nc'")


def test_a_spreadsheets_times_past_midnight(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "orders.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "h:mm"})
        sheet.write_row("A1", ["placed_at", "ready_at", *PLACES])
        for row, minutes in enumerate([(1_425, 1_440), (1_430, 1_460), (1_450, 1_465)], 1):
            sheet.write_row(row, 0, np.divide(minutes, 1_440).tolist(), clock)
            sheet.write_row(row, 2, PLACES.values())
    day = open_day(tmp_path)
    assert (day.orders.placed_at / 60).tolist() == [1_425, 1_430, 1_450]
    assert waits(day, "ready_at") == [15, 30, 15]


def test_days_of_the_month_part_by_weekday_and_pass_a_months_end(write):
    columns = {
        "Placement - Day of Month": [30, 9, 9],
        "Placement - Weekday (Mo = 1)": [2, 5, 1],
        "Placement - Time": ["11:50:00 PM", "9:00:00 AM", "9:30:00 AM"],
        "delivered_at": ["01 00:20", "09 09:25", "09 10:10"],
    }
    folder = write(name="trips.csv", **columns)
    days = {day.name: day for day in open_days(folder)}
    taken = {n: (d.history.delivered_at - d.orders.placed_at)[0] / 60 for n, d in days.items()}
    assert taken == {"trips day 30 Tue": 30, "trips day 9 Fri": 25, "trips day 9 Mon": 40}
    log = read_log(folder, COLUMNS)
    assert log.at is None and log["weekday"].tolist() == [1, 4, 0]


def test_shifts_are_inferred_from_ids_with_what_is_known_of_each_courier(write):
    folder = write(
        "rider_id,vehicle_type,speed,max_load\na,Motorbike,6,3\nb,Tuk-tuk,5,2\n",
        placed_at=["11:00", "11:30", "18:00", "12:00"],
        total_delivery_minutes=[30, 30, 30, 20],
        rider_id=["a", "a", "a", "b"],
    )
    couriers = open_day(folder).couriers
    assert couriers.ids.tolist() == ["a", "b", "a"]
    assert (couriers.on_at / 60).tolist() == [660, 720, 1_080]
    assert (couriers.off_at / 60).tolist() == [730, 750, 1_120]
    assert couriers.vehicle.tolist() == ["motorcycle", "tuk-tuk", "motorcycle"]
    assert couriers.speed_kmh.tolist() == [21.6, 18, 21.6]
    assert couriers.capacity.tolist() == [3, 2, 3]


def test_a_speed_that_could_be_a_walkers_needs_its_unit(write):
    folder = write("courier_id,on_at,off_at,speed\nc1,06:00,23:00,5\n", placed_at=["12:00"])
    with pytest.raises(InputError, match="has no unit"):
        open_day(folder)
    assert open_day(folder, {"speed_kmh": "speed"}).couriers.speed_kmh == 5


def test_a_fleet_is_sized_to_each_hours_orders(write):
    times = [f"12:{minute:02}" for minute in range(40)] + ["19:00"]
    couriers = open_day(write(placed_at=times)).couriers
    on_at_hour = [
        ((couriers.on_at <= h * 3_600) & (couriers.off_at > h * 3_600)).sum()
        for h in (12.5, 16, 19.5)
    ]
    assert on_at_hour == [20, 0, 1]  # 40 orders of 21.5 minutes, in 45 minutes of each courier


def test_later_orders_do_not_move_a_starting_place(write):
    def starts(later_lat):
        shifts = "on_at,off_at\n" + "".join(f"12:{n},20:00\n" for n in range(10, 20))
        times, lat = ["12:00", "12:05", *(f"13:{n}" for n in range(10, 15))], [52.5, 52.52]
        day = open_day(write(shifts, placed_at=times, pickup_lat=lat + [later_lat] * 5))
        return (day.couriers.xy - day.restaurants.xy[0]).round(-1)

    np.testing.assert_array_equal(starts(52.4), starts(52.6))


def test_dates_part_where_the_log_is_quiet(write):
    times = [f"2024-07-{d} {h}:20" for d, h in ((29, 18), (29, 23), (30, 0), (30, 19), (31, 12))]
    days = open_days(write(name="week.csv", placed_at=times) / "week.csv")
    assert [(day.start.day, len(day.orders)) for day in days] == [(29, 3), (30, 1), (31, 1)]
    assert days[0].start.time() == datetime.time() and days[0].name == "week 2024-07-29"


def test_a_folder_of_written_days_keeps_every_column(write, tmp_path):
    shifts = "courier_id,on_at,off_at,vehicle,speed_mph,capacity\nc1,06:00,23:00,Car,20,6\n"
    times = {"placed_at": ["07:00", "12:00"], "promised_at": ["21:00", "12:45"]}
    times |= {"estimated_ready_time": ["20:30", "12:20"], "cancelled_at": ["", "12:05"]}
    day = open_day(write(shifts, **times))
    nothing = Outcome([-1, -1], *np.full((4, 2), np.nan), Legs([], [], [], [], []))
    for name in "day-10", "day-2":
        write_order_log(day, nothing, tmp_path / "out" / name)
    (tmp_path / "out" / "summary.csv").write_text("day,orders\n")
    days = open_days(tmp_path / "out")
    assert [each.name for each in days] == ["day-2", "day-10"] and days[0].is_log
    for part in "orders", "couriers":
        for name, column in vars(getattr(day, part)).items():
            if name != "xy":
                np.testing.assert_array_equal(getattr(getattr(days[0], part), name), column, name)


def test_restaurants_have_one_name_in_days_and_forecasts(write):
    named = write(placed_at=["12:00", "12:10"], restaurant=["Taco Town", "taco  town"])
    for folder in named, write(placed_at=["12:00", "12:10"]):
        (name,) = open_day(folder).restaurants.ids
        assert read_log(folder, COLUMNS)["restaurant_id"].tolist() == [name, name]


def test_a_forecast_reads_units_rounded_ids_and_the_users_own_estimate(write):
    columns = {"ID": ["A1", "7E+12"], "distance": ["2 km", "500 m"], "ETA (min)": [30, 35]}
    log = read_log(write(**columns, **{"Time_taken(min)": ["(min) 24", "0.5 h"]}), COLUMNS)
    assert log["minutes"].tolist() == [24, 30] and log["distance"].tolist() == [2, 0.5]
    assert log["estimated_minutes"].tolist() == [30, 35] and noted(log, "rounded")


def test_real_days_open_as_published(shared_data):
    rappi = open_days(shared_data / "rappi-days")
    assert [len(day.orders) for day in rappi] == [7_367, 7_357, 2_407, 4_389, 1_376]
    assert not any(noted(day, "no promise") or noted(day, "night after") for day in rappi)
    (eleme,) = open_days(shared_data / "eleme-day", time_zone="Asia/Shanghai")
    assert (len(eleme.orders), len(set(eleme.couriers.ids)), eleme.start.day) == (7_111, 665, 1)
    assert np.median(eleme.couriers.speed_kmh) == pytest.approx(16.5, abs=0.3)
    sendy = read_log(shared_data / "sendy-trips", COLUMNS)
    published = pd.read_csv(shared_data / "sendy-trips" / "Train.csv").iloc[:, -1]
    assert (sendy["delivered_at"] - sendy["picked_up_at"] == published).all()
