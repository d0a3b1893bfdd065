"""`offers fit` and `offers predict`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands
from couriergym.cli.forecasting import add_fit, add_prediction, add_steps, read_fit_options


def add_commands(commands: Commands) -> None:
    steps = add_steps(commands, "offers", "forecast carriers' offers for shipments")

    summary = "learn the number and rates of offers, and score them on later shipments"
    log = "a folder with orders.csv, offers.csv and perhaps places.csv, or the word synthetic"
    fit = add_fit(steps, summary, _fit, features=False, log=log)
    fit.add_argument("--regions", type=int, default=20, metavar="K", help="default: 20")

    summary = "tell new orders' offers, and the rates worth taking"
    predict = add_prediction(steps, "predict", summary, _predict)
    predict.add_argument("orders", type=Path, metavar="ORDERS", help="laid out like orders.csv")


def _fit(arguments: Namespace) -> None:
    from couriergym.forecast import offers

    options = read_fit_options(arguments)
    print(offers.fit(arguments.log, regions=arguments.regions, **options).report)


def _predict(arguments: Namespace) -> Any:
    from couriergym.forecast import offers

    return offers.load(arguments.folder).predict(arguments.orders, arguments.day_first)
