"""Replay a synthetic log of 100,000 orders on a synthetic map of 200,000 junctions, by `nearest`.

python scripts/time_street_day.py [MAX_SPEED_KMH]

With no speed, it writes results/street_day.csv. Some of the day's rides are checked by Dijkstra.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

import couriergym
from couriergym.data.files import write_csv
from couriergym.world.generated_streets import generated_streets
from couriergym.world.street_times.queries import UNITS_PER_SECOND
from couriergym.world.street_times.search import edge_times

HOURS, TRIP_METRES = 12, 1500
OFF_STREET_METRES, CHECKED_RESTAURANTS = 20, 40


def write_log(folder, streets, orders):
    """Customers are all over town, each near a restaurant of one in fifty junctions."""
    rng, midday = np.random.default_rng(0), pd.Timestamp("2024-07-29 10:00")
    sites = rng.choice(streets.xy, len(streets.xy) // 50)
    sites = sites + rng.normal(0, OFF_STREET_METRES, sites.shape)
    restaurants = rng.choice(sites, orders)
    near = restaurants + rng.normal(0, TRIP_METRES, (orders, 2))
    customers = streets.xy[KDTree(streets.xy).query(near)[1]]
    customers = customers + rng.normal(0, OFF_STREET_METRES, customers.shape)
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


def check_rides(day, legs):
    """The rides from some restaurants to their customers, and how many differ from Dijkstra's."""
    streets, legs_to = day.streets, np.flatnonzero(legs.to_order >= 0)
    legs_to = legs_to[day.orders.restaurant[legs.to_order[legs_to]] < CHECKED_RESTAURANTS]
    orders, junctions = legs.to_order[legs_to], KDTree(streets.xy)
    metres, starts = junctions.query(day.restaurants.xy[:CHECKED_RESTAURANTS])
    last_metres, ends = junctions.query(day.orders.xy[orders])
    restaurants = day.orders.restaurant[orders]
    graph = csr_array((edge_times(streets).astype(float), (streets.tail, streets.head)))
    right = dijkstra(graph, indices=starts)[restaurants, ends]
    per_metre = UNITS_PER_SECOND * streets.seconds.sum() / streets.metres.sum()
    right += np.ceil(metres[restaurants] * per_metre) + np.ceil(last_metres * per_metre)
    ridden = np.rint((legs.arrived_at - legs.departed_at)[legs_to] * UNITS_PER_SECOND)
    return len(ridden), int((ridden != right).sum())


if __name__ == "__main__":
    replay(6000, 10_000)  # compiles
    result, seconds = replay(200_000, 100_000, *map(float, sys.argv[1:]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    day, outcome = result.days[0].day, result.days[0].outcome
    checked, wrong = check_rides(day, outcome.legs)
    row = {"junctions": day.streets.num_junctions, "orders": len(day.orders)}
    row |= {"shifts": len(day.couriers), "delivered": int(outcome.delivered.sum())}
    row |= {"cpu_seconds": round(seconds, 1), "peak_gb": round(peak, 2)}
    row |= {"rides_checked": checked, "rides_unlike_dijkstra": wrong}
    print(result, row, sep="\n")
    if not sys.argv[1:]:
        write_csv(Path("results/street_day.csv"), [row])
    if wrong or not checked:
        raise SystemExit("the rides do not agree with Dijkstra's")
