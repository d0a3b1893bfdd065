"""How far forecasts are from what happened, and the report that a fit prints and saves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from couriergym.world.streets import Floats

Rows = Sequence[Mapping[str, Any]]
_LEAST_GAIN = 0.01  # of the benchmark's MAE


def score(actual: Floats, predicted: Floats) -> dict[str, float]:
    """`mape` is a fraction, over actual values above 0. `compliance` is the share not exceeded."""
    errors, positive = np.abs(predicted - actual), actual > 0
    return {
        "mae": float(errors.mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "mape": float((errors[positive] / actual[positive]).mean()) if positive.any() else np.nan,
        "compliance": float((actual <= predicted).mean()),
    }


class Gain(NamedTuple):
    """How much lower one model's MAE is than another's."""

    minutes: float
    margin: float  # half its 95% interval; NaN if the orders are all from one day

    def __str__(self) -> str:
        if np.isnan(self.margin):
            return f"{self.minutes:.2f} minutes (no interval: the test orders are from one day)"
        return f"{self.minutes:.2f} ± {self.margin:.2f} minutes (95%)"


def gain_over(rival: Floats, own: Floats, days: Floats | None = None) -> Gain:
    """From two models' absolute errors, and each order's day if the log has dates.

    One day's orders share its weather and load, so the interval is a jackknife over days.
    """
    gains = rival - own
    day = np.arange(len(gains)) if days is None else np.unique(days, return_inverse=True)[1]
    totals, counts = np.bincount(day, gains), np.bincount(day)
    if (freedom := len(counts) - 1) < 1:
        return Gain(float(gains.mean()), np.nan)
    without_each = (gains.sum() - totals) / (len(gains) - counts)
    error = np.sqrt(freedom * without_each.var())
    return Gain(float(gains.mean()), float(stdtrit(freedom, 0.975) * error))


def rank(errors: Mapping[str, Floats]) -> list[str]:
    """By MAE, but a model whose gain is tiny, or within the noise, comes after the benchmark."""
    least = _LEAST_GAIN * errors["benchmark"].mean()

    def standing(name: str) -> tuple[bool, float]:
        gain, margin = gain_over(errors["benchmark"], errors[name])
        return name != "benchmark" and gain <= max(margin, least), -gain

    return sorted(errors, key=standing)


@dataclass(frozen=True)
class Report:
    metrics: Rows  # metrics.csv: a row per model, on the test rows, named under "model"
    notes: Sequence[str]  # notes.txt: how the log was read and split, and what was chosen
    tables: Mapping[str, Rows]  # further CSV files, by stem

    def metric(self, model: str, name: str) -> float:
        return next(row[name] for row in self.metrics if row["model"] == model)

    def __str__(self) -> str:
        table = pd.DataFrame(self.metrics).set_index("model").rename_axis(index=None)
        return "\n".join([table.to_string(float_format="{:,.3f}".format, na_rep="-"), *self.notes])
