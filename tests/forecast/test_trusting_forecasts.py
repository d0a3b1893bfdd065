"""Intervals that cover, and trees that mean the same wherever they load."""

import os

import numpy as np
import pytest

from couriergym.errors import InputError
from couriergym.forecast.boosting import Grower, trees_from_bytes, trees_to_bytes
from couriergym.forecast.extra import require
from couriergym.forecast.scores import gain_over
from couriergym.forecast.splits import working_days
from couriergym.world.day import DAY, HOUR


@pytest.mark.parametrize("count", [2, 3, 10])
def test_a_gains_interval_covers_though_each_day_has_its_own_gain(count):
    rng, covered = np.random.default_rng(count), []
    for _ in range(1_000):
        days = np.repeat(np.arange(count), rng.integers(60, 140, count))
        gains = 1 + rng.normal(0, 1, count)[days] + rng.normal(0, 3, len(days))
        gain = gain_over(gains, np.zeros(len(days)), days)
        covered.append(abs(gain.minutes - 1) <= gain.margin)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_one_day_gives_no_interval_and_undated_orders_the_usual_one():
    gains, zeros = np.array([1.0, 2, 3, 6]), np.zeros(4)
    assert "no interval" in str(gain_over(gains, zeros, zeros))
    assert str(gain_over(gains, zeros)) == "3.00 ± 3.44 minutes (95%)"


def test_a_working_day_stays_whole_across_midnight_in_utc():
    at = np.add.outer([0, DAY], np.arange(17, 30) * HOUR)
    days = working_days(at.ravel()).reshape(2, -1)
    assert np.ptp(days, axis=1).tolist() == [0, 0] and days[0, 0] != days[1, 0]


def test_trees_that_answer_otherwise_once_loaded_are_refused():
    pytest.importorskip("xgboost")
    inputs = np.arange(200.0).reshape(100, 2)
    saved = trees_to_bytes(Grower([inputs] * 2, 0).grow([np.full(100, 15.5)] * 2))
    assert trees_from_bytes(saved).inplace_predict(inputs) == pytest.approx(15.5)
    misread = saved.tobytes().replace(b"1.55E1", b"5.0E-1")
    with pytest.raises(InputError, match="misreads this forecast"):
        trees_from_bytes(np.frombuffer(misread, np.uint8))


def test_a_library_loads_with_threads_that_sleep(tmp_path, monkeypatch):
    (tmp_path / "threaded.py").write_text("import os\npolicy = os.environ['OMP_WAIT_POLICY']")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    assert require("threaded").policy == "passive" and "OMP_WAIT_POLICY" not in os.environ
