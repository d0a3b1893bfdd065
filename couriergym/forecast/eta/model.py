"""A fitted arrival-time model: predicting, tabulating, saving and loading."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from couriergym.data.files import PathLike
from couriergym.errors import InputError, check_choice
from couriergym.forecast.boosting import trees_from_bytes, trees_to_bytes
from couriergym.forecast.eta.candidates import Candidate
from couriergym.forecast.eta.groups import band_of, band_start
from couriergym.forecast.eta.history import VIEWS, History
from couriergym.forecast.eta.orders import (
    LOG_COLUMNS,
    NEW_ORDER_COLUMNS,
    OUTCOMES,
    OWN,
    Orders,
    column,
    columns_of,
    encode,
    encode_history,
    require_known_restaurants,
    take,
)
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.single import read_order
from couriergym.forecast.logs.times import local_time
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.day import DAY, HOUR, MINUTE
from couriergym.world.streets import Floats

JOB = "eta"
FRESH_SECONDS = 15 * MINUTE  # how long after its last order a history still tells the load
MAX_TABLE_ROWS = 20_000_000
_NO_CALENDAR_BEFORE = 20 * 365 * DAY  # earlier times count from a first day, not from 1970
_DISCOVERY_NEEDS = ("placed_at", "hour", "weekday", "restaurant_id", "distance")
_HINDSIGHT = (*OUTCOMES, "courier_id")
_CHUNK = 50_000


@dataclass(frozen=True)
class ArrivalModel:
    """Make one with `fit` or `load`."""

    reading: Reading
    history: History
    candidates: Mapping[str, Candidate]  # best on the validation orders first
    needs: list[str]  # columns that the log nearly always had
    covered: list[list[float]]  # the history's stretches of time; none if the log was undated
    next_day: float  # when the day after the fitted log begins, for logs with no calendar
    report: Report

    @classmethod
    def fitted(
        cls,
        reading: Reading,
        history: History,
        ranked: Mapping[str, Candidate],
        dated: bool,
        report: Report,
    ) -> ArrivalModel:
        orders = history.orders
        optional = (*_HINDSIGHT, *(() if dated else ("placed_at",)))
        needs = [n for n, v in orders.items() if n not in optional and np.isnan(v).mean() < 0.01]
        next_day = (np.nanmax(orders["placed_at"]) // DAY + 1) * DAY
        covered = _stretches(orders) if dated else []
        return cls(reading, history, ranked, needs, covered, next_day, report)

    def predict(
        self, orders: PathLike, model: str = "selected", day_first: bool | None = None
    ) -> pd.DataFrame:
        """A row for each order in a file or folder, in its order. No outcome in it is read.

        `model` is a row of metrics.csv, or a view for its best model. `selected` is the best that
        can be used: a live model only where the history reaches the order's time.
        """
        log = read_log(orders, NEW_ORDER_COLUMNS, self.reading.with_day_first(day_first))
        require_known_restaurants(log, self.history.orders, self.history.vocabulary)
        new = self._on_our_clock(encode(*columns_of(log), self.history.vocabulary), len(log), model)
        table = self._table(new, model)
        table.insert(0, "order_id", log.ids)
        return table

    def predict_one(self, order: Mapping[str, Any], model: str = "selected") -> dict[str, Any]:
        """As `predict`, for one order under our column names and the features' headings."""
        new = encode(*read_order(order, self.reading), self.history.vocabulary)
        told = self._predict(self._on_our_clock(new, 1, model), model)
        return {name: values.item() for name, values in told.items()}

    def with_history(self, log: PathLike, day_first: bool | None = None) -> ArrivalModel:
        """This model, knowing newer orders too, open ones included. It learns no new trees.

        They replace the stored orders from the same stretches of time.
        """
        read = read_log(log, LOG_COLUMNS, self.reading.with_day_first(day_first)).without_repeats()
        if not self.covered or read.at is None or "placed_at" not in read:
            raise InputError("Newer history needs dated orders, both in it and in the fitted log.")
        vocabulary, stored = copy.deepcopy(self.history.vocabulary), self.history.orders
        newer = encode_history(read, vocabulary)
        shift = self._shift(newer["placed_at"])
        newer |= {name: newer[name] + shift for name in ("placed_at", *OUTCOMES) if name in newer}
        stretches = _stretches(newer)
        kept = take(stored, ~_within(stretches, stored["placed_at"]))
        # Without a stage's times, every order would seem to be stuck before it.
        logged = [n for n in _HINDSIGHT if n in stored and np.isnan(stored[n]).mean() < 0.5]
        self._require(newer, logged + self.needs)
        orders = {name: np.append(kept[name], column(newer, name)) for name in stored}
        history = History(orders, vocabulary, True, self.history.names)
        return replace(self, history=history, covered=self.covered + stretches)

    def discovery_table(self) -> pd.DataFrame:
        """Minutes by restaurant, hour and distance band, for the 24 hours after the history."""
        orders, ids = self.history.orders, [*self.history.vocabulary.get("restaurant_id", ()), ""]
        times = (np.nanmax(orders["placed_at"]) // HOUR + 1 + np.arange(24)) * HOUR
        hours, weekdays = local_time(times, self.reading.clock)
        if not self.covered or "weekday" not in orders:  # tabulate each weekday that is known
            days = np.unique(column(orders, "weekday"))
            times, hours = np.full(24 * len(days), times[0]), np.tile(np.arange(24.0), len(days))
            weekdays = np.repeat(days, 24)
        bands = np.unique(band_of(column(orders, "distance")))
        shape = len(ids), len(times), len(bands)
        if np.prod(shape) > MAX_TABLE_ROWS:
            raise InputError(f"The table would pass {MAX_TABLE_ROWS:,} rows. Fit each city apart.")
        restaurant, moment, band = np.indices(shape).reshape(3, -1)
        cells = {
            "restaurant_id": np.append(np.arange(len(ids) - 1.0), np.nan)[restaurant],
            "placed_at": times[moment],
            "weekday": weekdays[moment],
            "hour": np.floor(hours)[moment],
            "distance": band_start(bands)[band],
        }
        keys = {
            "restaurant_id": np.array(ids, object)[restaurant],
            "weekday": cells["weekday"],
            "hour": cells["hour"],
            "distance_from": np.where(bands > 0, band_start(bands), bands * 0)[band],
            "distance_to": band_start(bands + 1)[band],
        }
        told = self._table(cells, "discovery").drop(columns="model")
        return pd.concat([pd.DataFrame(keys).dropna(axis=1, how="all"), told], axis=1)

    def save(self, out: PathLike) -> None:
        arrays = {f"orders {n}": values for n, values in enumerate(self.history.orders.values())}
        candidates = {}
        for name, candidate in self.candidates.items():
            candidates[name] = vars(candidate) | {"trees": list(candidate.trees)}
            arrays |= {f"{name} {d}": trees_to_bytes(t) for d, t in candidate.trees.items()}
        settings = {
            "reading": asdict(self.reading),
            "columns": list(self.history.orders),
            "vocabulary": {name: list(texts) for name, texts in self.history.vocabulary.items()},
            "features": self.history.names,
            "candidates": candidates,
            **{name: getattr(self, name) for name in ("needs", "covered", "next_day")},
        }
        save_forecast(out, JOB, settings, arrays, self.report)

    def _choices(self, model: str) -> list[str]:
        """The best that `model` allows, and the best of those that needs no load."""
        check_choice("model", model, ["selected", *VIEWS[:2], *self.candidates])
        if model in self.candidates:
            return [model]
        views = VIEWS if model == "selected" else VIEWS[: VIEWS.index(model) + 1]
        ranked = [name for name, c in self.candidates.items() if c.view in views]
        return [ranked[0], next(name for name in ranked if self.candidates[name].view != "live")]

    def _on_our_clock(self, orders: Orders, count: int, model: str) -> Orders:
        view = self.candidates[self._choices(model)[0]].view
        self._require(orders, [n for n in self.needs if view != VIEWS[0] or n in _DISCOVERY_NEEDS])
        at = orders.get("placed_at", np.full(count, np.nan))
        at = at + self._shift(at) if self.covered else at * np.nan
        return orders | {"placed_at": np.where(np.isnan(at), self._far_future, at)}

    @property
    def _far_future(self) -> float:
        return max([self.next_day, *(last for _, last in self.covered)]) + DAY

    def _shift(self, at: Floats) -> float:
        """Days with no calendar follow the fitted ones."""
        no_calendar = self.next_day < _NO_CALENDAR_BEFORE
        if (at >= _NO_CALENDAR_BEFORE if no_calendar else at < _NO_CALENDAR_BEFORE).any():
            had = "had no dates" if no_calendar else "had dates"
            raise InputError(f"The fitted log's placed_at {had}. Write these orders' times alike.")
        return self.next_day if no_calendar else 0.0

    @staticmethod
    def _require(orders: Orders, names: list[str]) -> None:
        if missing := [name.removeprefix(OWN) for name in names if name not in orders]:
            raise InputError(f"The model learned from {', '.join(missing)}, which the orders lack.")

    def _table(self, orders: Orders, model: str) -> pd.DataFrame:
        starts = range(0, len(orders["placed_at"]), _CHUNK)
        parts = (self._predict(take(orders, slice(s, s + _CHUNK)), model) for s in starts)
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True).round(2)

    def _predict(self, orders: Orders, model: str) -> dict[str, np.ndarray]:
        at, choices = orders["placed_at"], self._choices(model)
        fresh = _within(self.covered, at, FRESH_SECONDS)
        if self.candidates[choices[-1]].view == "live" and not fresh.all():
            raise InputError(f"{model} needs history that reaches each order's time.")
        is_live = self.candidates[choices[0]].view == "live" and bool(fresh.any())
        features = self.history.features(orders, is_live)
        chosen = np.where(fresh, choices[0], choices[-1])
        told = {"minutes": np.empty(len(at)), "promise_minutes": np.empty(len(at)), "model": chosen}
        for name in dict.fromkeys(choices):
            rows, candidate = chosen == name, self.candidates[name]
            if rows.any():
                stages = candidate.stages(features[rows])
                told["minutes"][rows] = minutes = sum(stages.values())
                told["promise_minutes"][rows] = minutes * candidate.promise_factor
                for stage in (stage for stage in stages if stage != "whole"):
                    blank = np.full(len(at), np.nan)
                    told.setdefault(f"{stage}_minutes", blank)[rows] = stages[stage]
        return told


