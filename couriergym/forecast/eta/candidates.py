"""The models that compete to tell an order's minutes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from couriergym.data.tables.table import LARGEST_NUMBER
from couriergym.forecast.boosting import Booster
from couriergym.forecast.eta.history import MOST_CATEGORIES
from couriergym.world.streets import Floats

BENCHMARK_FEATURES = ("whole_mean_by_restaurant", "whole_mean_by_all")
_LEAST_MINUTES = 0.1
_OFTEN = 0.05


@dataclass(frozen=True)
class Candidate:
    """With no trees, the benchmark. The `whole` trees tell a logarithm; stages add up."""

    view: str
    inputs: list[int]  # columns of the history's features
    trees: Mapping[str, Booster]  # by duration
    blanks: list[float]  # what stands for a missing value of each input
    scale: float = 1.0  # for the benchmark, the minutes to tell when nothing is known
    promise_factor: float = 1.0

    def stages(self, features: np.ndarray) -> dict[str, Floats]:
        """Minutes by duration, which add up to the estimate."""
        inputs = features.take(self.inputs, axis=1)
        if not self.trees:
            minutes = np.full(len(inputs), self.scale)
            for average in inputs.T[::-1]:
                minutes = np.where(np.isnan(average), minutes, average)
            return {"whole": minutes}
        inputs = filled(inputs, self.blanks)
        told = {
            name: trees.inplace_predict(inputs, validate_features=False).astype(float)
            for name, trees in self.trees.items()
        }
        if "whole" in told:
            return {"whole": np.exp(told["whole"]) * self.scale}
        return {name: np.maximum(part, _LEAST_MINUTES) * self.scale for name, part in told.items()}

    def minutes(self, features: np.ndarray) -> Floats:
        return np.asarray(sum(self.stages(features).values()))


def stand_in(values: np.ndarray, is_category: bool) -> float:
    """For an input's blanks: a value apart if they are common enough to learn from, or else a
    typical one. Trees that saw few blanks would treat one as the largest value or the smallest.
    """
    known = values[~np.isnan(values)]
    if len(known) <= (1 - _OFTEN) * len(values):
        return MOST_CATEGORIES if is_category else -10 * LARGEST_NUMBER
    return float(np.bincount(known.astype(int)).argmax() if is_category else np.median(known))


def filled(inputs: np.ndarray, blanks: Sequence[float]) -> np.ndarray:
    return np.where(np.isnan(inputs), np.array(blanks, np.float32), inputs)
