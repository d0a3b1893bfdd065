"""Does `calibrate` recover known values, and match days that it has not seen?

    python scripts/calibration.py recovery
    python scripts/calibration.py synthetic
    python scripts/calibration.py sendy PATH/Train.csv

Each writes results/calibration_CHECK.csv. The first two rest on synthetic logs.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import couriergym
from couriergym.data.days import open_days
from couriergym.data.files import write_csv
from couriergym.world.streets import unproject

RESULTS = Path(__file__).parents[1] / "results"
HOURLY = np.interp(range(24), [9, 12, 15, 18, 22], [1.1, 0.9, 1.1, 0.8, 1.2])
KMH = {"bicycle": 13.0, "scooter": 27.0}
TRUTH = {
    "pick_up_service": 150,
    "drop_off_service": 330,
    "travel_noise": 0.15,
    "decline_rate": 0.12,
}
WORLD = TRUTH | {
    "fleet_mix": dict.fromkeys(KMH, 1),
    "vehicles": {name: {"speed_kmh": kmh} for name, kmh in KMH.items()},
    "traffic": HOURLY.tolist(),
    "preparation_noise": 0.25,
    "num_orders": 600,
    "num_couriers": 130,
}
PLACES = ["restaurant_lat", "restaurant_lon", "customer_lat", "customer_lon"]
STAGES = ["ready_at", "arrived_at", "picked_up_at", "delivered_at"]
KEPT = {
    "every stage": [*STAGES, "courier_id", "vehicle", "declines"],
    "no courier ids": STAGES,
    "no ready times": [*STAGES[1:], "courier_id", "vehicle", "declines"],
    "total time only": ["minutes"],
}


def synthetic_log(settings, days, seed, policy="matching"):
    """As a platform would export it: one table, with no terms and no shifts."""
    tables = []
    for number, played in enumerate(
        couriergym.replay(policy, "town", settings, days=days, seed=seed).days
    ):
        day, outcome, orders = played.day, played.outcome, played.day.orders
        midnight = pd.Timestamp("2025-03-01") + pd.Timedelta(days=number)
        times = {"placed_at": orders.placed_at, "ready_at": orders.ready_at}
        times |= {name: getattr(outcome, name) for name in STAGES[1:]}
        places = (day.restaurants.xy[orders.restaurant], orders.xy)
        degrees = [axis.round(5) for xy in places for axis in unproject(xy, (60.17, 24.94))]
        table = pd.DataFrame(
            {name: midnight + pd.to_timedelta(at.round(), "s") for name, at in times.items()}
            | dict(zip(PLACES, degrees, strict=True))
        ).assign(
            minutes=((outcome.delivered_at - orders.placed_at) / 60).round(),
            courier_id=day.couriers.ids[outcome.courier],
            vehicle=day.couriers.vehicle[outcome.courier],
            declines=outcome.declines,
        )
        tables.append(table[outcome.delivered])
    return pd.concat(tables)


def days_of(table, columns=None):
    with tempfile.TemporaryDirectory() as folder:
        kept = table if columns is None else table[["placed_at", *PLACES, *columns]]
        kept.to_csv(path := Path(folder) / "log.csv", index=False)
        return open_days(path)


def recovery(seed):
    """A speed is that of a ride on average, so noise slows it. Its worst hour is of 11 to 21."""
    mixed, slowness = synthetic_log(WORLD, 20, seed), 1 + TRUTH["travel_noise"]
    alike = WORLD | {"fleet_mix": None, "vehicles": None, "traffic": None, "metres_per_minute": 250}
    alike = synthetic_log(alike, 20, seed)
    for log, columns in KEPT.items():
        has_ids = "courier_id" in columns
        fitted = couriergym.calibrate(days_of(mixed if has_ids else alike, columns)).calibration
        pairs, speeds = {}, fitted.speeds
        for name, kmh in KMH.items() if has_ids else ():
            true, ours = kmh * HOURLY / slowness, speeds.kmh[name] * np.array(speeds.by_hour[name])
            worst = 11 + np.abs(ours / true - 1)[11:22].argmax()
            pairs[f"{name} km/h"] = true[11:22].mean(), ours[11:22].mean()
            pairs[f"{name} km/h, worst hour"] = true[worst], ours[worst]
        if not has_ids:
            pairs["km/h"] = 15 / slowness, speeds.kmh["all"]
        values = vars(fitted) | {"travel_noise": speeds.travel_noise}
        pairs |= {n: (true, values[n]) for n, true in TRUTH.items() if values[n] is not None}
        for name, (true, ours) in pairs.items():
            error = round(100 * (ours / true - 1), 1)
            yield {
                "synthetic log": log,
                "value": name,
                "true": round(true, 3),
                "fitted": round(ours, 3),
                "error %": error,
            }


def synthetic_logs(seed):
    """The second platform dispatches otherwise than the calibration assumes."""
    for policy, couriers in ("matching", 130), ("nearest", 170):
        table = synthetic_log(WORLD | {"num_couriers": couriers}, 25, seed, policy)
        yield f"total time only, dispatched by {policy}", days_of(table, ["minutes"])


def sendy_logs(path):
    """Its last days are of other months than the rest, and every fifth day is of the same."""
    table = pd.read_csv(path)
    hidden = table.filter(
        regex="^(Confirm|Arrival at Pickup|Pickup -|Rider|Vehicle|Dist|Time from)"
    )
    for name, kept in (
        ("every stage", table),
        ("total time only", table.drop(columns=hidden.columns)),
    ):
        days = days_of(kept)
        yield f"{name}, the last fifth of the days", days
        yield f"{name}, every fifth day", [d for n, d in enumerate(days) if n % 5] + days[::5]


def held_out(logs):
    for log, days in logs:
        for row in couriergym.calibrate(days).comparison:
            if row["of"] in ("mean", "p10", "p90", "% undelivered"):
                times = {n: round(row[n], 1) for n in ("actual", "simulated", "uncalibrated")}
                yield {"log": log, "held-out orders": row["orders"], "of": row["of"], **times}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["recovery", "synthetic", "sendy"])
    parser.add_argument("path", nargs="?", help="Sendy's Train.csv")
    parser.add_argument("--seed", type=int, default=1000, help="no method was chosen on this one")
    given = parser.parse_args()
    if given.check == "recovery":
        rows = list(recovery(given.seed))
    else:
        is_sendy = given.check == "sendy"
        rows = list(held_out(sendy_logs(given.path) if is_sendy else synthetic_logs(given.seed)))
    write_csv(RESULTS / f"calibration_{given.check}.csv", rows)
    print(pd.DataFrame(rows).to_string(index=False))
