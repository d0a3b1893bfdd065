"""A fitted hand-over forecast: asking it, storing it and loading it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from couriergym.data.files import PathLike
from couriergym.errors import InputError, check_choice
from couriergym.forecast.arguments import as_texts, one_for_each
from couriergym.forecast.handover.doors import KNOWN, Doors
from couriergym.forecast.handover.retrieval import Retrieval
from couriergym.forecast.handover.tree import Tree
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.times import local_time
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import Floats, project, unproject

if TYPE_CHECKING:
    from couriergym.forecast.handover.lstm import Lstm

JOB = "handover"
MODELS = ("benchmark", "tree", "retrieval", "lstm", "blend")
Answer = tuple[Floats, np.ndarray]  # minutes, and where they rest on more than a broad average
_LSTM = "lstm."


@dataclasses.dataclass(repr=False, eq=False)
class HandOverModel:
    tree: Tree
    retrieval: Retrieval
    alphabet: str
    lstm_weights: Mapping[str, np.ndarray]
    reading: Reading
    selected: str = "benchmark"
    report: Report = dataclasses.field(default_factory=lambda: Report([], [], {}))  # of its fit

    def predict(
        self,
        addresses: str | Sequence[str],
        *,
        lat_lon: ArrayLike | None = None,
        xy: ArrayLike | None = None,
        hour: ArrayLike = np.nan,
        model: str = "selected",
    ) -> Floats:
        """Minutes at each door. Give places as the log did; `hour` is when the order is placed."""
        texts = as_texts("addresses", addresses)
        places = one_for_each("xy", np.nan if xy is None else xy, (len(texts), 2))
        if xy is not None and self.reading.origin is not None:
            raise InputError("the log's places were degrees, so give lat_lon in place of xy")
        if lat_lon is not None:
            places = self._metres(*one_for_each("lat_lon", lat_lon, (len(texts), 2)).T)
        return self.answer(Doors(texts, places, one_for_each("hour", hour, (len(texts),))), model)[
            0
        ]

    def predict_table(
        self,
        orders: PathLike,
        columns: Mapping[str, str] | None = None,
        model: str = "selected",
        day_first: bool | None = None,
    ) -> pd.DataFrame:
        """`order_id` and `hand_over_minutes` for each row of a file, read as the log was."""
        for name in columns or ():
            check_choice("column", name, KNOWN)
        renames = {**self.reading.columns, **(columns or {})}
        reading = dataclasses.replace(self.reading.with_day_first(day_first), columns=renames)
        log = read_log(orders, KNOWN, reading)
        minutes = self.answer(Doors.of(log), model)[0].round(2)
        return pd.DataFrame({"order_id": log.ids, "hand_over_minutes": minutes})

    def minutes(self, orders: NewOrders) -> Floats:
        """As `Dispatch-v0`'s `hand_over_forecast`."""
        if not any(orders.address):
            raise InputError("a hand-over forecast needs addresses, and these orders have none")
        xy = orders.xy
        if orders.origin is not None:
            xy = self._metres(*unproject(xy, orders.origin))
        elif self.reading.origin is not None:
            xy = np.full_like(xy, np.nan)  # metres from nowhere on Earth
        return self.answer(Doors(orders.address, xy, local_time(orders.placed_at, None)[0]))[0]

    def answer(self, doors: Doors, model: str = "selected") -> Answer:
        check_choice("model", model, (*MODELS, "selected"))
        model = self.selected if model == "selected" else model
        everywhere = np.ones(len(doors), bool)
        if model == "benchmark":
            return everywhere * self.tree.mean, ~everywhere
        if model == "lstm":
            return self._lstm.minutes(doors), everywhere
        if model == "tree":
            return self.tree.answer(doors.parsed)
        if model == "retrieval":
            return self.retrieval.answer(self.tree, doors.parsed, doors.xy)
        return _blend(self.answer(doors, "retrieval"), self.answer(doors, "lstm"))

    def answers(self, doors: Doors) -> dict[str, Answer]:
        """From each of `MODELS`."""
        alone = {name: self.answer(doors, name) for name in MODELS if name != "blend"}
        return alone | {"blend": _blend(alone["retrieval"], alone["lstm"])}

    def save(self, out: PathLike) -> None:
        found = self.retrieval
        settings = {
            "selected": self.selected,
            "reading": dataclasses.asdict(self.reading),
            "mean": self.tree.mean,
            "reach": found.reach,
            "alphabet": self.alphabet,
            "paths": list(self.tree.nodes),
            "sites": found.sites,
            "tokens": found.tokens,
        }
        arrays = {
            "lines": np.array(list(self.tree.nodes.values())),
            "embeddings": found.embeddings,
            "xy": found.xy,
            **{_LSTM + name: values for name, values in self.lstm_weights.items()},
        }
        save_forecast(out, JOB, settings, arrays, self.report)

    @functools.cached_property
    def _lstm(self) -> Lstm:
        from couriergym.forecast.handover.lstm import Lstm  # PyTorch is slow to load

        return Lstm(self.alphabet, self.lstm_weights)

    def _metres(self, lat: Floats, lon: Floats) -> Floats:
        if self.reading.origin is None:  # the log had no degrees
            return np.full((len(lat), 2), np.nan)
        if (np.abs(lat) > 90).any():
            raise InputError("lat_lon must be degrees, latitude first")
        return project(lat, lon, (self.reading.origin[0], self.reading.origin[1]))


def load(folder: PathLike) -> HandOverModel:
    """The model that `fit` saved."""
    saved, arrays, report = load_forecast(folder, JOB)
    return HandOverModel(
        Tree(dict(zip(saved["paths"], arrays["lines"].tolist(), strict=True)), saved["mean"]),
        Retrieval(
            saved["sites"], saved["tokens"], arrays["embeddings"], arrays["xy"], saved["reach"]
        ),
        saved["alphabet"],
        {name.removeprefix(_LSTM): v for name, v in arrays.items() if name.startswith(_LSTM)},
        Reading(**saved["reading"]),
        saved["selected"],
        report,
    )


def _blend(retrieved: Answer, read: Answer) -> Answer:
    return (retrieved[0] + read[0]) / 2, read[1]
