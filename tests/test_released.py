"""What released versions stored still opens, and gives the figures that they computed from it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym.forecast import eta, handover, preparation, tips

RELEASED = Path(__file__).resolve().parents[2] / "shared" / "released" / "0701f28"
RUNS = ["q-learning", "ddqn", *(f"ddqn-{n}" for n in "road fleet joint dispatch offers".split())]
OTHERS = ["stopped", "sweep", "study.toml", "rule.npz", "day", "expected.json"]
FORECASTS = ["eta", "handover", "preparation", "tips", "offers"]

pytestmark = pytest.mark.skipif(
    not RELEASED.is_dir(),
    reason="the released files (../shared/released) are not beside this checkout",
)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return Path(shutil.copytree(RELEASED, tmp_path_factory.mktemp("released") / "stored"))


@pytest.fixture(scope="module")
def expected():
    return json.loads((RELEASED / "expected.json").read_bytes())


def test_everything_that_was_stored_has_a_test():
    assert {path.name for path in RELEASED.iterdir()} == {*RUNS, *OTHERS, *FORECASTS}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_scores_as_it_did(name, stored, expected):
    run = expected["runs"][name]
    (row,) = couriergym.compare(
        [stored / name], run["env"], run["settings"], episodes=run["episodes"], seed=run["seed"]
    ).summary
    assert row[run["column"]] == pytest.approx(run["value"], abs=0.001)


def test_the_stopped_run_resumes_from_its_checkpoint(stored):
    before = pd.read_csv(stored / "stopped" / "curve.csv")
    couriergym.resume(stored / "stopped", progress=False)
    after = pd.read_csv(stored / "stopped" / "curve.csv")
    assert after["return"][:4].tolist() == before["return"][:4].tolist()
    assert after["step"].iloc[-1] >= 1_500_000
    assert after["return"].iloc[-1] > 1_000
    assert (stored / "stopped" / "weights.npz").is_file()


def test_the_sweep_opens_with_its_results(stored):
    couriergym.sweep(stored / "study.toml", stored / "sweep", workers=1)
    before, after = (pd.read_csv(root / "sweep" / "summary.csv") for root in (RELEASED, stored))
    columns = ["task", "policy", "seeds", "mean_return", "deliveries"]
    pd.testing.assert_frame_equal(after[columns], before[columns])
    kept = {path.read_bytes() for path in (stored / "sweep").rglob("weights.npz")}
    assert kept >= {path.read_bytes() for path in (RELEASED / "sweep").rglob("weights.npz")}


def test_the_trajectories_are_exported_again(stored):
    with np.load(stored / "rule.npz") as old:
        about = json.loads(str(old["about"]))
        new = couriergym.export(
            about["policy"], about["env"], about["settings"], episodes=2, seed=about["seed"]
        )
        for name in set(old) - {"about", "format"}:
            np.testing.assert_array_equal(new[name], old[name])


def test_the_day_replays_with_every_order(stored):
    (played,) = couriergym.replay("nearest", stored / "day").days
    orders = pd.read_csv(stored / "day" / "orders.csv")
    assert played.day.orders.ids.tolist() == orders["order_id"].tolist()
    assert len(played.day.couriers) == len(pd.read_csv(stored / "day" / "couriers.csv"))


def test_the_arrival_times_agree(stored, expected):
    told = eta.load(stored / "eta").predict(stored / "day")
    assert told["minutes"][:3].tolist() == expected["eta_minutes_of_first_three_orders_of_day"]


def test_the_hand_over_times_agree(stored, expected):
    told = handover.load(stored / "handover").predict_table(stored / "day")["hand_over_minutes"]
    assert told[:3].tolist() == expected["hand_over_minutes_of_first_three_orders_of_day"]


def test_the_preparation_times_are_the_stored_averages(stored):
    told = preparation.load(stored / "preparation").predict(["r1", "r2"], 12.5)
    assert told == pytest.approx([21.597, 8.739], abs=0.001)


def test_the_tip_agrees(stored, expected):
    advice = tips.load(stored / "tips").advise(
        hour=12.5, km=2, couriers=45, deadline=40, chance=0.8
    )
    assert advice.tip == expected["tip_for_12_30_2_km_45_couriers_40_minutes_80_percent"]


def test_the_offers_forecast_earns_what_it_did(stored, expected):
    settings = {"offer_forecast": stored / "offers"}
    (row,) = couriergym.compare(["deadline"], "Offers-v0", settings, episodes=50, seed=5000).summary
    wanted = expected["offers_deadline_return_with_this_forecast_50_episodes_seed_5000"]
    assert row["mean_return"] == pytest.approx(wanted, abs=0.05)
