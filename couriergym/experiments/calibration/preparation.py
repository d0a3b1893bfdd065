"""Preparation by restaurant and hour, with its spread."""

import dataclasses
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from couriergym.experiments.calibration.estimates import fit_line, group_effects
from couriergym.world.calibration.parameters import BANDS, LEVELS, Preparation
from couriergym.world.day import DAY, MINUTE
from couriergym.world.streets import Floats

SHORTEST = 0.5 * MINUTE  # of a mean
_INNER_LEVELS = LEVELS.clip(0.001, 0.999)  # the very ends of a log are often mistakes


def fit_preparation(orders: pd.DataFrame, seconds: pd.Series) -> Preparation:
    """`seconds` is each order's, where known."""
    orders, seconds = orders[seconds.notna()], seconds.dropna().clip(0, DAY)
    mean, usual_promise = max(seconds.mean(), SHORTEST), fit_line(orders["km"], orders["promise"])
    longer = (
        orders["promise"] - usual_promise.intercept - usual_promise.slope * orders["km"]
    ).fillna(0)
    line = fit_line(longer, seconds)
    per_promised = min(line.slope, 1.0) if line.rises else 0.0
    rest = seconds - per_promised * longer
    added, rest = _band_effects(rest, orders, ("hour", "load"))
    kitchens = group_effects(rest, orders["restaurant"])
    expected = (seconds - rest + mean + orders["restaurant"].map(kitchens)).clip(mean / 10)
    given = orders["expected"].clip(SHORTEST)
    per_expected = seconds[given.notna()].sum() / given.sum() if given.count() else 1.0
    factors = seconds / (given * max(per_expected, 1e-3)).fillna(expected)
    errors = (factors - 1).abs()
    spreads = 1 + group_effects(errors, orders["restaurant"]) / max(errors.mean(), 1e-9)
    return Preparation(
        float(mean),
        {name: each.round(1).tolist() for name, each in added.items()},
        {name: [round(added, 1), round(spreads[name], 2)] for name, added in kitchens.items()},
        _with_mean_of_one(np.quantile(factors, _INNER_LEVELS)),
        [float(np.clip(each, -DAY, DAY)) for each in usual_promise[:2]],
        per_promised,
        min(float(per_expected), 1000.0),
    )


def corrected(
    preparation: Preparation, actual: pd.DataFrame, ours: pd.Series, gap: float, has_rides: bool
) -> Preparation:
    """`gap` seconds longer, with each quantile and band moved by what `ours` lack there.

    Unless the log `has_rides` of its own to show them, a trend with distance is left to speeds.
    """
    theirs = actual["delivered"]
    gaps = np.nanquantile(theirs, _INNER_LEVELS) - np.nanquantile(ours, _INNER_LEVELS)
    quantiles = preparation.mean * np.array(preparation.factors) + gaps
    quantiles += gap - (theirs.mean() - ours.mean())
    mean = float(np.clip(preparation.mean + gap, SHORTEST, DAY))
    growth = mean / preparation.mean if actual["expected"].count() else 1.0
    trend = 0 if has_rides else fit_line(actual["km"], theirs - ours).slope * actual["km"]
    changes, _ = _band_effects(theirs - ours - trend, actual, BANDS)
    return dataclasses.replace(
        preparation,
        mean=mean,
        added={
            name: (changes[name] + preparation.added[name]).clip(-DAY, DAY).round(1).tolist()
            for name in BANDS
        },
        factors=_with_mean_of_one(isotonic_regression(quantiles).x),
        per_expected=min(preparation.per_expected * growth, 1000.0),
    )


def _band_effects(
    seconds: pd.Series, orders: pd.DataFrame, names: Iterable[str]
) -> tuple[dict[str, Floats], pd.Series]:
    """With what they leave unexplained. A band with no orders follows its neighbours."""
    added = {name: np.zeros(count) for name, count in BANDS.items()}
    for name in names:
        effects = group_effects(seconds, orders[name])
        change = np.interp(range(BANDS[name]), effects.index, effects)
        added[name], seconds = added[name] + change, seconds - change[orders[name]]
    return added, seconds


def _with_mean_of_one(quantiles: Floats) -> list[float]:
    quantiles = np.maximum(quantiles, 1e-6)
    return (quantiles / np.trapezoid(quantiles, LEVELS)).round(4).tolist()
