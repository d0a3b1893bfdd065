"""Where and how often orders appear: drawn from weights, or read from a script."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from couriergym.errors import InputError, check_number
from couriergym.world.city import City
from couriergym.world.compiled import Array, record
from couriergym.world.random_draws import make_lottery, poisson_weights

MAX_ORDER_RATE = 100_000

SCRIPTED_ORDER = record(placed_at=np.int64, restaurant=np.int32, customer=np.int32)


class Arrivals(NamedTuple):
    """The part of demand that compiled code reads."""

    counts: Array  # lottery of orders per tick
    restaurants: Array  # lottery of places
    customers: Array  # lottery of places
    script: Array  # SCRIPTED_ORDER[orders], by time


class Demand:
    """Poisson orders whose restaurant and customer are drawn independently."""

    def __init__(self, city: City, order_rate: float, restaurants: Array, customers: Array) -> None:
        self.order_rate = check_number("order_rate", order_rate, 0, MAX_ORDER_RATE)
        self.restaurants, self.customers = restaurants, customers
        self.time_to_restaurants = city.mean_time_to(restaurants)
        self.mean_trip = float(restaurants @ city.mean_time_to(customers))
        sites = np.flatnonzero(restaurants + customers)
        # The site from which restaurants are quickest to reach: where an idle courier is pointed.
        self.hub = int(sites[self.time_to_restaurants[sites].argmin()])
        self.arrivals = Arrivals(
            make_lottery(poisson_weights(self.order_rate)),
            make_lottery(restaurants),
            make_lottery(customers),
            np.zeros(0, SCRIPTED_ORDER),
        )


def read_weights(name: str, given: Any, city: City, shape: tuple[int, ...]) -> Array:
    """A user's weights, as an array of `shape` or a mapping from place, as shares per place."""
    if isinstance(given, Mapping):
        weights = np.zeros(city.num_places)
        for place, weight in given.items():
            weights[city.place(place)] = check_number(f"{name}[{place!r}]", weight, 0)
    else:
        try:
            weights = np.array(given, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be an array of numbers of shape {shape}") from None
        if weights.shape != shape:
            raise InputError(f"{name} must have shape {shape}, not {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError(f"{name} must be finite, not negative, and above zero somewhere")
    weights = weights.ravel() / weights.max()
    return weights / weights.sum()


def read_script(orders: Any, city: City, horizon: int, tick: int) -> Array:
    """A user's `(tick, restaurant, customer)` orders, oldest first."""
    if not isinstance(orders, Iterable):
        raise InputError(f"orders must be a list of (tick, restaurant, customer), not {orders!r}")
    rows = []
    for number, order in enumerate(orders):
        try:
            when, restaurant, customer = order
        except (TypeError, ValueError):
            problem = f"must be (tick, restaurant, customer), not {order!r}"
            raise InputError(f"orders[{number}] {problem}") from None
        try:
            when = check_number("its tick", when, 0, horizon, whole=True)
            rows.append((when * tick, city.place(restaurant), city.place(customer)))
        except InputError as error:
            raise InputError(f"orders[{number}]: {error}") from None
    script = np.array(rows, SCRIPTED_ORDER)
    return script[np.argsort(script["placed_at"], kind="stable")]
