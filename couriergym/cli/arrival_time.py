"""`eta fit`, `eta predict` and `eta table`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands, add_command
from couriergym.cli.forecasting import add_fit, read_fit_options


def add_commands(commands: Commands) -> None:
    summary = "forecast arrival times from an order log"
    parser = commands.add_parser("eta", help=summary, description=summary)
    steps = parser.add_subparsers(required=True, metavar="STEP")

    fit = add_fit(steps, "learn arrival times, and score them on later orders", _fit)
    fit.add_argument(
        "--on-time", type=float, default=0.9, metavar="SHARE", help="of promises; default: 0.9"
    )

    predict = add_command(steps, "predict", "tell the minutes that new orders will take", _predict)
    _add_model(predict)
    predict.add_argument("orders", type=Path, metavar="ORDERS", help="laid out like the log")
    predict.add_argument(
        "--model", default="selected", help="discovery, checkout, or a row of metrics.csv"
    )
    table = "tabulate minutes by restaurant, hour and distance band"
    _add_model(add_command(steps, "table", table, _table))


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `eta fit` wrote")
    parser.add_argument("--history", type=Path, metavar="LOG", help="orders since the fitted log")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="default: print")


def _fit(arguments: Namespace) -> None:
    from couriergym.forecast import eta

    print(eta.fit(arguments.log, on_time=arguments.on_time, **read_fit_options(arguments)).report)


def _predict(arguments: Namespace) -> None:
    from couriergym.forecast.saving import write_table

    write_table(_load(arguments).predict(arguments.orders, arguments.model), arguments.out)


def _table(arguments: Namespace) -> None:
    from couriergym.forecast.saving import write_table

    write_table(_load(arguments).discovery_table(), arguments.out)


def _load(arguments: Namespace) -> Any:
    from couriergym.forecast import eta
    from couriergym.forecast.saving import require_new_file

    if arguments.out is not None:
        require_new_file(arguments.out)
    model = eta.load(arguments.folder)
    return model if arguments.history is None else model.with_history(arguments.history)
