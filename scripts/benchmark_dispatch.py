"""Time the dispatcher's seat beside Taxi-v4, in one run. Needs `pip install ".[peers]"`.

Times are by the wall clock, without compiling and without reading or drawing a replay's days. The
environments take the first candidate for every order, and their resets, which draw a day, count.
"""

import argparse
import dataclasses
import runpy
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from benchmark import Trial, replay, replay_batches

import couriergym
from couriergym.baselines.annealing.policy import Annealing
from couriergym.data.days import open_day
from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.world.day import Day

EXAMPLES = Path(__file__).parents[1] / "examples"
DISPATCHERS = "nearest", "annealing", "matching", "matching-repositioning"
SECONDS_PER_TRIAL = 0.5  # a quicker one is repeated for this long, and its best time kept
DAY_OF_STEPS = 600  # one for each order of the default day
LARGEST = {"num_orders": 100_000, "num_couriers": 5_000}
SYNTHETIC_DAYS = {
    "town": {},
    "town, 10,000 orders and 500 shifts": {"num_orders": 10_000, "num_couriers": 500},
    "town, 10,000 orders and 2,000 shifts": {"num_orders": 10_000, "num_couriers": 2_000},
    "town, 5,000 orders and 20 shifts": {"num_orders": 5_000, "num_couriers": 20},
    "town, 300 orders and 2,000 shifts": {"num_orders": 300, "num_couriers": 2_000},
    "streets, 5,000 orders": {"scenario": "streets", "num_orders": 5_000},
    "town, 100,000 orders and 5,000 shifts": LARGEST,
}
PEAK_MEMORY = f"""
import couriergym
couriergym.replay("nearest", "town", {LARGEST})
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""


def environments() -> dict[str, Trial]:
    moves = np.random.default_rng(0).integers(6, size=20_000).tolist()
    trials = {"Taxi-v4, gym.make": replay(gym.make("Taxi-v4"), moves)}
    for orders in 600, 20_000:
        env = gym.make("couriergym/Dispatch-v0", num_orders=orders)
        trials[f"Dispatch-v0, gym.make, {orders:,} orders a day"] = replay(env, [0] * 20_000)
    for size in 64, 512:
        batch, firsts = gym.make_vec("couriergym/Dispatch-v0", size), np.zeros(size, np.int64)
        trial = replay_batches(batch, [firsts] * DAY_OF_STEPS, seed=0)
        trials[f"Dispatch-v0, gym.make_vec of {size}"] = trial
    return trials


def replays(instances: Path) -> dict[str, Trial]:
    grubhub = [open_day(folder) for folder in sorted(instances.iterdir())]
    inputs = {"one Grubhub day": grubhub[:1], "all Grubhub days": grubhub}
    trials = {}
    for name, settings in SYNTHETIC_DAYS.items():
        inputs[f"synthetic {name}"] = [drawn_day(settings)]
    for dispatcher in DISPATCHERS:
        couriergym.replay(dispatcher, grubhub[:1])
        trials |= {f"{dispatcher}, {name}": replayed(dispatcher, inputs[name]) for name in inputs}
    own = runpy.run_path(str(EXAMPLES / "scipy_dispatcher.py"))["LeastWait"]
    couriergym.replay(own, grubhub[:1])
    trials["scipy example, synthetic town, 3,000 orders"] = replayed(
        own, [drawn_day({"num_orders": 3_000})]
    )
    largest = max(grubhub, key=lambda day: len(day.orders))
    return trials | {"scipy example, the largest Grubhub day": replayed(own, [largest])}


def drawn_day(settings: dict[str, Any]) -> Day:
    scenario = couriergym.make_task("Dispatch-v0", **settings).scenario
    return dataclasses.replace(scenario.day(0, 0).day, streets=scenario.ground.streets)


def replayed(dispatcher: Any, days: list[Day]) -> Trial:
    return lambda: sum(day["orders"] for day in couriergym.replay(dispatcher, days).summary)


def fleet(couriers: int, episodes: int) -> Trial:
    task = couriergym.make_task("GridFleet-v0", num_couriers=couriers, order_rate=couriers / 8)

    def run() -> int:
        scores = evaluate(Annealing(), task, episodes)
        return int((scores["deliveries"] + scores["lost_orders"]).sum())

    return run


def best_time(trial: Trial) -> tuple[float, int]:
    times: list[float] = []
    while sum(times) < SECONDS_PER_TRIAL:
        began, count = time.perf_counter(), trial()
        times.append(time.perf_counter() - began)
    return min(times), count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of Grubhub instances")
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    fleet(4, 1)()
    fleets = {
        f"annealing, GridFleet-v0, {couriers:,} couriers": fleet(couriers, 1_000 // couriers)
        for couriers in (4, 100, 1_000)
    }
    rows: list[dict[str, Any]] = []
    for unit, trials in (
        ("steps", environments()),
        ("orders", replays(arguments.instances) | fleets),
    ):
        for name, trial in trials.items():
            seconds, count = best_time(trial)
            rows.append({"what": name, "unit": unit, "count": count, "seconds": round(seconds, 4)})
            rows[-1]["per_second"] = round(count / seconds)
            rows[-1]["per_taxi_step"] = round(count / seconds / rows[0]["per_second"], 3)
            print(*rows[-1].values(), sep="; ", flush=True)
    write_csv(arguments.out / "dispatch_speed.csv", rows)
    megabytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY])) // 1024
    write_csv(arguments.out / "dispatch_memory.csv", [LARGEST | {"peak_megabytes": megabytes}])


if __name__ == "__main__":
    main()
