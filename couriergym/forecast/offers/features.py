"""An order as numbers: its lane's regions and conditions, its times and its handling needs."""

import dataclasses

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import softmax

from couriergym.forecast.extra import require
from couriergym.world.compiled import Array
from couriergym.world.day import DAY, HOUR
from couriergym.world.freight.market import Orders, Places, in_space, weekday

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_CLUSTERED = 20_000


@dataclasses.dataclass(frozen=True)
class FeatureEncoder:
    centres: Array  # of the regions, `in_space`
    reach: float  # km over which a region's weight falls by a factor of e
    places: Places | None
    limits: Array  # [lowest and highest, log fall-back rate and log hours]

    @classmethod
    def of(cls, orders: Orders, places: Places | None, regions: int, seed: int) -> "FeatureEncoder":
        ends = in_space(np.concatenate([orders.origin, orders.destination]))
        ends = np.random.default_rng(seed).permutation(ends)[:_MOST_CLUSTERED]
        regions = min(regions, len(np.unique(ends, axis=0)))
        means = require("sklearn.cluster").KMeans(regions, n_init=3, random_state=seed).fit(ends)
        reach = max(float(np.sqrt(means.inertia_ / len(ends))), 1)
        # A line would follow a stand-in such as 999,999 to any height.
        usual = np.quantile(_sizes(orders), (0.005, 0.995), axis=0)
        return cls(means.cluster_centers_, reach, places, usual + np.log(2) * np.array([[-1], [1]]))

    def weights(self, points: Array) -> Array:
        """Each point's shares [points, regions], which sum to 1."""
        return softmax(-cdist(in_space(points), self.centres) / self.reach, axis=1)

    def encode(self, orders: Orders) -> pd.DataFrame:
        """A name with a colon is one of a group, named before the colon."""
        day, km = weekday(orders.placed_at), orders.km
        rate, hours = _sizes(orders).clip(*self.limits).T
        columns = {
            "distance and fall-back: log km": np.log(km),
            "distance and fall-back: root km": np.sqrt(km),
            "distance and fall-back: log rate": rate,
            "hours to the deadline": hours,
            "hour placed": orders.placed_at % DAY / HOUR,
            "weekday of the deadline": weekday(orders.placed_at + orders.hours * HOUR),
            "refrigerated": orders.refrigerated,
            "hazardous": orders.hazardous,
        } | {f"weekday: {name}": day == number for number, name in enumerate(WEEKDAYS)}
        for end, points in ("origin", orders.origin), ("destination", orders.destination):
            columns |= {f"{end} region: {n}": w for n, w in enumerate(self.weights(points).T, 1)}
        if self.places is not None:
            names = (f"{name} along the lane" for name in self.places.names)
            columns |= zip(names, self.places.along(orders).T, strict=True)
        return pd.DataFrame(columns, dtype=float)


def _sizes(orders: Orders) -> Array:
    return np.log(np.column_stack([orders.fallback, orders.hours]))
