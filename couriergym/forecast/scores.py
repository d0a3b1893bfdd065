"""How far forecasts are from what happened, and the report that a fit prints and saves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


def gain_on_benchmark(errors: Mapping[str, Floats], name: str) -> tuple[float, float]:
    """From each model's absolute errors: this one's mean gain, and half its 95% interval."""
    gains = errors["benchmark"] - errors[name]
    margin = stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / np.sqrt(len(gains))
    return float(gains.mean()), float(margin)


def rank(errors: Mapping[str, Floats]) -> list[str]:
    """By MAE, but a model whose gain is tiny, or could be luck, comes after the benchmark."""
    least = _LEAST_GAIN * errors["benchmark"].mean()

    def standing(name: str) -> tuple[bool, float]:
        gain, margin = gain_on_benchmark(errors, name)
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
