"""Chooses among the models on the validation orders, and reports on the test orders."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.forecast.boosting import importance
from couriergym.forecast.eta.candidates import Candidate
from couriergym.forecast.scores import Report, score
from couriergym.world.streets import Floats

Part = tuple[np.ndarray, dict[str, Floats]]  # features, and minutes by duration


def rank(candidates: Mapping[str, Candidate], validation: Part) -> list[str]:
    """By MAE, except that a model whose gain could be luck comes after the benchmark."""
    errors = _errors(candidates, validation)

    def standing(name: str) -> tuple[bool, float]:
        gain, margin = _gain(errors, name)
        return gain < margin, -gain

    return sorted(candidates, key=standing)


def report(
    candidates: Mapping[str, Candidate],
    selected: str,
    validation: Part,
    test: Part,
    feature_names: list[str],
    notes: list[str],
    on_time: float,
) -> Report:
    actual, checked = test[1]["whole"], _errors(candidates, validation)
    told = {name: candidate.minutes(test[0]) for name, candidate in candidates.items()}
    promised = {name: told[name] * candidates[name].promise_factor for name in told}
    rows: dict[str, dict[str, Any]] = {
        name: {
            **score(actual, told[name]),
            "validation_mae": float(checked[name].mean()),
            "promise_kept": float((actual <= promised[name]).mean()),
        }
        for name in candidates
    }
    rows |= {"selected": rows[selected], "promise": score(actual, promised[selected])}

    gain, margin = _gain({name: np.abs(told[name] - actual) for name in told}, selected)
    choice = (
        "Selected: the benchmark, which no model clearly beat on the validation orders."
        if selected == "benchmark"
        else f"Selected on the validation orders: {selected}. On the test orders it gains "
        f"{gain:.2f} ± {margin:.2f} minutes of MAE on the benchmark."
    )
    promise = (
        f"The promise is {candidates[selected].promise_factor:.2f} times the estimate. Asked to be "
        f"{on_time:.1%} on time, it was {rows['promise']['compliance']:.1%} on the test orders."
    )
    shares = [
        {"model": name, "stage": duration, "feature": feature, "share_of_gain": share}
        for name, model in candidates.items()
        for duration, trees in model.trees.items()
        for feature, share in importance(trees, [feature_names[i] for i in model.inputs]).items()
    ]
    metrics = [{"model": name, **row} for name, row in rows.items()]
    return Report(metrics, [*notes, choice, promise], {"importance": shares})


def _errors(candidates: Mapping[str, Candidate], part: Part) -> dict[str, Floats]:
    return {name: np.abs(c.minutes(part[0]) - part[1]["whole"]) for name, c in candidates.items()}


def _gain(errors: Mapping[str, Floats], name: str) -> tuple[float, float]:
    """The mean gain on the benchmark, and half its paired 95% interval."""
    gains = errors["benchmark"] - errors[name]
    return float(gains.mean()), float(1.96 * gains.std(ddof=1) / math.sqrt(len(gains)))
