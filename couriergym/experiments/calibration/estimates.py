"""Small estimators that the fits share."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from couriergym.world.streets import Floats

_STANDARD_ERRORS = 3
_TAILS = [0.002, 0.998]


class Line(NamedTuple):
    intercept: float
    slope: float
    error: float  # the slope's, which allows for uneven noise

    @property
    def rises(self) -> bool:
        """Beyond what chance would explain."""
        return self.slope > _STANDARD_ERRORS * self.error


def fit_line(across: Any, up: Any, weights: Any = 1.0) -> Line:
    """By least squares, through the points that have both values."""
    x, y, w = np.broadcast_arrays(*(np.asarray(each, float) for each in (across, up, weights)))
    x, y, w = (each[np.isfinite(x + y)] for each in (x, y, w))
    if len(x) < 3 or np.ptp(x) < 1e-6:
        return Line(float(y.mean()) if len(y) else 0.0, 0.0, np.inf)
    centre, level = np.average(x, weights=w), np.average(y, weights=w)
    leverage = w * (x - centre) / (w * (x - centre) ** 2).sum()
    slope = leverage @ y
    error = np.linalg.norm(leverage * (y - level - slope * (x - centre)))
    return Line(float(level - slope * centre), float(slope), float(error))


def shrunk(deviations: Floats, variances: Floats) -> Floats:
    """Empirical Bayes: each keeps the share of itself that is not chance."""
    weights = 1 / np.maximum(variances, 1e-12)
    excess = weights @ deviations**2 - len(weights)
    between = max(excess, 0) / weights.sum() if len(weights) > 1 else 0.0
    return deviations * between * weights / (between * weights + 1)


def group_effects(values: pd.Series, groups: pd.Series) -> pd.Series:
    """How far each group's mean is from the whole's, shrunk where it has few values."""
    values = values.clip(*values.quantile(_TAILS))  # one lost meal does not make a slow kitchen
    by_group = (values - values.mean()).dropna().groupby(groups)
    means, sizes = by_group.mean(), by_group.size()
    within = by_group.var().fillna(0) @ (sizes - 1) / max((sizes - 1).sum(), 1)
    variance = within if (sizes > 1).any() else np.nan_to_num(values.var())
    return pd.Series(shrunk(means.to_numpy(), variance / sizes.to_numpy()), means.index)
