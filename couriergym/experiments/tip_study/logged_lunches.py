"""Lunches like those of the log that a calibration was fitted to."""

import dataclasses
import datetime

import numpy as np

from couriergym.data.calibrations import open_calibration, open_sample
from couriergym.data.files import PathLike
from couriergym.data.survey import Survey
from couriergym.errors import InputError
from couriergym.experiments.tip_study.peak_scenarios import CLOSES, OPENS, PeakScenario
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.history import History
from couriergym.world.what_ifs import jittered, moved_times, straight_km, take

_FEWEST_LOGGED = 30
_LENGTH = (CLOSES - OPENS) * HOUR


class LoggedLunches:
    is_synthetic, notes = False, ()  # as a `District` has

    def __init__(self, folder: PathLike) -> None:
        self.calibration, sample = open_calibration(folder), open_sample(folder)
        self._sample, shifts = sample, sample.couriers
        dates, clock = np.divmod(sample.orders.placed_at - OPENS * HOUR, DAY)
        self._rows = np.flatnonzero(clock < _LENGTH)
        self._times = clock[self._rows]
        if len(self._rows) < _FEWEST_LOGGED:
            raise InputError(
                f"{folder} has {len(self._rows)} orders from {OPENS}:00 to {CLOSES}:00, and tips "
                f"need {_FEWEST_LOGGED}. If its times are not local, calibrate with time_zone."
            )
        opens = np.unique(dates[self._rows])[:, None] * DAY + OPENS * HOUR
        worked = np.minimum(shifts.off_at, opens + _LENGTH) - np.maximum(shifts.on_at, opens)
        self._at_work = worked.clip(0).sum(axis=0) / _LENGTH  # of each shift
        if not self._at_work.any():
            raise InputError(f"{folder} has no shift from {OPENS}:00 to {CLOSES}:00")
        self.usual_orders = round(len(self._rows) / len(opens))
        self.couriers_per_order = self._at_work.sum() / len(self._rows)
        self.longest = sample.terms.max_click_to_door / MINUTE

    def tips(self) -> Survey | None:
        """The log's own, if it has any."""
        sums, counts = np.unique(self._sample.orders.tip, return_counts=True)
        return Survey(np.zeros(len(sums)), sums, counts.astype(float)) if sums.any() else None

    def draw(self, orders: int, couriers: int, seed: int) -> PeakScenario:
        sample, rng = self._sample, np.random.default_rng([seed, 1])
        times = np.sort(jittered(rng.choice(self._times, orders), 0, _LENGTH, rng)).round()
        rows = rng.choice(self._rows, orders)
        changes = moved_times(sample.orders, rows, times - sample.orders.placed_at[rows])
        changes["cancelled_at"] = np.zeros(0)  # advice is for orders that are still wanted
        shifts = rng.choice(len(self._at_work), couriers, p=self._at_work / self._at_work.sum())
        hours = {
            "on_at": np.zeros(couriers),
            "off_at": np.full(couriers, _LENGTH + self.longest * MINUTE),
        }
        day = dataclasses.replace(
            sample,
            orders=take(sample.orders, rows, ids=np.arange(orders), **changes),
            couriers=take(sample.couriers, shifts, ids=np.arange(couriers), **hours),
            start=datetime.time(OPENS),
            history=History.of(orders),  # with no ready times, so the calibration draws them
        )
        km = straight_km(day) * (self.calibration.detour or 1)
        return PeakScenario(day, km, self.calibration)
