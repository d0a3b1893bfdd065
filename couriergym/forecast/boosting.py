"""Boosted trees with settings that follow the size of the log."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.errors import InputError
from couriergym.forecast.extra import require
from couriergym.world.streets import Floats

Booster = Any
_LARGE = 50_000  # rows from which deeper trees and longer steps pay
_BINS = 128
_PROBE, _PROBE_ROWS = "couriergym_probe", 16
# From 3.1, XGBoost writes its intercept as a list, which older versions silently read as 0.5.
_LISTED_INTERCEPT = re.compile(rb"base_scoreSL.{8}\[([^],]+)]", re.DOTALL)


class Grower:
    """Bins the inputs of the training and validation rows once, for any number of targets."""

    def __init__(
        self, inputs: Sequence[np.ndarray], seed: int, categorical: Sequence[bool] = ()
    ) -> None:
        (train, validation), matrix = inputs, require("xgboost").QuantileDMatrix
        kinds = ["c" if each else "q" for each in categorical] or None
        threads = threads_for(len(train))
        options = {"feature_types": kinds, "enable_categorical": True, "max_bin": _BINS, **threads}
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
            **threads,
        }

    def grow(
        self, targets: Sequence[Floats], weights: Sequence[Floats | float] = (1, 1)
    ) -> Booster:
        """Least squares on each part's `targets`, which are NaN for rows to leave out."""
        for part, values, weight in zip(self._parts, targets, weights, strict=True):
            part.set_info(label=np.nan_to_num(values), weight=weight * ~np.isnan(values))
        learn, check = self._parts
        return boost(self._settings, learn, check, self._most_trees, self._patience)


def threads_for(rows: int) -> dict[str, int]:
    """XGBoost's setting. On a small log, further threads cost more than they save."""
    return {"nthread": 1} if rows < _LARGE else {}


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
    """With their answers to some fixed inputs, which any version that loads them must repeat."""
    booster.set_attr(**{_PROBE: json.dumps(_probe(booster).tolist())})
    return np.frombuffer(booster.save_raw("ubj"), np.uint8)


def trees_from_bytes(saved: np.ndarray) -> Booster:
    xgboost = require("xgboost")
    portable = _LISTED_INTERCEPT.sub(
        lambda found: b"base_scoreSL" + len(found[1]).to_bytes(8) + found[1], saved.tobytes(), 1
    )
    try:
        # Waking threads costs more than one order's prediction.
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(portable))
        answers = booster.attr(_PROBE)
        if answers is None or np.allclose(_probe(booster), json.loads(answers), 1e-4, 1e-4):
            return booster
    except xgboost.core.XGBoostError:
        pass
    raise InputError(
        f"XGBoost {xgboost.__version__} misreads this forecast, which another version saved. "
        "Upgrade XGBoost, or fit the forecast again."
    )


def _probe(booster: Booster) -> np.ndarray:
    """Small whole numbers are valid as categories too."""
    inputs = np.arange(_PROBE_ROWS * booster.num_features()).reshape(_PROBE_ROWS, -1) * 37 % 59
    return np.asarray(booster.inplace_predict(inputs.astype(np.float32), validate_features=False))
