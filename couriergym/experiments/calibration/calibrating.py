"""`calibrate`: from a log to a folder."""

import dataclasses
import datetime
import functools
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data import files
from couriergym.data.calibrations import save_calibration
from couriergym.data.days import READING_OPTIONS
from couriergym.data.days.stand_in_shifts import has_sized_shifts
from couriergym.envs.dispatch.calibrated import calibrated_record
from couriergym.envs.dispatch.scenarios import open_recorded_days
from couriergym.envs.dispatch.settings import BUILT_IN, DaySettings
from couriergym.envs.dispatch.task import DispatchTask, day_task
from couriergym.envs.settings import read_settings
from couriergym.errors import InputError, check_mapping, check_number
from couriergym.experiments.calibration import report
from couriergym.experiments.calibration.evidence import FEWEST, as_logged, logged
from couriergym.experiments.calibration.fitting import first_fit, refined
from couriergym.experiments.evaluation.policies import name_policies, tried_policy
from couriergym.experiments.replays import play_days
from couriergym.world.calibration.parameters import FITTED_TERMS, Calibration
from couriergym.world.calibration.sample import MOST_DAYS, sample_of
from couriergym.world.day import Day
from couriergym.world.day_identity import day_identity
from couriergym.world.days.vehicles import BUILT_IN as VEHICLES
from couriergym.world.days.vehicles import UNNAMED

HELD_OUT_SHARE = 0.2
_ORDERS_PLAYED, _ORDERS_SAMPLED = 20_000, 200_000
_ON_THE_DAYS = ("scenario", "city", *READING_OPTIONS)
_REFUSED = (
    *("scenario", "calibration", "fleet_scale", "demand_scale", "max_trip_km", "fleet_mix"),
    *("metres_per_minute", "max_speed_kmh", "traffic"),
    *("travel_noise", "preparation_noise", "decline_rate"),
)


@dataclasses.dataclass(frozen=True)
class CalibrationResult:
    calibration: Calibration  # which the setting `calibration` takes, as it does the folder
    fitted_days: list[str]
    held_out_days: list[str]
    comparison: report.Rows  # of comparison.csv; empty if the log has no delivery times
    unidentified: list[str]
    policy: str

    def minutes(self, of: str = "mean") -> tuple[float, float]:
        """The actual and the simulated value of a row of `comparison`, such as "p90"."""
        row = {row["of"]: row for row in self.comparison}[of]
        return row["actual"], row["simulated"]

    @property
    def title(self) -> str:
        if not self.held_out_days:
            return f"The fitted day(s) under {self.policy}. None is held out, so this is no test."
        return f"The {len(self.held_out_days):,} held-out day(s), under {self.policy}"

    def __str__(self) -> str:
        parts = [
            f"Fitted on {len(self.fitted_days):,} day(s)\n{report.format_values(self.calibration)}"
        ]
        if self.comparison:
            parts.append(f"{self.title}\n{report.format_comparison(self.comparison)}")
        if self.unidentified:
            parts.append("\n- ".join(["Not identified:", *self.unidentified]))
        return "\n\n".join(part.rstrip() for part in parts)


def calibrate(
    log: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    policy: Any = "matching",
    held_out_days: int | None = None,
    out: files.PathLike | None = None,
) -> CalibrationResult:
    """Fit speeds, service times, preparation and declines to `log`, as played by `policy`.

    `log` and `settings` are as `replay` takes them. The last `held_out_days`, by default a fifth,
    are not fitted on, and show how well it matches. The new folder `out` gets the calibration,
    report.txt, comparison.csv and comparison.png.
    """
    given = dict(check_mapping("settings", settings))
    for name in filter(given.__contains__, _REFUSED):
        raise InputError(f"{name} does not apply to calibrate, which fits the log as it happened")
    with files.output_folder(out) as folder:
        chosen = read_settings(DaySettings, "Dispatch-v0", given | {"scenario": log})
        for name, vehicle in (chosen.vehicles or {}).items():
            if "speed_kmh" in check_mapping(f"vehicles.{name}", vehicle):
                raise InputError(f"calibrate fits the speed of {name}; leave its speed_kmh out")
        fitted, held_out = _split(_open(chosen), held_out_days)
        given = {name: value for name, value in given.items() if name not in _ON_THE_DAYS}
        ((name, _),) = name_policies([policy])
        simulate = functools.partial(_simulated, name, policy, given)
        orders, terms = logged(fitted), fitted[0].terms
        played = _spread(fitted, _ORDERS_PLAYED, len(fitted))
        calibration = refined(
            first_fit(orders, terms), logged(played), terms, functools.partial(simulate, played)
        )
        codes = {code for day in fitted for code in day_identity(day.orders.placed_at)}
        known = {name: chosen.terms[name] for name in FITTED_TERMS if name in chosen.terms}
        calibration = dataclasses.replace(
            calibration, **known, time_zone=chosen.time_zone, days=sorted(codes)
        )

        shown = held_out or played
        minutes = (actual := logged(shown))[:0]
        if actual["delivered"].count():
            minutes = report.minutes_of(actual, simulate(shown, calibration), simulate(shown, None))
        result = CalibrationResult(
            calibration,
            [day.name for day in fitted],
            [day.name for day in held_out],
            report.comparison(minutes) if len(minutes) else [],
            report.unidentified(calibration, orders, any(map(has_sized_shifts, fitted))),
            name,
        )
        if folder is not None:
            _write(folder, result, minutes, fitted, DaySettings(**given, calibration=calibration))
    return result


