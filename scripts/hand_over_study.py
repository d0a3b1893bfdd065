"""Fit forecasts to a synthetic town's log, and find what they are worth on other days.

Writes hand_over.csv and forecast_value.csv into results/.
"""

import tempfile
from pathlib import Path

from couriergym.baselines.catalogue import make_baseline
from couriergym.data.files import write_csv
from couriergym.data.order_log import write_order_log
from couriergym.envs.tasks import make_task
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.evaluation.statistics import estimate
from couriergym.experiments.replays import play_days
from couriergym.forecast import handover, preparation

LOGGED_DAYS, LOG_SEED = 84, 100_000
SCORED_DAYS, SCORING_SEED = 60, 1_000_000
RESULTS = Path("results")


def write_log(language, folder):
    task = make_task("Dispatch-v0", addresses=language)
    for number, day in enumerate(play_days(make_baseline("nearest"), task, LOGGED_DAYS, LOG_SEED)):
        write_order_log(day.day, day.outcome, folder / f"day-{number}")


def value_of_forecasts(language, kitchens, hand_overs):
    plans = {
        "average": ("average", "average"),
        "preparation forecast": (kitchens, "average"),
        "hand-over forecast": ("average", hand_overs),
        "forecast": (kitchens, hand_overs),
        "truth": ("truth", "truth"),
    }
    minutes = {}
    for name, (cooking, hand_over) in plans.items():
        task = make_task(
            "Dispatch-v0",
            addresses=language,
            preparation_forecast=cooking,
            hand_over_forecast=hand_over,
        )
        scores = evaluate(make_baseline("matching"), task, SCORED_DAYS, SCORING_SEED)
        minutes[name] = scores["penalised_click_to_door"]
        row = {"plan": name, "lost_orders": scores["lost_orders"].mean()}
        for column, days in (
            ("minutes", minutes[name]),
            ("saved", minutes["average"] - minutes[name]),
        ):
            row |= zip((column, f"{column}_low", f"{column}_high"), estimate(days), strict=True)
        yield row


if __name__ == "__main__":
    metrics = []
    for language in "chinese", "latin":
        with tempfile.TemporaryDirectory() as folder:
            write_log(language, Path(folder))
            kitchens, hand_overs = preparation.fit(folder), handover.fit(folder)
            if language == "latin":
                by_position = handover.fit(folder, {"address": ""})
        print(language, kitchens.report, hand_overs.report, sep="\n")
        metrics += [{"language": language} | row for row in hand_overs.report.metrics]
    metrics += [{"language": "positions only"} | row for row in by_position.report.metrics]
    write_csv(RESULTS / "hand_over.csv", metrics)
    write_csv(
        RESULTS / "forecast_value.csv", list(value_of_forecasts(language, kitchens, hand_overs))
    )
