"""Time `matching` with every part of the world on, beside the same day with all of it off.

python scripts/time_world.py [GRUBHUB_INSTANCE]

It writes results/world_speed.csv. Each time is the least of three, in processor seconds.
"""

import sys
import time
from pathlib import Path

import couriergym
from couriergym.data.files import write_csv
from couriergym.envs.policy import play_out
from couriergym.experiments.evaluation.policies import as_policy

EVERYTHING = {
    "fleet_mix": {"bicycle": 2, "ebike": 1, "motorcycle": 2, "car": 1},
    "traffic": "rush-hour",
    "decline_rate": 0.13,
    "no_show_rate": 0.05,
    "cancel_rate": 0.03,
    "preparation_noise": 0.3,
    "travel_noise": 0.15,
}


def play(settings):
    simulator = couriergym.make_task("Dispatch-v0", **settings).simulator()
    began = time.process_time()
    play_out(as_policy("matching"), simulator, 0)
    return time.process_time() - began, simulator.scores()["penalised_click_to_door"][0]


def main(instance=None):
    days = {
        "synthetic town, 600 orders": {},
        "synthetic town, 10,000 orders": {"num_orders": 10_000},
        "synthetic streets, 3,000 orders": {"scenario": "streets", "num_orders": 3000},
    } | ({Path(instance).name: {"scenario": instance}} if instance else {})
    rows = []
    for name, settings in days.items():
        pairs = [(play(settings), play(settings | EVERYTHING)) for _ in range(3)]
        (off, minutes_off), (on, minutes_on) = map(min, zip(*pairs, strict=True))
        row = {"seconds_off": off, "seconds_on": on, "ratio": on / off}
        row |= {"minutes_off": minutes_off, "minutes_on": minutes_on}
        rows.append({"day": name} | {key: round(float(value), 3) for key, value in row.items()})
        print(rows[-1], flush=True)
    write_csv(Path("results/world_speed.csv"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
