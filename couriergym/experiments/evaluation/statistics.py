"""Means with 95% confidence intervals."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

_DRAWS, _DRAWS_AT_ONCE = 2000, 20
_MOST_EPISODES_REMEMBERED = 4000


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(samples: ArrayLike) -> Estimate:
    """Student's interval for the mean. Samples that are NaN have no value, and are left out."""
    values = np.asarray(samples, float)
    values = values[~np.isnan(values)]
    mean = float(values.mean()) if len(values) else math.nan
    if len(values) < 2:
        return Estimate(mean, math.nan, math.nan)
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin)


def estimate_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """The ratio of two paired means, with its interval by the delta method."""
    above, below = np.asarray(numerators, float), np.asarray(denominators, float)
    if below.mean() == 0:
        return Estimate(math.nan, math.nan, math.nan)
    ratio = above.mean() / below.mean()
    return estimate(ratio + (above - ratio * below) / below.mean())


def means(scores: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: estimate(values).mean for name, values in scores.items()}


def bootstrap(samples: np.ndarray) -> Estimate:
    """The mean of samples [seeds, episodes], with an interval from resampling both."""
    is_small = samples.shape[1] <= _MOST_EPISODES_REMEMBERED
    totals = [
        (episodes @ samples.T * seeds).sum(axis=1)
        for episodes, seeds in (_remembered if is_small else _resamplings)(*samples.shape)
    ]
    interval = np.quantile(np.concatenate(totals) / samples.size, [0.025, 0.975])
    return Estimate(float(samples.mean()), *interval.tolist())


def _resamplings(seeds: int, episodes: int) -> Iterator[list[np.ndarray]]:
    """How often each episode and each seed is drawn [draws, ...], a few draws at a time."""
    generator = np.random.default_rng(0)
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        counts = [
            [np.bincount(generator.integers(n, size=n), minlength=n) for n in (episodes, seeds)]
            for _ in range(_DRAWS_AT_ONCE)
        ]
        yield [np.array(part, float) for part in zip(*counts, strict=True)]


@functools.lru_cache(3)
def _remembered(seeds: int, episodes: int) -> list[list[np.ndarray]]:
    """A study's rows have few shapes, and drawing takes far longer than summing."""
    return list(_resamplings(seeds, episodes))
