import csv
import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from couriergym.data.days import open_day
from couriergym.data.order_log import write_order_log
from couriergym.data.street_maps import open_streets
from couriergym.errors import InputError
from couriergym.world.day import Legs, Outcome
from couriergym.world.streets import unproject

ORDERS = {
    "order_id": ["a", "b", "c"],
    "placed_at": ["18:00", "23:50", "00:20"],
    "ready_at": ["18:10", "00:05", "00:30"],
    "restaurant_id": ["p", "q", "p"],
    "restaurant_lat": [60.17, 60.18, 60.17],
    "restaurant_lon": [24.94, 24.95, 24.94],
    "customer_lat": [60.18, 60.16, 60.17],
    "customer_lon": [24.94, 24.93, 24.96],
    "tip": ["$3.50", "", "0"],
}
SHIFTS = {
    "courier_id": ["x", "y"],
    "on_at": ["17:00", "22:00"],
    "off_at": ["21:00", "02:00"],
    "start_lat": [60.17, 60.17],
    "start_lon": [24.94, 24.95],
}
# Minutes after midnight.
TIMES = {
    "placed_at": [1080, 1430, 1460],
    "ready_at": [1090, 1445, 1470],
    "on_at": [1020, 1320],
    "off_at": [1260, 1560],
}
ON_A_PLANE = {name: None for name in ORDERS | SHIFTS if name.endswith(("lat", "lon"))} | {
    "restaurant_x": [0, 900, 0],
    "restaurant_y": [0, 0, 0],
    "customer_x": [300, 0, 10],
    "customer_y": [400, 0, 10],
}


def stamped(pattern, names=TIMES, midnight="2024-07-29"):
    start = pd.Timestamp(midnight)
    return {n: list((start + pd.to_timedelta(TIMES[n], "min")).strftime(pattern)) for n in names}


def scaled(factor, offset=0):
    return {name: [value * factor + offset for value in TIMES[name]] for name in TIMES}


ISO = stamped("%Y-%m-%d %H:%M")


@pytest.fixture
def read(tmp_path):
    def read(changes=None, **settings):
        columns = {k: v for k, v in (ORDERS | SHIFTS | (changes or {})).items() if v is not None}
        for name, rows in (("orders", 3), ("couriers", 2)):
            table = pd.DataFrame({k: v for k, v in columns.items() if len(v) == rows})
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        return open_day(tmp_path, **settings)

    return read


def minutes(day):
    columns = vars(day.orders) | vars(day.couriers)
    return {name: list(columns[name] / 60) for name in TIMES}


def first_order_delivered(day):
    times = [[day.orders.ready_at[0] + delay, np.nan, np.nan] for delay in (0, 61, 200, 900)]
    return Outcome([1, -1, -1], *times, Legs([], [], [], [], []))


def test_a_night_of_clock_times(read):
    day = read({"remark": ["", "", "ring"]})
    assert minutes(day) == TIMES and day.start == datetime.time()
    assert list(day.orders.tip) == [3.5, 0, 0]
    assert list(day.restaurants.ids[day.orders.restaurant]) == ["p", "q", "p"]
    assert day.orders.xy[0] - day.restaurants.xy[0] == pytest.approx([0, 1112], abs=1)
    assert "orders.csv: 1 row(s), first at line 4, belong to the night after the day." in day.notes
    assert "orders.csv: not used: remark." in day.notes


