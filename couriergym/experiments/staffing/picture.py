"""A roster beside the orders that it serves."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from couriergym.data import files
from couriergym.experiments.reports.charts import pen
from couriergym.experiments.staffing.answer import Staffing
from couriergym.experiments.staffing.rosters import clock


def draw_staffing(answer: Staffing, path: Path) -> None:
    edges, rows = np.append(answer.clock_hours, answer.clock_hours[-1] + 1), answer.hours
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    figure, ours, theirs = Figure((8, 6.4), layout="constrained"), pen(0).colour, pen(1).colour
    couriers, orders, on_time = figure.subplots(3, sharex=True, height_ratios=(2, 1, 1))
    label = f"this roster: {answer.courier_hours:,} hours, {answer.on_time.mean:.1%} on time"
    couriers.stairs(columns["couriers"], edges, fill=True, color=ours, alpha=0.7, label=label)
    label = f"own shifts: {answer.own_hours:,.0f} hours, {answer.own.on_time.mean:.1%} on time"
    couriers.stairs(columns["own_couriers"], edges, color=theirs, linewidth=1.8, label=label)
    orders.stairs(columns["orders"], edges, fill=True, color="lightgrey")
    on_time.stairs(columns["on_time"], edges, baseline=None, color=ours, linewidth=1.8)
    on_time.axhline(answer.target, color="grey", linestyle="--", linewidth=1)
    on_time.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    on_time.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 3, 6, 10]))
    on_time.xaxis.set_major_formatter(FuncFormatter(lambda hour, _: clock(hour)))
    on_time.set_xlim(edges[0], edges[-1])
    for axes, name in (couriers, "couriers"), (orders, "orders placed"), (on_time, "on time"):
        axes.set_ylabel(name)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    kind = "synthetic days" if answer.as_recorded is None else "days drawn like those recorded"
    figure.suptitle(f"Couriers for {answer.target:.1%} on time, on {kind}", fontsize="medium")
    with files.whole_file(path, "wb") as file:
        figure.savefig(file, format="png", dpi=100)
