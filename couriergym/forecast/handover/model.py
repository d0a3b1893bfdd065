"""A fitted hand-over forecast: asking it, storing it and loading it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from couriergym.data.files import PathLike
from couriergym.errors import InputError, check_choice
from couriergym.forecast.arguments import as_texts, one_for_each
from couriergym.forecast.fitted_on import is_placed, on_fitted_plane
from couriergym.forecast.handover.drop_offs import KNOWN, DropOffs
from couriergym.forecast.handover.nearby import Nearby
from couriergym.forecast.handover.retrieval import Retrieval
from couriergym.forecast.handover.tree import Tree
from couriergym.forecast.logs.log import read_log
from couriergym.forecast.logs.reading import Reading
from couriergym.forecast.logs.times import local_time
from couriergym.forecast.saving import load_forecast, save_forecast
from couriergym.forecast.scores import Report
from couriergym.world.day_identity import Identity
from couriergym.world.new_orders import NewOrders
from couriergym.world.streets import Floats, project

if TYPE_CHECKING:
    from couriergym.forecast.handover.lstm import Lstm

JOB = "handover"
MODELS = ("benchmark", "tree", "retrieval", "nearby", "lstm", "blend")
Answer = tuple[Floats, np.ndarray]  # minutes, and where they rest on more than a broad average
_LSTM = "lstm."
_KNOWN_WITHIN = 1_000  # metres from a logged drop-off
_MANY_ORDERS = 50  # in a table; fewer may all be new by chance


@dataclasses.dataclass(repr=False, eq=False)
class HandOverModel:
    tree: Tree
    retrieval: Retrieval
    alphabet: str
    lstm_weights: Mapping[str, np.ndarray]
    reading: Reading
    selected: str = "benchmark"
    report: Report = dataclasses.field(default_factory=lambda: Report([], [], {}))  # of its fit
    nearby: Nearby = dataclasses.field(default_factory=Nearby)
    known_sites: Sequence[str] = ()  # all that the log named; none if it had only positions
    fitted_days: Identity = dataclasses.field(default_factory=list)

    @property
    def models(self) -> list[str]:
        """Those of `MODELS` that the log could teach."""
        lacking = [] if self.known_sites or self.alphabet else ["tree", "retrieval"]
        lacking += [] if len(self.nearby.cells) else ["nearby"]
        return [name for name in MODELS if name not in lacking]

    def predict(
        self,
        addresses: str | Sequence[str] | None = None,
        *,
        lat_lon: ArrayLike | None = None,
        xy: ArrayLike | None = None,
        hour: ArrayLike = np.nan,
        model: str = "selected",
    ) -> Floats:
        """Minutes at each door. Give places as the log did; `hour` is when the order is placed."""
        if addresses is None:
            given = np.asarray(xy if lat_lon is None else lat_lon, object)
            addresses = [""] * (len(given) if given.ndim == 2 else 1)
        texts = as_texts("addresses", addresses)
        places = one_for_each("xy", np.nan if xy is None else xy, (len(texts), 2))
        if xy is not None and self.reading.origin is not None:
            raise InputError("the log's places were degrees, so give lat_lon in place of xy")
        if lat_lon is not None:
            places = self._metres(*one_for_each("lat_lon", lat_lon, (len(texts), 2)).T)
        drop_offs = DropOffs(texts, places, one_for_each("hour", hour, (len(texts),)))
        return self.answer(drop_offs, model)[0]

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
        drop_offs = DropOffs.of(log)
        self._require_inputs(drop_offs)
        if len(drop_offs) >= _MANY_ORDERS and model == "selected":
            drop_offs = self._recognised(drop_offs)
        minutes = self.answer(drop_offs, model)[0].round(2)
        return pd.DataFrame({"order_id": log.ids, "hand_over_minutes": minutes})

    def minutes(self, orders: NewOrders) -> Floats:
        """As `Dispatch-v0`'s `hand_over_forecast`. It must know some of their sites or places."""
        xy = on_fitted_plane(orders.xy, orders.origin, self.reading.origin)
        drop_offs = DropOffs(orders.address, xy, local_time(orders.placed_at, None)[0])
        self._require_inputs(drop_offs)
        return self.answer(self._recognised(drop_offs))[0]

    def answer(self, drop_offs: DropOffs, model: str = "selected") -> Answer:
        check_choice("model", model, (*self.models, "selected"))
        if model == "selected":
            return self._selected_answer(drop_offs)
        everywhere = np.ones(len(drop_offs), bool)
        if model == "benchmark":
            return everywhere * self.tree.mean, ~everywhere
        if model == "lstm":
            readable = drop_offs if self.alphabet else drop_offs.without_addresses()
            return self._lstm.minutes(readable), everywhere
        if model == "tree":
            return self.tree.answer(drop_offs.parsed)
        if model == "retrieval":
            return self.retrieval.answer(self.tree, drop_offs.parsed, drop_offs.xy)
        if model == "nearby":
            return self.nearby.answer(drop_offs.xy, self.tree.mean)
        return _blend(*(self.answer(drop_offs, name) for name in self._blended))

    def answers(self, drop_offs: DropOffs) -> dict[str, Answer]:
        """From each of `models`."""
        alone = {name: self.answer(drop_offs, name) for name in self.models if name != "blend"}
        return alone | {"blend": _blend(*(alone[name] for name in self._blended))}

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
            "bandwidth": self.nearby.bandwidth,
            "known_sites": self.known_sites,
            "fitted_days": self.fitted_days,
        }
        arrays = {
            "lines": np.array(list(self.tree.nodes.values())),
            "embeddings": found.embeddings,
            "xy": found.xy,
            "cells": self.nearby.cells,
            **{_LSTM + name: values for name, values in self.lstm_weights.items()},
        }
        save_forecast(out, JOB, settings, arrays, self.report)

    @property
    def _blended(self) -> tuple[str, str]:
        return "retrieval" if "retrieval" in self.models else "nearby", "lstm"

    def _selected_answer(self, drop_offs: DropOffs) -> Answer:
        """A model that was selected for reading addresses gives way where there is none."""
        minutes, covered = self.answer(drop_offs, self.selected)
        if self.selected != "benchmark" and self.known_sites and len(self.nearby.cells):
            if (blank := (drop_offs.address == "") & is_placed(drop_offs.xy)).any():
                minutes[blank], covered[blank] = self.answer(drop_offs.take(blank), "nearby")
        return minutes, covered

    def _require_inputs(self, drop_offs: DropOffs) -> None:
        usable = {"addresses": drop_offs.has_addresses} if "tree" in self.models else {}
        if "nearby" in self.models:
            unit = "metres" if self.reading.origin is None else "degrees"
            usable[f"places in {unit}"] = bool(is_placed(drop_offs.xy).any())
        if len(drop_offs) and not any(usable.values()):
            needed = " or ".join(usable)
            raise InputError(f"this hand-over forecast needs {needed}, and these orders have none")

    def _recognised(self, drop_offs: DropOffs) -> DropOffs:
        """What the forecast can use of these orders. Those of another city are refused."""
        by_site, by_place = self._knows_a_site(drop_offs), self._knows_a_place(drop_offs.xy)
        if by_site is False and by_place and "nearby" in self.models:
            return drop_offs.without_addresses()  # they are written in some other way
        if False in (by_site, by_place):
            raise InputError(
                "the hand-over forecast knows none of these orders' "
                f"{'places' if by_place is False else 'addresses'}. Fit it on a log of their city."
            )
        return drop_offs

    def _knows_a_site(self, drop_offs: DropOffs) -> bool | None:
        """None where there is nothing to compare, as for the next."""
        if not (self.known_sites and drop_offs.has_addresses):
            return None
        return not {address.site for address in drop_offs.parsed}.isdisjoint(self.known_sites)

    def _knows_a_place(self, xy: Floats) -> bool | None:
        if not (self._places.n and (placed := is_placed(xy)).any()):
            return None
        return bool(self._places.query(xy[placed])[0].min() <= _KNOWN_WITHIN)

    @functools.cached_property
    def _places(self) -> KDTree:
        places = np.concatenate([self.nearby.cells[:, :2], self.retrieval.xy])
        return KDTree(places[is_placed(places)])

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
        Nearby(arrays["cells"], saved["bandwidth"]) if "cells" in arrays else Nearby(),
        saved.get("known_sites", saved["sites"]),
        saved.get("fitted_days", []),
    )


def _blend(retrieved: Answer, read: Answer) -> Answer:
    return (retrieved[0] + read[0]) / 2, read[1]
