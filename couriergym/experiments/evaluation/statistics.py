"""Means with 95% confidence intervals.

`days` numbers each episode by the recorded day that it plays. Episodes of one day are one piece
of evidence, however much noise tells them apart. Without `days`, every episode stands alone.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from couriergym.world.compiled import Array


class Estimate(NamedTuple):
    mean: float
    low: float  # NaN, like `high`, where one episode, day or seed is all there is
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


class _Variance(NamedTuple):
    """Of a mean, from so many independent draws."""

    value: float
    draws: int

    @property
    def squared_margin(self) -> float:
        return self.value * stdtrit(self.draws - 1, 0.975) ** 2 if self.draws > 1 else math.nan


def estimate(samples: ArrayLike, days: ArrayLike | None = None) -> Estimate:
    """Student's interval for the mean. Samples that are NaN have no value, and are left out."""
    values = np.asarray(samples, float)
    return _around(float(_mean(values)), [_variance(values, days)])


def estimate_ratio(
    numerators: ArrayLike, denominators: ArrayLike, days: ArrayLike | None = None
) -> Estimate:
    """The ratio of two paired means, with its interval by the delta method."""
    above, below = np.asarray(numerators, float), np.asarray(denominators, float)
    if below.mean() == 0:
        return Estimate(math.nan, math.nan, math.nan)
    ratio = above.mean() / below.mean()
    return estimate(ratio + (above - ratio * below) / below.mean(), days)


def estimate_across_seeds(
    scores: Array, rival: Array | None = None, days: ArrayLike | None = None
) -> Estimate:
    """The mean score over new seeds and new episodes or, with a `rival`, the paired difference.

    A learner's scores are [seeds, episodes], and a fixed policy's [episodes]. The episodes and each
    learner's seeds add a variance, each with its own Student's factor (Banerjee's interval). That
    keeps the coverage with as few as two seeds, where a bootstrap is far too narrow.
    """
    sides = [scores] if rival is None else [scores, -rival]
    paired = np.sum([_mean(np.atleast_2d(side)) for side in sides], axis=0)
    episodes, variances = _variance(paired, days), []
    for side in (side for side in sides if side.ndim == 2):
        variances.append(_variance(_mean(side.T)))
        if len(side) > 1:  # how each seed fares in each episode would otherwise count twice
            twice = np.mean([_variance(row, days).value for row in side - _mean(side)])
            episodes = episodes._replace(value=max(episodes.value - twice / (len(side) - 1), 0))
    return _around(float(_mean(paired)), [episodes, *variances])


def means(scores: Mapping[str, Array]) -> dict[str, float]:
    return {name: estimate(values).mean for name, values in scores.items()}


def _mean(values: Array) -> Array:
    """Over the first axis, without the NaNs."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def _variance(values: Array, days: ArrayLike | None = None) -> _Variance:
    """By the jackknife, leaving out a day at a time. For days of equal size it is the usual one."""
    known = ~np.isnan(values)
    day = np.flatnonzero(known) if days is None else np.asarray(days)[known]
    sizes = np.bincount(day)
    if (count := int(np.count_nonzero(sizes))) < 2:
        return _Variance(math.nan, count)
    totals = np.bincount(day, values[known] - values[known].mean())
    without_each = (totals / (len(day) - sizes))[sizes > 0]
    return _Variance(float(without_each.var() * (count - 1)), count)


def _around(mean: float, variances: list[_Variance]) -> Estimate:
    margin = math.sqrt(sum(variance.squared_margin for variance in variances))
    return Estimate(mean, mean - margin, mean + margin)
