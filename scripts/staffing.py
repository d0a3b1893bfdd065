"""Set `staff` beside the smallest uniform scaling of a day's own shifts that meets its target.

python scripts/staffing.py DATA [NAME ...]

DATA holds grubhub-mdrp/instances and rappi-days. The search was tuned on other days: synthetic ones
from seed 0, and Grubhub's base days 1 to 3. With no NAME, it writes results/staffing.csv.
"""

import sys
import time
from pathlib import Path

import couriergym
from couriergym.data.files import write_csv
from couriergym.experiments.evaluation.policies import as_policy
from couriergym.experiments.staffing.trials import Trials
from couriergym.world.day import HOUR

SEED = 5000
# The scenario, its settings and the target. Promises keep the real days from reaching 90%.
CASES = {
    "synthetic town": ("town", {"num_orders": 3000}, 0.9),
    "Grubhub 5o100t100s1p100": ("grubhub-mdrp/instances/5o100t100s1p100", {}, 0.7),
    "Rappi 9": ("rappi-days/9", {}, 0.3),
}


def scaled(scenario, settings, scale, seeds):
    """The courier-hours of the own shifts at that scale, and their trial."""
    task = couriergym.make_task("Dispatch-v0", scenario=scenario, fleet_scale=scale, **settings)
    trials = Trials(task, as_policy("matching"), 1)
    hours = [(day.couriers.off_at - day.couriers.on_at).sum() / HOUR for day in trials.days]
    return sum(hours) / len(hours), trials.play(None, seeds)


def smallest_scaling(scenario, settings, answer):
    """To within 1.5%. It is fitted to the very days on which the roster was only checked."""
    low = answer.courier_hours / answer.own_hours / 1.1
    high, found = 1.3 * low, None
    while found is None or high / low > 1.015:
        if high > 4:
            raise SystemExit(f"no scaling of the shifts of {scenario} meets the target")
        scale = high if found is None else (low * high) ** 0.5
        hours, trial = scaled(scenario, settings, scale, answer.check.seeds)
        if trial.on_time.mean >= answer.target:
            high, found = scale, (hours, trial)
        else:
            low, high = scale, 1.3 * scale if found is None else high
    return high, *found


def compare(name, scenario, settings, target, seed=SEED):
    began = time.process_time()
    answer = couriergym.staff(scenario, target, settings, seed=seed)
    seconds = time.process_time() - began
    scale, hours, rival = smallest_scaling(scenario, settings, answer)
    row = {
        "day": name,
        "orders": answer.check.summaries[0]["orders"],
        "target": target,
        "cpu_seconds": seconds,
        "days_checked": len(answer.check.seeds),
        "checks": answer.checks,
        "courier_hours": answer.courier_hours,
        "on_time": answer.on_time.mean,
        "on_time_as_recorded": answer.as_recorded.on_time.mean if answer.as_recorded else "",
        "undelivered": answer.summary[0]["share_undelivered"],
        "mean_shift_hours": answer.courier_hours / len(answer.roster),
        "own_hours": answer.own_hours,
        "own_on_time": answer.own.on_time.mean,
        "scale": scale,
        "scaled_hours": hours,
        "scaled_on_time": rival.on_time.mean,
        "scaled_undelivered": rival.share(rival.counts.undelivered).mean,
        "saving": 1 - answer.courier_hours / hours,
    }
    row = {key: round(float(v), 4) if isinstance(v, float) else v for key, v in row.items()}
    print(row, flush=True)
    return row


def main(data, *names):
    couriergym.replay("matching", "town")  # compiles
    rows = [
        compare(name, given if given == "town" else Path(data, given), *rest)
        for name, (given, *rest) in CASES.items()
        if name in names or not names
    ]
    if not names:
        write_csv(Path("results/staffing.csv"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
