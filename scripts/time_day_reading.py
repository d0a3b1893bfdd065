"""Time the reading and writing of synthetic order logs, and of Grubhub instances if given."""

import argparse
import datetime
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from couriergym.data.days import open_day
from couriergym.data.order_log import write_order_log
from couriergym.data.tables import read_table
from couriergym.world.day import DAY, Couriers, Day, Legs, Orders, Outcome, Restaurants, Terms


def report(label: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{label}: {time.process_time() - start:.3f} s of CPU")


def synthetic_day(count: int) -> tuple[Day, Outcome]:
    rng, fleet = np.random.default_rng(0), count // 20
    placed, on = np.sort(rng.integers(0, DAY, count)), rng.integers(0, DAY, fleet)
    sites, customers, starts = (rng.normal(0, 5_000, (n, 2)) for n in (fleet, count, fleet))
    restaurant, courier = rng.integers(0, fleet, (2, count))
    tips = rng.uniform(0, 9, count).round(2)
    orders = Orders(range(count), restaurant, customers, placed, placed + 900, placed + 2_400, tips)
    shifts = Couriers(range(fleet), starts, on, on + 14_400)
    where_and_when = (41.9, -87.6), datetime.datetime(2024, 7, 29)
    day = Day("big", Terms(), Restaurants(range(fleet), sites), orders, shifts, *where_and_when)
    stages = (placed + delay for delay in (60, 600, 900, 1_800))
    return day, Outcome(courier, *stages, Legs([], [], [], [], []))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", nargs="?", type=Path, help="a folder of Grubhub instances")
    if instances := parser.parse_args().instances:
        paths = sorted(instances.iterdir())
        report(f"read {len(paths)} instances", lambda: [open_day(path) for path in paths])
    with tempfile.TemporaryDirectory() as folder:
        report("write 100,000 orders", partial(write_order_log, *synthetic_day(100_000), folder))
        report("read 100,000 orders", partial(open_day, folder))
        stamps = pd.date_range("2024-01-01", periods=1_000_000, freq="29s")
        for pattern in ("%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"):
            path = Path(folder, "times.csv")
            pd.DataFrame({"at": stamps.strftime(pattern)}).to_csv(path)
            table = read_table(path, {"at": []})
            report(f"parse a million times like {pattern}", partial(table.times, "at"))
