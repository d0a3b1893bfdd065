"""Time the dispatcher's seat beside Taxi-v4, in one run. Needs `pip install ".[peers]"`.

Times are processor time, with file reading and compiling left out. The environments are stepped
with the first candidate for every order, and their resets, which draw a day, are counted.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from benchmark import Trial, replay, replay_batches

import couriergym
from couriergym.data.days import open_day
from couriergym.data.files import write_csv
from couriergym.world.day import Day

BATCH = 64
ROUNDS = 5
LARGE_DAY = {"num_orders": 100_000, "num_couriers": 5_000}
IN_A_FRESH_PROCESS = """
import json, sys, time, couriergym
couriergym.replay(sys.argv[1], "town")
began = time.process_time()
couriergym.replay(sys.argv[1], "town", json.loads(sys.argv[2]))
print(time.process_time() - began)
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""


def replay_days(dispatcher: str, days: list[Day]) -> Trial:
    return lambda: sum(day["orders"] for day in couriergym.replay(dispatcher, days).summary)


def timed(trial: Trial) -> tuple[float, int]:
    began = time.process_time()
    count = trial()
    return time.process_time() - began, count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="the folder of Grubhub instances")
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    instances = [open_day(folder) for folder in sorted(arguments.instances.iterdir())]
    one_day = instances[:1]
    moves = np.random.default_rng(0).integers(6, size=20_000).tolist()
    batch, firsts = gym.make_vec("couriergym/Dispatch-v0", BATCH), np.zeros(BATCH, np.int64)
    trials = {
        ("Taxi-v4, gym.make", "steps"): replay(gym.make("Taxi-v4"), moves),
        ("Dispatch-v0, gym.make", "steps"): replay(
            gym.make("couriergym/Dispatch-v0"), [0] * 20_000
        ),
        (f"Dispatch-v0, gym.make_vec of {BATCH}", "steps"): replay_batches(
            batch, [firsts] * 1200, lambda: batch.reset(seed=0)
        ),
        ("nearest, one Grubhub day", "orders"): replay_days("nearest", one_day),
        ("nearest, all Grubhub days", "orders"): replay_days("nearest", instances),
        ("matching, one Grubhub day", "orders"): replay_days("matching", one_day),
    }
    rounds = [{key: timed(trial) for key, trial in trials.items()} for _ in range(ROUNDS)]
    results = {key: min(each[key] for each in rounds) for key in trials}
    results["matching, all Grubhub days", "orders"] = timed(replay_days("matching", instances))
    peaks = {}
    for dispatcher in "nearest", "matching":
        command = [sys.executable, "-c", IN_A_FRESH_PROCESS, dispatcher, json.dumps(LARGE_DAY)]
        seconds, kilobytes = subprocess.check_output(command).split()
        name = f"{dispatcher}, a synthetic day with {LARGE_DAY['num_couriers']:,} shifts"
        results[name, "orders"] = float(seconds), LARGE_DAY["num_orders"]
        peaks[name] = int(kilobytes) // 1024
    rates = {key: count / seconds for key, (seconds, count) in results.items()}
    rows = [
        {"what": name, "unit": unit, "count": count, "seconds": round(seconds, 4)}
        | {"per_second": round(rates[name, unit])}
        | {"per_taxi_step": round(rates[name, unit] / rates["Taxi-v4, gym.make", "steps"], 2)}
        | {"peak_megabytes": peaks.get(name, "")}
        for (name, unit), (seconds, count) in results.items()
    ]
    write_csv(arguments.out / "dispatch_speed.csv", rows)
    print((arguments.out / "dispatch_speed.csv").read_text())


if __name__ == "__main__":
    main()
