"""Replay Grubhub's days under every dispatcher, check each solution, and set the published beside.

DATA holds instances/ (from github.com/grubhub/mdrplib) and published-results/, with the two papers'
tables as reyes2018_table4.csv and yildiz2018_table9.csv.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

from couriergym import replay
from couriergym.data.files import write_csv
from couriergym.data.grubhub import write_solution
from couriergym.data.grubhub_checker import check_solution

DISPATCHERS = ("nearest", "annealing", "matching", "matching-repositioning")
SUBSETS = {"all": ".", "base days 0, 4 and 5": "[045]", "half-size base day 0": "0.50"}
SCORES = (
    "mean_click_to_door",
    "penalised_click_to_door",
    "share_undelivered",
    "mean_ready_to_pickup",
    "orders_per_bundle",
    "pay_per_delivery",
    "floor_click_to_door",
    "floor_share_undelivered",
)
# Each table's results, with the prefix of their columns.
PUBLISHED = {
    "reyes2018_table4": {"rolling horizon": "rolling_horizon_", "perfect foresight": "exact_"},
    "yildiz2018_table9": {"perfect foresight": ""},
}


def play(dispatcher: str, instances: Path) -> tuple[pd.DataFrame, float]:
    """A row per day, and the processor seconds for all, with reading but not compiling."""
    replay(dispatcher, min(instances.iterdir()))
    began = time.process_time()
    result = replay(dispatcher, instances)
    seconds, violations = time.process_time() - began, []
    for played in result.days:
        with tempfile.TemporaryDirectory() as folder:
            write_solution(played.day, played.outcome, folder)
            found = check_solution(instances / played.day.name, folder, "reposition" in dispatcher)
        violations.append(len(found))
    return pd.DataFrame(result.summary).set_index("day").assign(violations=violations), seconds


def summary(dispatcher: str, days: pd.DataFrame, seconds: float) -> list[dict]:
    rows = []
    for subset, pattern in SUBSETS.items():
        chosen = days[days.index.str.match(pattern)]
        rows.append(
            {"dispatcher": dispatcher, "subset": subset, "days": len(chosen)}
            | chosen[list(SCORES)].mean().round(4).to_dict()
            | {"violations": chosen["violations"].sum()}
            | ({"seconds": round(seconds, 1)} if subset == "all" else {})
        )
    return rows


def beside_published(table: Path, ours: dict[str, pd.DataFrame]) -> list[dict]:
    published = pd.read_csv(table, index_col="instance")
    results = {
        f"published, {name}": published[[f"{prefix}ctd_mean", f"{prefix}rtp_mean"]].to_numpy()
        for name, prefix in PUBLISHED[table.stem].items()
    }
    first = next(iter(results))
    undelivered = {}
    for name, days in ours.items():
        days = days.loc[published.index]
        results[name] = days[["mean_click_to_door", "mean_ready_to_pickup"]].to_numpy()
        undelivered[name] = (days["orders"] - days["delivered"]).sum()
    return [
        {
            "table": table.stem,
            "days": len(published),
            "dispatcher": name,
            "mean_click_to_door": round(values[:, 0].mean(), 2),
            "mean_ready_to_pickup": round(values[:, 1].mean(), 2),
            "undelivered": undelivered.get(name, ""),
            "days_ahead_of_first_row": (values[:, 0] < results[first][:, 0]).sum(),
        }
        for name, values in results.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    ours, summaries = {}, []
    for dispatcher in DISPATCHERS:
        ours[dispatcher], seconds = play(dispatcher, arguments.data / "instances")
        summaries += summary(dispatcher, ours[dispatcher], seconds)
    folder = arguments.data / "published-results"
    published = [
        row for name in PUBLISHED for row in beside_published(folder / f"{name}.csv", ours)
    ]
    by_day = pd.DataFrame({name: days["penalised_click_to_door"] for name, days in ours.items()})
    by_day["floor"] = ours["nearest"]["floor_click_to_door"]
    write_csv(arguments.out / "grubhub_days.csv", by_day.round(2).reset_index().to_dict("records"))
    for name, rows in ("grubhub.csv", summaries), ("grubhub_published.csv", published):
        write_csv(arguments.out / name, rows)
        print((arguments.out / name).read_text())
    if any(row["violations"] for row in summaries):
        raise SystemExit("the checker found violations")


if __name__ == "__main__":
    main()
