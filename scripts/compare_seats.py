"""Score couriers and a dispatcher on the same GridFleet-v0 episodes, into results/seats.csv."""

import tempfile
from pathlib import Path

from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.comparison import compare
from couriergym.experiments.training.train import train

ENV, STEPS, EVALUATION_SEED = "GridFleet-v0", 500_000, 1_000_000
COLUMNS = (
    *("policy", "seat", "mean_return", "difference", "difference_low", "difference_high"),
    *("deliveries", "lost_orders", "delivery_time", "served_short", "served_long"),
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run = train("ddqn-fleet", ENV, out=folder, steps=STEPS)
        policies = {name: name for name in ("rule", "threshold", "annealing")}
        comparison = compare(policies | {"ddqn-fleet": run}, ENV, seed=EVALUATION_SEED)
    print(comparison)
    rows = [{name: row[name] for name in COLUMNS} for row in comparison.summary]
    write_csv(Path("results", "seats.csv"), rows)
