"""Small days to work by hand. Couriers ride 100 m a minute along a line; a service is 2 + 2."""

import numpy as np

from couriergym import Dispatcher
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms


def on_a_line(orders, couriers, order_columns=None, shift_columns=None, **terms):
    """Orders o0, o1, ... are (restaurant x, customer x, placed, ready); couriers (x, on, off)."""
    source, customer, placed, ready = np.array(orders).T
    start, on, off = np.array(couriers).T
    kitchens, restaurant = np.unique(source, return_inverse=True)

    def named(prefix, xs):
        return [f"{prefix}{number}" for number in range(len(xs))], np.outer(xs, [1, 0])

    ids, xy = named("o", customer)
    times = 60 * np.array([placed, ready, placed + 40])
    return Day(
        "line",
        Terms(**{"metres_per_minute": 100, "time_step": 60} | terms),
        Restaurants(*named("r", kitchens)),
        Orders(ids, restaurant, xy, *times, 0 * placed, **order_columns or {}),
        Couriers(*named("c", start), on * 60, off * 60, **shift_columns or {}),
    )


class Scripted(Dispatcher):
    """Returns the plan that is listed for each minute, and keeps every snapshot."""

    def __init__(self, plans):
        self.plans, self.snapshots = plans, {}

    def plan(self, snapshot):
        self.snapshots[snapshot.now] = snapshot
        return self.plans.get(snapshot.now)
