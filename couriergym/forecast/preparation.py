"""Forecasts how long a kitchen takes, from the restaurant and the hour, for dispatchers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from couriergym.data import files
from couriergym.data.tables.numbers import Texts
from couriergym.errors import InputError
from couriergym.forecast.arguments import as_texts, one_for_each
from couriergym.forecast.fitted_on import days_of, is_placed, on_fitted_plane, unused_note
from couriergym.forecast.logs.columns import PLACES
from couriergym.forecast.logs.log import Log, read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.times import local_time
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report, score
from couriergym.forecast.splits import split_rows
from couriergym.world.day import MINUTE
from couriergym.world.day_identity import Identity
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import Floats

JOB = "preparation"
LONGEST_MINUTES = 180  # beyond this an order was placed ahead
_PRIOR_ORDERS_OF_RESTAURANT, _PRIOR_ORDERS_OF_HOUR = 2, 50
_COLUMNS = (
    *("order_id", "date", "placed_at", "hour", "ready_at", "prep_minutes", "restaurant_id"),
    *(name for name in PLACES if name.startswith("restaurant")),
)
# In metres: how far a restaurant may lie from its logged place with its id, and with another.
_SAME_ID_WITHIN, _SAME_PLACE_WITHIN = 150, 20


@dataclasses.dataclass(repr=False)
class PreparationModel:
    mean: float
    by_restaurant: dict[str, float]  # minutes added, as the next
    by_hour: list[float]  # the last is for an unknown hour
    report: Report = dataclasses.field(default_factory=lambda: Report([], [], {}))  # of its fit
    fitted_days: Identity = dataclasses.field(default_factory=list)
    places: Sequence[Sequence[Any]] = ()  # (id, x, y) for each logged place of each restaurant
    origin: Sequence[float] | None = None  # of x and y, if the log had degrees

    def predict(self, restaurant_ids: str | Texts, hours: ArrayLike = np.nan) -> Floats:
        """Minutes from placing to ready. A new restaurant gets the average."""
        own = [self.by_restaurant.get(name, 0.0) for name in as_texts("ids", restaurant_ids)]
        slots = _slots(one_for_each("hours", hours, (len(own),)))
        return np.asarray(np.maximum(self.mean + np.take(self.by_hour, slots) + own, 0))

    def minutes(self, orders: NewOrders) -> Floats:
        """As `Dispatch-v0`'s `preparation_forecast`. It must know some of their restaurants."""
        ids = self._recognise(orders)
        if len(ids) and any(self.by_restaurant) and not ids.astype(bool).any():
            fitted = next(filter(None, self.by_restaurant))
            raise InputError(
                "the preparation forecast knows none of these orders' restaurants, by id and "
                f"place: it was fitted on ones like {fitted!r}, and they come from ones like "
                f"{str(orders.restaurant_id[0])!r}. Fit it on a log of the same restaurants."
            )
        return self.predict(ids, local_time(orders.placed_at, None)[0])

    def _recognise(self, orders: NewOrders) -> Texts:
        """Each order's restaurant under its fitted id, or "": by id, unless places find more."""
        ids = as_texts("ids", orders.restaurant_id.astype(str))
        by_id = np.array([name if name in self.by_restaurant else "" for name in ids], object)
        if orders.restaurant_xy is None or not self.places:
            return by_id
        xy = on_fitted_plane(orders.restaurant_xy, orders.origin, self.origin)
        if not is_placed(xy).all():
            return by_id
        names = np.array([*(name for name, *_ in self.places), ""], object)  # last: none is near
        index, located = KDTree([place for _, *place in self.places]), set(names)
        for row, near in enumerate(index.query_ball_point(xy, _SAME_ID_WITHIN)):
            if by_id[row] in located and by_id[row] not in names[near]:
                by_id[row] = ""  # a namesake elsewhere, like every city's "r1"
        by_place = names[index.query(xy, distance_upper_bound=_SAME_PLACE_WITHIN)[1]]
        return max(by_id, by_place, key=np.count_nonzero)


def fit(
    log: files.PathLike,
    columns: Mapping[str, str] | None = None,
    *,
    out: files.PathLike | None = None,
    seed: int = 0,
    **time_options: Any,
) -> PreparationModel:
    """Learn from a table, a day's folder or a folder of days. Save it in the new folder `out`."""
    with files.output_folder(out) as folder:
        reading = Reading(columns or {}, **time_options)
        model = _fit(read_log(log, _COLUMNS, reading).without_repeats(), seed)
        if folder is not None:
            settings = {name: value for name, value in vars(model).items() if name != "report"}
            save_forecast(folder, JOB, settings, {}, model.report)
    return model


def load(folder: files.PathLike) -> PreparationModel:
    """The model that `fit` saved."""
    settings, _, report = load_forecast(folder, JOB)
    return PreparationModel(**settings, report=report)


def _fit(read: Log, seed: int) -> PreparationModel:
    timed = (read["ready_at"] - read["placed_at"]) / MINUTE
    minutes = np.where(np.isnan(timed), read["prep_minutes"], timed)
    if np.isnan(minutes).all():
        raise read.lacks("placed_at and ready_at, or prep_minutes")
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
    if "restaurant_id" not in read:
        notes.append("With no restaurant ids or places, the forecast goes by the hour alone.")
    if left_out := (~usable).sum():
        notes.append(
            f"Left out: {left_out:,} order(s) not ready in 0 to {LONGEST_MINUTES} minutes."
        )
    notes += [
        *unused_note(read),
        str(split),
        "Nothing is tuned, so validation orders train too. The saved model learned from all.",
    ]
    model = _learn(ids[usable], hours[usable], minutes[usable])
    model.report, model.fitted_days = Report(metrics, notes, {}), days_of(read)
    model.places, model.origin = _places(read.take(usable)), read.reading.origin
    return model


def _places(log: Log) -> list[list[Any]]:
    x, y = (log[f"restaurant_{axis}"].round(-1) for axis in "xy")
    places = pd.DataFrame({"id": log["restaurant_id"], "x": x, "y": y})
    return places[places["id"] != ""].dropna().drop_duplicates().to_numpy(object).tolist()


def _learn(ids: Texts, hours: Floats, minutes: Floats) -> PreparationModel:
    (codes, names), slots, mean = pd.factorize(ids), _slots(hours), float(minutes.mean())
    own = np.bincount(codes, minutes - mean) / (np.bincount(codes) + _PRIOR_ORDERS_OF_RESTAURANT)
    own[names == ""] = 0  # orders with no id are not one restaurant
    left = np.bincount(slots, minutes - mean - own[codes], 25)
    by_hour = left / (np.bincount(slots, minlength=25) + _PRIOR_ORDERS_OF_HOUR)
    return PreparationModel(mean, dict(zip(names, own.tolist(), strict=True)), by_hour.tolist())


def _slots(hours: Floats) -> np.ndarray:
    return np.nan_to_num(np.asarray(hours, float) % 24, nan=24).astype(int)
