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
from couriergym.forecast.offers.features import FeatureEncoder
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.compiled import Array
from couriergym.world.freight.market import OfferDistributions, Orders, Places
from couriergym.world.freight.waiting import WaitingCost

JOB = "offers"
TARGETS = ("count", "mean", "spread", "high_spread")
_FEWEST_OFFERS, _NARROWEST = 0.05, 0.005


class Regression(NamedTuple):
    """A straight line in the features, and trees for what it misses."""

    line: Array  # a weight for each feature, and then the intercept
    trees: Booster

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.line[:-1] + self.line[-1] + self.trees.inplace_predict(inputs)


def distributions_of(regressions: Mapping[str, Regression], inputs: Array) -> OfferDistributions:
    mean = np.exp(regressions["mean"](inputs))
    share = np.sqrt(np.maximum(regressions["spread"](inputs), _NARROWEST**2))
    return OfferDistributions(
        np.maximum(regressions["count"](inputs), _FEWEST_OFFERS), mean, mean * share
    )


@dataclasses.dataclass(eq=False)
class OfferModel:
    encoder: FeatureEncoder
    regressions: dict[str, Regression]  # by `TARGETS`
    deviations: Array  # of rates from their forecast means, in spreads: evenly spaced quantiles
    arrived: Array  # the share of offers made by evenly spaced times in a window
    damping: float  # the λ of mean − λ × spread
    learned_until: float | None  # when the last recorded order that it learned from was placed
    reading: dict[str, Any]  # how its folder was read
    report: Report | None = None

    def distributions(self, orders: Orders) -> OfferDistributions:
        return distributions_of(self.regressions, self.encoder.encode(orders).to_numpy())

    def share_to_come(self, at: Array | float) -> Array:
        return np.asarray(1 - np.interp(at, np.linspace(0, 1, len(self.arrived)), self.arrived))

    @functools.cached_property
    def _waiting_cost(self) -> WaitingCost:
        return WaitingCost(self.deviations)

    def limit(self, distributions: OfferDistributions, fallback: Array, at: Array | float) -> Array:
        """The highest rate worth taking, once the share `at` of the window has passed."""
        to_come = distributions.expected * self.share_to_come(at)
        return self._waiting_cost(
            OfferDistributions(to_come, distributions.mean, distributions.spread), fallback
        )

    def predict(self, orders: PathLike | Orders, day_first: bool | None = None) -> pd.DataFrame:
        """A row for each order, from the order alone. `cheapest_rate` supposes that any comes."""
        if not isinstance(orders, Orders):
            times = {name: value for name, value in self.reading.items() if name != "columns"}
            times |= {} if day_first is None else {"day_first": day_first}
            orders = read_orders(orders, self.reading["columns"] or {}, TimeOptions(**times))
        inputs = self.encoder.encode(orders).to_numpy()
        distributions = distributions_of(self.regressions, inputs)
        count, mean, spread = distributions
        return pd.DataFrame(
            {
                "order_id": orders.ids,
                "offers": count,
                "mean_rate": mean,
                "spread": spread,
                "high_spread_chance": self.regressions["high_spread"](inputs).clip(0, 1),
                "cheapest_rate": mean + spread * self._least_deviation(count),
                "take_below_at_first": self.limit(distributions, orders.fallback, 0),
                "take_below_halfway": self.limit(distributions, orders.fallback, 0.5),
            }
        )

    def _least_deviation(self, count: Array) -> Array:
        counts = np.geomspace(_FEWEST_OFFERS, 1000, 300)
        none_below = np.exp(-np.outer(counts, np.linspace(0, 1, len(self.deviations) + 1)))
        probabilities = -np.diff(none_below)
        return np.interp(count, counts, probabilities @ self.deviations / probabilities.sum(axis=1))

    def save(self, out: PathLike, report: Report) -> None:
        encoder, places = self.encoder, self.encoder.places
        settings = {name: getattr(self, name) for name in ("damping", "learned_until", "reading")}
        settings |= {"reach": encoder.reach, "conditions": places and places.names}
        arrays = {"centres": encoder.centres, "limits": encoder.limits}
        arrays |= {"deviations": self.deviations, "arrived": self.arrived}
        if places is not None:
            arrays |= {"points": places.points, "conditions": places.values}
        for name, regression in self.regressions.items():
            arrays |= {
                f"{name}_line": regression.line,
                f"{name}_trees": trees_to_bytes(regression.trees),
            }
        save_forecast(out, JOB, settings, arrays, report)


def load(folder: PathLike) -> OfferModel:
    """The model in a folder that `fit` wrote."""
    settings, arrays, report = load_forecast(folder, JOB)
    names = settings.pop("conditions")
    places = Places(arrays["points"], names, arrays["conditions"]) if names else None
    return OfferModel(
        FeatureEncoder(arrays["centres"], settings.pop("reach"), places, arrays["limits"]),
        {
            n: Regression(arrays[f"{n}_line"], trees_from_bytes(arrays[f"{n}_trees"]))
            for n in TARGETS
        },
        arrays["deviations"],
        arrays["arrived"],
        **settings,
        report=report,
    )
