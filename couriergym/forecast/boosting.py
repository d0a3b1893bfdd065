"""Boosted trees with settings that follow the size of the log."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from couriergym.forecast.extra import require
from couriergym.world.streets import Floats

Booster = Any
MAX_TREES = 1_500
_LARGE = 50_000  # rows from which deeper trees and longer steps pay


def fit_trees(
    train: tuple[Floats, Floats],
    validation: tuple[Floats, Floats],
    categorical: Sequence[bool],
    seed: int,
    weights: tuple[Floats | None, Floats | None] = (None, None),  # of the two parts' rows
) -> Booster:
    """Least squares on (inputs, targets), with as many trees as help on `validation`."""
    xgboost, large = require("xgboost"), len(train[1]) >= _LARGE
    kinds = {"feature_types": ["c" if c else "q" for c in categorical], "enable_categorical": True}
    learn = xgboost.QuantileDMatrix(*train, weight=weights[0], max_bin=128, **kinds)
    check = xgboost.QuantileDMatrix(*validation, weight=weights[1], max_bin=128, ref=learn, **kinds)
    settings = {
        "max_depth": 6 if large else 4,
        "learning_rate": 0.1 if large else 0.05,
        "min_child_weight": min(max(len(train[1]) / 500, 5), 100),
        "subsample": 0.7,
        "colsample_bynode": 0.5,
        "reg_lambda": 10,
        "max_bin": 128,
        "seed": seed,
    }
    stop = xgboost.callback.EarlyStopping(rounds=15 if large else 40, save_best=True)
    booster = xgboost.train(
        settings,
        learn,
        MAX_TREES // 5 if large else MAX_TREES,
        evals=[(check, "validation")],
        callbacks=[stop],
        verbose_eval=False,
    )
    return trees_from_bytes(trees_to_bytes(booster))  # lets go of the training buffers


def importance(booster: Booster, names: Sequence[str]) -> dict[str, float]:
    """Each used input's share of the trees' total gain, largest first."""
    gains = booster.get_score(importance_type="total_gain")
    ranked = sorted(gains, key=gains.get, reverse=True)
    return {names[int(key[1:])]: gains[key] / sum(gains.values()) for key in ranked}


def trees_to_bytes(booster: Booster) -> np.ndarray:
    return np.frombuffer(booster.save_raw("ubj"), np.uint8)


def trees_from_bytes(saved: np.ndarray) -> Booster:
    # Waking threads costs more than one order's prediction.
    return require("xgboost").Booster({"nthread": 1}, model_file=bytearray(saved))
