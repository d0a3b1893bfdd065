"""Reports on the test orders."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.forecast.boosting import importance
from couriergym.forecast.eta.candidates import Candidate
from couriergym.forecast.scores import Report, gain_on_benchmark, score
from couriergym.world.streets import Floats

Part = tuple[np.ndarray, dict[str, Floats]]  # features, and minutes by duration


def errors_of(candidates: Mapping[str, Candidate], part: Part) -> dict[str, Floats]:
    return {name: np.abs(c.minutes(part[0]) - part[1]["whole"]) for name, c in candidates.items()}


def report(
    candidates: Mapping[str, Candidate],
    selected: str,
    checked: Mapping[str, Floats],  # errors on the validation orders
    test: Part,
    feature_names: list[str],
    notes: list[str],
    on_time: float,
) -> Report:
    actual = test[1]["whole"]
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

    errors = {name: np.abs(told[name] - actual) for name in told}
    gain, margin = gain_on_benchmark(errors, selected)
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
