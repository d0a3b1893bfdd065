"""The path that all forecasts share: reading, splitting, scoring and saving."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from couriergym.errors import InputError
from couriergym.forecast.arguments import as_texts
from couriergym.forecast.extra import require
from couriergym.forecast.logs.columns import COLUMNS
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.single import read_order
from couriergym.forecast.rolling import MAX_SERIES, Events
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report, rank, score
from couriergym.forecast.splits import TooLittleData, split_rows


@pytest.fixture
def read(tmp_path):
    def read(text, reading=None):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read_log(tmp_path / "log.csv", COLUMNS, reading)

    return read


def test_clock_times_take_their_date_and_words_are_blanks(read):
    log = read(
        "Date;Order Time;Delivered;Items\n29/07/2024;23:50;00:20;1 x pizza\n"
        "30/07/2024;12:00;nc;2 x tea\n30/07/2024;;13:00;soup\n"
    )
    np.testing.assert_array_equal(log["delivered_at"] - log["placed_at"], [1800, np.nan, np.nan])
    np.testing.assert_array_equal(log["weekday"], [0, 1, np.nan])
    assert "items" not in log
    assert all(any(word in note for note in log.notes) for word in ("Items", "line 3", "line 4"))


def test_later_files_are_read_as_the_first_was(read):
    first = read(
        "Made,Rain,Code\n29/07/2024 12:00 +02:00,1,A\n",
        Reading({"placed_at": "Made"}, ["Rain", "Code"]),
    )
    later = read("Made,code\n01/08/2024 10:00 UTC,7\n", first.reading)
    assert (later["hour"][0], later["weekday"][0]) == (12, 3)
    assert later.features.to_dict("list") == {"Code": ["7"]}


def test_a_chosen_heading_stays_chosen_and_amounts_keep_their_unit(read):
    text = "restaurant_id,Branch,distance_km\n1,north,2\n"
    reading = read(text, Reading({"restaurant_id": "Branch"})).reading
    assert read(text, reading)["restaurant_id"].tolist() == ["north"]
    assert "distance" not in read("Branch,distance_miles\nnorth,2\n", reading)


def test_places_stand_in_only_for_what_the_first_file_lacked(read):
    places = "restaurant_x,restaurant_y,customer_x,customer_y", "0,0,3000,4000"
    bare, full = "{}\n{}\n".format(*places), "restaurant_id,distance,{}\nr,9,{}\n".format(*places)
    later = read(full, read(bare).reading)
    assert (later["restaurant_id"][0], later["distance"][0]) == ("at 0 0", 5)
    later = read(bare, read(full).reading)
    assert "distance" not in later and "restaurant_id" not in later
    degrees = "customer_lat,customer_lon\n52.5,13.4\n"
    assert "customer_x" not in read(degrees, read(bare).reading)
    assert "customer_x" not in read(bare, read(degrees).reading)


def test_hours_are_local_through_summer_time(read):
    log = read("placed_at\n2024-10-26 12:00+02:00\n2024-10-28 12:00+01:00\n")
    assert log["hour"].tolist() == [12, 12] and np.diff(log.at) == 49 * 3600
    assert read_order({"placed_at": "2024-12-01 12:00+01:00"}, log.reading)[0]["hour"] == 12


def test_the_order_of_day_and_month_is_remembered(read):
    first = read("date,minutes\n29/07/2024,20\n")
    assert read("date\n01/08/2024\n", first.reading)["weekday"] == 3


def test_an_order_is_placed_its_minutes_before_delivery(read):
    log = read("delivered_at,minutes\n2024-07-30 00:10,40\n")
    assert (log["hour"][0], log["weekday"][0]) == (23.5, 0)


def test_days_of_the_month_are_no_weekdays(read):
    assert read("day\nTues\nSAT\n")["weekday"].tolist() == [1, 5]
    assert "weekday" not in read("day\n1\n7\n19\n")


def test_a_repeated_order_counts_once_but_a_reused_id_is_another(read):
    log = read("id,minutes,items\n1,20,1\n1,20,2\n1,35,1\n,9,1\n,9,1\n").without_repeats()
    assert log["minutes"].tolist() == [20, 35, 9, 9] and "1 row(s) that repeat" in log.notes[-1]


def test_too_many_features_are_refused(read):
    for count, cell in (301, "1"), (51, "a"):
        text = ",".join(f"f{n}" for n in range(count)) + ",minutes\n" + f"{cell}," * count + "9\n"
        with pytest.raises(InputError, match=f"at most {count - 1} features"):
            read(text, Reading(features=["f*"]))


HEADINGS = "id,date,placed_at,delivered_at,minutes,hour,day,subtotal,customer_lat,customer_lon,own"
CELLS = [
    *("", "0", "7", "-3", "1,5", "1.500", "1e999", "1e25", "inf", "nc", "NA", "$4", "=1+1", "٣"),
    *("Mon", "12:30", "24:61", "2024-07-29", "29/07/2024 12:30", "2024-07-29T12:30+02:00"),
    "1722256200",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from(HEADINGS.split(",")),
        st.lists(st.sampled_from(CELLS), min_size=1, max_size=2),
        min_size=1,
        max_size=4,
    )
)
def test_any_cells_are_refused_or_read_the_same_again(tmp_path_factory, columns):
    path, columns = tmp_path_factory.getbasetemp() / "fuzzed.csv", {"id": ["a"]} | columns
    pd.DataFrame({n: (cells * 4)[:4] for n, cells in columns.items()}).to_csv(path, index=False)
    try:
        log = read_log(path, COLUMNS, Reading(features=["own"] * ("own" in columns)))
    except InputError:
        return
    again = read_log(path, COLUMNS, log.reading)
    assert again.rows.equals(log.rows) and again.features.equals(log.features)
    assert not np.isinf(log.rows.select_dtypes("number")).any(axis=None)
    assert not ((log["hour"] < 0) | (log["hour"] >= 24)).any()


def test_a_log_may_span_cities(read):
    log = read(
        "restaurant_lat,restaurant_lon,customer_lat,customer_lon\n"
        "52.5,13.4,52.51,13.4\n-6.2,106.8,-6.2,106.81\n0,0,52.5,13.4\n"
    )
    np.testing.assert_allclose(log["distance"], [1.112, 1.105, np.nan], atol=0.001)


def test_a_column_on_another_clock_is_set_aside(read):
    log = read("placed_at,arrived_at\n2024-07-29 19:00,2024-07-29 12:10\n")
    assert "arrived_at" not in log and "another clock" in log.notes[0]


def test_dates_alone_give_an_order_and_times_of_day_alone_do_not(read):
    assert np.diff(read("date,minutes\n2024-07-30,20\n2024-07-29,30\n").at) == -86_400
    undated = read("placed_at,minutes\n12:30,20\n11:00,30\n")
    assert undated.at is None and undated["hour"].tolist() == [12.5, 11]


def test_a_spreadsheets_day_numbers_are_dates(read):
    dated = read("date,minutes\n2024-07-30,20\n2024-07-29,30\n")
    assert read("date,minutes\n45503,20\n45502,30\n").rows.equals(dated.rows)
    assert read("date,minutes\n45503.75,20\n45502,30\n")["hour"].tolist() == [18, 0]
    assert read("date,minutes\n,20\n,30\n").at is read("date,minutes\n1,20\n2,30\n").at is None


def test_parquets_categories_and_empty_columns_read_as_text_does(read, tmp_path):
    text = "placed_at,delivered_at,ready_at,items\n12:00,12:30,,2\n12:10,cancelled,,3\n"
    expected = read(text).rows
    kinds = dict.fromkeys(("placed_at", "delivered_at", "items"), "category")
    frame = pd.read_csv(tmp_path / "log.csv", dtype=kinds | {"ready_at": "Int64"})
    frame.to_parquet(tmp_path / "log.parquet")
    assert read_log(tmp_path / "log.parquet", COLUMNS).rows.equals(expected)


def test_text_given_in_python_is_spelled_as_in_a_table(read):
    name = "Cafe\u0301\u00a0Noir"
    log = read(f"restaurant_id,minutes\n{name},20\n")
    alone = read_order({"restaurant_id": name}, log.reading)[0]["restaurant_id"]
    assert alone == as_texts("ids", name) == log["restaurant_id"] == "Café Noir"


def test_folders_of_undated_days_follow_one_another(tmp_path):
    for day in (10, 2, 1):
        (tmp_path / f"day-{day}").mkdir()
        (tmp_path / f"day-{day}" / "orders.csv").write_text(f"id,placed_at\no{day},12:00\n")
    log = read_log(tmp_path, COLUMNS)
    assert log["order_id"].tolist() == ["o1", "o2", "o10"]
    assert np.diff(log.at).tolist() == [86_400, 86_400]


def test_features_match_patterns_but_never_hindsight(read):
    text = "minutes,Driver ID,item_1,item_2\n20,c1,0,2\n"
    assert list(read(text, Reading(features=["*"])).features) == ["item_1", "item_2"]
    with pytest.raises(InputError, match=r"Driver ID.*not known when an order is placed"):
        read(text, Reading(features=["driver_id"]))
    with pytest.raises(InputError, match="no column 'rain'"):
        read(text, Reading(features=["rain"]))


def test_a_feature_is_the_heading_as_typed_before_any_like_it(read):
    log = read("minutes,Offer,Offer $\n20,1,9.5\n", Reading(features=["offer $"]))
    assert log.features.to_dict("list") == {"Offer $": [9.5]}


def test_splits_go_by_time_or_say_that_they_cannot():
    at = np.random.default_rng(0).permutation(200).astype(float)
    split = split_rows(at, at >= 100)
    parts = [at[rows].tolist() for rows in (split.train, split.validation, split.test)]
    assert parts == [list(range(*ends)) for ends in ((100, 170), (170, 185), (185, 200))]
    assert "at random" in str(split_rows(None, at >= 0))
    with pytest.raises(TooLittleData, match="too little data: 99 of 200"):
        split_rows(at, at > 100)


def test_scores_of_a_worked_example():
    assert score(np.array([10.0, 20.0]), np.array([13.0, 16.0])) == pytest.approx(
        {"mae": 3.5, "rmse": 12.5**0.5, "mape": 0.25, "compliance": 0.5}
    )


def test_a_gain_that_is_tiny_or_lucky_does_not_count():
    errors = {"lucky": [0, 0, 21.0], "tiny": [9.99] * 3, "benchmark": [10.0] * 3, "sure": [9.0] * 3}
    assert rank({name: np.array(each) for name, each in errors.items()})[:2] == [
        "sure",
        "benchmark",
    ]


def test_the_last_series_of_events_is_whole_and_one_more_is_refused():
    series = [(np.array([0]), np.array([5.0]), np.array([n])) for n in range(MAX_SERIES + 1)]
    events, last = Events(series[:-1]), (np.array([MAX_SERIES - 1]), np.array([[0]]))
    window = (events.before(*last, np.array([at])) for at in (5.0, 6.0))
    assert events.means(*window) == MAX_SERIES - 1
    with pytest.raises(ValueError, match="room for"):
        Events(series)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
def test_a_changed_folder_is_refused(tmp_path, name):
    save_forecast(tmp_path, "eta", {"scale": 1.5}, {"trees": np.arange(9)}, Report([], [], {}))
    whole = (tmp_path / name).read_bytes()
    flipped = (whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(len(whole)))
    for changed in (b"", b"[" * 100_000, b"[]", whole[:-1], *flipped):
        (tmp_path / name).write_bytes(changed)
        with pytest.raises(InputError, match=r"damaged|is not a folder that"):
            load_forecast(tmp_path, "eta")


def test_a_saved_forecast_keeps_its_job_and_version(tmp_path):
    parts = {"a": 1}, {"b": np.arange(2)}, Report([{"model": "m", "mae": 1.0}], [], {})
    save_forecast(tmp_path, "eta", *parts)
    settings, arrays, report = load_forecast(tmp_path, "eta")
    assert report == parts[2]
    assert (settings, arrays["b"].tolist()) == ({"a": 1}, [0, 1])
    with pytest.raises(InputError, match="already holds"):
        save_forecast(tmp_path, "eta", *parts)
    with pytest.raises(InputError, match="it is from `eta`"):
        load_forecast(tmp_path, "handover")
    (tmp_path / "model.json").write_text(json.dumps({"job": "eta", "version": 99}))
    with pytest.raises(InputError, match="format 99"):
        load_forecast(tmp_path, "eta")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r'pip install ".\[forecast\]"'):
        require("xgboost")
