"""`tips fit`, `tips advise` and `tips fleet-size`."""

import datetime
from argparse import SUPPRESS, Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands, add_columns, add_command, read_columns
from couriergym.cli.forecasting import add_steps
from couriergym.errors import InputError


def add_commands(commands: Commands) -> None:
    steps = add_steps(commands, "tips", "find the smallest tip that gets an order there on time")

    fit = add_command(steps, "fit", "simulate lunches, fit advisers and check their advice", _fit)
    fit.argument_default = SUPPRESS  # so that defaults stand once, in the Python functions
    fit.add_argument("--city", metavar="FILE", help="a street map; default: a synthetic district")
    fit.add_argument("--places", metavar="FILE", help="its restaurants and destinations")
    fit.add_argument("--survey", metavar="FILE", help="minutes and tips; default: a synthetic one")
    meaning = "what `calibrate` wrote: your own city, fleet and tips"
    fit.add_argument("--calibration", metavar="DIR", help=meaning)
    fit.add_argument("--orders", type=int, metavar="N", help="in each lunch")
    fit.add_argument("--couriers", type=int, nargs=2, metavar=("FEWEST", "MOST"), help="at work")
    fit.add_argument("--max-tip", type=float, metavar="SUM", help="the largest to advise")
    fit.add_argument("--lunches", type=int, metavar="N", help="to learn from and score on")
    fit.add_argument("--check-lunches", type=int, metavar="N", help="to try the advice on")
    fit.add_argument("--seed", type=int, metavar="S", help="default: 0")
    fit.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")

    advise = add_command(steps, "advise", "tell an order's chance and smallest tip", _advise)
    advise.argument_default = SUPPRESS
    advise.add_argument("folder", type=Path, metavar="DIR", help="what `tips fit` wrote")
    advise.add_argument("--at", required=True, metavar="HH:MM", help="when the order is placed")
    advise.add_argument("--km", type=float, required=True, help="by road, restaurant to door")
    advise.add_argument("--couriers", type=int, required=True, metavar="N", help="at work")
    advise.add_argument(
        "--deadline", type=float, required=True, metavar="MINUTES", help="from placing"
    )
    advise.add_argument("--chance", type=float, metavar="P", help="wanted; default: 0.9")
    advise.add_argument("--average-tip", type=float, metavar="SUM", help="among others who tip")
    advise.add_argument("--tipped-share", type=float, metavar="P", help="of the other orders")
    advise.add_argument("--model", help="forest or xgboost; default: the better")

    fleet = add_command(steps, "fleet-size", "estimate a place's couriers from its GDP", _fleet)
    fleet.add_argument("table", type=Path, metavar="TABLE", help="other places' gdp and couriers")
    fleet.add_argument("--gdp", type=float, required=True, help="in the table's unit")
    fleet.add_argument("--share", type=float, default=1.0, help="of the place; default: 1")
    add_columns(fleet)


def _options(arguments: Namespace, *but: str) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name not in ("run", *but)}


def _fit(arguments: Namespace) -> None:
    from couriergym.experiments.tip_study.study import study_tips

    print(study_tips(**_options(arguments)))


def _advise(arguments: Namespace) -> None:
    from couriergym.forecast.tips import load

    try:
        at = datetime.datetime.strptime(arguments.at, "%H:%M")
    except ValueError:
        raise InputError(f"--at must be a time such as 12:30, not {arguments.at!r}") from None
    order = _options(arguments, "folder", "at")
    print(load(arguments.folder).advise(hour=at.hour + at.minute / 60, **order))


def _fleet(arguments: Namespace) -> None:
    from couriergym.forecast.tips import estimate_fleet

    columns = read_columns(arguments.column)
    print(estimate_fleet(arguments.table, arguments.gdp, arguments.share, columns))
