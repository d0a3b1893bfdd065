"""The columns of `Offers-v0`, and the shipments that it plays as compiled code reads them."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from couriergym.world.compiled import Array
from couriergym.world.freight.arrivals import DISTRIBUTION, MOST_DRAWN, OFFER, as_records
from couriergym.world.freight.market import OfferDistributions, Orders, Shipments, weekday

DEAREST, MOST_COUNTED = 4.0, 30
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
OFFER_COLUMNS = {
    "rate": (0, DEAREST),  # as a share of the fall-back rate
    "mean_rate_so_far": (0, DEAREST),
    "offers_declined": (0, MOST_COUNTED),
    "time_left": (0, 1),
}
ORDER_COLUMNS = {
    "log_fallback": (0, 30),
    "log_km": (0, 10),
    "log_hours": (0, 12),
    "origin_lon": (-180, 180),
    "origin_lat": (-90, 90),
    "destination_lon": (-180, 180),
    "destination_lat": (-90, 90),
    "refrigerated": (0, 1),
    "hazardous": (0, 1),
} | dict.fromkeys(_WEEKDAYS, (0, 1))


class RecordedOffers(NamedTuple):
    starts: Array  # of each order's offers, and then their end
    offers: Array  # OFFER[offers]
    fallback: Array  # by order

    @classmethod
    def of(cls, shipments: Shipments) -> "RecordedOffers":
        offers = np.zeros(len(shipments.rate), OFFER)
        offers["at"], offers["rate"] = shipments.offered_at, shipments.rate
        return cls(np.append(0, shipments.counts.cumsum()), offers, shipments.orders.fallback)


class ShipmentArrays(NamedTuple):
    fallback: Array  # by order
    features: Array  # float32[orders, order columns]
    distributions: Array  # DISTRIBUTION[orders]; empty if the market is recorded
    recorded: RecordedOffers
    history: RecordedOffers  # earlier shipments, from which `reseed` draws a recorded future


@dataclasses.dataclass(frozen=True, eq=False)
class PlayedMarket:
    """The period of a market that is played. Never changed, so simulators share it."""

    shipments: Shipments
    truth: OfferDistributions | None  # if generated
    history: Shipments  # what a broker may know beforehand

    @functools.cached_property
    def arrays(self) -> ShipmentArrays:
        orders, truth = self.shipments.orders, self.truth
        distributions = np.zeros(0, DISTRIBUTION) if truth is None else as_records(truth)
        records = map(RecordedOffers.of, (self.shipments, self.history))
        return ShipmentArrays(orders.fallback, _features(orders), distributions, *records)

    @functools.cached_property
    def most_offers(self) -> int:
        """For one order, with one to spare. `reseed` may add an earlier order's to its own."""
        if self.truth is not None:
            return MOST_DRAWN
        return int(self.shipments.counts.max() + self.history.counts.max()) + 1

    def __deepcopy__(self, memo: dict[int, Any]) -> "PlayedMarket":
        return self


def _features(orders: Orders) -> Array:
    days = weekday(orders.placed_at)
    values = {
        "log_fallback": np.log1p(orders.fallback),
        "log_km": np.log1p(orders.km),
        "log_hours": np.log1p(orders.hours),
        "origin_lon": orders.origin[:, 0],
        "origin_lat": orders.origin[:, 1],
        "destination_lon": orders.destination[:, 0],
        "destination_lat": orders.destination[:, 1],
        "refrigerated": orders.refrigerated,
        "hazardous": orders.hazardous,
    } | {name: days == number for number, name in enumerate(_WEEKDAYS)}
    clipped = [values[name].clip(*bounds) for name, bounds in ORDER_COLUMNS.items()]
    return np.column_stack(clipped).astype(np.float32)
