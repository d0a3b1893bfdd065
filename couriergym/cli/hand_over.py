"""`handover fit`, `handover predict` and `preparation fit`: the forecasts for dispatchers."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import Commands, add_columns, read_columns
from couriergym.cli.forecasting import add_fit, add_prediction, add_steps, read_fit_options


def add_commands(commands: Commands) -> None:
    steps = add_steps(
        commands, "handover", "forecast the time at the door from the address or place"
    )
    fit = add_fit(steps, "learn hand-over times, and score them on later orders", _fit, False)
    meaning = "the most steps of training; fewer are quicker"
    fit.add_argument("--lstm-steps", type=int, metavar="N", help=meaning)

    predict = add_prediction(steps, "predict", "tell the minutes at each order's door", _predict)
    predict.add_argument(
        "orders", type=Path, metavar="ORDERS", help="a table with addresses or places"
    )
    add_columns(predict)
    predict.add_argument("--model", default="selected", help="any in metrics.csv")

    steps = add_steps(commands, "preparation", "forecast kitchens' times, for dispatchers")
    add_fit(steps, "learn preparation times by restaurant and hour", _fit_preparation, False)


def _fit(arguments: Namespace) -> None:
    from couriergym.forecast import handover

    steps = {} if arguments.lstm_steps is None else {"lstm_steps": arguments.lstm_steps}
    print(handover.fit(arguments.log, **steps, **read_fit_options(arguments)).report)


def _predict(arguments: Namespace) -> Any:
    from couriergym.forecast import handover

    model, columns = handover.load(arguments.folder), read_columns(arguments.column)
    return model.predict_table(arguments.orders, columns, arguments.model, arguments.day_first)


def _fit_preparation(arguments: Namespace) -> None:
    from couriergym.forecast import preparation

    print(preparation.fit(arguments.log, **read_fit_options(arguments)).report)
