"""Time `couriergym handover fit` on a million synthetic orders, and take its peak memory."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from couriergym.envs.tasks import make_task

DAYS, ORDERS = 50, 20_000


def write_log(path):
    scenario = make_task("Dispatch-v0", addresses="latin", num_orders=ORDERS).scenario
    for number in range(DAYS):
        orders = scenario.day(number, 0).day.orders
        midnight = pd.Timestamp("2025-01-06") + pd.Timedelta(days=number)
        columns = {
            "placed_at": midnight + pd.to_timedelta(orders.placed_at, "s"),
            "address": orders.address,
            "customer_x": orders.xy[:, 0],
            "customer_y": orders.xy[:, 1],
            "hand_over_minutes": (orders.hand_over / 60).round(3),
        }
        pd.DataFrame(columns).to_csv(path, mode="a", header=number == 0, index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "log.csv"), Path(folder, "model")
        write_log(log)
        command = sys.executable, "-m", "couriergym", "handover", "fit", log, "--out", out
        subprocess.run(command, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} CPU seconds, {used.ru_maxrss / 2**20:.2f} GB")
