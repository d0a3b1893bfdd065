"""Time DayFleet-v0's decisions beside Taxi-v4's steps, in CPU seconds on one core.

The days are synthetic, under `nearest`. Writes results/day_fleet/speed.csv.
"""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import couriergym
from couriergym.baselines.catalogue import make_baseline
from couriergym.data.files import write_csv

COURIERS, ORDERS_EACH, COURIERS_IN_BATCH, REPEATS = (50, 500, 5000), 7, 5000, 3


def taxi_rate() -> float:
    env, actions = gym.make("Taxi-v4"), np.random.default_rng(0).integers(6, size=30_000).tolist()
    env.reset(seed=0)
    began = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return len(actions) / (time.process_time() - began)


def decision_rate(task, policy, seed: int) -> tuple[float, int]:
    """Whole days with their resets, the dispatcher, the policy and a copy of each decision."""
    simulator = task.simulator(COURIERS_IN_BATCH // task.settings["num_couriers"])
    policy.start(simulator, seed)
    began, count, finished = time.process_time(), 0, 0
    simulator.reset(seed)
    while finished < simulator.num_worlds:
        asked = simulator.decisions()
        finished = simulator.answer(policy.act(asked.observations, asked.masks))
        count += len(asked.agents)
    return count / (time.process_time() - began), count


if __name__ == "__main__":
    rows = []
    for couriers in COURIERS:
        sizes = {"num_couriers": couriers, "num_orders": ORDERS_EACH * couriers}
        task = couriergym.make_task("DayFleet-v0", dispatcher="nearest", **sizes)
        for name in "rule", "random":
            trials = [
                (*decision_rate(task, make_baseline(name), 0), taxi_rate()) for _ in range(REPEATS)
            ]
            rate, count, taxi = np.max(trials, axis=0)
            rows.append(
                {"couriers": couriers, "worlds": COURIERS_IN_BATCH // couriers, "policy": name}
                | {"decisions": int(count), "decisions_per_second": round(rate)}
                | {"taxi_steps_per_second": round(taxi), "times_taxi": round(rate / taxi, 1)}
            )
            print(rows[-1], flush=True)
    Path("results", "day_fleet").mkdir(exist_ok=True)
    write_csv(Path("results", "day_fleet", "speed.csv"), rows)
