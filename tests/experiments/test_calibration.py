"""`calibrate`, and the settings that use what it writes. The logs are synthetic."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym import InputError, make_task
from couriergym.cli.main import main
from couriergym.data.days import open_days
from couriergym.experiments.sweeps import job_files
from couriergym.experiments.tip_study.logged_lunches import LoggedLunches
from couriergym.experiments.tip_study.study import study_tips
from couriergym.world.day_identity import day_identity, share_orders
from couriergym.world.history import History
from couriergym.world.what_ifs import straight_km

TRUTH = {"pick_up_service": 150, "drop_off_service": 330, "decline_rate": 0.15}
WORLD = TRUTH | {"metres_per_minute": 200, "num_orders": 300, "num_couriers": 70}
STAGES = ["ready_at", "arrived_at", "picked_up_at", "delivered_at"]


@pytest.fixture(scope="module")
def table():
    """Five days, the latest first."""
    tables = []
    for number, played in enumerate(couriergym.replay("matching", "town", WORLD, days=5).days):
        day, outcome, orders = played.day, played.outcome, played.day.orders
        times = {"placed_at": orders.placed_at, "ready_at": orders.ready_at}
        times |= {name: getattr(outcome, name) for name in STAGES[1:]}
        midnight = pd.Timestamp(2025, 3, 9 - number)
        rows = pd.DataFrame(
            {name: midnight + pd.to_timedelta(at, "s") for name, at in times.items()}
        )
        rows[["restaurant_x", "restaurant_y"]] = day.restaurants.xy[orders.restaurant]
        rows[["customer_x", "customer_y"]] = orders.xy
        rows["courier_id"], rows["declines"] = day.couriers.ids[outcome.courier], outcome.declines
        rows["minutes"] = ((outcome.delivered_at - orders.placed_at) / 60).round()
        tables.append(
            rows.assign(trip_km=1.3 * straight_km(day), vehicle="tuk-tuk")[outcome.delivered]
        )
    return pd.concat(tables)


def written(table, folder, *columns):
    places = table.filter(regex="_[xy]$").columns
    table[["placed_at", *places, *columns]].to_csv(folder / "log.csv", index=False)
    return folder / "log.csv"


@pytest.fixture(scope="module")
def totals(table, tmp_path_factory):
    """A log of total times, the folder that was fitted to it, and the result."""
    log = written(table, tmp_path_factory.mktemp("totals"), "minutes")
    return log, log.parent / "fitted", couriergym.calibrate(log, out=log.parent / "fitted")


def first_day(**settings):
    return make_task("Dispatch-v0", **settings).scenario.day(0, 0)


def test_stages_give_back_the_known_values(table, tmp_path):
    log = written(table, tmp_path, *STAGES, "courier_id", "vehicle", "declines", "trip_km")
    result = couriergym.calibrate(log)
    fitted = result.calibration
    assert fitted.terms == pytest.approx(
        {"pick_up_service": 150, "drop_off_service": 330}, rel=0.01
    )
    assert fitted.speeds.kmh == pytest.approx({"all": 12, "tuk-tuk": 12}, rel=0.01)
    assert (fitted.detour, fitted.decline_rate) == pytest.approx((1.3, 0.15), abs=0.02)
    assert fitted.speeds.travel_noise == 0 and len(result.unidentified) == 1  # how it dispatches
    assert result.held_out_days == ["log 2025-03-09"] and len(fitted.days) == 4

    placed = first_day(scenario=log, calibration=fitted)
    day, true = placed.day, placed.day.orders.ready_at - placed.day.orders.placed_at
    assert np.array_equal(day.orders.ready_at, day.history.ready_at)
    assert np.corrcoef(placed.planned_preparation, true)[0, 1] > 0.7  # kitchens differ


def test_total_times_are_matched_on_other_days(totals):
    log, folder, result = totals
    for row, within in ("mean", 1.5), ("p10", 3), ("p90", 3):
        actual, simulated = result.minutes(row)
        assert simulated == pytest.approx(actual, abs=within)
    assert result.calibration.speeds.kmh["all"] == pytest.approx(12, rel=0.15)
    assert "Service times: they cannot be told" in (folder / "report.txt").read_text()
    assert set(pd.read_csv(folder / "comparison.csv")["by"]) == {"all", "hour", "distance"}
    replayed = couriergym.replay("matching", open_days(log)[-1], {"calibration": folder})
    assert replayed.mean("mean_click_to_door") == pytest.approx(result.minutes()[1])


def test_a_days_own_outcomes_change_nothing(totals):
    day = open_days(totals[0])[0]
    unknown = dataclasses.replace(day, history=History.of(len(day.orders)))
    one, other = (
        make_task("Dispatch-v0", scenario=d, calibration=totals[1]) for d in (day, unknown)
    )
    assert one.fingerprint == other.fingerprint
    placed = one.scenario.day(0, 0)
    assert np.std(placed.day.orders.ready_at - placed.expected_ready_at) > 60  # which is hidden
    assert any("fitted on 1 of these 1 day" in note for note in one.notes)


def test_settings_win_and_given_shifts_stay(totals):
    day = open_days(totals[0])[0]
    fitted = dataclasses.replace(totals[2].calibration, decline_rate=0.2, pick_up_service=60)
    assert make_task("Dispatch-v0", calibration=fitted).conditions.decline_rate == 0.2
    given = {"decline_rate": 0, "pick_up_service": 30, "metres_per_minute": 500}
    task = make_task("Dispatch-v0", calibration=fitted, **given)
    terms = task.scenario.day(0, 0).day.terms
    assert (task.conditions.decline_rate, terms.pick_up_service, terms.metres_per_minute) == (
        0,
        30,
        500,
    )
    halved = first_day(scenario=day, fleet_scale=0.5).day
    assert first_day(scenario=halved, calibration=fitted).day.couriers is halved.couriers


def test_streets_are_brought_to_the_fitted_speed(totals):
    fitted = totals[2].calibration
    settings = {"calibration": fitted, "num_orders": 100, "travel_noise": 0, "capacity": 1}
    played = couriergym.replay("nearest", "streets", settings).days[0]
    done = played.outcome.delivered
    seconds = (played.outcome.delivered_at - played.outcome.picked_up_at - 240)[done].sum()
    kmh = straight_km(played.day)[done].sum() / seconds * 3600
    assert kmh == pytest.approx(fitted.speeds.kmh["all"], rel=0.1)


def test_new_days_are_like_the_logs_and_are_none_of_them(totals):
    log, folder, result = totals
    drawn, real = couriergym.replay("matching", folder, days=3), open_days(log)[0]
    assert drawn.mean("mean_click_to_door") == pytest.approx(result.minutes()[0], abs=2)
    orders = [played.day.orders for played in drawn.days]
    assert len({each.placed_at.tobytes() for each in orders}) == 3
    assert orders[0].placed_at.mean() == pytest.approx(real.orders.placed_at.mean(), rel=0.05)
    assert len(set(map(tuple, orders[0].xy)) & set(map(tuple, real.orders.xy))) < 5
    identities = [day_identity(each.placed_at) for each in orders]
    assert not share_orders(identities, [result.calibration.days]).any()


def test_tips_are_studied_on_the_logs_own_lunches_and_tips(table, tmp_path):
    log = written(table.assign(tip=np.resize([0, 0, 700], len(table))), tmp_path, "tip", "ready_at")
    couriergym.calibrate(log, out=tmp_path / "fitted")
    logged = LoggedLunches(tmp_path / "fitted")
    assert logged.usual_orders == pytest.approx(
        table["placed_at"].dt.hour.between(11, 13).sum() / 5, rel=0.1
    )
    assert list(logged.tips().tip) == [0, 700]
    sizes = {"lunches": 10, "check_lunches": 2, "max_tip": 1000}
    adviser = study_tips(calibration=tmp_path / "fitted", **sizes).adviser
    assert not adviser.is_synthetic and 400 < adviser.usual["average_tip"] < 1000


@pytest.mark.parametrize("name", ["calibration", "scenario"])
def test_a_sweep_sends_it_and_notices_a_change(totals, tmp_path, name):
    folder = shutil.copytree(totals[1], tmp_path / "fitted")
    sources = job_files._files_in({name: folder})
    before = job_files.digest_of(sources)
    for file, content in job_files.pack(sources).items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_bytes(content)
    moved = job_files._moved({name: folder}, tmp_path)
    assert moved[name] != folder
    assert (
        make_task("Dispatch-v0", **moved).fingerprint
        == make_task("Dispatch-v0", **{name: folder}).fingerprint
    )
    (folder / "calibration.json").write_text("{}")
    assert job_files.digest_of(sources) != before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "its format is 2"),
        ({"speeds": {"kmh": {"all": 0}, "by_hour": {}}}, "kmh.all must be"),
        ({"preparation": [1]}, "cannot be used"),
        ({"pick_up_service": -1}, "pick_up_service must be"),
        ({}, "sample.npz cannot be used"),
    ],
)
def test_damage_is_named(totals, tmp_path, change, message):
    saved = json.loads((totals[1] / "calibration.json").read_text())
    (tmp_path / "calibration.json").write_text(json.dumps(saved | change))
    np.savez(tmp_path / "sample.npz", about=np.array([{}], object))  # which only pickle can read
    with pytest.raises(InputError, match=message):
        make_task("Dispatch-v0", scenario=tmp_path)


def test_the_command_says_what_a_log_cannot_show_or_why_it_cannot_fit(table, tmp_path, capsys):
    log, out = str(written(table, tmp_path)), str(tmp_path / "out")
    for more, message in (
        (["--held-out-days", "5"], "held_out_days must be"),
        (["--set", "fleet_scale=2"], "fleet_scale does not apply"),
    ):
        assert main(["calibrate", log, "--out", out, *more]) == 2
        assert message in capsys.readouterr().err
    assert main(["calibrate", log, "--out", out]) == 0
    assert "fewer than 30 orders have a delivery time" in capsys.readouterr().out
    assert main(["calibrate", log, "--out", out]) == 2
    assert main(["replay", "nearest", log, "--set", f"calibration={tmp_path}"]) == 2
