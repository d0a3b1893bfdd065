"""Fits the arrival-time models to a log, chooses among them, and scores them on later orders."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from couriergym.data import files
from couriergym.errors import InputError, check_number
from couriergym.forecast.boosting import Grower
from couriergym.forecast.eta.candidates import BENCHMARK_FEATURES, Candidate, filled, stand_in
from couriergym.forecast.eta.history import USUAL_DAYS, VIEWS, History
from couriergym.forecast.eta.judging import Part, TestOrders, errors_of, report
from couriergym.forecast.eta.model import ArrivalModel
from couriergym.forecast.eta.orders import (
    DURATIONS,
    ESTIMATES,
    LOG_COLUMNS,
    OUTCOMES,
    OWN,
    Orders,
    Vocabulary,
    encode_history,
    seconds_taken,
    take,
)
from couriergym.forecast.eta.promises import for_days_of_unknown_load, promise_factor
from couriergym.forecast.extra import require
from couriergym.forecast.fitted_on import unused_note
from couriergym.forecast.logs.log import Log, read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.scores import rank
from couriergym.forecast.splits import Split, split_rows, working_days
from couriergym.world.day import DAY, MINUTE
from couriergym.world.streets import Floats

MOST_TRAINING_ROWS, MOST_STOPPING_ROWS = 200_000, 30_000
_STAGINGS = (("reach", "wait", "ride"), ("collect", "ride"))
_EXTREME_SHARE = 0.005  # at each end; the trees learn these as less extreme than they were
_LONG_MINUTES = 180
_PROMISES_SET_AGAIN = (
    "After scoring, the promises of models that are not live were set again, on all recent days."
)


def fit(
    log: files.PathLike,
    columns: Mapping[str, str] | None = None,
    features: Sequence[str] = (),
    *,
    on_time: float = 0.9,
    seed: int = 0,
    out: files.PathLike | None = None,
    **time_options: Any,
) -> ArrivalModel:
    """Learn arrival times from `log`, and save the model and its report in the new folder `out`.

    `columns` maps our names to the log's headings. `features` names further columns that are known
    when an order is placed. `time_options` are `day_first`, `time_zone`, `time_unit` and
    `skip_bad_rows`.
    """
    check_number("on_time", on_time, 0.01, 0.999)
    require("xgboost")
    with files.output_folder(out) as folder:
        model = _fit(_read(log, Reading(columns or {}, features, **time_options)), on_time, seed)
        if folder is not None:
            model.save(folder)
    return model


def _fit(read: Log, on_time: float, seed: int) -> ArrivalModel:
    vocabulary: Vocabulary = {}
    orders = encode_history(read, vocabulary)
    minutes = {name: seconds_taken(orders, name) / MINUTE for name in DURATIONS}
    _check(read, orders, minutes)
    split = split_rows(read.at, ~np.isnan(minutes["whole"]), seed)
    if not split.by_time:
        orders = _in_shuffled_time(orders, split)
    history = History(orders, vocabulary, live=split.by_time)

    generator = np.random.default_rng(seed)
    learned = np.sort(generator.permutation(split.train)[:MOST_TRAINING_ROWS])
    train, validation, test = (
        (history.features(take(orders, rows)), take(minutes, rows))
        for rows in (learned, split.validation, split.test)
    )
    candidates = {
        name: _calibrated(candidate, validation, on_time)
        for name, candidate in _candidates(history, train, validation, seed)
    }
    checked = errors_of(candidates, validation)
    ranking = rank(checked)
    notes = [*read.notes, *_notes(read, minutes["whole"], split)]
    days = None if read.at is None else working_days(read.at[split.test])
    held_out = TestOrders(*test, days, _own_estimates(read)[split.test])
    scores = report(candidates, ranking[0], checked, held_out, history.names, notes, on_time)
    ranked = {name: candidates[name] for name in ranking}
    if split.by_time:
        whole = minutes["whole"]
        ranked = for_days_of_unknown_load(ranked, history, whole, split, on_time, generator)
        scores = replace(scores, notes=[*scores.notes, _PROMISES_SET_AGAIN])
    return ArrivalModel.fitted(read.reading, history, ranked, split.by_time, scores)


def _read(path: files.PathLike, reading: Reading) -> Log:
    log = read_log(path, wanted := (*LOG_COLUMNS, *ESTIMATES), reading)
    if "minutes" not in log and not ("placed_at" in log and "delivered_at" in log):
        notes = " ".join(log.notes)
        raise InputError(f"{log.lacks('placed_at and delivered_at, or minutes')} {notes}".strip())
    later = (*OUTCOMES, "estimated_at")
    if "placed_at" not in log and any(name in log for name in later):
        # The hour would follow a later time, which is hindsight.
        log = read_log(path, [name for name in wanted if name not in later], reading)
    return log.without_repeats()


def _own_estimates(log: Log) -> Floats:
    """The minutes that the log's owner told for each order; NaN where it gives none."""
    told, at = (log[name] if name in log else np.full(len(log), np.nan) for name in ESTIMATES)
    return np.where(np.isnan(told), (at - log["placed_at"]) / MINUTE, told)


