"""Time Offers-v0 beside Taxi-v4, in one run. Needs `pip install ".[peers]"`.

Times are processor time, and resets are counted. Taking every offer is the slowest case, since
each step then draws a new shipment.
"""

import argparse
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from benchmark import BATCHES, ROUNDS, record, replay, replay_batches

from couriergym.data.files import write_csv

BATCH = BATCHES[0]  # small enough to stay on one core


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/offers"))
    out = parser.parse_args().out
    moves = np.random.default_rng(0).integers(6, size=20_000).tolist()
    trials = {"Taxi-v4, gym.make": replay(gym.make("Taxi-v4"), moves)}
    env, batch = gym.make("couriergym/Offers-v0"), gym.make_vec("couriergym/Offers-v0", BATCH)
    for policy in "first", "random":
        name = f"Offers-v0 (synthetic), {policy}"
        trials[f"{name}, gym.make"] = replay(env, record(env, policy, 20_000))
        trials[f"{name}, gym.make_vec of {BATCH}"] = replay_batches(
            batch, record(batch, policy, 400), seed=0
        )
    rates = dict.fromkeys(trials, 0.0)
    for _ in range(ROUNDS):
        for name, trial in trials.items():
            began = time.process_time()
            rates[name] = max(rates[name], trial() / (time.process_time() - began))
    taxi = rates["Taxi-v4, gym.make"]
    rows = [
        {"what": name, "steps_per_second": round(rate), "times_taxi": round(rate / taxi, 1)}
        for name, rate in rates.items()
    ]
    write_csv(out / "speed.csv", rows)
    print((out / "speed.csv").read_text())


if __name__ == "__main__":
    main()
