"""Fit the synthetic freight market, score every broker on its later shipments, and draw both."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import couriergym
from couriergym.baselines.freight.forecast_brokers import BelowSpread
from couriergym.data.files import write_csv
from couriergym.forecast import offers

POLICIES = ["below-spread", "first", "below-mean", "deadline", "optimal", "hindsight"]
COLUMNS = ("policy", "mean_return", "difference", "gap_closed", "cost_per_shipment", "served_by")
EPISODES, SEED, STEPS = 1000, 500_000, 1_000_000
MARK = {"data": "synthetic"}


class FixedDamping(BelowSpread):
    """Shows what the source's rule could reach if λ were chosen on the test itself."""

    def __init__(self, damping: float) -> None:
        self._damping = damping

    def _limit(self, order: np.ndarray, at: np.ndarray) -> np.ndarray:
        _, mean, spread = self._distributions
        return np.minimum(mean[order] - self._damping * spread[order], self._fallback[order])


def draw(model: offers.OfferModel, rows: list[dict], path: Path) -> None:
    figure = Figure((10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    rows = sorted(rows, key=lambda row: row["gap_closed"])
    bars = left.barh([row["policy"] for row in rows], [100 * row["gap_closed"] for row in rows])
    left.bar_label(bars, fmt="%.0f%%", padding=3)
    left.set(title="Gap closed, from first to optimal (synthetic)", xlim=(0, 170), xlabel="%")
    features = model.report.tables["importance"][::-1]
    for shift, name in (0.27, "mean"), (0, "spread"), (-0.27, "count"):
        places = np.arange(len(features)) + shift
        right.barh(places, [100 * row[name] for row in features], 0.27, label=name)
    right.set_yticks(range(len(features)), [row["feature"] for row in features])
    right.set(title="Feature importance (synthetic)", xlabel="% of each forecast's variation")
    right.legend(loc="lower right")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/offers"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        fitted = Path(scratch, "forecast")
        model = offers.fit("synthetic", out=fitted)
        print(model.report)
        for name in "lanes.png", "notes.txt":
            shutil.copy(fitted / name, out)
        task = couriergym.make_task("Offers-v0", offer_forecast=fitted)
        players = {name: name for name in POLICIES}
        for seed in range(5):
            run = {"out": Path(scratch, str(seed)), "steps": STEPS, "seed": seed}
            players[f"ddqn, seed {seed}"] = couriergym.train("ddqn", task, progress=False, **run)
        players |= {f"λ = {each}": FixedDamping(each) for each in (0.1, 0.2, 0.3, 0.5, 1)}
        comparison = couriergym.compare(players, task, episodes=EPISODES, seed=SEED)
    rows = [
        {name: value for name, value in row.items() if name.startswith(COLUMNS)}
        for row in comparison.summary
    ]
    tables = {"policies": rows, "metrics": model.report.metrics}
    tables |= {name: model.report.tables[name] for name in ("importance", "weekdays")}
    for name, table in tables.items():
        write_csv(out / f"{name}.csv", [MARK | row for row in table])
    draw(model, [row for row in rows if "λ" not in row["policy"]], out / "brokers.png")


if __name__ == "__main__":
    main()
