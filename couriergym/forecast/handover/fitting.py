"""Fits every hand-over model to a log, selects one, and reports on later orders."""

import dataclasses
import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from couriergym.data import files
from couriergym.data.log_doors import DOOR_TIMES, hand_over_seconds
from couriergym.errors import InputError, check_number
from couriergym.forecast.extra import require
from couriergym.forecast.handover.addresses import Address, parse_all
from couriergym.forecast.handover.doors import KNOWN, Doors
from couriergym.forecast.handover.model import MODELS, HandOverModel
from couriergym.forecast.handover.retrieval import REACHES, Retrieval, index_sites
from couriergym.forecast.handover.tree import Tree, grow
from couriergym.forecast.logs import Log, read_log
from couriergym.forecast.reading import Reading
from couriergym.forecast.scores import Report, Rows, score
from couriergym.forecast.splits import split_rows
from couriergym.world.day import DAY, MINUTE
from couriergym.world.streets import Floats

HALF_LIFE_DAYS, LSTM_STEPS = 60.0, 4_000
_LEAST_WEIGHT = 0.05  # an old order at an address is still better than none
_MOST_CHECKED, _MOST_TESTED, _MOST_TIMED = 20_000, 100_000, 200


@dataclasses.dataclass(frozen=True)
class _Part:
    doors: Doors
    addresses: list[Address]
    minutes: Floats
    at: Floats

    def take(self, rows: np.ndarray) -> "_Part":
        addresses = [self.addresses[row] for row in rows.tolist()]
        return _Part(self.doors.take(rows), addresses, self.minutes[rows], self.at[rows])

    @property
    def recency(self) -> Floats:
        return np.maximum(0.5 ** ((self.at.max() - self.at) / DAY / HALF_LIFE_DAYS), _LEAST_WEIGHT)

    @property
    def tamed(self) -> Floats:
        """A courier's break at one door should not become that door's forecast."""
        return self.minutes.clip(max=np.quantile(self.minutes, 0.998))


def fit(
    log: files.PathLike,
    columns: Mapping[str, str] | None = None,
    *,
    out: files.PathLike | None = None,
    lstm_steps: int = LSTM_STEPS,
    seed: int = 0,
    **time_options: Any,
) -> HandOverModel:
    """Learn from a table, a day's folder or a folder of days. Save it in the new folder `out`.

    `columns` maps our names to the log's headings. `time_options` are `day_first`, `time_zone`
    and `time_unit`. The model's `report` has the scores.
    """
    if out is not None:
        files.require_unused(out)
    check_number("lstm_steps", lstm_steps, 1, 1_000_000, whole=True)
    require("faiss")
    wanted = *KNOWN, *DOOR_TIMES, "delivered_at", "hand_over_minutes"
    read = read_log(log, wanted, Reading(columns or {}, **time_options)).without_repeats()
    notes = list(read.notes)
    doors, minutes = Doors.of(read), _hand_over_minutes(read, notes)
    split = split_rows(read.at, np.isfinite(minutes), seed)
    at = np.zeros(len(read)) if read.at is None else read.at
    orders = _Part(doors, parse_all(doors.address.tolist()), minutes, at)
    train = orders.take(split.train)
    validation = orders.take(_spread(split.validation, _MOST_CHECKED))
    test = orders.take(_spread(split.test, _MOST_TESTED))

    model = _fit_models(train, validation, read.reading, lstm_steps, seed)
    metrics = _metrics(model, train, test)
    indexes = _compare_indexes(model, test)
    notes += [
        str(split),
        f"Selected on the validation orders: {model.selected}. Errors are in minutes.",
        _verdict(*_gain(model, model.selected, test)),
        "The saved tree and index then learned from the validation and test orders too.",
    ]
    whole = orders.take(np.concatenate([split.train, split.validation, split.test]))
    tree, retrieval = _grow(whole)
    retrieval.reach = model.retrieval.reach
    model.tree, model.retrieval = tree, retrieval
    model.report = Report(metrics, notes, {"indexes": indexes} if indexes else {})
    if out is not None:
        model.save(out)
    return model


def _hand_over_minutes(log: Log, notes: list[str]) -> Floats:
    end = "left_customer_at" if "left_customer_at" in log else "delivered_at"
    timed, logged = log[end] - log["arrived_at_customer"], log["hand_over_minutes"]
    if end == "delivered_at" and "hand_over_minutes" in log:
        timed = np.full(len(log), np.nan)
    if np.isnan(timed).all() and np.isnan(logged).all():
        if clashes := [note for note in notes if "another clock" in note]:
            raise InputError(f"{clashes[0]} Name a local time with --column placed_at=THEIRS.")
        raise log.lacks("arrived_at_customer and left_customer_at, or hand_over_minutes")
    if end == "delivered_at" and "hand_over_minutes" not in log:
        notes.append("With no left_customer_at, a hand-over ends at delivered_at.")
    return hand_over_seconds(timed, logged, notes) / MINUTE


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _grow(part: _Part) -> tuple[Tree, Retrieval]:
    tree = grow(part.addresses, part.tamed, part.recency)
    return tree, index_sites(tree, part.addresses, part.doors.xy)


