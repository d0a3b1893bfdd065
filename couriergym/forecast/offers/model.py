"""A fitted forecast of a shipment's offers, and its folder."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from couriergym.data.files import PathLike
from couriergym.data.freight_logs import read_orders
from couriergym.data.tables.timeline import TimeOptions
from couriergym.forecast.boosting import Booster, trees_from_bytes, trees_to_bytes
from couriergym.forecast.offers.features import Describer
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.compiled import Array
from couriergym.world.freight.market import Orders, Places, Prospects
from couriergym.world.freight.waiting import Waiting

JOB = "offers"
TARGETS = ("count", "mean", "spread", "high_spread")
_FEWEST_OFFERS, _NARROWEST = 0.05, 0.005


class Curve(NamedTuple):
    """A straight line in the features, and trees for what it misses."""

    line: Array  # a weight for each feature, and then the intercept
    trees: Booster

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.line[:-1] + self.line[-1] + self.trees.inplace_predict(inputs)


def prospects_of(curves: Mapping[str, Curve], inputs: Array) -> Prospects:
    mean = np.exp(curves["mean"](inputs))
    share = np.sqrt(np.maximum(curves["spread"](inputs), _NARROWEST**2))
    return Prospects(np.maximum(curves["count"](inputs), _FEWEST_OFFERS), mean, mean * share)


@dataclasses.dataclass(eq=False)
class OfferModel:
    describer: Describer
    curves: dict[str, Curve]  # by `TARGETS`
    deviations: Array  # of rates from their forecast means, in spreads: evenly spaced quantiles
    arrived: Array  # the share of offers made by evenly spaced times in a window
    damping: float  # the λ of mean − λ × spread
    learned_until: float | None  # when the last recorded order that it learned from was placed
    reading: dict[str, Any]  # how its folder was read
    report: Report | None = None

    def prospects(self, orders: Orders) -> Prospects:
        return prospects_of(self.curves, self.describer.describe(orders).to_numpy())

    def share_to_come(self, at: Array | float) -> Array:
        return np.asarray(1 - np.interp(at, np.linspace(0, 1, len(self.arrived)), self.arrived))

    @functools.cached_property
    def _waiting(self) -> Waiting:
        return Waiting(self.deviations)

    def limit(self, prospects: Prospects, fallback: Array, at: Array | float) -> Array:
        """The highest rate worth taking, once the share `at` of the window has passed."""
        to_come = prospects.expected * self.share_to_come(at)
        return self._waiting.cost(Prospects(to_come, prospects.mean, prospects.spread), fallback)

    def predict(self, orders: PathLike | Orders, day_first: bool | None = None) -> pd.DataFrame:
        """A row for each order, from the order alone. `cheapest_rate` supposes that any comes."""
        if not isinstance(orders, Orders):
            times = {name: value for name, value in self.reading.items() if name != "columns"}
            times |= {} if day_first is None else {"day_first": day_first}
            orders = read_orders(orders, self.reading["columns"] or {}, TimeOptions(**times))
        inputs = self.describer.describe(orders).to_numpy()
        prospects = prospects_of(self.curves, inputs)
        count, mean, spread = prospects
        return pd.DataFrame(
            {
                "order_id": orders.ids,
                "offers": count,
                "mean_rate": mean,
                "spread": spread,
                "high_spread_chance": self.curves["high_spread"](inputs).clip(0, 1),
                "cheapest_rate": mean + spread * self._least_deviation(count),
                "take_below_at_first": self.limit(prospects, orders.fallback, 0),
                "take_below_halfway": self.limit(prospects, orders.fallback, 0.5),
            }
        )

    def _least_deviation(self, count: Array) -> Array:
        counts = np.geomspace(_FEWEST_OFFERS, 1000, 300)
        none_below = np.exp(-np.outer(counts, np.linspace(0, 1, len(self.deviations) + 1)))
        chances = -np.diff(none_below)
        return np.interp(count, counts, chances @ self.deviations / chances.sum(axis=1))

    def save(self, out: PathLike, report: Report) -> None:
        describer, places = self.describer, self.describer.places
        settings = {name: getattr(self, name) for name in ("damping", "learned_until", "reading")}
        settings |= {"reach": describer.reach, "conditions": places and places.names}
        arrays = {"centres": describer.centres, "limits": describer.limits}
        arrays |= {"deviations": self.deviations, "arrived": self.arrived}
        if places is not None:
            arrays |= {"points": places.points, "conditions": places.values}
        for name, curve in self.curves.items():
            arrays |= {f"{name}_line": curve.line, f"{name}_trees": trees_to_bytes(curve.trees)}
        save_forecast(out, JOB, settings, arrays, report)


def load(folder: PathLike) -> OfferModel:
    """The model in a folder that `fit` wrote."""
    settings, arrays, report = load_forecast(folder, JOB)
    names = settings.pop("conditions")
    places = Places(arrays["points"], names, arrays["conditions"]) if names else None
    return OfferModel(
        Describer(arrays["centres"], settings.pop("reach"), places, arrays["limits"]),
        {n: Curve(arrays[f"{n}_line"], trees_from_bytes(arrays[f"{n}_trees"])) for n in TARGETS},
        arrays["deviations"],
        arrays["arrived"],
        **settings,
        report=report,
    )
