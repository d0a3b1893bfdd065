"""Boosted trees with settings that follow the size of the log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.forecast.extra import require
from couriergym.world.streets import Floats

Booster = Any
_LARGE = 50_000  # rows from which deeper trees and longer steps pay
_BINS = 128


class Grower:
    """Bins the inputs of the training and validation rows once, for any number of targets."""

    def __init__(
        self, inputs: Sequence[np.ndarray], seed: int, categorical: Sequence[bool] = ()
    ) -> None:
        (train, validation), matrix = inputs, require("xgboost").QuantileDMatrix
        kinds = ["c" if each else "q" for each in categorical] or None
        options = {"feature_types": kinds, "enable_categorical": True, "max_bin": _BINS}
        learn = matrix(train, **options)
        self._parts = learn, matrix(validation, ref=learn, **options)
        large = len(train) >= _LARGE
        self._most_trees, self._patience = (300, 15) if large else (1_500, 40)
        self._settings = {
            "max_depth": 6 if large else 4,
            "learning_rate": 0.1 if large else 0.05,
            "min_child_weight": min(max(len(train) / 500, 5), 100),
            "subsample": 0.7,
            "colsample_bynode": 0.5,
            "reg_lambda": 10,
            "max_bin": _BINS,
            "seed": seed,
        }

    def grow(
        self, targets: Sequence[Floats], weights: Sequence[Floats | float] = (1, 1)
    ) -> Booster:
        """Least squares on each part's `targets`, which are NaN for rows to leave out."""
        for part, values, weight in zip(self._parts, targets, weights, strict=True):
            part.set_info(label=np.nan_to_num(values), weight=weight * ~np.isnan(values))
        learn, check = self._parts
        return boost(self._settings, learn, check, self._most_trees, self._patience)


def boost(settings: Mapping[str, Any], learn: Any, check: Any, most: int, patience: int) -> Booster:
    """As many trees as help on `check`."""
    xgboost = require("xgboost")
    stop = xgboost.callback.EarlyStopping(rounds=patience, save_best=True)
    return as_saved(
        xgboost.train(
            settings, learn, most, evals=[(check, "check")], callbacks=[stop], verbose_eval=False
        )
    )


def importance(booster: Booster, names: Sequence[str]) -> dict[str, float]:
    """Each used input's share of the trees' total gain, largest first."""
    gains = booster.get_score(importance_type="total_gain")
    ranked = sorted(gains, key=gains.get, reverse=True)
    return {names[int(key[1:])]: gains[key] / sum(gains.values()) for key in ranked}


def as_saved(booster: Booster) -> Booster:
    """Without its training buffers, and just as it will be after loading."""
    return trees_from_bytes(trees_to_bytes(booster))


def trees_to_bytes(booster: Booster) -> np.ndarray:
    return np.frombuffer(booster.save_raw("ubj"), np.uint8)


def trees_from_bytes(saved: np.ndarray) -> Booster:
    # Waking threads costs more than one order's prediction.
    return require("xgboost").Booster({"nthread": 1}, model_file=bytearray(saved))
