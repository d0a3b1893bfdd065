"""Fits every hand-over model to a log, selects one, and reports on later orders."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.data import files
from couriergym.data.days.drop_offs import DOOR_TIMES, hand_over_seconds
from couriergym.errors import InputError, check_number
from couriergym.forecast.fitted_on import days_of, unused_note
from couriergym.forecast.handover.drop_offs import KNOWN, DropOffs
from couriergym.forecast.handover.judging import judge, select
from couriergym.forecast.handover.model import Answer, HandOverModel
from couriergym.forecast.handover.nearby import BANDWIDTHS, Nearby, index_places
from couriergym.forecast.handover.parts import Part
from couriergym.forecast.handover.retrieval import REACHES, Retrieval, index_sites
from couriergym.forecast.handover.tree import Tree, grow
from couriergym.forecast.logs.log import Log, read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.scores import Report, score
from couriergym.forecast.splits import split_rows, working_days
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

    `columns` maps our names to the log's headings. `time_options` are `day_first`, `time_zone`,
    `time_unit` and `skip_bad_rows`. The model's `report` has the scores.
    """
    check_number("lstm_steps", lstm_steps, 1, 1_000_000, whole=True)
    wanted = *KNOWN, *DOOR_TIMES, "delivered_at", "hand_over_minutes"
    with files.output_folder(out) as folder:
        read = read_log(log, wanted, Reading(columns or {}, **time_options)).without_repeats()
        model = _fit(read, lstm_steps, seed)
        if folder is not None:
            model.save(folder)
    return model


def _fit(read: Log, lstm_steps: int, seed: int) -> HandOverModel:
    notes = list(read.notes)
    drop_offs, minutes = DropOffs.of(read), _hand_over_minutes(read, notes)
    split = split_rows(read.at, np.isfinite(minutes), seed)
    at = np.zeros(len(read)) if read.at is None else read.at
    orders = Part(drop_offs, drop_offs.parsed, minutes, at)
    train = orders.take(split.train)
    validation = orders.take(split.validation, _MOST_CHECKED)
    test = orders.take(split.test, _MOST_TESTED)

    model = _fit_models(train, validation, read.reading, lstm_steps, seed)
    days = None if read.at is None else working_days(test.at)
    metrics, verdict = judge(model, train, test, days)
    if not model.known_sites:
        notes.append("The log has no addresses, so the forecast goes by position and hour.")
    notes += [
        *unused_note(read),
        str(split),
        f"Selected on the validation orders: {model.selected}. Errors are in minutes.",
        verdict,
        "All the saved models but the LSTM then learned from the validation and test orders too.",
    ]
    whole = orders.take(np.concatenate([split.train, split.validation, split.test]))
    tree, retrieval, nearby = _grow(whole)
    retrieval.reach, nearby.bandwidth = model.retrieval.reach, model.nearby.bandwidth
    model.tree, model.retrieval, model.nearby = tree, retrieval, nearby
    model.known_sites = _sites(whole) if model.known_sites else []
    model.report, model.fitted_days = Report(metrics, notes, {}), days_of(read)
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


def _grow(part: Part) -> tuple[Tree, Retrieval, Nearby]:
    xy, minutes, weights = part.drop_offs.xy, part.winsorised, part.recency
    tree = grow(part.addresses, minutes, weights)
    return tree, index_sites(tree, part.addresses, xy), index_places(xy, minutes, weights)


def _sites(part: Part) -> list[str]:
    return sorted({address.site for address in part.addresses} - {""})


def _fit_models(
    train: Part, validation: Part, reading: Reading, lstm_steps: int, seed: int
) -> HandOverModel:
    from couriergym.forecast.handover import lstm

    tree, retrieval, nearby = _grow(train)
    xy = validation.drop_offs.xy

    def best(choices: Sequence[float], answers: Iterable[Answer]) -> float:
        errors = [score(validation.minutes, minutes)["mae"] for minutes, _ in answers]
        return choices[int(np.argmin(errors))]

    retrieval.reach = best(REACHES, retrieval.answers(tree, validation.addresses, xy, REACHES))
    nearby.bandwidth = best(BANDWIDTHS, nearby.answers(xy, tree.mean, BANDWIDTHS))
    checking = validation.drop_offs, validation.minutes
    network = lstm.train(
        (train.drop_offs, train.winsorised), train.recency, checking, lstm_steps, seed
    )
    model = HandOverModel(tree, retrieval, network.alphabet, network.weights(), reading)
    model.nearby, model.known_sites = nearby, _sites(train)
    model.selected = select(model, validation)
    return model
