"""A snapshot saved in mid-replay gives the replay's own plan."""

import json

import numpy as np
import pandas as pd
import pytest

import couriergym
from couriergym.experiments.evaluation.policies import as_policy

DAY = {"num_orders": 150, "num_couriers": 16}
ROUGH = {
    "traffic": "rush-hour",
    "fleet_mix": {"bicycle": 1, "car": 1},
    "decline_rate": 0.3,
    "cancel_rate": 0.1,
    "preparation_noise": 0.3,
    "travel_noise": 0.2,
    "preparation_forecast": "average",
    "max_time_on_board": 2400,
    "tip_scale": 3,
    "tick_seconds": 120,
}
DISPATCHERS = ["nearest", "annealing", "matching", "matching-repositioning"]


class Keeper(couriergym.Dispatcher):
    def __init__(self, name):
        self.inner, self.kept = as_policy(name), []

    def plan(self, snapshot):
        self.kept.append((snapshot, self.inner.plan(snapshot)))
        return self.kept[-1][1]


def ticks_of(name, scenario, settings):
    keeper = Keeper(name)
    played = couriergym.replay(keeper, scenario, DAY | settings, seed=1)
    assert played.summary == couriergym.replay(name, scenario, DAY | settings, seed=1).summary
    return keeper.kept


def some_of(ticks, count):
    busy = [tick for tick in ticks if tick[1] != couriergym.Plan()]
    return [busy[at] for at in np.linspace(0, len(busy) - 1, count + 2).astype(int)[1:-1]]


@pytest.mark.parametrize("name", DISPATCHERS)
@pytest.mark.parametrize(("scenario", "settings"), [("town", {}), ("streets", ROUGH)])
def test_the_plan_is_the_replays_own(name, scenario, settings, tmp_path):
    for number, (snapshot, own) in enumerate(some_of(ticks_of(name, scenario, settings), 3)):
        snapshot.save(tmp_path / str(number))
        assert couriergym.plan(name, tmp_path / str(number)).plan == own


@pytest.mark.parametrize(("scenario", "settings"), [("grid", {}), ("town", ROUGH)])
def test_the_snapshot_comes_back_whole(scenario, settings, tmp_path):
    for number, (snapshot, _) in enumerate(some_of(ticks_of("matching", scenario, settings), 3)):
        snapshot.save(tmp_path / str(number))
        loaded = couriergym.load_state(tmp_path / str(number)).snapshot
        for name in "now", "hour", "tick", "moves_left", "terms":
            assert getattr(loaded, name) == getattr(snapshot, name)
        for name in "orders", "recent_orders", "couriers", "restaurants":
            one, other = (getattr(each, name).to_pandas() for each in (loaded, snapshot))
            stale = ["expected_delivery_at"] * bool(settings and "orders" in name)
            pd.testing.assert_frame_equal(one.drop(columns=stale), other.drop(columns=stale))
        np.testing.assert_array_equal(loaded.insertion_costs(), snapshot.insertion_costs())


def test_a_folder_is_never_overwritten_and_has_a_version(tmp_path):
    ticks = ticks_of("nearest", "town", {})
    ticks[0][0].save(tmp_path / "first")
    assert couriergym.plan("nearest", tmp_path / "first").plan == ticks[0][1]
    with pytest.raises(couriergym.InputError):
        ticks[100][0].save(tmp_path / "first")
    facts = tmp_path / "first" / "state.json"
    for change, cause in ({"version": 2}, "its version is 2"), ({"at": "x"}, "at must be"):
        facts.write_text(json.dumps(json.loads(facts.read_text()) | {"version": 1} | change))
        with pytest.raises(couriergym.InputError, match=cause):
            couriergym.load_state(tmp_path / "first")
