"""Time a live plan for 2,000 open orders and 1,000 couriers, on synthetic states.

python scripts/time_live_plans.py

Writes results/live_plans.csv. Times are medians of CPU milliseconds. A plan's includes the
validator and the table of stops.
"""

import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import couriergym
from couriergym.data.files import write_csv
from couriergym.world.generated_streets import generated_streets

ORDERS, COURIERS, RESTAURANTS, NOW, REPEATS = 2000, 1000, 400, 750, 7
DISPATCHERS = "nearest", "annealing", "matching", "matching-repositioning"
# The shares that are on board, accepted, and assigned but movable. The others wait.
MIXES = {"all waiting": (0, 0, 0), "mixed": (0.35, 0.2, 0.25)}


def tables(junctions, shares):
    """An order that is held has a courier near its restaurant, and nobody holds over three."""
    draw = np.random.default_rng(0)
    restaurants, couriers = (draw.choice(junctions, count) for count in (RESTAURANTS, COURIERS))
    kitchen = draw.integers(RESTAURANTS, size=ORDERS)
    nearby = KDTree(junctions).query_ball_point(restaurants, 2500)
    customers = junctions[[draw.choice(nearby[each]) for each in kitchen]]
    kind = np.searchsorted(np.cumsum(shares), draw.random(ORDERS), "right")
    held, holders = np.zeros(COURIERS, int), np.full(ORDERS, "", object)
    for order in np.flatnonzero(kind < 3):
        metres = np.hypot(*(couriers - restaurants[kitchen[order]]).T)
        courier = np.argmin(np.where(held < 3, metres + 300 * held, np.inf))
        holders[order], held[courier] = f"c{courier}", held[courier] + 1
    placed_at = NOW - draw.uniform(0, 10, ORDERS) - np.array([20, 10, 5, 0])[kind]
    orders = {
        "order_id": [f"o{number}" for number in range(ORDERS)],
        "placed_at": placed_at,
        "expected_ready_at": placed_at + draw.uniform(8, 20, ORDERS),
        "restaurant_id": kitchen,
        **dict(zip(("restaurant_x", "restaurant_y"), restaurants[kitchen].T, strict=True)),
        **dict(zip(("customer_x", "customer_y"), customers.T, strict=True)),
        "courier_id": holders,
        "status": np.array(["on_board", "assigned", "assigned", "waiting"])[kind],
        "movable": kind == 2,
    }
    shifts = {
        "courier_id": [f"c{number}" for number in range(COURIERS)],
        **dict(zip("xy", couriers.T, strict=True)),
        "off_at": NOW + draw.uniform(30, 240, COURIERS),
    }
    return pd.DataFrame(orders), pd.DataFrame(shifts)


def timed(repeats, work, *arguments):
    result, times = work(*arguments), []  # the first call loads the kernels
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(1000 * (time.process_time() - start))
    return result, round(statistics.median(times), 1)


def planned(dispatcher, state):
    result = couriergym.plan(dispatcher, state)
    return result, result.table


def main():
    streets, rows = generated_streets(3000).capped(20), []
    for ground, settings in ("plane", {}), ("streets", {"city": streets}):
        for mix, shares in MIXES.items():
            given = tables(streets.xy, shares)
            state, load_ms = timed(1, couriergym.load_state, given, NOW, settings)
            assert len(state.snapshot.orders["id"]) == ORDERS
            for name in DISPATCHERS:
                (result, _), plan_ms = timed(REPEATS, planned, name, state)
                counts = {"assigned": len(result.assignments), "waiting": len(result.waiting)}
                about = {"ground": ground, "orders": mix, "dispatcher": name}
                rows.append(about | {"load_ms": load_ms, "plan_ms": plan_ms} | counts)
                print(*rows[-1].values(), sep="\t")
    write_csv(Path(__file__).parents[1] / "results" / "live_plans.csv", rows)


if __name__ == "__main__":
    main()
