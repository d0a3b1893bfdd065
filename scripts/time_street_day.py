"""Replay a synthetic log of 100,000 orders on a synthetic map of 200,000 junctions, by `nearest`.

python scripts/time_street_day.py [MAX_SPEED_KMH]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import couriergym
from couriergym.world.generated_streets import generated_streets

HOURS, TRIP_METRES = 12, 1500


def write_log(folder, streets, orders):
    """Customers are all over town, each near a restaurant of one in fifty junctions."""
    from scipy.spatial import KDTree

    rng, midday = np.random.default_rng(0), pd.Timestamp("2024-07-29 10:00")
    sites = rng.choice(streets.xy, len(streets.xy) // 50)
    restaurants = rng.choice(sites, orders)
    near = restaurants + rng.normal(0, TRIP_METRES, (orders, 2))
    customers = streets.xy[KDTree(streets.xy).query(near)[1]]
    placed = midday + pd.to_timedelta(rng.integers(HOURS * 3600, size=orders), "s")
    columns = {"order_id": range(orders), "placed_at": placed}
    for name, xy in ("restaurant", restaurants), ("customer", customers):
        columns |= {f"{name}_x": xy[:, 0], f"{name}_y": xy[:, 1]}
    pd.DataFrame(columns).to_csv(folder / "orders.csv", index=False)
    x, y = rng.choice(sites, orders // 20).T
    shifts = {"on_at": midday, "off_at": midday + pd.Timedelta(hours=HOURS + 1)}
    shifts |= {"courier_id": range(len(x)), "start_x": x, "start_y": y}
    pd.DataFrame(shifts).to_csv(folder / "couriers.csv", index=False)


def replay(junctions, orders, max_speed_kmh=None):
    streets = generated_streets(junctions).capped(max_speed_kmh)
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder), streets, orders)
        start = time.process_time()
        result = couriergym.replay("nearest", folder, {"city": streets})
    return result, time.process_time() - start


if __name__ == "__main__":
    replay(6000, 10_000)  # compiles
    result, seconds = replay(200_000, 100_000, *map(float, sys.argv[1:]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(result, f"{seconds:.0f} CPU seconds, {peak:.2f} GB at most", sep="\n")
