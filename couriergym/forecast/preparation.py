"""Forecasts how long a kitchen takes, from the restaurant and the hour, for dispatchers."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from couriergym.data import files
from couriergym.data.tables.numbers import Texts
from couriergym.errors import InputError
from couriergym.forecast.arguments import as_texts, one_for_each
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.times import local_time
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report, score
from couriergym.forecast.splits import split_rows
from couriergym.world.day import MINUTE
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import Floats

JOB = "preparation"
LONGEST_MINUTES = 180  # beyond this an order was placed ahead
_PRIOR_ORDERS_OF_RESTAURANT, _PRIOR_ORDERS_OF_HOUR = 2, 50


@dataclasses.dataclass(repr=False)
class PreparationModel:
    mean: float
    by_restaurant: dict[str, float]  # minutes added, as the next
    by_hour: list[float]  # the last is for an unknown hour
    report: Report = dataclasses.field(default_factory=lambda: Report([], [], {}))  # of its fit

    def predict(self, restaurant_ids: str | Texts, hours: ArrayLike = np.nan) -> Floats:
        """Minutes from placing to ready. A new restaurant gets the average."""
        own = [self.by_restaurant.get(name, 0.0) for name in as_texts("ids", restaurant_ids)]
        slots = _slots(one_for_each("hours", hours, (len(own),)))
        return np.asarray(np.maximum(self.mean + np.take(self.by_hour, slots) + own, 0))

    def minutes(self, orders: NewOrders) -> Floats:
        """As `Dispatch-v0`'s `preparation_forecast`."""
        return self.predict(orders.restaurant_id.astype(str), local_time(orders.placed_at, None)[0])


def fit(
    log: files.PathLike,
    columns: Mapping[str, str] | None = None,
    *,
    out: files.PathLike | None = None,
    seed: int = 0,
    **time_options: Any,
) -> PreparationModel:
    """Learn from a table, a day's folder or a folder of days. Save it in the new folder `out`."""
    if out is not None:
        files.require_unused(out)
    wanted = "order_id", "date", "placed_at", "hour", "ready_at", "prep_minutes", "restaurant_id"
    read = read_log(log, wanted, Reading(columns or {}, **time_options)).without_repeats()
    timed = (read["ready_at"] - read["placed_at"]) / MINUTE
    minutes = np.where(np.isnan(timed), read["prep_minutes"], timed)
    if "restaurant_id" not in read or np.isnan(minutes).all():
        raise read.lacks("restaurant_id, and either placed_at and ready_at or prep_minutes")
    usable = (minutes >= 0) & (minutes <= LONGEST_MINUTES)
    if usable.sum() < np.isfinite(minutes).sum() / 2:
        raise InputError(
            f"Most orders in {read.name} are not ready in 0 to {LONGEST_MINUTES} minutes. Are "
            "their times in seconds, swapped or on two clocks?"
        )
    split, ids, hours = split_rows(read.at, usable, seed), read["restaurant_id"], read["hour"]
    earlier, test = np.concatenate([split.train, split.validation]), split.test
    tested = _learn(ids[earlier], hours[earlier], minutes[earlier])
    metrics = [
        {"model": "benchmark", **score(minutes[test], np.full(len(test), tested.mean))},
        {"model": "selected", **score(minutes[test], tested.predict(ids[test], hours[test]))},
    ]
    notes = list(read.notes)
    if left_out := (~usable).sum():
        notes.append(
            f"Left out: {left_out:,} order(s) not ready in 0 to {LONGEST_MINUTES} minutes."
        )
    notes += [
        str(split),
        "Nothing is tuned, so validation orders train too. The saved model learned from all.",
    ]
    model = _learn(ids[usable], hours[usable], minutes[usable])
    model.report = Report(metrics, notes, {})
    if out is not None:
        settings = {name: value for name, value in vars(model).items() if name != "report"}
        save_forecast(out, JOB, settings, {}, model.report)
    return model


def load(folder: files.PathLike) -> PreparationModel:
    """The model that `fit` saved."""
    settings, _, report = load_forecast(folder, JOB)
    return PreparationModel(**settings, report=report)


def _learn(ids: Texts, hours: Floats, minutes: Floats) -> PreparationModel:
    (codes, names), slots, mean = pd.factorize(ids), _slots(hours), float(minutes.mean())
    own = np.bincount(codes, minutes - mean) / (np.bincount(codes) + _PRIOR_ORDERS_OF_RESTAURANT)
    left = np.bincount(slots, minutes - mean - own[codes], 25)
    by_hour = left / (np.bincount(slots, minlength=25) + _PRIOR_ORDERS_OF_HOUR)
    return PreparationModel(mean, dict(zip(names, own.tolist(), strict=True)), by_hour.tolist())


def _slots(hours: Floats) -> np.ndarray:
    return np.nan_to_num(np.asarray(hours, float) % 24, nan=24).astype(int)
