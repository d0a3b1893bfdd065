"""Turns an estimate into a promise that a chosen share of orders keep."""

import math

import numpy as np
import pandas as pd

from couriergym.forecast.eta.groups import band_of
from couriergym.forecast.eta.history import USUAL_DAYS
from couriergym.forecast.eta.orders import Orders, column, take
from couriergym.forecast.splits import Split
from couriergym.world.day import DAY
from couriergym.world.streets import Floats

_PRIOR_ORDERS, _ROUNDS = 5, 2


def promise_factor(ratios: Floats, on_time: float) -> float:
    """From held-out orders' ratios of true to told minutes: the split-conformal quantile."""
    place = min(math.ceil(on_time * (len(ratios) + 1)), len(ratios))
    return float(np.sort(ratios)[place - 1])


def calm_days_allowance(orders: Orders, minutes: Floats, split: Split, on_time: float) -> float:
    """How much longer promises must be on usual days than on the few validation days.

    A model that cannot see the load would otherwise break promises for good, if those days were
    calm. Plain group effects measure that, since trees learn each training day by heart. It never
    shortens a promise: slow validation days may be the start of a lasting change.
    """
    if not split.by_time:
        return 1.0
    at = orders["placed_at"]
    recent = split.train[at[split.train] >= at[split.validation[0]] - USUAL_DAYS * DAY]
    rows = np.concatenate([recent, split.validation])
    part, residuals = take(orders, rows), np.log(minutes[rows])
    residuals -= residuals.mean()
    facts = column(part, "restaurant_id"), band_of(column(part, "distance"))
    groups = [pd.factorize(values)[0] + 1 for values in (*facts, column(part, "hour") // 1)]
    for group in groups * _ROUNDS:
        residuals -= (np.bincount(group, residuals) / (np.bincount(group) + _PRIOR_ORDERS))[group]
    usual, validation = (
        np.quantile(each, on_time) for each in (residuals, residuals[len(recent) :])
    )
    return max(1.0, math.exp(usual - validation))
