"""Arrival time: features that cannot see ahead, honest choices, and predictions that agree."""

import io

import numpy as np
import pandas as pd
import pytest

from couriergym.cli.main import main
from couriergym.errors import InputError
from couriergym.experiments.replays import replay
from couriergym.forecast import eta
from couriergym.forecast.eta.history import History
from couriergym.forecast.eta.orders import LOG_COLUMNS, OUTCOMES, encode_history
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading

pytest.importorskip("xgboost")
START = pd.Timestamp("2024-07-01")


def make_log(count=1_500, seed=0, start=START):
    """Five restaurants, each 4 minutes slower than the last; 3 minutes a km; 8 more in rain."""
    rng = np.random.default_rng(seed)
    restaurant, rain = rng.integers(0, 5, count), rng.random(count) < 0.3
    km = rng.uniform(0.5, 5, count)
    placed = np.sort(rng.integers(0, 5, count) * 1440 + rng.uniform(600, 1320, count))
    arrived = placed + rng.uniform(3, 7, count)
    picked_up = arrived + 4 * restaurant + rng.uniform(1, 3, count)
    minutes = {
        "placed_at": placed,
        "assigned_at": placed + 1,
        "arrived_at": arrived,
        "ready_at": picked_up - 1,
        "picked_up_at": picked_up,
        "delivered_at": picked_up + 3 * km + 8 * rain + rng.uniform(1, 3, count),
    }
    return pd.DataFrame(
        {
            **{n: (start + pd.to_timedelta(m, "min")).round("s") for n, m in minutes.items()},
            "restaurant_id": np.array(["=r0", "r1", "r2", "r3", "r4"])[restaurant],
            "restaurant_lat": 52.4,
            "restaurant_lon": 13.4,
            "customer_lat": 52.4 + km / 111.2,
            "customer_lon": 13.4,
            "courier_id": rng.integers(0, 30, count),
            "cuisine": rng.choice(["pizza", "sushi"], count),
            "weather": np.where(rain, "rain", "dry"),
        }
    )


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def features_of(frame, path, names=None):
    log, vocabulary = read_log(saved(frame, path), LOG_COLUMNS, Reading(features=["weather"])), {}
    orders = encode_history(log, vocabulary)
    history = History(orders, vocabulary, True, names)
    return pd.DataFrame(history.features(orders), columns=history.names)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eta")
    log = saved(make_log(), folder / "log.csv")
    assert main(["eta", "fit", str(log), "--feature", "weather", "--out", str(folder / "m")]) == 0
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return eta.load(folder / "m")


@pytest.mark.parametrize("last", [3, 400, 901])
def test_changing_the_future_changes_no_feature(tmp_path, last):
    log = make_log()
    before, now = features_of(log, tmp_path / "log.csv"), log["placed_at"][last]
    cut, changed = log[: last + 1].copy(), log.copy()
    changed[last + 1 :] = make_log(seed=1, start=now)[last + 1 :]
    for name in OUTCOMES:  # this covers what has yet to happen to earlier orders, and to this one
        cut[name] = cut[name].where(cut[name] < now)
        changed.loc[changed[name] >= now, name] += pd.Timedelta(minutes=17)
    changed.loc[changed["delivered_at"] >= now, "courier_id"] = 99
    after = features_of(changed, tmp_path / "log.csv", list(before))
    pd.testing.assert_frame_equal(after[: last + 1], before[: last + 1], check_exact=True)
    assert not after[last + 1 :].equals(before[last + 1 :])
    if last > 3:  # so early, whole columns would be missing
        after = features_of(cut, tmp_path / "log.csv", list(before))
        pd.testing.assert_frame_equal(after, before[: last + 1], check_exact=True)


