"""`offers fit` and `offers predict`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_command
from couriergym.cli.forecasting import add_fit, read_fit_options


def add_commands(commands: Commands) -> None:
    summary = "forecast carriers' offers for shipments"
    parser = commands.add_parser("offers", help=summary, description=summary)
    steps = parser.add_subparsers(required=True, metavar="STEP")

    summary = "learn the number and rates of offers, and score them on later shipments"
    log = "a folder with orders.csv, offers.csv and perhaps places.csv, or the word synthetic"
    fit = add_fit(steps, summary, _fit, features=False, log=log)
    fit.add_argument("--regions", type=int, default=20, metavar="K", help="default: 20")

    summary = "tell new orders' offers, and the rates worth taking"
    predict = add_command(steps, "predict", summary, _predict)
    predict.add_argument("folder", type=Path, metavar="DIR", help="what `offers fit` wrote")
    predict.add_argument("orders", type=Path, metavar="ORDERS", help="laid out like orders.csv")
    predict.add_argument("--out", type=Path, metavar="FILE.csv", help="default: print")


def _fit(arguments: Namespace) -> None:
    from couriergym.forecast import offers

    options = read_fit_options(arguments)
    print(offers.fit(str(arguments.log), regions=arguments.regions, **options).report)


def _predict(arguments: Namespace) -> None:
    from couriergym.forecast import offers
    from couriergym.forecast.saving import write_table

    write_table(offers.load(arguments.folder).predict(arguments.orders), arguments.out)
