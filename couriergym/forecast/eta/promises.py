"""Turns an estimate into a promise that a chosen share of orders keep."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from couriergym.forecast.eta.candidates import Candidate
from couriergym.forecast.eta.history import History
from couriergym.forecast.eta.orders import take
from couriergym.forecast.splits import Split, working_days
from couriergym.world.day import DAY, Indices
from couriergym.world.streets import Floats

RECENT_DAYS = 28
_MOST_ORDERS, _DRAWS = 20_000, 100_000


class _Sample(NamedTuple):
    features: np.ndarray
    minutes: Floats
    day: Indices  # numbered from 0

    def errors(self, candidate: Candidate) -> tuple[Floats, Floats]:
        """Each order's logarithmic error, and the mean error on its day."""
        errors = np.log(self.minutes / candidate.minutes(self.features))
        return errors, (np.bincount(self.day, errors) / np.bincount(self.day))[self.day]


def promise_factor(ratios: Floats, on_time: float) -> float:
    """From held-out orders' ratios of true to told minutes: the split-conformal quantile."""
    place = min(math.ceil(on_time * (len(ratios) + 1)), len(ratios))
    return float(np.sort(ratios)[place - 1])


def for_days_of_unknown_load(
    candidates: Mapping[str, Candidate],
    history: History,
    minutes: Floats,
    split: Split,
    on_time: float,
    generator: np.random.Generator,
) -> dict[str, Candidate]:
    """The candidates, with promises for the days after the log where they cannot see the load.

    A few validation days may all be calm, or busy. So how days differ is taken from all the recent
    ones, told from the history as it ends, which is how later orders are told. How orders differ
    within a day is taken from those that the trees did not learn from.
    """
    at = history.orders["placed_at"]
    rows = np.concatenate([split.train, split.validation, split.test])
    days = working_days(at)

    def sample(rows: Indices, as_of: float | None = None) -> _Sample:
        rows = rows[:: math.ceil(len(rows) / _MOST_ORDERS)]
        orders = take(history.orders, rows)
        if as_of is not None:
            orders["placed_at"] = np.full(len(rows), as_of)
        day = np.unique(days[rows], return_inverse=True)[1]
        return _Sample(history.features(orders, live=False), minutes[rows], day)

    first_day = np.unique(days[rows])[-RECENT_DAYS:][0]
    recent = sample(rows[days[rows] >= first_day], as_of=np.nanmax(at) + DAY)
    held_out = sample(rows[len(split.train) :])

    def recalibrated(candidate: Candidate) -> Candidate:
        errors, of_their_day = held_out.errors(candidate)
        within_days = generator.choice(errors - of_their_day, _DRAWS)
        between_days = generator.choice(recent.errors(candidate)[1], _DRAWS)
        ratios = np.exp(within_days + between_days)
        return replace(candidate, promise_factor=promise_factor(ratios, on_time))

    return {name: c if c.view == "live" else recalibrated(c) for name, c in candidates.items()}
