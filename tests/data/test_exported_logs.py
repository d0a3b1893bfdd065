"""Units, zones and statuses as tills, databases and platforms export them."""

import numpy as np
import pytest

from couriergym.data.days import open_day
from couriergym.data.district import open_district
from couriergym.data.street_maps import open_streets
from couriergym.data.survey import open_survey
from couriergym.errors import InputError
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.log import read_log

PLACES, TRIP = "store_lat,store_lng,consumer_lat,consumer_lng", "52.5,13.4,52.51,13.4"


@pytest.fixture
def write(tmp_path):
    def write(header, *rows, couriers=None):
        lines = [f"{header},{PLACES}", *(f"{row},{TRIP}" for row in rows)]
        (tmp_path / "orders.csv").write_text("\n".join(lines), encoding="utf-8")
        if couriers:
            (tmp_path / "couriers.csv").write_text(couriers)
        return tmp_path

    return write


def noted(source, words):
    return any(words in note for note in source.notes)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("prep_time_seconds", "900"),
        ("cookSecs", "900"),
        ("Cooking (h)", "0.25"),
        ("Cooking (s)", "15 min"),
        ("Prep time", "00:15:00"),
        ("Prep time", "0 days 00:15:00"),
        ("Time at the cook's", "15"),
    ],
)
def test_a_duration_is_in_the_unit_that_its_file_gives(write, heading, cell):
    day = open_day(write(f"placed_at,{heading}", f"12:00,{cell}"), {"prep_minutes": heading})
    assert day.orders.ready_at - day.orders.placed_at == [900]


def test_a_forecast_reads_seconds_as_such(write):
    folder = write("placed_at,delivery_seconds", "2024-07-29 12:00,1500")
    assert read_log(folder, COLUMNS)["minutes"].tolist() == [25]


def test_seconds_with_no_unit_are_not_taken_for_orders_placed_ahead(write):
    folder = write("placed_at,prep_time", "06:00,900", "06:05,600")
    with pytest.raises(InputError, match='for a duration, --column prep_minutes="prep_time"'):
        open_day(folder)
    with pytest.raises(InputError, match="End its heading with its unit"):
        open_day(folder, {"prep_minutes": "prep_time"})


def test_tips_in_cents_and_an_accountants_nothing(write):
    day = open_day(write("placed_at,tip_cents", "12:00,350", "12:01,$ -"), {"tip": "tip_cents"})
    assert day.orders.tip.tolist() == [3.5, 0]


def test_utc_in_a_heading_is_not_taken_for_the_shifts_local_time(write):
    shifts = "courier_id,shift_start_local,shift_end_local\na,2024-07-29 11:30,2024-07-29 15:00\n"
    folder = write("created_at_utc", "2024-07-29 10:00", couriers=shifts)
    with pytest.raises(InputError, match="Set time_zone"):
        open_day(folder)
    day = open_day(folder, time_zone="Europe/Berlin")
    assert (day.orders.placed_at[0], day.couriers.on_at[0]) == (12 * 3600, 11.5 * 3600)


