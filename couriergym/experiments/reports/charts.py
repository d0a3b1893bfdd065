"""A report's charts, as SVG. They hold no names: the page's legend does, where text stays text."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from couriergym.experiments.reports.activity import Activity
from couriergym.experiments.runs import Curve
from couriergym.world.compiled import Array

# Okabe and Ito's colours, each with its own dashes, so that no line needs its hue.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#20242c", "#56b4e9")
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2))
_GREY, _LIGHT = "#68707c", "#e6e8ea"

Lines = Mapping[int, tuple[Array, Array]]  # by the policy's number


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...]  # in line widths


def pen(number: int) -> Pen:
    return Pen(_COLOURS[number % len(_COLOURS)], _DASHES[number % len(_DASHES)])


def learning_chart(curves: Mapping[int, Curve], axis: str) -> bytes:
    """Return against `step` or `seconds`."""
    lines = {
        number: (
            np.array([each[axis] for each in curve]),
            np.array([each["return"] for each in curve]),
        )
        for number, curve in curves.items()
    }
    axes = _axes(lines, "steps of training" if axis == "step" else "seconds of training", "return")
    # An untrained policy can score so badly that all the rest would look level.
    trained = np.concatenate([y[-max(1, len(y) - 1) :] for _, y in lines.values()])
    if margin := 0.08 * np.ptp(trained):
        axes.set_ylim(trained.min() - margin, trained.max() + margin)
    if axis == "step":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _svg(axes)


def delivery_chart(activities: Mapping[int, Activity]) -> bytes:
    shares = np.linspace(0, 1, 201)
    lines = {
        number: (np.quantile(each.delivery_times, shares, method="inverted_cdf"), shares)
        for number, each in activities.items()
    }
    unit = next(iter(activities.values())).delivery_unit
    axes = _axes(lines, f"{unit} from order to door", "deliveries made within that time")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(left=0)
    return _svg(axes)


def load_charts(activities: Mapping[int, Activity]) -> list[bytes]:
    first = next(iter(activities.values()))
    busy = {number: (each.moments, each.busy) for number, each in activities.items()}
    couriers = _axes(busy, first.moment_unit, "couriers with an order")
    couriers.fill_between(first.moments, first.on_duty, color=_LIGHT, linewidth=0, alpha=0.7)
    waiting = {number: (each.moments, each.open_orders) for number, each in activities.items()}
    orders = _axes(waiting, first.moment_unit, "open orders")
    for axes in couriers, orders:
        axes.set_ylim(bottom=0)
    return [_svg(couriers), _svg(orders)]


def _axes(lines: Lines, across: str, up: str) -> Any:
    axes = Figure((5.6, 3.4)).add_axes((0.14, 0.15, 0.83, 0.82))
    for number, (x, y) in lines.items():
        colour, dashes = pen(number)
        axes.plot(x, y, color=colour, linestyle=(0, dashes) if dashes else "-", linewidth=1.8)
    axes.set(xlabel=across, ylabel=up, axisbelow=True)
    axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
    axes.grid(axis="y", color=_LIGHT)
    axes.tick_params(colors=_GREY, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(_GREY)
    return axes


def _svg(axes: Any) -> bytes:
    file = io.BytesIO()
    axes.figure.savefig(file, format="svg")
    return file.getvalue()
