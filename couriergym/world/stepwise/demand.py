"""Where and how often orders appear: drawn from weights, or read from a script."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from couriergym.errors import InputError, check_number
from couriergym.world.city import City
from couriergym.world.compiled import Array, record
from couriergym.world.random_draws import SAMPLER, make_sampler, poisson_weights

MAX_ORDER_RATE = 100_000
_MAX_SAMPLED = 1_000_000  # periods × the peak rate, which the samplers' memory follows

SCRIPTED_ORDER = record(placed_at=np.int64, restaurant=np.int32, customer=np.int32)


class Arrivals(NamedTuple):
    """The part of demand that compiled code reads."""

    counts: Array  # SAMPLER[periods, buckets], of orders per tick
    restaurants: Array  # SAMPLER[buckets], of places
    customers: Array  # SAMPLER[buckets], of places
    script: Array  # SCRIPTED_ORDER[orders], by time


class Demand:
    """Poisson orders whose restaurant and customer are drawn independently.

    The episode is cut into equal periods, one for each of `profile`'s relative rates.
    `order_rate` is the mean over them.
    """

    def __init__(
        self,
        city: City,
        restaurants: Array,
        customers: Array,
        order_rate: float,
        profile: Sequence[float] | None = None,
    ) -> None:
        self.restaurants, self.customers = restaurants, customers
        self.order_rate, self.profile = order_rate, profile
        self.rates = order_rate * _relative(profile or [1])  # orders per tick, by period
        if self.rates.max() > MAX_ORDER_RATE or self.rates.max() * len(self.rates) > _MAX_SAMPLED:
            raise InputError(
                f"demand_profile peaks at {self.rates.max():,.0f} orders a tick; the limit is "
                f"{min(MAX_ORDER_RATE, _MAX_SAMPLED // len(self.rates)):,} at that length"
            )
        self.time_to_restaurants = city.mean_time_to(restaurants)
        self.mean_trip = float(restaurants @ city.mean_time_to(customers))
        sites = np.flatnonzero(restaurants + customers)
        # The site from which restaurants are quickest to reach: where an idle courier is pointed.
        self.hub = int(sites[self.time_to_restaurants[sites].argmin()])
        counts = [poisson_weights(rate) for rate in self.rates]
        room = int(max(map(np.count_nonzero, counts)))
        self.arrivals = Arrivals(
            np.stack([make_sampler(weights, room) for weights in counts]).view(SAMPLER),
            make_sampler(restaurants),
            make_sampler(customers),
            np.zeros(0, SCRIPTED_ORDER),
        )

    def rate_at(self, ticks: Array, horizon: int) -> Array:
        """Orders per tick, at those ticks of an episode."""
        return self.rates[period_at(ticks, horizon, len(self.rates))]

    def expected_orders(self, ticks: Array, horizon: int) -> Array:
        """How many are placed, on average, in that many of an episode's first ticks."""
        if len(self.rates) == 1:
            return ticks * self.order_rate
        starts = -(-np.arange(len(self.rates)) * horizon // len(self.rates))
        edges = np.append(starts, horizon + 1)
        return np.interp(ticks, edges, np.append(0, np.cumsum(np.diff(edges) * self.rates)))


@register_jitable(inline="always")
def period_at(tick: Any, horizon: int, periods: int) -> Any:
    """Which of an episode's equal periods a tick is in. Compiled code can call this too."""
    return np.minimum(tick * periods // horizon, periods - 1)


def _relative(profile: Sequence[float]) -> Array:
    shares = np.array(profile) / max(profile)
    return shares / shares.mean()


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
