"""Time one study with one worker and with two. Writes results/sweep_speed.csv.

It needs two idle cores. The times include starting the workers and writing the summary.
"""

import argparse
import tempfile
import time
from pathlib import Path

import couriergym
from couriergym.data.files import write_csv


def seconds_for(jobs: int, steps: int, workers: int) -> float:
    experiment = {"policies": ["ddqn"], "seeds": list(range(jobs)), "steps": steps}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        couriergym.sweep({"experiment": [experiment]}, out, workers)
        return time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--steps", type=int, default=1_500_000)
    parser.add_argument("--out", type=Path, default=Path("results", "sweep_speed.csv"))
    arguments = parser.parse_args()
    seconds_for(1, 1, 1)  # fills the compiler's cache
    times = {workers: seconds_for(arguments.jobs, arguments.steps, workers) for workers in (1, 2)}
    size = {"jobs": arguments.jobs, "steps": arguments.steps}
    rows = [
        {"workers": n, **size, "seconds": s, "speed_up": times[1] / s} for n, s in times.items()
    ]
    write_csv(arguments.out, rows)
    print(arguments.out.read_text())