def _open(settings: DaySettings) -> list[Day]:
    """In order of date, as far as they have one."""
    is_built_in = isinstance(settings.scenario, str) and settings.scenario in BUILT_IN
    if is_built_in or settings.draws_from_calibration:
        raise InputError(f"calibrate needs an order log, and {settings.scenario} is synthetic")
    days = open_recorded_days(settings, by_date=True)
    for note in dict.fromkeys(note for day in days for note in day.notes):
        logging.getLogger("couriergym").info(note)
    if all(isinstance(day.start, datetime.datetime) for day in days):
        days.sort(key=lambda day: str(day.start))
    return days


def _split(days: list[Day], held_out: int | None) -> tuple[list[Day], list[Day]]:
    usual = min(math.ceil(HELD_OUT_SHARE * len(days)), len(days) - 1)
    held_out = usual if held_out is None else held_out
    kept = len(days) - check_number("held_out_days", held_out, 0, len(days) - 1, whole=True)
    if (count := sum(len(day.orders) for day in days[:kept])) < FEWEST:
        raise InputError(f"calibrate needs {FEWEST} orders to fit on, and this log leaves {count}")
    return days[:kept], days[kept:]


def _spread(days: list[Day], orders: int, most: int) -> list[Day]:
    """Days from all through the log, with about that many orders."""
    count = math.ceil(len(days) * orders / sum(len(day.orders) for day in days))
    numbers = np.linspace(len(days) - 1, 0, min(count, most, len(days))).round().astype(int)
    return [days[number] for number in numbers[::-1]]


def _simulated(
    name: str,
    policy: Any,
    given: Mapping[str, Any],
    days: Sequence[Day],
    fitted: Calibration | None,
) -> pd.DataFrame:
    """Always on the same seed, so that one round differs from the last only by its values."""
    if fitted is None or fitted.speeds is None:  # then some vehicles may have no speed
        names = {name for day in days for name in day.couriers.vehicle} - {UNNAMED, *VEHICLES}
        usual = {"speed_kmh": days[0].terms.metres_per_minute * 60 / 1000}
        own = given.get("vehicles") or {}
        given = {**given, "vehicles": {**own, **{n: usual | own.get(n, {}) for n in names}}}
    settings = DaySettings(**given, scenario=days, calibration=fitted)
    task = day_task(DispatchTask, "Dispatch-v0", settings)
    played = play_days(tried_policy(name, policy, task), task, len(days), 0)
    return logged([as_logged(each.day, each.outcome) for each in played])


def _write(
    folder: Path,
    result: CalibrationResult,
    minutes: pd.DataFrame,
    days: list[Day],
    settings: DaySettings,
) -> None:
    from couriergym.experiments.calibration.picture import draw_comparison

    days = _spread(days, _ORDERS_SAMPLED, MOST_DAYS)
    fleets = [calibrated_record(day, result.calibration, settings) for day in days]
    pairs = zip(fleets, days, strict=True)  # a new day draws its own ready times
    sample = sample_of([dataclasses.replace(fleet, orders=day.orders) for fleet, day in pairs])
    save_calibration(folder, result.calibration, sample)
    with files.whole_file(folder / "report.txt") as file:
        file.write(f"{result}\n")
    if result.comparison:
        files.write_csv(folder / "comparison.csv", result.comparison)
        draw_comparison(folder / "comparison.png", minutes, result.title)
