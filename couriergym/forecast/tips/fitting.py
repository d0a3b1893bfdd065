"""Fits the advisers and the regressions to simulated lunches, and scores them on others."""

import dataclasses

import numpy as np
import pandas as pd

from couriergym.errors import InputError
from couriergym.forecast.boosting import Booster, as_saved, boost, threads_for
from couriergym.forecast.extra import require
from couriergym.forecast.scores import Report
from couriergym.forecast.splits import split_rows
from couriergym.forecast.tips.adviser import INPUTS, Adviser
from couriergym.forecast.tips.regressions import (
    LOGISTIC_FACTORS,
    linear_regression,
    logistic_regression,
)

FEWEST_LUNCHES = 10
LIBRARIES = ("xgboost", "sklearn", "statsmodels")
_FEWEST_EXAMPLES = 30_000  # a small study asks about each order at several deadlines
_ROC_POINTS = 101


def fit(
    orders: pd.DataFrame, longest: float, max_tip: float, is_synthetic: bool, seed: int = 0
) -> tuple[Adviser, Report]:
    """`orders` has the `INPUTS` but `deadline`, with `lunch` from 0 and `minutes`.

    Minutes are at most `longest`, or infinite for a lost order. Whole lunches are held out.
    """
    lunches = np.arange(orders["lunch"].max() + 1.0)
    split = split_rows(lunches, lunches >= 0, seed, FEWEST_LUNCHES)
    train, validation, test = (
        orders[orders["lunch"].isin(part)] for part in (split.train, split.validation, split.test)
    )
    rng = np.random.default_rng(seed)
    examples, held_out = (_with_deadlines(part, longest, rng) for part in (train, validation))
    ranges = {name: [float(train[name].min()), float(train[name].max())] for name in train}
    ranges = {name: [round(end, 2) for end in ranges[name]] for name in INPUTS if name in ranges}
    ranges |= {
        "hour": [float(np.floor(ranges["hour"][0])), float(np.ceil(ranges["hour"][1]))],
        "km": [0, ranges["km"][1]],
        "tip": [0, max_tip],
        "deadline": [1, longest],
    }
    usual = {
        name: round(float(train[name].median()), 2) for name in ("average_tip", "tipped_share")
    }
    adviser = Adviser(_grow(examples, held_out, seed), "xgboost", ranges, usual, is_synthetic)
    errors = {
        name: float(np.mean((adviser.chance(held_out, name) - held_out["on_time"]) ** 2))
        for name in adviser.trees
    }
    adviser = dataclasses.replace(adviser, selected=min(errors, key=errors.__getitem__))
    notes = [
        f"{len(split.train)} simulated lunches to train, {len(split.validation)} to validate and "
        f"{len(split.test)} to test.",
        f"Advice comes from {adviser.selected}, which has the lower Brier score on validation.",
    ]
    return adviser, _report(adviser, train, test, longest, notes)


def _with_deadlines(orders: pd.DataFrame, longest: float, rng: np.random.Generator) -> pd.DataFrame:
    rows = pd.concat([orders] * -(-_FEWEST_EXAMPLES // len(orders)), ignore_index=True)
    deadlines = rng.uniform(0, longest, len(rows))
    return rows.assign(deadline=deadlines, on_time=rows["minutes"] <= deadlines)


def _grow(train: pd.DataFrame, validation: pd.DataFrame, seed: int) -> dict[str, Booster]:
    xgboost = require("xgboost")
    threads, inputs = threads_for(len(train)), list(INPUTS)
    learn = xgboost.QuantileDMatrix(train[inputs].to_numpy(), train["on_time"], **threads)
    check = xgboost.QuantileDMatrix(
        validation[inputs].to_numpy(), validation["on_time"], ref=learn, **threads
    )
    shared = {"subsample": 0.63, "min_child_weight": 20, "seed": seed, **threads}
    forest = {
        "num_parallel_tree": 40,
        "learning_rate": 1,
        "max_depth": 12,
        "reg_lambda": 0,
        "colsample_bynode": 0.8,
        # A constraint caps every leaf below its split, and a forest has no later tree to make up.
        "monotone_constraints": tuple(int(name == "tip") for name in INPUTS),
    }
    boosted = {
        "objective": "binary:logistic",
        "learning_rate": 0.15,
        "max_depth": 5,
        "monotone_constraints": tuple(INPUTS.values()),
    }
    return {
        "forest": as_saved(xgboost.train(shared | forest, learn, 1)),
        "xgboost": boost(shared | boosted, learn, check, 300, 20),
    }


def _report(
    adviser: Adviser, train: pd.DataFrame, test: pd.DataFrame, longest: float, notes: list[str]
) -> Report:
    deadline = float(train["minutes"][train["minutes"] <= longest].median())
    on_time = (test["minutes"] <= deadline).to_numpy()
    if not 0 < on_time.mean() < 1:
        raise InputError("the test lunches' waits are too alike to score; use more orders")
    chances, weights = {}, []
    for name, more in ("logistic", []), ("logistic with distance", ["km"]):
        row, chances[name] = logistic_regression(train, test, deadline, LOGISTIC_FACTORS + more)
        weights.append({"model": name, **row})
    chances |= {
        name: adviser.chance(test.assign(deadline=deadline), name) for name in adviser.trees
    }

    scoring, false_rates = require("sklearn.metrics"), np.linspace(0, 1, _ROC_POINTS)
    metrics, roc = [], {"false_positive_rate": false_rates}
    for name, chance in chances.items():
        metrics.append(
            {
                "model": name,
                "auc": float(scoring.roc_auc_score(on_time, chance)),
                "brier": float(scoring.brier_score_loss(on_time, chance)),
                "accuracy": float(np.mean((chance >= 0.5) == on_time)),
            }
        )
        roc[name] = np.interp(false_rates, *scoring.roc_curve(on_time, chance)[:2]).round(4)
    linear, explained = linear_regression(train, longest)
    notes = [
        *notes,
        f"Scores count an order as on time within {deadline:.1f} minutes, the median delivery.",
        f"The seven-factor linear regression has R² {explained:.3f} on the training lunches.",
    ]
    curves = pd.DataFrame(roc).to_dict("records")
    return Report(metrics, notes, {"logistic": weights, "linear": linear, "roc": curves})
