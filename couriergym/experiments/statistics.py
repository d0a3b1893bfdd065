"""Means with 95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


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


def bootstrap(samples: np.ndarray, draws: int = 2000) -> Estimate:
    """The mean of samples [seeds, episodes], with an interval from resampling both."""
    generator, (seeds, episodes) = np.random.default_rng(0), samples.shape
    resampled = [
        samples.take(generator.integers(episodes, size=episodes), axis=1)
        .mean(axis=1)[generator.integers(seeds, size=seeds)]
        .mean()
        for _ in range(draws)
    ]
    return Estimate(float(samples.mean()), *np.quantile(resampled, [0.025, 0.975]).tolist())
