"""The `fit` and `predict` steps, which the forecasting commands share."""

import contextlib
import io
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands, add_columns, add_command, add_seed, read_columns


def add_steps(commands: Commands, name: str, summary: str) -> Commands:
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(required=True, metavar="STEP")


def add_fit(
    steps: Commands,
    summary: str,
    run: Any,
    features: bool = True,
    log: str = "a table of orders, a day's folder or a folder of days",
) -> ArgumentParser:
    parser = add_command(steps, "fit", summary, run)
    parser.add_argument("log", metavar="LOG", help=log)
    add_columns(parser)
    if features:
        parser.add_argument(
            "--feature",
            action="append",
            default=[],
            metavar="NAME",
            help="another column that is known when an order is placed; * matches anything",
        )
    _add_day_first(parser)
    parser.add_argument("--time-zone", metavar="ZONE", help="the local one, like Europe/Berlin")
    parser.add_argument("--time-unit", metavar="UNIT", help="of times that are plain numbers")
    meaning = "leave out rows that cannot be read, and list them"
    parser.add_argument("--skip-bad-rows", action="store_true", default=None, help=meaning)
    add_seed(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    return parser


def read_fit_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of a job's `fit`."""
    names = ("day_first", "time_zone", "time_unit", "skip_bad_rows", "seed", "out")
    options = {name: getattr(arguments, name) for name in names}
    features = {"features": arguments.feature} if "feature" in arguments else {}
    return options | features | {"columns": read_columns(arguments.column)}


def add_prediction(
    steps: Commands, name: str, summary: str, predict: Callable[[Namespace], Any]
) -> ArgumentParser:
    """A step that prints the table that `predict` returns, or writes it to a new file."""

    def run(arguments: Namespace) -> None:
        from couriergym.data import files

        out = arguments.out and files.require_new_file(arguments.out, ".csv")
        table = predict(arguments)
        if not out and isinstance(sys.stdout, io.TextIOWrapper):  # so that no id is changed
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
        with files.new_file(out) if out else contextlib.nullcontext(sys.stdout) as file:
            files.write_rows(file, table, table.itertuples(index=False, name=None))

    parser = add_command(steps, name, summary, run)
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `fit` wrote")
    _add_day_first(parser)
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="default: print")
    return parser


def _add_day_first(parser: ArgumentParser) -> None:
    parser.add_argument("--day-first", action=BooleanOptionalAction, help="in dates like 01/02/24")
