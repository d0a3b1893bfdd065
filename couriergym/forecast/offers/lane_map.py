"""The busiest lanes between regions, as a map."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from couriergym.forecast.scores import Report

_MOST_LANES = 70


def draw_lanes(report: Report, is_synthetic: bool) -> Figure:
    spots = {row["region"]: (row["lon"], row["lat"]) for row in report.tables["regions"]}
    priced = [row for row in report.tables["lanes"] if not np.isnan(row["premium"])]
    lanes = [row for row in priced if row["origin"] != row["destination"]][:_MOST_LANES]
    widest = max([0.01, *(abs(lane["premium"]) for lane in lanes)])
    colours = ScalarMappable(Normalize(-widest, widest), "coolwarm")
    figure = Figure((9, 4.6), layout="constrained")
    axes = figure.subplots()
    for lane in lanes[::-1]:
        style = {
            "arrowstyle": "-|>",
            "connectionstyle": "arc3,rad=0.1",  # so that a lane and its return lie apart
            "color": colours.to_rgba(lane["premium"]),
            "linewidth": 4 * lane["orders"] / lanes[0]["orders"],
            "shrinkB": 8,
        }
        axes.annotate("", spots[lane["destination"]], spots[lane["origin"]], arrowprops=style)
    lon, lat = np.transpose(list(spots.values()))
    axes.scatter(lon, lat, 190, "white", edgecolors="#20242c", zorder=4)
    for region, spot in spots.items():
        axes.annotate(str(region), spot, ha="center", va="center", fontsize=8, zorder=5)
    title = "The busiest lanes between regions; wider is busier" + " (synthetic)" * is_synthetic
    axes.set(title=title, xlabel="longitude", ylabel="latitude")
    axes.set_aspect(1 / np.cos(np.radians(lat.mean())), "datalim")
    label = "rate against the usual for the distance"
    figure.colorbar(colours, ax=axes, label=label, format=PercentFormatter(1, 0))
    return figure