@pytest.mark.parametrize(
    "never", ["0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "1970-01-01 00:00:00"]
)
def test_a_databases_zero_is_no_time(write, never):
    rows = [f"2024-07-29 12:00,{status},{never}" for status in ("done", "cancelled")]
    day = open_day(write("placed_at,status,cancelled_at", *rows))
    assert np.isnan(day.orders.cancelled_at).tolist() == [True]
    assert noted(day, "left out 1 row(s) that were cancelled")


@pytest.mark.parametrize(
    ("header", "row"), [("placed_at", "29.7.2024 17.30"), ("Date,Time", "2024-07-29,5:30 PM")]
)
def test_times_as_tills_write_them(write, header, row):
    assert open_day(write(header, row)).orders.placed_at == [17.5 * 3600]


@pytest.mark.parametrize(
    ("heading", "cell", "ours"),
    [("outcome", "Cancelled", "status"), ("cancelled_by_customer", "true", "cancelled")],
)
def test_a_cancellation_under_another_heading_is_not_delivered(write, heading, cell, ours):
    folder = write(f"placed_at,{heading}", "12:00,", f"12:05,{cell}")
    with pytest.raises(InputError, match=f"no column '{ours}', but '{heading}'"):
        open_day(folder)
    assert len(open_day(folder, {ours: heading}).orders) == 1


def test_the_statuses_that_are_played_are_listed(write):
    day = open_day(write("placed_at,status", "12:00,Done", "12:01,Anulado", "12:02,Refunded"))
    assert len(day.orders) == 2
    assert noted(day, "played: 'Done', 'Refunded'")


def test_an_order_with_a_row_for_each_item_counts_once(write):
    day = open_day(write("order_id,placed_at,item", "1,12:00,Pie", "1,12:00,Tea", "2,12:00,Pie"))
    assert day.orders.ids.tolist() == ["1", "2"]
    assert noted(day, "each of its items: line 3")


def test_shifts_that_nobody_worked_are_left_out(write):
    rows = [f"{state},11:00,15:00,{state}" for state in ("DONE", "NO_SHOW", "Cancelled")]
    shifts = "\n".join(["courier_id,on_at,off_at,shift_state", *rows])
    day = open_day(write("placed_at", "12:00", couriers=shifts))
    assert day.couriers.ids.tolist() == ["DONE"]
    assert noted(day, "nobody worked: line 3, 4")


def test_vehicles_under_another_heading_are_not_ignored(write):
    folder = write("placed_at", "12:00", couriers="on_at,off_at,rides\n11:00,15:00,Bike\n")
    with pytest.raises(InputError, match="no column 'vehicle', but 'rides'"):
        open_day(folder)


def test_millionths_of_a_degree_are_read_and_ten_millionths_are_not_mistaken(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(f"placed_at,{PLACES}\n12:00,45900000,174500000,45910000,174500000\n")
    day = open_day(path)
    assert np.hypot(*(day.orders.xy - day.restaurants.xy)[0]) == pytest.approx(1112, abs=2)
    path.write_text(f"placed_at,{PLACES}\n12:00,65000000,34000000,65200000,34000000\n")
    with pytest.raises(InputError, match="not in degrees"):
        open_day(path)


@pytest.mark.parametrize("name", [b"Caf\x81\x8d\x90", b"Caf\xe9"])
def test_bytes_that_are_no_characters_are_not_replaced(tmp_path, name):
    content = f"\ufeffplaced_at,{PLACES},restaurant\n12:00,{TRIP},".encode() + name
    (tmp_path / "orders.csv").write_bytes(content)
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        open_day(tmp_path)


def test_an_edges_bare_time_stays_in_its_headings_unit(tmp_path):
    (tmp_path / "e.csv").write_text("from,to,hours\na,b,0.1\nb,a,12 min\n")
    assert open_streets(tmp_path / "e.csv").seconds.tolist() == [360, 720]


def test_a_survey_and_a_district_say_what_they_did_not_use(tmp_path):
    (tmp_path / "survey.csv").write_text("minutes,tip,age\n20,2,31\n30,,45\n")
    (tmp_path / "e.csv").write_text("from,to,metres\na,b,500\nb,a,500\n")
    (tmp_path / "places.csv").write_text("junction,sales,population,rent\na,5,0,1\nb,0,9,2\n")
    survey = open_survey(tmp_path / "survey.csv")
    assert noted(survey, "not used: age")
    assert noted(survey, "count as tipping nothing")
    assert noted(open_district(tmp_path / "e.csv", tmp_path / "places.csv"), "not used: rent")


def test_of_two_spellings_of_a_heading_our_own_is_read(tmp_path):
    rows = "source,target,length_m,one_way,oneway\n1,2,50,2,NO\n2,3,50,0,UNKNOWN\n3,1,50,1,YES\n"
    (tmp_path / "ways.csv").write_text(rows)
    streets = open_streets(tmp_path / "ways.csv")
    assert len(streets.tail) == 5
    assert noted(streets, "not used: one_way")
