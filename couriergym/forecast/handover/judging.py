"""Chooses among the models on the validation orders, and reports on the test orders."""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from couriergym.forecast.handover.doors import Doors
from couriergym.forecast.handover.model import Answer, HandOverModel
from couriergym.forecast.handover.parts import Part
from couriergym.forecast.scores import Rows, gain_on_benchmark, rank, score
from couriergym.world.streets import Floats

_MOST_SEARCHED, _MOST_TIMED = 2_000, 200


def select(model: HandOverModel, validation: Part) -> str:
    return rank(_errors(model.answers(validation.doors), validation))[0]


def judge(model: HandOverModel, train: Part, test: Part) -> tuple[Rows, str]:
    """The rows of metrics.csv, and a sentence on the selected model."""
    known = {address.site for address in train.addresses} - {""}
    seen = np.array([address.site in known for address in test.addresses])
    answers, metrics = model.answers(test.doors), []
    for group, rows in {"all": seen | ~seen, "seen": seen, "unseen": ~seen}.items():
        if not rows.any():
            continue
        scored, timed = {}, test.take(np.flatnonzero(rows), _MOST_TIMED).doors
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
        scored["selected"] = scored[model.selected]
        metrics += [{"model": name, **row} for name, row in scored.items()]
    gain, margin = gain_on_benchmark(_errors(answers, test), model.selected)
    measured = f"On the test orders it cuts the benchmark's MAE by {gain:.2f} ± {margin:.2f} (95%)."
    doubt = "Too little data, or too little in the addresses, to show a gain over the average."
    return metrics, measured if gain > margin else doubt


def compare_indexes(model: HandOverModel, test: Part) -> Rows:
    """On the test orders that the tree lacks. `recall` is how often the nearest site is found."""
    tree, retrieval = model.tree, model.retrieval
    lacking = np.flatnonzero([address.site not in tree.nodes for address in test.addresses])
    if not (retrieval.sites and len(lacking)):
        return []
    part, timed, rows = test.take(lacking, _MOST_SEARCHED), test.take(lacking, _MOST_TIMED), []
    sites, xy = [address.site for address in part.addresses], part.doors.xy
    nearest = retrieval.search(sites, xy, exact=True)[1].min(axis=1)
    for name, exact in ("exact", True), ("approximate", False):

        def answer(doors: Doors, exact: bool = exact) -> Answer:
            return retrieval.answer(tree, doors.parsed, doors.xy, exact)

        found = retrieval.search(sites, xy, exact)[1].min(axis=1)
        rows.append(
            {
                "index": name,
                "sites": len(retrieval.sites),
                "recall": float((found <= nearest + 1e-4).mean()),
                "mae": score(part.minutes, answer(part.doors)[0])["mae"],
                **_latency(answer, timed.doors),
            }
        )
    return rows


def _errors(answers: Mapping[str, Answer], part: Part) -> dict[str, Floats]:
    return {name: np.abs(minutes - part.minutes) for name, (minutes, _) in answers.items()}


def _latency(answer: Callable[[Doors], Any], doors: Doors) -> dict[str, float]:
    """CPU milliseconds for one order at a time, from its raw text."""
    times = []
    for row in range(len(doors)):
        door, began = doors.take(np.array([row])), time.thread_time()
        answer(door)
        times.append(1e3 * (time.thread_time() - began))
    return {"mean_ms": float(np.mean(times)), "p99_ms": float(np.quantile(times, 0.99))}