SPELLINGS = [
    ({}, {}),
    (ISO, {}),
    (stamped("%I:%M %p"), {}),
    (stamped("%Y-%m-%dT%H:%M:%S+03:00"), {}),
    (stamped("%d/%m/%Y %H:%M", midnight="2024-07-12"), {}),
    (stamped("%d/%m/%Y %H:%M", midnight="2024-02-01"), {"day_first": True}),
    (stamped("%Y-%m-%d %H:%M", ["placed_at"]), {}),
    (stamped("%Y-%m-%d %H:%M", ["on_at"]), {}),
    (stamped("%Y-%m-%d %H:%M", ["placed_at", "on_at"]), {}),
    ({"date": ["2024-07-29", "2024-07-29", "2024-07-30"]}, {}),
    ({"placed_at": ["18:00", "23:50", "24:20"]}, {}),
    (scaled(1), {}),
    (scaled(60), {"time_unit": "seconds"}),
    (scaled(1 / 1440, 45_502), {"time_unit": "days"}),
    (scaled(1 / 1440, 45_502), {}),
    (scaled(1 / 1440, 45_502) | {"on_at": SHIFTS["on_at"], "off_at": SHIFTS["off_at"]}, {}),
    ({"date": [45_502, 45_502, 45_503]}, {}),
    (scaled(60, 1_722_211_200), {}),
    (scaled(60_000, 1_722_200_400_000), {"time_zone": "Europe/Helsinki"}),
    (
        stamped("%Y-%m-%d %H:%MZ", ["placed_at", "ready_at"], "2024-07-28 21:00"),
        {"time_zone": "Europe/Helsinki"},
    ),
    (
        stamped("%Y-%m-%d %H:%MZ", ["placed_at"], "2024-07-28 14:00"),
        {"time_zone": "Australia/Brisbane"},
    ),
    (
        stamped("%Y-%m-%d %H:%MZ", ["placed_at"], "2024-07-29 10:00"),
        {"time_zone": "Pacific/Honolulu"},
    ),
    (ON_A_PLANE, {}),
]


@pytest.mark.parametrize(("changes", "settings"), SPELLINGS)
def test_every_spelling_gives_the_same_day_and_survives_writing(read, tmp_path, changes, settings):
    day = read(changes, capacity=2, **settings)
    assert minutes(day) == TIMES
    write_order_log(day, first_order_delivered(day), tmp_path / "out")
    again = open_day(tmp_path / "out")
    assert (minutes(again), again.start, again.terms) == (TIMES, day.start, day.terms)
    for part in ("orders", "couriers", "restaurants"):
        assert list(getattr(again, part).ids) == list(getattr(day, part).ids)
        np.testing.assert_allclose(getattr(again, part).xy, getattr(day, part).xy, atol=0.01)


def test_breakfast_and_dinner_are_one_day(read):
    shifts = {"on_at": ["06:00", "21:00"], "off_at": ["08:00", "23:00"]}
    day = read(shifts | {"placed_at": ["21:30", "06:30", "07:00"], "ready_at": None})
    assert list(day.orders.ids) == ["b", "c", "a"]
    assert minutes(day)["placed_at"] == minutes(day)["ready_at"] == [390, 420, 1290]
    assert any("3 row(s), first at line 2, have no ready time" in note for note in day.notes)


def test_a_night_when_the_clocks_change(read):
    night = stamped("%Y-%m-%d %H:%M", midnight="2024-03-30")
    night["off_at"][1] = "2024-03-31 05:00"
    assert minutes(read(night, time_zone="Europe/Helsinki"))["off_at"][1] == 28 * 60


def test_ready_times_are_mended_or_derived(read):
    day = read({"ready_at": ["17:55", "", ""], "prep_minutes": [1, 12.5, ""]})
    assert minutes(day)["ready_at"] == [1080, 1442.5, 1460]
    assert any("line 2, were ready before they were ordered" in note for note in day.notes)