def test_features_of_a_worked_log(tmp_path):
    log = pd.DataFrame(
        [
            ("a", "11:00", "11:20"),
            ("a", "11:10", "11:50"),
            ("b", "11:20", "11:30"),
            ("a", "11:55", "12:35"),
            ("b", "12:00", ""),
            ("a", "12:10", "12:40"),
        ],
        columns=["restaurant_id", "placed_at", "delivered_at"],
    ).assign(date="2024-07-01", weather="dry")
    last = features_of(log, tmp_path / "log.csv").iloc[-1]
    expected = {
        "whole_mean_by_restaurant": 30,
        "whole_p75_by_restaurant": 40,
        "whole_p50_by_all": 20,
        "whole_count_by_restaurant": 2,
        "whole_last_hour_by_all": 70 / 3,
        "undelivered_by_all": 2,
        "undelivered_by_restaurant": 1,
        "placed_in_15_minutes_by_all": 2,
    }
    assert last[list(expected)].to_dict() == pytest.approx(expected)


def test_fit_reports_every_model_and_finds_the_causes(folder):
    metrics = pd.read_csv(folder / "m" / "metrics.csv", index_col="model")
    models = [f"{v}_{p}" for v in ("discovery", "checkout", "live") for p in ("whole", "stages")]
    assert list(metrics.index) == ["benchmark", *models, "selected", "promise"]
    assert list(metrics)[:4] == ["mae", "rmse", "mape", "compliance"]
    assert metrics.validation_mae["selected"] == metrics.validation_mae.min()
    assert metrics.mae["selected"] < 1.8 < metrics.mae["discovery_whole"] < metrics.mae["benchmark"]
    importance = pd.read_csv(folder / "m" / "importance.csv")
    ride = importance.query("model == 'checkout_stages' and stage == 'ride'")
    assert ride[ride.feature.str.contains("weather")].share_of_gain.sum() > 0.3


def test_new_orders_need_no_outcomes_and_agree_one_by_one(model, tmp_path):
    later = make_log(50, 2, START + pd.Timedelta(days=7))
    later.loc[0, "restaurant_id"] = "newly opened"
    new = later.drop(columns=[*OUTCOMES, "courier_id"])
    told = model.predict(saved(new, tmp_path / "new.csv"))
    pd.testing.assert_frame_equal(told, model.predict(saved(later, tmp_path / "later.csv")))
    actual = (later.delivered_at - later.placed_at).dt.total_seconds() / 60
    assert (told.minutes - actual)[1:].abs().mean() < 2 and 5 < told.minutes[0] < 60
    assert (told.promise_minutes > told.minutes).all()
    assert not told.model.str.startswith("live").any()
    shouted = new.assign(weather=new.weather.str.upper())
    orders = shouted.rename(columns={"cuisine": "item_type"}).to_dict("records")
    alone = [model.predict_one(order)["minutes"] for order in orders]
    np.testing.assert_allclose(alone, told.minutes, atol=0.006)
    with pytest.raises(InputError, match="weather, which the orders lack"):
        model.predict(saved(new.drop(columns="weather"), tmp_path / "dry.csv"))


def test_orders_whose_restaurants_are_all_named_otherwise_are_refused(model, tmp_path):
    later = make_log(50, 2, START + pd.Timedelta(days=7))
    later["restaurant_id"] = "store " + later["restaurant_id"]
    with pytest.raises(InputError, match="knows none of the 5 restaurants"):
        model.predict(saved(later, tmp_path / "later.csv"))


def test_a_live_model_needs_history_that_reaches_the_order(model, tmp_path):
    later = saved(make_log(1_500, 2, START + pd.Timedelta(days=7)), tmp_path / "later.csv")
    with pytest.raises(InputError, match="needs history"):
        model.predict(later, "live_stages")
    told = model.with_history(later).predict(later, "live_stages")
    stages = told.reach_minutes + told.wait_minutes + told.ride_minutes
    np.testing.assert_allclose(stages, told.minutes, atol=0.021)
    twice = model.with_history(later).with_history(later).predict(later, "live_stages")
    pd.testing.assert_frame_equal(told, twice)


def test_history_after_a_long_gap_adds_to_what_was_known(model, tmp_path):
    start = START + pd.Timedelta(days=140)
    morning = saved(make_log(seed=2, start=start)[:3], tmp_path / "morning.csv")
    order = {"restaurant_id": "r4", "placed_at": start + pd.Timedelta(hours=10), "distance": 2}
    alone = model.predict_one(order, "benchmark")["minutes"]
    assert model.with_history(morning).predict_one(order, "benchmark")["minutes"] == alone > 30
    pd.read_csv(morning).drop(columns="assigned_at").to_csv(morning, index=False)
    with pytest.raises(InputError, match="assigned_at, which the orders lack"):
        model.with_history(morning)


