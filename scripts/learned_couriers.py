"""Train `ddqn-fleet` on Grubhub base days 0 to 3, and score it on days 4 and 5.

A tenth of the couriers are scored, under `matching`. `threshold` is tuned on the same days as the
learner. The budget is in decisions, so that a busy machine changes no result, and the table gives
the CPU seconds that each took. Writes results/day_fleet/earnings.csv.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import couriergym
from couriergym.baselines.courier.day_threshold import DayThreshold, tune
from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.runs import Run

SHARE, SEEDS, EPISODES = {"agent_share": 0.1}, range(5), 48
PARTS = {"": slice(None), "_day_4": slice(24), "_day_5": slice(24, None)}
SCORES = (
    "earnings_per_hour",
    "earnings_spread",
    "acceptance_rate",
    "km_ridden",
    "penalised_click_to_door",
)


def trained(task, folder: Path, steps: int, seed: int = 0, agent: str = "ddqn-fleet"):
    """A run that is there already is kept, so that the script can be stopped and started again."""
    if not folder.exists():
        began = time.process_time()
        couriergym.train(
            agent, task, steps=steps, seed=seed, validation_days=0, out=folder, progress=False
        )
        (folder / "cpu_seconds.txt").write_text(f"{time.process_time() - began:.0f}")
    return Run.open(folder).policy(), (folder / "cpu_seconds.txt").read_text()


def contenders(seen, runs: Path, steps: int):
    yield "rule", as_policy("rule"), "", ""
    began, limits = time.process_time(), tune(seen, days=48)
    yield "threshold", DayThreshold(limits), f"{time.process_time() - began:.0f}", str(limits)
    for seed in SEEDS:
        policy, seconds = trained(seen, runs / f"selfish-{seed}", steps, seed)
        yield f"ddqn-fleet, seed {seed}", policy, seconds, f"{steps} decisions"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of the 144 instances")
    parser.add_argument("--runs", type=Path, default=Path("runs", "couriers"))
    parser.add_argument("--steps", type=int, default=400_000)
    arguments = parser.parse_args()
    seen, unseen = (
        couriergym.make_task("DayFleet-v0", scenario=arguments.instances / days, **SHARE)
        for days in ("[0-3]*", "[45]*")
    )
    rows, returns = [], {}
    Path("results", "day_fleet").mkdir(exist_ok=True)
    for name, policy, seconds, about in contenders(seen, arguments.runs, arguments.steps):
        scores = evaluate(policy, unseen, EPISODES)
        returns[name] = own = scores["return"]
        row = {"policy": name, "cpu_seconds": seconds, "return": round(own.mean(), 1)}
        row |= {score: round(np.mean(scores[score]), 3) for score in SCORES}
        for rival in "rule", "threshold":
            theirs = returns.get(rival, own * np.nan)
            for days, part in PARTS.items():
                row[f"gain_over_{rival}{days}"] = round(own[part].sum() / theirs[part].sum() - 1, 4)
        rows.append(row | {"about": about})
        print(rows[-1], flush=True)
        write_csv(Path("results", "day_fleet", "earnings.csv"), rows)
