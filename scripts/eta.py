"""Measure arrival-time forecasts: accuracy and latency, promises, or a million-row log."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.files import write_csv
from couriergym.experiments.replays import replay
from couriergym.forecast import eta
from couriergym.forecast.eta.orders import OUTCOMES, POSITIONS
from couriergym.forecast.logs.log import read_log

RESULTS = Path(__file__).parents[1] / "results"
NOISE = {"preparation_noise": 0.3, "travel_noise": 0.2}
SEEDS, DAYS, CITIES = (1_000, 2_000, 3_000), 21, 80
FIRST_DAY = pd.Timestamp("2024-07-01")
TIMES = ["placed_at", *OUTCOMES]


def simulate(folder: Path, seed: int) -> Path:
    replay("nearest", "town", NOISE, days=DAYS, seed=seed, out=folder / str(seed))
    return folder / str(seed)


def dated(days: Path) -> pd.DataFrame:
    orders = read_log(days, [*TIMES, *POSITIONS, "restaurant_id", "courier_id"]).rows
    orders[TIMES] = orders[TIMES].apply(pd.to_datetime, unit="s", origin=FIRST_DAY)
    return orders.drop(columns=["hour", "distance"])


def latencies(log: str, model: eta.ArrivalModel, orders: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for name in model.candidates:
        ms = []
        for order in orders.to_dict("records"):
            start = time.process_time()
            model.predict_one(order, name)
            ms.append(1_000 * (time.process_time() - start))
        yield {"log": log, "model": name, "mean_ms": np.mean(ms), "p99_ms": np.quantile(ms, 0.99)}


def latest(orders: pd.DataFrame) -> pd.DataFrame:
    return orders.drop(columns=[*OUTCOMES, "courier_id"]).nlargest(500, "placed_at")


def accuracy(scratch: Path, data: Path) -> None:
    deliveries = data / "restaurant-deliveries" / "deliveries.csv"
    models = {f"synthetic {seed}": eta.fit(simulate(scratch, seed)) for seed in SEEDS}
    models["restaurant-deliveries"] = eta.fit(deliveries, features=["item_*"], seed=1)
    models["dasher-log"] = eta.fit(next((data / "dasher-log").glob("*.csv")))
    models["sendy-trips"] = eta.fit(data / "sendy-trips")
    rows = [{"log": log, **row} for log, model in models.items() for row in model.report.metrics]
    save("eta_accuracy", rows)

    orders = dated(scratch / str(SEEDS[0]))
    orders.to_csv(scratch / "dated.csv", index=False)
    baskets = pd.read_csv(deliveries, nrows=500).drop(columns=["time_to_delivery", "day"])
    rows = [
        *latencies("synthetic", eta.fit(scratch / "dated.csv"), latest(orders)),
        *latencies(
            "restaurant-deliveries", models["restaurant-deliveries"], baskets.assign(weekday=4)
        ),
    ]
    save("eta_latency", rows)


def promises(scratch: Path) -> None:
    """How often promises hold for six weeks after a log ends, with no newer history."""
    rows = []
    for seed in SEEDS:
        replay("nearest", "town", NOISE, days=3 * DAYS, seed=seed, out=scratch / str(seed))
        orders = dated(scratch / str(seed)).dropna(subset="delivered_at")
        is_later = orders["placed_at"] >= FIRST_DAY + pd.Timedelta(days=DAYS)
        orders[~is_later].to_csv(scratch / "log.csv", index=False)
        orders[is_later].to_csv(scratch / "later.csv", index=False)
        model, taken = eta.fit(scratch / "log.csv"), orders["delivered_at"] - orders["placed_at"]
        row = {"log": f"synthetic {seed}"}
        for view in "checkout", "discovery":
            promised = model.predict(scratch / "later.csv", view)["promise_minutes"].to_numpy()
            row[view] = (taken[is_later].dt.total_seconds() / 60 <= promised).mean()
        rows.append(row)
    save("eta_promises", rows)


def million(scratch: Path) -> None:
    """Copies of one synthetic town, side by side and seconds apart: for cost, not accuracy."""
    town, cities = dated(simulate(scratch, SEEDS[0])), []
    for number in range(CITIES):
        city = town.assign(area=f"city {number}")
        city[TIMES] += pd.Timedelta(seconds=number)
        city[["restaurant_x", "customer_x"]] += 21_000 * number
        city[["restaurant_id", "courier_id"]] += f"-{number}"
        cities.append(city)
    orders, log, out = pd.concat(cities), scratch / "million.csv", scratch / "model"
    orders.to_csv(log, index=False)
    subprocess.run(
        [sys.executable, "-m", "couriergym", "eta", "fit", log, "--out", out], check=True
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "orders": len(orders),
        "fit_cpu_seconds": used.ru_utime + used.ru_stime,
        "fit_peak_gb": used.ru_maxrss * 1024 / 1e9,
    }
    start = time.process_time()
    model = eta.load(out)
    cost["load_cpu_seconds"] = time.process_time() - start
    orders.tail(100_000).to_csv(log, index=False)
    start = time.process_time()
    model.predict(log)
    cost["predict_100000_cpu_seconds"] = time.process_time() - start
    slowest = pd.DataFrame(latencies("", model, latest(orders)))[["mean_ms", "p99_ms"]].max()
    save("eta_million", [cost | slowest.to_dict()])


def save(stem: str, rows: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).round(4)
    write_csv(RESULTS / f"{stem}.csv", table.to_dict("records"))
    print(table.to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--data", type=Path, help="holds the public logs")
    which.add_argument("--million", action="store_true")
    which.add_argument("--promises", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.million:
            million(Path(folder))
        elif arguments.promises:
            promises(Path(folder))
        else:
            accuracy(Path(folder), arguments.data)
