"""Synthetic days with a lunch and a dinner peak, in a town that stays the same."""

import numpy as np

from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, MINUTE, Couriers, Day, Orders, Restaurants, Terms
from couriergym.world.days.synthetic.buildings import Buildings

_OPENS, _CLOSES = 10 * HOUR, 22 * HOUR
_PEAKS = (
    (0.35, 12.25 * HOUR, 0.75 * HOUR),
    (0.45, 18.75 * HOUR, 1.0 * HOUR),
)  # share, time, spread
_SHIFTS = ((0.1, 10, 16), (0.27, 11, 14.5), (0.08, 14, 20), (0.38, 17, 21), (0.17, 17.5, 23))
_ORDERS_PER_RESTAURANT = 12
_RESTAURANTS_CONSIDERED = 12
_ORDERS_AT_ONCE = 1000  # keeps their choices in the processor's cache
_CHOICE_METRES = 1200  # a restaurant's appeal falls by a factor of e over this distance
_SHARE_TIPPING = 0.6


class Town:
    """Restaurants, each with its own popularity and pace, among weighted customers."""

    def __init__(
        self,
        name: str,
        xy: Array,
        weights: tuple[Array, Array],
        num_orders: int,
        num_couriers: int,
        terms: Terms,
        addresses: str | None = None,
    ) -> None:
        """`weights` are the restaurants' and the customers' at each point of `xy`."""
        self.name, self.terms = name, terms
        self.num_orders, self.num_couriers = num_orders, num_couriers
        self._xy, self._customers_so_far = xy, np.cumsum(weights[1]) / weights[1].sum()
        generator, count = np.random.default_rng(0), max(3, num_orders // _ORDERS_PER_RESTAURANT)
        places = generator.choice(len(xy), count, p=weights[0])
        self.restaurants = Restaurants(_ids("r", count), xy[places])
        self._appeal = generator.normal(0, 0.6, count)  # the logarithm of popularity
        self._pace = generator.uniform(8, 24, count) * MINUTE
        self._order_ids, self._courier_ids = _ids("o", num_orders), _ids("c", num_couriers)
        self._buildings = None
        if addresses is not None:
            self._buildings = Buildings(
                addresses, xy, weights[1], num_orders, terms.drop_off_service
            )

    def day(self, seed: list[int]) -> Day:
        generator, count = np.random.default_rng(seed), self.num_orders
        placed_at = generator.uniform(_OPENS, _CLOSES, count)
        peak = generator.choice(
            3, count, p=[_PEAKS[0][0], _PEAKS[1][0], 1 - _PEAKS[0][0] - _PEAKS[1][0]]
        )
        for number, (_, centre, spread) in enumerate(_PEAKS):
            placed_at[peak == number] = generator.normal(centre, spread, (peak == number).sum())
        placed_at = self._on_the_clock(np.sort(placed_at.clip(_OPENS, _CLOSES)))

        drop_offs = {}
        if self._buildings is None:
            customers = self._draw_customers(generator, count)
        else:
            customers, addresses, seconds = self._buildings.draw(generator, placed_at)
            drop_offs = {"address": addresses, "hand_over": self._on_the_clock(seconds)}
        chosen = self._choose_restaurants(generator, customers)
        preparation = self._on_the_clock(self._pace[chosen] * generator.lognormal(0, 0.2, count))
        tips = (generator.random(count) < _SHARE_TIPPING) * generator.gamma(3, 1.2, count).round(2)
        promised_at = placed_at + self.terms.target_click_to_door
        ids = self._order_ids
        orders = Orders(
            ids,
            chosen,
            customers,
            placed_at,
            placed_at + preparation,
            promised_at,
            tips,
            **drop_offs,
        )
        return Day(self.name, self.terms, self.restaurants, orders, self._shifts(generator))

    def _draw_customers(self, generator: np.random.Generator, count: int) -> Array:
        # `choice` would check and sum the weights each time, which takes longer than a small day.
        return self._xy[
            np.searchsorted(self._customers_so_far[:-1], generator.random(count), "right")
        ]

    def _choose_restaurants(self, generator: np.random.Generator, customers: Array) -> Array:
        shape = len(customers), _RESTAURANTS_CONSIDERED
        considered, chosen = generator.integers(len(self.restaurants), size=shape), []
        (xs, ys), (east, north) = self.restaurants.xy.T, customers.T[..., None]
        for first in range(0, len(customers), _ORDERS_AT_ONCE):
            some = slice(first, first + _ORDERS_AT_ONCE)
            options = considered[some]
            metres = np.sqrt((xs[options] - east[some]) ** 2 + (ys[options] - north[some]) ** 2)
            whim = -np.log(-np.log(1 - generator.random(options.shape)))  # a quicker `gumbel`
            chosen.append((self._appeal[options] - metres / _CHOICE_METRES + whim).argmax(1))
        return considered[np.arange(len(customers)), np.concatenate(chosen)]

    def _on_the_clock(self, seconds: Array) -> Array:
        return (seconds / self.terms.time_step).round() * self.terms.time_step

    def _shifts(self, generator: np.random.Generator) -> Couriers:
        count, (shares, on_hours, off_hours) = self.num_couriers, np.array(_SHIFTS).T
        kind = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count)
        shift = (generator.integers(-2, 3, count) * 15 * MINUTE).astype(float)
        starts = self._draw_customers(generator, count)
        on_at, off_at = on_hours[kind] * HOUR + shift, off_hours[kind] * HOUR + shift
        return Couriers(self._courier_ids, starts, on_at, off_at)


def _ids(prefix: str, count: int) -> Array:
    ids = np.array([f"{prefix}{number + 1}" for number in range(count)], object)
    ids.flags.writeable = False  # so that every day shares them
    return ids