def _check(log: Log, orders: Orders, minutes: dict[str, Floats]) -> None:
    logged = np.isfinite(orders["delivered_at"] - orders["placed_at"]).sum()
    if (strange := logged - np.isfinite(minutes["whole"]).sum()) > logged / 4:
        raise InputError(
            f"{strange:,} of {logged:,} orders in {log.name} take no time, or over a day. Are "
            "their minutes in seconds, or their times swapped or on two clocks?"
        )
    numeric = log.reading.numeric
    for heading in filter(numeric.get, numeric):
        for duration, taken in minutes.items():
            if _is_rescaled(orders[OWN + heading][:10_000], taken[:10_000]):
                start, end = DURATIONS[duration]
                raise InputError(
                    f"'{heading}' is the time from {start} to {end}, which is not known when an "
                    "order is placed, so it cannot be a feature."
                )


def _is_rescaled(values: Floats, minutes: Floats) -> bool:
    """Whether `values` are these varying minutes in some unit, give or take rounding."""

    def spread(numbers: Floats) -> float:
        return float(np.median(np.abs(numbers / np.median(numbers) - 1)))

    both = (values > 0) & (minutes > 0)
    return (
        bool(both.sum() > 20) and spread(values[both] / minutes[both]) < spread(minutes[both]) / 10
    )


def _in_shuffled_time(orders: Orders, split: Split) -> Orders:
    """Made-up times for an undated log, so that only training orders ever count as history.

    Each is then described by those shuffled before it, and never by its own outcome.
    """
    placed_at = np.full(len(orders["placed_at"]), 0.9 * USUAL_DAYS * DAY)
    placed_at[split.train] = np.linspace(0, 0.8 * USUAL_DAYS * DAY, len(split.train)).round()
    shift = np.full(len(placed_at), np.nan)
    shift[split.train] = (placed_at - orders["placed_at"])[split.train]
    outcomes = {name: orders[name] + shift for name in OUTCOMES if name in orders}
    return orders | outcomes | {"placed_at": placed_at}


def _candidates(
    history: History, train: Part, validation: Part, seed: int
) -> Iterator[tuple[str, Candidate]]:
    names = history.names
    averages = [names.index(name) for name in BENCHMARK_FEATURES if name in names]
    yield "benchmark", Candidate("discovery", averages, {}, [], float(train[1]["whole"].mean()))

    def mostly_logged(stage: str) -> bool:
        return all(np.isnan(part[1][stage]).mean() < 0.5 for part in (train, validation))

    plans: dict[str, Sequence[str]] = {"whole": ["whole"]}
    if stages := next((s for s in _STAGINGS if all(map(mostly_logged, s))), None):
        plans["stages"] = stages
    varies = np.fmin.reduce(train[0]) < np.fmax.reduce(train[0])
    some = slice(None, None, math.ceil(len(validation[0]) / MOST_STOPPING_ROWS))
    parts = train, (validation[0][some], take(validation[1], some))
    views = [view for view in VIEWS if view in history.views]
    for view in tqdm(views, "fit", leave=False, delay=1, disable=None):
        inputs = np.flatnonzero(varies[: history.width(view)]).tolist() or [0]
        categorical = [names[column] in history.vocabulary for column in inputs]
        blanks = [
            stand_in(train[0][:, c], kind) for c, kind in zip(inputs, categorical, strict=True)
        ]
        grower = Grower(
            [filled(x.take(inputs, axis=1), blanks) for x, _ in parts], seed, categorical
        )
        for plan, durations in plans.items():
            trees = {name: grower.grow(_targets(parts, name)) for name in durations}
            yield f"{view}_{plan}", Candidate(view, inputs, trees, blanks)


def _targets(parts: Sequence[Part], duration: str) -> list[Floats]:
    limits = np.nanquantile(parts[0][1][duration], [_EXTREME_SHARE, 1 - _EXTREME_SHARE])
    minutes = [part[1][duration].clip(*limits) for part in parts]
    return list(map(np.log, minutes)) if duration == "whole" else minutes


def _calibrated(candidate: Candidate, validation: Part, on_time: float) -> Candidate:
    """Set the promise from the validation orders' ratios of true to told minutes."""
    ratios = validation[1]["whole"] / candidate.minutes(validation[0])
    if len(candidate.trees) > 1:  # stages' means add up to more than the typical whole
        scale = float(np.median(ratios))
        candidate, ratios = replace(candidate, scale=scale), ratios / scale
    return replace(candidate, promise_factor=promise_factor(ratios, on_time))


def _notes(log: Log, minutes: Floats, split: Split) -> Iterator[str]:
    if left_out := len(log) - len(split.train) - len(split.validation) - len(split.test):
        yield (
            f"Left out: {left_out:,} order(s) with no delivery time, or one that is not within "
            "the day after placing."
        )
    if np.nanmedian(minutes) > _LONG_MINUTES:
        yield f"Most orders take over {_LONG_MINUTES} minutes. Check the times' zone and unit."
    yield from unused_note(log)
    if log.reading.numeric:
        yield f"Taken as known when an order is placed: {', '.join(log.reading.features)}."
    yield str(split)
    if len(split.train) > MOST_TRAINING_ROWS:
        yield f"The trees learn from a sample of {MOST_TRAINING_ROWS:,}; all count as history."