def _fit_models(
    train: _Part, validation: _Part, reading: Reading, lstm_steps: int, seed: int
) -> HandOverModel:
    from couriergym.forecast.handover import lstm

    tree, retrieval = _grow(train)

    def error_at(reach: float) -> float:
        retrieval.reach = reach
        minutes, _ = retrieval.answer(tree, validation.addresses, validation.doors.xy)
        return score(validation.minutes, minutes)["mae"]

    retrieval.reach = min(REACHES, key=error_at)
    checking = validation.doors, validation.minutes
    network = lstm.train((train.doors, train.tamed), train.recency, checking, lstm_steps, seed)
    model = HandOverModel(tree, retrieval, network.alphabet, network.weights(), reading)
    gains = {name: _gain(model, name, validation) for name in MODELS}
    best = max(MODELS, key=lambda name: gains[name][0])
    gain, margin = gains[best]
    model.selected = best if gain > margin else "benchmark"
    return model


def _gain(model: HandOverModel, name: str, part: _Part) -> tuple[float, float]:
    """How far a model's MAE is below the benchmark's, and the 95% margin of that."""
    benchmark, own = (
        np.abs(model.answer(part.doors, each)[0] - part.minutes) for each in ("benchmark", name)
    )
    gains = benchmark - own
    return gains.mean(), stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / np.sqrt(len(gains))


def _verdict(gain: float, margin: float) -> str:
    measured = f"On the test orders it cuts the benchmark's MAE by {gain:.2f} ± {margin:.2f} (95%)."
    doubt = "Too little data, or too little in the addresses, to show a gain over the average."
    return measured if gain > margin else doubt


def _metrics(model: HandOverModel, train: _Part, test: _Part) -> Rows:
    known = {address.site for address in train.addresses} - {""}
    seen = np.array([address.site in known for address in test.addresses])
    answers = {name: model.answer(test.doors, name) for name in MODELS}
    metrics = []
    for group, rows in {"all": seen | ~seen, "seen": seen, "unseen": ~seen}.items():
        scored = {}
        for name, (minutes, covered) in answers.items() if rows.any() else ():
            errors = (minutes - test.minutes)[rows]
            scored[name] = {
                "addresses": group,
                "orders": int(rows.sum()),
                "coverage": float(covered[rows].mean()),
                "mean_error": float(errors.mean()),
                "mae": score(test.minutes[rows], minutes[rows])["mae"],
                **{f"within_{m}": float((np.abs(errors) <= m).mean()) for m in (1, 2, 3)},
                **_latency(functools.partial(model.answer, model=name), test.doors.take(rows)),
            }
        if scored:
            scored["selected"] = scored[model.selected]
        metrics += [{"model": name, **row} for name, row in scored.items()]
    return metrics


def _compare_indexes(model: HandOverModel, test: _Part) -> Rows:
    """On the test orders that the tree lacks. `recall` is how often the nearest site is found."""
    tree, retrieval = model.tree, model.retrieval
    lacking = np.flatnonzero(~tree.answer(test.addresses)[1])
    if not (retrieval.sites and len(lacking)):
        return []
    part, rows = test.take(_spread(lacking, 2_000)), []
    sites, xy = [address.site for address in part.addresses], part.doors.xy
    nearest = retrieval.search(sites, xy, exact=True)[1].min(axis=1)
    for name, exact in ("exact", True), ("approximate", False):

        def answer(doors: Doors, exact: bool = exact) -> tuple[Floats, np.ndarray]:
            return retrieval.answer(tree, parse_all(doors.address.tolist()), doors.xy, exact)

        found = retrieval.search(sites, xy, exact)[1].min(axis=1)
        rows.append(
            {
                "index": name,
                "sites": len(retrieval.sites),
                "recall": float((found <= nearest + 1e-4).mean()),
                "mae": score(part.minutes, answer(part.doors)[0])["mae"],
                **_latency(answer, part.doors),
            }
        )
    return rows


def _latency(answer: Callable[[Doors], Any], doors: Doors) -> dict[str, float]:
    """CPU milliseconds for one order at a time, from its raw text."""
    times = []
    for row in _spread(np.arange(len(doors)), _MOST_TIMED):
        door, began = doors.take(row[None]), time.thread_time()
        answer(door)
        times.append(1e3 * (time.thread_time() - began))
    return {"mean_ms": float(np.mean(times)), "p99_ms": float(np.quantile(times, 0.99))}
