"""`eta fit`, `eta predict` and `eta table`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands
from couriergym.cli.forecasting import add_fit, add_prediction, add_steps, read_fit_options


def add_commands(commands: Commands) -> None:
    steps = add_steps(commands, "eta", "forecast arrival times from an order log")

    fit = add_fit(steps, "learn arrival times, and score them on later orders", _fit)
    fit.add_argument(
        "--on-time", type=float, default=0.9, metavar="SHARE", help="of promises; default: 0.9"
    )

    predict = add_prediction(
        steps, "predict", "tell the minutes that new orders will take", _predict
    )
    predict.add_argument("orders", type=Path, metavar="ORDERS", help="laid out like the log")
    predict.add_argument(
        "--model", default="selected", help="discovery, checkout, or a row of metrics.csv"
    )
    summary = "tabulate minutes by restaurant, hour and distance band"
    for step in predict, add_prediction(steps, "table", summary, _table):
        step.add_argument("--history", type=Path, metavar="LOG", help="orders since the fitted log")


def _fit(arguments: Namespace) -> None:
    from couriergym.forecast import eta

    print(eta.fit(arguments.log, on_time=arguments.on_time, **read_fit_options(arguments)).report)


def _predict(arguments: Namespace) -> Any:
    return _load(arguments).predict(arguments.orders, arguments.model, arguments.day_first)


def _table(arguments: Namespace) -> Any:
    return _load(arguments).discovery_table()


def _load(arguments: Namespace) -> Any:
    from couriergym.forecast import eta

    model, newer = eta.load(arguments.folder), arguments.history
    return model if newer is None else model.with_history(newer, arguments.day_first)
