"""Shipments, their offers, and the market that they come from. Points are [longitude, latitude]."""

import dataclasses
import functools
import hashlib
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from couriergym.world.compiled import Array
from couriergym.world.day import DAY
from couriergym.world.streets import EARTH_RADIUS_METRES

_POINTS_ON_A_LANE = 8


def in_space(points: Array) -> Array:
    """Kilometres from the Earth's centre along three axes, where near means near on any map."""
    lon, lat = np.radians(points.T)
    axes = [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    return np.stack(axes, axis=-1) * EARTH_RADIUS_METRES / 1000


def weekday(at: Array) -> Array:
    """Monday is 0."""
    return (at // DAY + 3).astype(int) % 7  # 1970 began on a Thursday


@dataclasses.dataclass(frozen=True)
class Orders:
    """What a broker knows of each shipment before any offer."""

    ids: Array
    origin: Array
    destination: Array
    placed_at: Array  # seconds since 1970, on the broker's wall clock
    hours: Array  # until the deadline
    refrigerated: Array
    hazardous: Array
    fallback: Array  # the cost if no offer is taken

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def km(self) -> Array:
        """By great circle, and at least 1."""
        diameter = EARTH_RADIUS_METRES / 500
        chord = np.linalg.norm(in_space(self.origin) - in_space(self.destination), axis=1)
        return np.maximum(diameter * np.arcsin(np.minimum(chord / diameter, 1)), 1)

    def part(self, rows: slice | Array) -> "Orders":
        return Orders(**{name: values[rows] for name, values in vars(self).items()})


@dataclasses.dataclass(frozen=True)
class Shipments:
    """Orders, oldest first, with the offers on record. Times are shares of an order's window."""

    orders: Orders
    closed_at: Array  # by order; 1 unless it was closed early
    owner: Array  # by offer: its order's row. Offers run by order, and then by time.
    offered_at: Array
    rate: Array

    def __len__(self) -> int:
        return len(self.orders)

    @property
    def counts(self) -> Array:
        return np.bincount(self.owner, minlength=len(self))

    def mean_of(self, values: Array) -> Array:
        """For each order, the mean of its offers' `values`, or NaN if it has none."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.owner, values, len(self)) / self.counts

    def only(self, kept: Array) -> "Shipments":
        offers, new_rows = kept[self.owner], kept.cumsum() - 1
        own = new_rows[self.owner[offers]], self.offered_at[offers], self.rate[offers]
        return Shipments(self.orders.part(kept), self.closed_at[kept], *own)

    def between(self, start: int, stop: int) -> "Shipments":
        rows = np.arange(len(self))
        return self.only((start <= rows) & (rows < stop))


class Places(NamedTuple):
    """Conditions, such as rainfall, at some points."""

    points: Array
    names: list[str]
    values: Array  # [points, names]

    def along(self, orders: Orders) -> Array:
        """Each lane's conditions [orders, names]: the mean over the places nearest to its line."""
        tree, start, end = KDTree(in_space(self.points)), orders.origin, orders.destination
        stops = np.linspace(in_space(start), in_space(end), _POINTS_ON_A_LANE)
        stops *= EARTH_RADIUS_METRES / 1000 / np.linalg.norm(stops, axis=-1, keepdims=True)
        return self.values[tree.query(stops)[1]].mean(axis=0)


class OfferDistributions(NamedTuple):
    """Each order's offers to come: the truth of a generated market, or a forecast."""

    expected: Array  # offers, over the whole window
    mean: Array
    spread: Array  # the standard deviation of a rate


class Period(NamedTuple):
    shipments: Shipments
    truth: OfferDistributions | None = None  # if generated: then every episode draws its own offers


@dataclasses.dataclass(frozen=True, eq=False)
class Market:
    """Policies learn from the `earlier` shipments, and are scored on the `later` ones."""

    earlier: Period
    later: Period
    places: Places | None
    notes: tuple[str, ...]

    @property
    def is_generated(self) -> bool:
        return self.later.truth is not None

    @functools.cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for shipments in self.earlier.shipments, self.later.shipments:
            for name, values in (vars(shipments.orders) | vars(shipments)).items():
                if name not in ("ids", "orders"):
                    digest.update(values.tobytes())
        return digest.hexdigest()