def test_restaurants_without_ids_or_with_branches(read):
    places = ["at 60.17000 24.94000", "at 60.18000 24.95000"]
    assert list(read({"restaurant_id": None}).restaurants.ids) == places
    assert list(read({"restaurant_id": ["r1", "", "r1"]}).restaurants.ids) == ["r1", places[1]]
    assert list(read({"restaurant_id": ["p"] * 3}).restaurants.ids) == ["p", "p (2)"]
    assert len(read({"restaurant_lat": [60.17, 60.18, 60.1701]}).restaurants) == 2


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"customer_lat": [60.18, 24.93, 60.17], "customer_lon": [24.94, 60.16, 24.96]}, "swapped"),
        ({"restaurant_lat": [0, 60.18, 60.17], "restaurant_lon": [0, 24.95, 24.94]}, "other rows"),
    ],
)
def test_strays_with_one_meaning_are_mended(read, changes, note):
    clean, day = read(), read(changes)
    np.testing.assert_allclose(
        day.orders.xy - day.restaurants.xy[0], clean.orders.xy - clean.restaurants.xy[0], atol=1
    )
    assert any(note in sentence for sentence in day.notes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"customer_lat": [60.18, 0, 60.17], "customer_lon": [24.94, 0, 24.96]}, "line 3.*100 km"),
        ({"customer_lat": [60.18, 60.16, -60.17]}, "line 4.*100 km"),
        ({"restaurant_lon": [24.94, 2.495, 24.94]}, "line 3.*100 km"),
        ({"start_lon": [24.94, 0]}, "couriers.csv, line 3.*100 km"),
        ({"customer_lon": [24.94, "", 24.96]}, "line 3, column 'customer_lon'.*blank"),
        ({"customer_lat": None}, "no column 'customer_lat'"),
        ({"order_id": ["a", "b", "a"]}, "line 4.*earlier, different row"),
        ({"tip": [1, -1, 0]}, "line 3.*less than 0"),
        ({"courier_id": ["x", "x"], "off_at": ["23:00", "02:00"]}, "line 3.*another shift"),
        ({"off_at": ["16:00", "02:00"]}, "line 2.*before the shift begins"),
        ({"ready_at": [10, 15, 10]}, "plain number, but other times are not"),
        ({"ready_at": ["11:10", "17:05", "17:30"]}, "another zone"),
        ({"promised_at": ["18:40", "23:00", ""]}, "line 3.*before the order is placed"),
        (scaled(60), "Set time_unit"),
        (scaled(1 / 60), "Set time_unit"),
        (stamped("%d/%m/%Y %H:%M", midnight="2024-02-01"), "Set day_first"),
        (stamped("%Y-%m-%d %H:%MZ", ["placed_at", "ready_at"]), "Set time_zone"),
        (stamped("%Y-%m-%d", ["placed_at"]), "no time of day"),
        (ISO | {"on_at": ["2014-07-29 17:00", ISO["on_at"][1]]}, "line 2.*longer than 366 days"),
        (ISO | {"on_at": ["0001-01-01 00:00", ISO["on_at"][1]]}, "line 2.*not in the years"),
        ({"placed_at": [*ISO["placed_at"][:2], "2024-08-02 10:00"]}, "more than a day"),
    ],
)
def test_what_has_no_one_meaning_is_refused_by_row(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(changes)


def test_columns_are_mapped_in_either_file(read):
    theirs = {"placed_at": None, "Bestellt": ORDERS["placed_at"], "on_at": None}
    theirs["Von"] = SHIFTS["on_at"]
    assert minutes(read(theirs, columns={"placed_at": "Bestellt", "on_at": "Von"})) == TIMES
    with pytest.raises(InputError, match="did you mean 'placed_at'"):
        read(columns={"placed_on": "x"})


def test_parquet(read, tmp_path):
    read(ISO)
    frame = pd.read_csv(tmp_path / "orders.csv", parse_dates=["placed_at", "ready_at"])
    frame.to_parquet(tmp_path / "orders.parquet")
    with pytest.raises(InputError, match="Keep one"):
        open_day(tmp_path)
    (tmp_path / "orders.csv").unlink()
    assert minutes(open_day(tmp_path)) == TIMES


def test_places_share_a_street_maps_plane_and_must_lie_on_it(read):
    streets = replace(open_streets("generated"), origin=(60.17, 24.94))
    lat, lon = unproject(streets.xy[:3], streets.origin)
    changes = {"restaurant_lat": lat, "restaurant_lon": lon, "start_lat": None, "start_lon": None}
    changes |= {"customer_lat": lat, "customer_lon": lon}
    np.testing.assert_allclose(read(changes, streets=streets).orders.xy, streets.xy[:3], atol=1e-3)
    with pytest.raises(InputError, match=r"line 4.*from the map's streets"):
        read(changes | {"customer_lat": [*lat[:2], 60.5]}, streets=streets)
    with pytest.raises(InputError, match="no place on Earth"):
        read(streets=replace(streets, origin=None))


def test_the_log_keeps_undelivered_orders_and_awkward_ids(read, tmp_path):
    day, ids = read(ISO), ["=1+1", "'=x", 'a,"b"\n007']
    day = replace(day, orders=replace(day.orders, ids=ids))
    write_order_log(day, first_order_delivered(day), tmp_path / "out")
    with (tmp_path / "out" / "orders.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["order_id"] for row in rows] == ["'=1+1", "''=x", ids[2]]
    assert [row["courier_id"] for row in rows] == ["y", "", ""]
    assert [row["delivered_at"] for row in rows] == ["2024-07-29 18:25:00", "", ""]
    assert list(open_day(tmp_path / "out").orders.ids) == ids
    with pytest.raises(InputError, match="File exists"):
        write_order_log(day, first_order_delivered(day), tmp_path)
