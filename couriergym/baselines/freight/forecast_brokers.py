"""Brokers that act on a forecast: `below-mean`, `below-spread` and `deadline`."""

import functools

import numpy as np

from couriergym.baselines.freight.brokers import Broker
from couriergym.envs.freight.task import OffersTask
from couriergym.errors import InputError
from couriergym.forecast.offers.fitting import learn
from couriergym.forecast.offers.model import OfferModel, load
from couriergym.world.compiled import Array
from couriergym.world.freight.market import OfferDistributions

_learn = functools.lru_cache(1)(learn)  # the policies of one comparison share a fit


@functools.lru_cache(1)
def _forecast(task: OffersTask) -> tuple[OfferModel, OfferDistributions]:
    folder, orders = task.settings["offer_forecast"], task.played.shipments.orders
    if task.period != "later":
        raise InputError('it learns from the earlier shipments, so it plays only period="later"')
    model = _learn(task.market) if folder is None else load(folder)
    is_dated = model.learned_until is not None and not task.market.is_generated
    if folder is not None and is_dated and orders.placed_at[0] < model.learned_until:
        raise InputError(
            f"{folder} learned from orders placed after the first that would be played; fit it "
            "on older ones, or leave offer_forecast out"
        )
    return model, model.distributions(orders)


class _Forecasting(Broker):
    """Uses the task's `offer_forecast`, or else fits one to the market's earlier shipments."""

    def _prepare(self, task: OffersTask) -> None:
        self._model, self._distributions = _forecast(task)


class BelowMean(_Forecasting):
    def _limit(self, order: Array, at: Array) -> Array:
        return np.minimum(self._distributions.mean[order], self._fallback[order])


class BelowSpread(_Forecasting):
    """Takes an offer below mean − λ × spread."""

    def _limit(self, order: Array, at: Array) -> Array:
        _, mean, spread = self._distributions
        return np.minimum(mean[order] - self._model.damping * spread[order], self._fallback[order])


class Deadline(_Forecasting):
    """Takes an offer below the forecast cost of waiting, which rises as the deadline nears."""

    def _limit(self, order: Array, at: Array) -> Array:
        distributions = OfferDistributions(*(values[order] for values in self._distributions))
        return self._model.limit(distributions, self._fallback[order], at)
