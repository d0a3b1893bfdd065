"""The tables and figures of paper_study.py."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from couriergym import make_task
from couriergym.envs.courier.rule import Rule
from couriergym.experiments.evaluation.evaluator import validate
from couriergym.world.grid import GridCity

LOADS = {"light": 0.025, "heavy": 0.125}  # orders per courier per tick
COLOURS = {
    "rule": "#444444",
    "threshold": "#999999",
    "q-learning": "#E69F00",
    "ddqn": "#0072B2",
    "ddqn-joint": "#CC79A7",
    "ddqn-fleet": "#009E73",
}
CASE = ["size", "couriers", "load"]


def settings(size: int, couriers: int, load: str) -> dict[str, float]:
    return {"size": size, "num_couriers": couriers, "order_rate": LOADS[load] * couriers}


def read(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path)
    table[["variant", *CASE]] = table.pop("task").str.split("/", expand=True)
    return table.astype({"size": int, "couriers": int})


def write_results(folder: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    summary, curves = read(folder / "summary.csv"), read(folder / "curves.csv")
    main = summary[summary.variant == "main"]
    rule = main[main.policy == "rule"].set_index(CASE)
    main = main.join(rule[["mean_return", "deliveries"]].add_prefix("rule_"), on=CASE)
    main["delivery_gain"] = main.deliveries / main.rule_deliveries - 1
    scores = ["mean_return", "difference", "difference_low", "difference_high", "gain"]
    extras = ["deliveries", "rejections", "served_short", "served_long"]
    main[[*CASE, "policy", *scores, *extras]].round(3).to_csv(out / "main.csv", index=False)

    ablated = summary[summary.variant != "main"]
    ablated = ablated[ablated.policy != "rule"]
    whole = main.merge(ablated[[*CASE, "policy"]].drop_duplicates()).assign(variant="everything")
    ablations = pd.concat([whole, ablated]).sort_values(CASE, kind="stable")
    ablations[[*CASE, "policy", "variant", *scores]].round(3).to_csv(
        out / "ablations.csv", index=False
    )

    figures = {
        "reward": bars(main, "gain", "return over the rule's, %"),
        "deliveries": bars(main, "delivery_gain", "deliveries over the rule's, %"),
        "learning_curves": learning_curves(curves[curves.variant == "main"]),
        "demand": demand_maps(main["size"].max()),
    }
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=90)


def panels(columns: int, **sharing: str) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(3.6 * columns, 6), layout="constrained")
    axes = figure.subplots(len(LOADS), columns, squeeze=False, **sharing)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def bars(main: pd.DataFrame, score: str, title: str) -> Figure:
    fleets, sizes = sorted(main.couriers.unique()), sorted(main["size"].unique())
    figure, axes = panels(len(fleets), sharey="row")
    for (load, couriers, policy), rows in main[main.policy != "rule"].groupby(
        ["load", "couriers", "policy"]
    ):
        panel = axes[list(LOADS).index(load), fleets.index(couriers)]
        places = (
            np.searchsorted(sizes, rows["size"])
            + (list(COLOURS).index(policy) - 3 + (couriers == 1)) * 0.16
        )
        values = 100 * rows[score].to_numpy()
        panel.bar(places, values, 0.16, color=COLOURS[policy], label=policy)
        panel.axhline(0, color=COLOURS["rule"], linewidth=0.8)
        panel.set_xticks(range(len(sizes)), [f"{size}×{size}" for size in sizes])
        panel.set_title(f"{couriers} courier{'s' * (couriers > 1)}, {load} load", size=10)
    figure.supylabel(title, size=10)
    figure.legend(*axes[0, -1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def rule_in_validation(size: int, couriers: int, load: str) -> float:
    """The rule's return on the episodes that learning curves are scored on."""
    task = make_task("GridFleet-v0", **settings(size, couriers, load))
    return validate(Rule(), task)["return"].mean()


def learning_curves(curves: pd.DataFrame) -> Figure:
    sizes, couriers = sorted(curves["size"].unique()), curves.couriers.max()
    figure, axes = panels(len(sizes), sharey="all")
    curves = curves[curves.couriers == couriers].copy()
    curves["point"] = curves.groupby([*CASE, "policy", "seed"]).cumcount()
    for (load, size, policy), rows in curves.groupby(["load", "size", "policy"]):
        panel = axes[list(LOADS).index(load), sizes.index(size)]
        share = (rows["return"] / rule_in_validation(size, couriers, load)).groupby(rows.point)
        spent = 100 * share.mean().index / rows.point.max()
        panel.plot(spent, share.mean(), color=COLOURS[policy], label=policy)
        panel.fill_between(spent, share.min(), share.max(), color=COLOURS[policy], alpha=0.15, lw=0)
        panel.axhline(1, color=COLOURS["rule"], linewidth=0.8)
        panel.set_ylim(0.6, 1.2)
        panel.set_title(f"{size}×{size}, {couriers} couriers, {load} load", size=10)
    figure.supxlabel("share of the budget, %", size=10)
    figure.supylabel("return over the rule's: mean and range of the seeds", size=10)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def demand_maps(size: int) -> Figure:
    figure = Figure(figsize=(8, 3.3), layout="constrained")
    titles, weights = ("Restaurants", "Customers"), GridCity(size).default_weights()
    for panel, title, shares in zip(figure.subplots(1, 2), titles, weights, strict=True):
        image = panel.imshow(100 * shares.reshape(size, size), cmap="magma_r", vmin=0)
        panel.set(title=title, xlabel="column", ylabel="row")
        figure.colorbar(image, label="% of orders")
    return figure
