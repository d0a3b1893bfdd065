"""Resident memory over 100 million steps of each environment. Writes results/memory.csv.

Each runs in a process of its own, and the first tenth of its steps is warm-up. It needs Linux.
"""

import argparse
import mmap
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym

import couriergym
from couriergym.data.files import write_csv

# Environment, copies (None is `gym.make`), and a policy.
CASES = [
    ("Grid-v0", None, "rule"),
    ("Grid-v0", 16_384, "random"),
    ("GridFleet-v0", 1024, "rule"),
    ("Road-v0", 1024, "rule"),
    ("RoadFleet-v0", 1024, "rule"),
    ("Dispatch-v0", 256, "random"),
    ("Offers-v0", 1024, "random"),
]


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def watch_memory(env_id, copies, policy, steps):
    name = f"couriergym/{env_id}"
    env = gym.make_vec(name, copies) if copies else gym.make(name)
    env.reset(seed=0)
    act, readings = couriergym.load_policy(policy, env), []
    for _ in range(10):
        for _ in range(-(-steps // 10 // (copies or 1))):
            _, _, terminated, truncated, _ = env.step(act())
            if not copies and (terminated or truncated):
                env.reset()
        readings.append(resident_megabytes())
    return {
        "environment": env_id,
        "copies": copies or 1,
        "steps": steps,
        "megabytes_after_warm_up": round(readings[0], 1),
        "megabytes_at_the_end": round(readings[-1], 1),
        "most_megabytes": round(max(readings), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000_000)
    parser.add_argument("--out", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = [pool.submit(watch_memory, *case, arguments.steps) for case in CASES]
        write_csv(arguments.out / "memory.csv", [run.result() for run in runs])
    print((arguments.out / "memory.csv").read_text())
