"""What was fitted and what could not be, and simulated times beside actual ones."""

from typing import Any

import numpy as np
import pandas as pd

from couriergym.experiments.calibration.evidence import FEWEST, has
from couriergym.experiments.calibration.fitting import logs_ready_times
from couriergym.experiments.calibration.rides import find_rides
from couriergym.experiments.reports.terminal import format_table
from couriergym.world.calibration.parameters import ANY_VEHICLE, LEVELS, Calibration
from couriergym.world.day import MINUTE

SOURCES = ("actual", "simulated", "uncalibrated")
PERCENTILES = (10, 25, 50, 75, 90, 99)
_DISTANCE_BANDS = 6

Rows = list[dict[str, Any]]


def minutes_of(orders: pd.DataFrame, *played: pd.DataFrame) -> pd.DataFrame:
    """Click to door by each of `SOURCES`, for the orders whose actual time is known."""
    tables = zip(SOURCES, (orders, *played), strict=True)
    columns = {name: table["delivered"] / MINUTE for name, table in tables}
    return orders[["hour", "km"]].assign(**columns).dropna(subset="actual")


def comparison(minutes: pd.DataFrame) -> Rows:
    times, rows = minutes[list(SOURCES)], []

    def add(by: str, label: str, values: pd.Series, orders: int) -> None:
        rows.append({"by": by, "of": label, "orders": orders, **values.to_dict()})

    add("all", "mean", times.mean(), len(times))
    for percentile in PERCENTILES:
        add("all", f"p{percentile}", times.quantile(percentile / 100), len(times))
    add("all", "% undelivered", times.isna().mean() * 100, len(times))
    for hour, own in times.groupby(minutes["hour"]):
        add("hour", f"{hour:02}:00", own.mean(), len(own))
    edges = np.unique(
        np.quantile(minutes["km"], np.arange(_DISTANCE_BANDS) / _DISTANCE_BANDS).round(1)
    )
    edges[0] = 0
    for band, own in times.groupby(np.searchsorted(edges, minutes["km"], "right") - 1):
        add("distance", f"from {edges[band]:g} km", own.mean(), len(own))
    return rows


def format_comparison(rows: Rows) -> str:
    cells = [["click to door, minutes", "orders", *SOURCES]]
    for row in rows:
        if row["by"] == "all" or row["orders"] >= FEWEST / 3:
            label = row["of"] if row["by"] == "all" else f"mean, {row['of']}"
            times = ["-" if np.isnan(row[name]) else f"{row[name]:.1f}" for name in SOURCES]
            cells.append([label, f"{row['orders']:,}", *times])
    return format_table(cells)


def format_values(calibration: Calibration) -> str:
    cells = {}
    if (speeds := calibration.speeds) is not None:
        for name, kmh in speeds.kmh.items():
            slowest, fastest = (kmh * pick(speeds.by_hour[name]) for pick in (min, max))
            hourly = f" ({slowest:.1f} to {fastest:.1f} by hour)" if fastest > slowest else ""
            whose = "all vehicles" if name == ANY_VEHICLE else name
            cells[f"straight-line speed, {whose}"] = f"{kmh:.1f} km/h{hourly}"
        cells["travel noise"] = f"{speeds.travel_noise:.2f}"
    if calibration.detour is not None:
        cells["detour"] = f"{calibration.detour:.2f}"
    for name, seconds in calibration.terms.items():
        cells[name.replace("_", " ")] = f"{seconds / MINUTE:.1f} minutes"
    if (preparation := calibration.preparation) is not None:
        low, high = np.interp([0.1, 0.9], LEVELS, preparation.factors) * preparation.mean / MINUTE
        cells["preparation"] = (
            f"{preparation.mean / MINUTE:.1f} minutes (p10 {low:.1f}, p90 {high:.1f})"
        )
        added = [each[0] for each in preparation.by_restaurant.values()]
        low, high = (preparation.mean + np.percentile(added, [0, 100])).clip(0) / MINUTE
        cells[f"preparation at {len(added):,} restaurants"] = f"{low:.1f} to {high:.1f} minutes"
    if calibration.decline_rate is not None:
        cells["decline rate"] = f"{calibration.decline_rate:.1%}"
    width = max(map(len, cells), default=0)
    return "\n".join(f"{name:{width}}  {value}" for name, value in cells.items())


def unidentified(calibration: Calibration, orders: pd.DataFrame, is_sized: bool) -> list[str]:
    """Each with its cause, and what stands in for it."""
    rides, gaps = find_rides(orders), []
    if rides is None:
        gaps.append(f"Speeds and service times: fewer than {FEWEST} orders have a delivery time.")
    elif calibration.speeds is None:
        gaps.append("Speeds: longer trips took no longer, beyond chance. Each day keeps its own.")
    elif not rides.are_direct:
        gaps.append(
            "Rides apart from stops for other orders: that needs pick-up times and courier ids. "
            "Speeds are those under which distance adds as much time as in the log, and the travel "
            "noise is rough."
        )
    if rides and calibration.speeds:
        names = sorted(set(orders["vehicle"]) - {"", *calibration.speeds.kmh})
        gaps += [f"The speed of {name}: it has too few timed rides." for name in names]
    if rides and (rides.start is None or calibration.pick_up_service is None):
        gaps.append("Service times: they cannot be told from preparation, which makes up for them.")
    elif rides and not (has(orders, "arrived", "picked_up") or has(orders, "hand_over")):
        gaps.append("Pick-up apart from drop-off service: no arrival is timed, so they are equal.")
    if calibration.preparation is None:
        gaps.append("Preparation: no ready, pick-up or delivery times. Each day keeps its own.")
    elif not logs_ready_times(orders):
        gaps.append(
            "Preparation apart from the platform's own delays: there are no ready times. It holds "
            "all the time that the dispatcher here does not explain, so no dispatcher can save it."
        )
    elif rides and rides.are_direct:
        gaps.append(
            "The platform's way of dispatching: every stage is measured, so nothing is bent to "
            "match the totals. What still differs is mostly the wait for a courier, and bundling."
        )
    if calibration.detour is None:
        gaps.append("Detour: there is no trip_km. Straight-line speeds allow for it.")
    if calibration.decline_rate is None:
        gaps.append("Declines: there is no column of them, so couriers accept every offer.")
    if is_sized:
        gaps.append("The fleet: there are no shifts or courier ids, so it is sized to the orders.")
    return gaps