def test_a_mistyped_year_does_not_make_the_load_seem_known(model, tmp_path):
    parts = (make_log(20, 2, START + pd.Timedelta(days=days)) for days in (7, 3_000))
    newer = model.with_history(saved(pd.concat(parts), tmp_path / "typo.csv"))
    between = saved(make_log(5, 3, START + pd.Timedelta(days=30)), tmp_path / "between.csv")
    with pytest.raises(InputError, match="needs history"):
        newer.predict(between, "live_whole")


def test_a_rare_blank_counts_as_typical(model, tmp_path):
    later = make_log(200, 2, START + pd.Timedelta(days=7))
    usual = model.predict(saved(later, tmp_path / "later.csv")).minutes
    later.loc[1:, "customer_lat"] = np.nan
    blind = model.predict(saved(later, tmp_path / "later.csv")).minutes
    assert blind.mean() == pytest.approx(usual.mean(), abs=1)


def test_dates_that_a_spreadsheet_rewrote_take_day_first(model, folder, tmp_path, capsys):
    later = make_log(5, 2, START + pd.Timedelta(days=5)).drop(columns=list(OUTCOMES))
    expected = model.predict(saved(later, tmp_path / "new.csv")).minutes
    later.to_csv(tmp_path / "new.csv", index=False, date_format="%d/%m/%Y %H:%M:%S")
    assert (
        main(["eta", "predict", str(folder / "m"), str(tmp_path / "new.csv"), "--day-first"]) == 0
    )
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).minutes.equals(expected)


def test_a_later_time_never_gives_the_hour_and_seconds_are_no_minutes(tmp_path):
    log = make_log(200)
    log["minutes"] = (log.delivered_at - log.placed_at).dt.total_seconds() / 60
    log = log[["picked_up_at", "minutes", "restaurant_id"]]
    assert eta.fit(saved(log, tmp_path / "log.csv")).needs == ["restaurant_id"]
    with pytest.raises(InputError, match="minutes in seconds"):
        eta.fit(saved(log.assign(minutes=log.minutes * 60), tmp_path / "log.csv"))


def test_the_saved_model_is_the_one_that_was_scored(model, folder):
    log = make_log()
    actual = (log.delivered_at - log.placed_at).dt.total_seconds() / 60
    errors = (model.predict(folder / "log.csv").minutes - actual)[-225:].abs()
    assert errors.mean() == pytest.approx(model.report.metric("selected", "mae"), abs=0.005)


