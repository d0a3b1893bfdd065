"""The `fit` step, which every forecasting command has."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands, add_columns, add_command, read_columns


def add_fit(
    steps: Commands,
    summary: str,
    run: Any,
    features: bool = True,
    log: str = "a table of orders, a day's folder or a folder of days",
) -> ArgumentParser:
    parser = add_command(steps, "fit", summary, run)
    parser.add_argument(
        "log",
        type=Path,
        metavar="LOG",
        help=log,
    )
    add_columns(parser)
    if features:
        parser.add_argument(
            "--feature",
            action="append",
            default=[],
            metavar="NAME",
            help="another column that is known when an order is placed; * matches anything",
        )
    parser.add_argument("--day-first", action=BooleanOptionalAction, help="in dates like 01/02/24")
    parser.add_argument("--time-zone", metavar="ZONE", help="the local one, like Europe/Berlin")
    parser.add_argument("--time-unit", metavar="UNIT", help="of times that are plain numbers")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    return parser


def read_fit_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of a job's `fit`."""
    names = ("day_first", "time_zone", "time_unit", "seed", "out")
    options = {name: getattr(arguments, name) for name in names}
    features = {"features": arguments.feature} if "feature" in arguments else {}
    return options | features | {"columns": read_columns(arguments.column)}
