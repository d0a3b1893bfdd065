"""The tip study's figures: the search's cost, what waits depend on, and ROC curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from couriergym.data import files
from couriergym.experiments.reports.charts import pen
from couriergym.forecast.scores import Rows
from couriergym.paths import user_path

_BINS, _FLEET_BANDS, _SEARCHES = 12, 4, 4
_WAIT = "mean minutes to the door"


def draw_figures(
    out: files.PathLike,
    orders: pd.DataFrame,
    traces: list[np.ndarray],
    roc: Rows,
    is_synthetic: bool,
) -> None:
    source = "Simulated lunches" + (", with a synthetic map or survey" if is_synthetic else "")
    figures = {"latency": _latency(orders), "cost": _cost(traces), "roc": _roc(roc)}
    for name, figure in figures.items():
        figure.suptitle(source, fontsize="medium")
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        with files.whole_file(user_path(out) / f"{name}.png", "wb") as file:
            figure.savefig(file, format="png", dpi=90)


def _latency(orders: pd.DataFrame) -> Figure:
    figure = Figure((9, 6.4), layout="constrained")
    by_time, by_fleet, by_tip, by_distance = figure.subplots(2, 2, sharey=True).flat
    lunches = orders.groupby("lunch")[["couriers", "minutes"]].mean()
    by_fleet.scatter(lunches["couriers"], lunches["minutes"], 14, "black")
    by_fleet.set(xlabel="couriers (a point for each lunch)")
    bands = orders.groupby(pd.cut(orders["couriers"], _FLEET_BANDS), observed=True)
    for axes, column, label in (
        (by_time, "hour", "hour of the order"),
        (by_tip, "tip", "tip"),
        (by_distance, "km", "km from restaurant to door"),
    ):
        for number, (_, band) in enumerate(bands):
            bins = band.groupby(pd.cut(band[column], _BINS), observed=True)
            means, fleets = bins[[column, "minutes"]].mean(), band["couriers"]
            name = f"{fleets.min():,} to {fleets.max():,} couriers"
            _line(axes, number, means[column], means["minutes"], name)
        axes.set(xlabel=label)
    by_time.set(ylabel=_WAIT, ylim=(0, None))
    by_tip.set(ylabel=_WAIT)
    handles, names = by_time.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=_FLEET_BANDS, frameon=False)
    return figure


def _cost(traces: list[np.ndarray]) -> Figure:
    """The searches that improved most often. A last cost may be the cheapest insertion's."""
    figure = Figure((5.6, 3.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log"})
    richest = sorted(traces, key=lambda costs: -len(np.unique(costs)))[:_SEARCHES]
    for number, costs in enumerate(richest):
        _line(axes, number, np.arange(1, len(costs) + 1), costs, "")
    axes.set(xlabel="iteration, in four searches", ylabel="queue's cost in tip-weighted minutes")
    return figure


def _roc(rows: Rows) -> Figure:
    figure, curves = Figure((5, 4.6), layout="constrained"), pd.DataFrame(rows)
    axes, across = figure.subplots(), curves.pop("false_positive_rate")
    axes.plot([0, 1], [0, 1], color="lightgrey")
    for number, name in enumerate(curves):
        _line(axes, number, across, curves[name], str(name))
    axes.set(xlabel="late orders called on time", ylabel="on-time orders called on time")
    axes.legend(frameon=False, loc="lower right")
    return figure


def _line(axes: Any, number: int, x: Any, y: Any, label: str) -> None:
    colour, dashes = pen(number)
    axes.plot(x, y, color=colour, dashes=dashes, label=label)
