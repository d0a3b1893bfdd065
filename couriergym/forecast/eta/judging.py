"""Reports on the test orders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from couriergym.forecast.boosting import importance
from couriergym.forecast.eta.candidates import Candidate
from couriergym.forecast.scores import Report, gain_over, score
from couriergym.world.streets import Floats

Part = tuple[np.ndarray, dict[str, Floats]]  # features, and minutes by duration
OWN_ESTIMATE = "own_estimate"
_FAR_OFF = 5  # times too long or too short, as a median


class TestOrders(NamedTuple):
    features: np.ndarray
    minutes: dict[str, Floats]  # by duration
    days: Floats | None  # None if the log has no dates
    own_estimates: Floats  # the log's, in minutes; NaN where it has none


def errors_of(candidates: Mapping[str, Candidate], part: Part) -> dict[str, Floats]:
    return {name: np.abs(c.minutes(part[0]) - part[1]["whole"]) for name, c in candidates.items()}


def report(
    candidates: Mapping[str, Candidate],
    selected: str,
    checked: Mapping[str, Floats],  # errors on the validation orders
    test: TestOrders,
    feature_names: list[str],
    notes: list[str],
    on_time: float,
) -> Report:
    actual = test.minutes["whole"]
    told = {name: candidate.minutes(test.features) for name, candidate in candidates.items()}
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
    gain = gain_over(errors["benchmark"], errors[selected], test.days)
    choice = (
        "Selected: the benchmark, which no model clearly beat on the validation orders."
        if selected == "benchmark"
        else f"Selected on the validation orders: {selected}. On the test orders it cuts the "
        f"benchmark's MAE by {gain}."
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
    rival_rows, rival_notes = _against_own_estimates(test, told[selected])
    metrics = [{"model": name, **row} for name, row in (rows | rival_rows).items()]
    return Report(metrics, [*notes, choice, promise, *rival_notes], {"importance": shares})


def _against_own_estimates(
    test: TestOrders, selected: Floats
) -> tuple[dict[str, dict[str, float]], list[str]]:
    """Rows and a note that set the log's own estimates beside ours, on the orders with both."""
    given = np.isfinite(test.own_estimates)
    if not given.any():
        return {}, []
    actual, theirs, ours = test.minutes["whole"][given], test.own_estimates[given], selected[given]
    if not 1 / _FAR_OFF < np.median(theirs / actual) < _FAR_OFF:
        return {}, [
            f"Your own estimates are not scored: their median is {np.median(theirs):,.1f} minutes, "
            f"and orders take {np.median(actual):,.1f}. Are they in another unit or time zone?"
        ]
    rows = {OWN_ESTIMATE: score(actual, theirs)}
    if not given.all():
        rows["selected_on_same_orders"] = score(actual, ours)
    days = None if test.days is None else test.days[given]
    gain = gain_over(np.abs(theirs - actual), np.abs(ours - actual), days)
    change = f"cuts their MAE by {gain}"
    if gain.minutes < 0:
        change = f"is worse: it adds {gain._replace(minutes=-gain.minutes)} to their MAE"
    return rows, [
        f"{given.sum():,} test orders have an estimate of your own, and "
        f"{rows[OWN_ESTIMATE]['compliance']:.1%} of them came by then. The selected model {change}."
    ]
