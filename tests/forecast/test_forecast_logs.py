"""The path that all forecasts share: reading, splitting, scoring and saving."""

import json
import sys

import numpy as np
import pytest

from couriergym.errors import InputError
from couriergym.forecast.columns import COLUMNS
from couriergym.forecast.extra import require
from couriergym.forecast.logs import read_log
from couriergym.forecast.reading import Reading
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report, score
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
