"""Fits every hand-over model to a log, selects one, and reports on later orders."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.data.days.drop_offs import DOOR_TIMES, hand_over_seconds
from couriergym.errors import InputError, check_number
from couriergym.forecast.extra import require
from couriergym.forecast.handover.doors import KNOWN, Doors
from couriergym.forecast.handover.judging import compare_indexes, judge, select
from couriergym.forecast.handover.model import HandOverModel
from couriergym.forecast.handover.parts import Part
from couriergym.forecast.handover.retrieval import REACHES, Retrieval, index_sites
from couriergym.forecast.handover.tree import Tree, grow
from couriergym.forecast.logs.log import Log, read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.scores import Report, score
from couriergym.forecast.splits import split_rows
from couriergym.world.day import MINUTE
from couriergym.world.streets import Floats

LSTM_STEPS = 4_000
_MOST_CHECKED, _MOST_TESTED = 20_000, 100_000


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
    orders = Part(doors, doors.parsed, minutes, at)
    train = orders.take(split.train)
    validation = orders.take(split.validation, _MOST_CHECKED)
    test = orders.take(split.test, _MOST_TESTED)

    model = _fit_models(train, validation, read.reading, lstm_steps, seed)
    metrics, verdict = judge(model, train, test)
    indexes = compare_indexes(model, test)
    notes += [
        str(split),
        f"Selected on the validation orders: {model.selected}. Errors are in minutes.",
        verdict,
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


def _grow(part: Part) -> tuple[Tree, Retrieval]:
    tree = grow(part.addresses, part.tamed, part.recency)
    return tree, index_sites(tree, part.addresses, part.doors.xy)


def _fit_models(
    train: Part, validation: Part, reading: Reading, lstm_steps: int, seed: int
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
    model.selected = select(model, validation)
    return model
