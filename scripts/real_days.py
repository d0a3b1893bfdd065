"""Compare dispatchers on Ele.me's day, beside the platform's own assignments, and on Rappi's five.

python scripts/real_days.py DATA

DATA holds eleme-day and rappi-days. It writes results/real_days/: scores.csv, and assumptions.txt.
"""

import sys
from pathlib import Path

import couriergym
from couriergym.baselines.dispatch.recorded import RecordedDispatcher
from couriergym.data.files import write_csv

OUT = Path("results/real_days")
OURS = ("nearest", "annealing", "matching")
ELEME = {"time_zone": "Asia/Shanghai"}
CASES = {
    "Ele.me": ("eleme-day", ELEME),
    "Ele.me, 2-minute stops": (
        "eleme-day",
        ELEME | {"pick_up_service": 120, "drop_off_service": 120},
    ),
    "Rappi, all accepting": ("rappi-days", {}),
    "Rappi, short-staffed with declines": (
        "rappi-days",
        {"fleet_scale": 0.2, "decline_rate": 0.13},
    ),
}
SCORES = (
    "penalised_click_to_door",
    "floor_click_to_door",
    "share_within_promise",
    "share_undelivered",
    "share_declined",
    "km_per_delivery",
    "orders_per_bundle",
    "utilisation",
)
ASSUMED = """\
Neither source records when an order was delivered, so every time here is simulated, and none is the
platform's actual one. Legs are straight, with no traffic or noise. A stop takes 4 minutes unless a
case says otherwise, and an order is lost once it cannot arrive within 90. Dispatchers plan once a
minute. Rappi's vehicles have the built-in speeds and capacities, and its declines are drawn with
seed 0. Ele.me's log has no sequence of stops, so `recorded` puts each order where it adds the least
wait to its logged courier. The shifts inferred from that log are the same for every dispatcher.
"""


def main(data):
    rows, assumed = [], [ASSUMED]
    for case, (folder, settings) in CASES.items():
        scenario, recorded = Path(data, folder), RecordedDispatcher()
        rivals = {"recorded": recorded} if folder == "eleme-day" else {}
        for name, dispatcher in (rivals | dict(zip(OURS, OURS, strict=True))).items():
            result = couriergym.replay(dispatcher, scenario, settings)
            rows += [
                {"case": case, "day": each["day"], "dispatcher": name, "orders": each["orders"]}
                | {score: round(each[score], 4) for score in SCORES}
                for each in result.summary
            ]
            print(case, name, *(f"{result.mean(score):.3f}" for score in SCORES), flush=True)
        notes = couriergym.make_task("Dispatch-v0", scenario=scenario, **settings).notes
        fates = [f"Assignments under `recorded`: {dict(+recorded.counts)}"] if rivals else []
        assumed.append("\n".join([f"{case}, with {settings}:", *fates, *notes, ""]))
    OUT.mkdir(exist_ok=True)
    write_csv(OUT / "scores.csv", rows)
    (OUT / "assumptions.txt").write_text("\n".join(assumed), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
