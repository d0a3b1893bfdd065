"""Train `ddqn` to dispatch on Grubhub base days 0 to 3, and score it on days 4 and 5.

Writes results/learned_dispatch.csv.
"""

import argparse
import tempfile
from pathlib import Path

import couriergym
from couriergym.data.files import write_csv

STEPS, SEEDS = 300_000, range(5)
SCORES = "penalised_click_to_door", "click_to_door", "lost_orders", "rejections"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of the 144 instances")
    instances = parser.parse_args().instances
    seen = couriergym.make_task("Dispatch-v0", scenario=instances / "[0-3]*")
    with tempfile.TemporaryDirectory() as folder:
        policies = {"nearest": "nearest", "matching": "matching"} | {
            f"ddqn, seed {seed}": couriergym.train(
                "ddqn",
                seen,
                steps=STEPS,
                seed=seed,
                validation_days=0,
                out=Path(folder, str(seed)),
                progress=False,
            )
            for seed in SEEDS
        }
        unseen = {"scenario": instances / "[45]*"}
        summary = couriergym.compare(policies, "Dispatch-v0", unseen).summary
    nearest, matching = (row[SCORES[0]] for row in summary[:2])
    rows = [
        {"policy": row["policy"]}
        | {name: round(row[name], 2) for name in SCORES}
        | {"lead_recovered": round((nearest - row[SCORES[0]]) / (nearest - matching), 3)}
        for row in summary
    ]
    write_csv(Path("results", "learned_dispatch.csv"), rows)
    print(*rows, sep="\n")