def load(folder: PathLike) -> ArrivalModel:
    """The model that `fit` saved in `folder`."""
    settings, arrays, report = load_forecast(folder, JOB)
    orders = {name: arrays[f"orders {n}"] for n, name in enumerate(settings["columns"])}
    vocabulary = {
        name: {text: number for number, text in enumerate(texts)}
        for name, texts in settings["vocabulary"].items()
    }
    candidates = {}
    for name, fields in settings["candidates"].items():
        trees = {d: trees_from_bytes(arrays[f"{name} {d}"]) for d in fields["trees"]}
        candidates[name] = Candidate(**fields | {"trees": trees})
    return ArrivalModel(
        Reading(**settings["reading"]),
        History(orders, vocabulary, bool(settings["covered"]), settings["features"]),
        candidates,
        settings["needs"],
        settings["covered"],
        settings["next_day"],
        report,
    )


def _stretches(orders: Orders) -> list[list[float]]:
    """From a first order to a last, with no day's gap: one mistyped year must not cover years."""
    at = np.sort(orders["placed_at"][~np.isnan(orders["placed_at"])])
    parts = np.split(at, np.flatnonzero(np.diff(at) > DAY) + 1)
    return [[float(part[0]), float(part[-1])] for part in parts]


def _within(stretches: list[list[float]], at: Floats, grace: float = 0) -> np.ndarray:
    firsts, lasts = np.sort(np.reshape(stretches, (-1, 2)), axis=0).T
    return np.asarray(firsts.searchsorted(at, "right") > (lasts + grace).searchsorted(at))
