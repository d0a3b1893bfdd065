"""The built-in market: an invented country with twenty hubs. Every number here is made up."""

import functools

import numpy as np

from couriergym.world.day import DAY, HOUR
from couriergym.world.freight.arrivals import MOST_EXPECTED, draw_record
from couriergym.world.freight.market import (
    Market,
    OfferDistributions,
    Orders,
    Period,
    Places,
    Shipments,
    weekday,
)

_HUBS, _ORDERS = 20, 12_000
_SOUTH_WEST, _NORTH_EAST = (-120, 29), (-76, 47)
_MONDAY_IN_2024, _PERIOD_DAYS = 19_723 * DAY, 364
_WEEKDAY_RATES = np.array([1.02, 1.0, 0.99, 0.94, 1.04, 1.07, 1.06])
_WEEKDAY_COUNTS = np.array([1.0, 1.05, 1.05, 1.2, 0.9, 0.7, 0.65])
_FALLBACK_MARKUP = 1.4
_HASTY_SHARE = 0.3  # of past orders, on which the broker took the first fair offer


@functools.cache
def synthetic_market() -> Market:
    country = _Country(np.random.default_rng(7))
    note = "The market is synthetic: its lanes, rates and conditions are invented."
    earlier, later = country.period(0, _HASTY_SHARE), country.period(1, 0)
    return Market(earlier, later, country.places, (note,))


class _Country:
    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator
        self.hubs = generator.uniform(_SOUTH_WEST, _NORTH_EAST, (_HUBS, 2))
        self.traffic = generator.dirichlet(np.full(_HUBS, 3))
        # Lorries are cheap and plenty out of a hub where many end up, and dear into it.
        self.surplus = generator.normal(size=_HUBS)
        points = generator.uniform(_SOUTH_WEST, _NORTH_EAST, (400, 2))
        rainfall = 900 + 500 * np.sin(points[:, 0] / 6) * np.cos(points[:, 1] / 5)
        from_hubs = np.linalg.norm(points[:, None] - self.hubs, axis=-1)
        density = 10 + 3000 * np.exp(-from_hubs / 2) @ self.traffic
        self.places = Places(points, ["rainfall", "density"], np.column_stack([rainfall, density]))

    def period(self, number: int, hasty_share: float) -> Period:
        generator = self.generator
        start, end = generator.choice(_HUBS, (2, _ORDERS), p=self.traffic)
        days = generator.integers(_PERIOD_DAYS, size=_ORDERS) + number * _PERIOD_DAYS
        seconds = days * DAY + generator.integers(int(7 * HOUR), int(18 * HOUR), _ORDERS)
        orders = Orders(
            ids=(number * _ORDERS + np.arange(1, _ORDERS + 1)).astype(str).astype(object),
            origin=generator.normal(self.hubs[start], 0.5),
            destination=generator.normal(self.hubs[end], 0.5),
            placed_at=_MONDAY_IN_2024 + np.sort(seconds).astype(float),
            hours=generator.integers(12, 97, _ORDERS).astype(float),
            refrigerated=generator.random(_ORDERS) < 0.2,
            hazardous=generator.random(_ORDERS) < 0.08,
            fallback=np.zeros(_ORDERS),
        )
        tariff = (250 + 1.1 * orders.km) * 1.2**orders.refrigerated * 1.3**orders.hazardous
        orders.fallback[:] = (_FALLBACK_MARKUP * tariff).round()
        truth = self._truth(orders, tariff, self.surplus[start], self.surplus[end])
        owner, at, rate = draw_record(truth, number)
        taken = (generator.random(_ORDERS) < hasty_share)[owner] & (rate < tariff[owner])
        closed_at = np.ones(_ORDERS)
        np.minimum.at(closed_at, owner[taken], at[taken])
        seen = at <= closed_at[owner]
        return Period(Shipments(orders, closed_at, owner[seen], at[seen], rate[seen]), truth)

    def _truth(
        self, orders: Orders, tariff: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> OfferDistributions:
        rainfall, density = self.places.along(orders).T
        wet, busy, day = rainfall / 500 - 1.8, np.log(density / 100), weekday(orders.placed_at)
        mean = tariff * _WEEKDAY_RATES[day] * np.exp(0.05 * (end - start) + 0.06 * wet)
        count = 6.5 * _WEEKDAY_COUNTS[day] * np.exp(0.2 * start + 0.3 * busy)
        count *= (orders.hours / 48) ** 0.5 * 0.75**orders.refrigerated * 0.55**orders.hazardous
        share = 0.13 * np.exp(0.4 * wet - 0.15 * busy) * 1.3**orders.hazardous
        return OfferDistributions(
            count.clip(0.5, MOST_EXPECTED), mean, mean * share.clip(0.04, 0.3)
        )