def test_the_discovery_table_holds_what_the_model_says(model, folder, capsys):
    assert main(["eta", "table", str(folder / "m")]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert "'=r0" in set(table.restaurant_id)
    row = table.query("restaurant_id == 'r3' and hour == 12 and distance_from <= 3 < distance_to")
    order = {"restaurant_id": "r3", "placed_at": "2024-07-06 12:40", "distance": 3}
    told = model.predict_one(order, "discovery")["minutes"]
    assert row.minutes.item() == pytest.approx(told, abs=0.006)
    assert told == pytest.approx(5 + 14 + 12 + 2.4, abs=3.5)


def test_predictions_replace_no_file(folder, capsys):
    log = str(folder / "log.csv")
    assert main(["eta", "predict", str(folder / "m"), log, "--out", log]) == 2
    assert "already exists" in capsys.readouterr().err


def test_an_undated_log_of_noise_gets_the_benchmark(tmp_path):
    rng = np.random.default_rng(0)
    log = {"restaurant": rng.integers(0, 3, 600), "name": [f"n{n // 2}" for n in range(600)]}
    log["minutes"] = rng.normal(30, 4, 600)
    model = eta.fit(saved(pd.DataFrame(log), tmp_path / "log.csv"), features=["name"])
    assert "at random, since the log has no dates" in str(model.report)
    assert min(row["mae"] for row in model.report.metrics) > 2.5  # no outcome leaked
    assert not any("stages" in name or "live" in name for name in model.candidates)
    told = [model.predict_one({"restaurant_id": id_}) for id_ in (1, 1.0, 2)]
    assert told[0]["model"] == "benchmark" and told[0] == told[1] != told[2]


def test_the_outcome_under_another_name_is_no_feature(tmp_path):
    log = make_log(200)
    log["trip"] = (log.delivered_at - log.picked_up_at).dt.total_seconds()
    with pytest.raises(InputError, match="'trip' is the time from picked_up_at to delivered_at"):
        eta.fit(saved(log, tmp_path / "log.csv"), features=["trip"])
    with pytest.raises(InputError, match="needs placed_at and delivered_at, or minutes"):
        eta.fit(saved(log.drop(columns="delivered_at"), tmp_path / "log.csv"))


def test_simulated_days_beat_the_benchmark_and_keep_the_promise(tmp_path):
    noise = {"preparation_noise": 0.3, "travel_noise": 0.2}
    replay("nearest", "town", noise, days=14, seed=100, out=tmp_path / "days")
    model = eta.fit(tmp_path / "days")
    metric = model.report.metric
    assert metric("selected", "mape") < 0.75 * metric("benchmark", "mape")
    assert metric("promise", "compliance") == pytest.approx(0.9, abs=0.03)
    # A day with no date comes after the fitted ones, so it sees none of their load.
    assert not model.predict(tmp_path / "days" / "town-1").model.str.startswith("live").any()


def test_promises_hold_without_the_load_though_the_validation_days_were_calm(tmp_path):
    def days(paces, first):
        frames = []
        for number, pace in enumerate(paces, first):
            day = make_log(60, number)
            taken = (day.delivered_at - day.placed_at) * pace
            placed_at = (
                day.placed_at - day.placed_at.dt.normalize() + START + pd.Timedelta(days=number)
            )
            frames.append(day.assign(placed_at=placed_at, delivered_at=placed_at + taken))
        return pd.concat(frames)[["placed_at", "delivered_at", "restaurant_id"]]

    paces = [1, 1.4] * 7 + [1, 1, 1] + [1.4] * 3
    model, later = eta.fit(saved(days(paces, 0), tmp_path / "log.csv")), days([1, 1.4] * 14, 30)
    promised = model.predict(saved(later, tmp_path / "later.csv")).promise_minutes.to_numpy()
    kept = (later.delivered_at - later.placed_at).dt.total_seconds() / 60 <= promised
    assert kept.mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("column", ["estimated_minutes", "estimated_at"])
def test_a_logs_own_estimates_are_scored_but_not_learned_from(column, tmp_path):
    log = make_log(400)[["placed_at", "delivered_at", "restaurant_id"]]
    quoted = log.delivered_at + pd.Timedelta(minutes=2)
    if column == "estimated_minutes":
        quoted = (quoted - log.placed_at).dt.total_seconds() / 60
    log["Quoted"] = quoted[:-10]
    report = eta.fit(saved(log, tmp_path / "log.csv"), {column: "Quoted"}).report
    assert report.metric("own_estimate", "mae") == pytest.approx(2)
    assert report.metric("own_estimate", "compliance") == 1
    assert report.metric("selected_on_same_orders", "mae") > 3
    assert "50 test orders have an estimate" in str(report) and "is worse" in str(report)


def test_real_logs(shared_data):
    deliveries = shared_data / "restaurant-deliveries" / "deliveries.csv"
    assert eta.fit(deliveries, features=["item_*"]).report.metric("selected", "mae") <= 1.5
    dasher = eta.fit(next((shared_data / "dasher-log").glob("*.csv")))
    assert "too little data" in str(dasher.report)
    sendy = eta.fit(shared_data / "sendy-trips")
    assert list(sendy.candidates["checkout_stages"].trees) == ["reach", "wait", "ride"]
    assert sendy.report.metric("selected", "mae") < 0.9 * sendy.report.metric("benchmark", "mae")
