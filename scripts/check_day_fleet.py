"""Check that DayFleet-v0 under `rule` gives `replay`'s outcome on every Grubhub instance.

Every order's courier and times, and every courier's legs, must be equal.
Writes results/day_fleet/same_as_replay.csv.
"""

import argparse
from pathlib import Path

import numpy as np

import couriergym
from couriergym.baselines.catalogue import make_baseline
from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.evaluator import play_batches


def columns(outcome):
    by_courier = np.argsort(outcome.legs.courier, kind="stable")
    own = [column for name, column in vars(outcome).items() if name != "legs"]
    return [*own, *(column[by_courier] for column in vars(outcome.legs).values())]


def is_same(one, other):
    pairs = zip(columns(one), columns(other), strict=True)
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of the 144 instances")
    days, rows = parser.parse_args().instances / "*", []
    for dispatcher in "nearest", "matching":
        replayed = [each.outcome for each in couriergym.replay(dispatcher, days).days]
        task = couriergym.make_task("DayFleet-v0", scenario=days, dispatcher=dispatcher)
        played = [
            batch.outcome(index)[1]
            for batch in play_batches(make_baseline("rule"), task, len(replayed), 0)
            for index in range(batch.num_worlds)
        ]
        same = sum(is_same(*pair) for pair in zip(played, replayed, strict=True))
        rows.append({"dispatcher": dispatcher, "days": len(played), "identical": same})
        print(rows[-1], flush=True)
    Path("results", "day_fleet").mkdir(exist_ok=True)
    write_csv(Path("results", "day_fleet", "same_as_replay.csv"), rows)
