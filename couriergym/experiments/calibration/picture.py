"""Simulated beside actual times: in all, by hour and by distance."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from couriergym.data import files
from couriergym.experiments.calibration.report import SOURCES

_STYLES = (
    {"color": "#20242c", "linewidth": 2.4},
    {"color": "#d55e00", "linewidth": 1.8},
    {"color": "#68707c", "linewidth": 1.2, "linestyle": "--"},
)
_FEWEST, _BANDS = 10, 10


def draw_comparison(path: Path, minutes: pd.DataFrame, title: str) -> None:
    figure = Figure((12, 3.9), layout="constrained")
    spread, by_hour, by_km = figure.subplots(1, 3)
    hours = minutes.groupby("hour").filter(lambda own: len(own) >= _FEWEST).groupby("hour").mean()
    bands = minutes.groupby(
        minutes["km"].rank(method="first") * _BANDS // (len(minutes) + 1)
    ).mean()
    shares = np.linspace(0, 0.995, 200)
    for name, style in zip(SOURCES, _STYLES, strict=True):
        spread.plot(minutes[name].quantile(shares), shares, label=name, **style)
        by_hour.plot(hours.index, hours[name], marker=".", **style)
        by_km.plot(bands["km"], bands[name], marker=".", **style)
    spread.set(xlabel="minutes from click to door", ylabel="deliveries within that", xlim=0)
    spread.yaxis.set_major_formatter(PercentFormatter(1))
    spread.legend(frameon=False, loc="lower right")
    by_hour.set(xlabel="hour of placing", ylabel="mean minutes", ylim=0)
    by_hour.xaxis.set_major_locator(MaxNLocator(integer=True))
    by_km.set(xlabel="km in a straight line", ylabel="mean minutes", xlim=0, ylim=0)
    for axes in spread, by_hour, by_km:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#e6e8ea")
    figure.suptitle(title)
    with files.whole_file(path, "wb") as file:
        figure.savefig(file, format="png", dpi=110)
