"""Chooses among the models on the validation orders, and reports on the test orders."""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from couriergym.forecast.handover.drop_offs import DropOffs
from couriergym.forecast.handover.model import Answer, HandOverModel
from couriergym.forecast.handover.parts import Part
from couriergym.forecast.scores import Rows, gain_over, rank
from couriergym.world.streets import Floats

_MOST_TIMED = 200


def select(model: HandOverModel, validation: Part) -> str:
    return rank(_errors(model.answers(validation.drop_offs), validation))[0]


def judge(model: HandOverModel, train: Part, test: Part, days: Floats | None) -> tuple[Rows, str]:
    """The rows of metrics.csv, and a sentence on the selected model."""
    known = {address.site for address in train.addresses} - {""}
    seen = np.array([address.site in known for address in test.addresses])
    answers, metrics = model.answers(test.drop_offs), []
    answers["selected"] = model.answer(test.drop_offs)
    groups = {"all": seen | ~seen} | ({"seen": seen, "unseen": ~seen} if known else {})
    for group, rows in groups.items():
        if not rows.any():
            continue
        scored, timed = {}, test.take(np.flatnonzero(rows), _MOST_TIMED).drop_offs
        for name, (minutes, covered) in answers.items():
            errors = (minutes - test.minutes)[rows]
            scored[name] = {
                "addresses": group,
                "orders": int(rows.sum()),
                "coverage": float(covered[rows].mean()),
                "mean_error": float(errors.mean()),
                "mae": float(np.abs(errors).mean()),
                **{f"within_{m}": float((np.abs(errors) <= m).mean()) for m in (1, 2, 3)},
                **_latency(functools.partial(model.answer, model=name), timed),
            }
        metrics += [{"model": name, **row} for name, row in scored.items()]
    missed = _errors(answers, test)
    gain = gain_over(missed["benchmark"], missed["selected"], days)
    if model.selected == "benchmark" or gain.minutes <= 0:
        return metrics, "Too little data, or too little in it, to show a gain over the average."
    return metrics, f"On the test orders it cuts the benchmark's MAE by {gain}."


def _errors(answers: Mapping[str, Answer], part: Part) -> dict[str, Floats]:
    return {name: np.abs(minutes - part.minutes) for name, (minutes, _) in answers.items()}


def _latency(answer: Callable[[DropOffs], Any], drop_offs: DropOffs) -> dict[str, float]:
    """CPU milliseconds for one order at a time, from its raw text."""
    times = []
    for row in range(len(drop_offs)):
        one, began = drop_offs.take(np.array([row])), time.thread_time()
        answer(one)
        times.append(1e3 * (time.thread_time() - began))
    return {"mean_ms": float(np.mean(times)), "p99_ms": float(np.quantile(times, 0.99))}
