"""`calibrate`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import (
    Commands,
    add_columns,
    add_command,
    add_pairs,
    read_columns,
    read_pairs,
)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "calibrate", "fit the simulator to an order log", _calibrate)
    parser.add_argument("log", metavar="LOG", help="an order log, or a folder of days")
    add_columns(parser)
    add_pairs(parser, "--set", "an argument of Dispatch-v0, such as time_zone=Europe/Helsinki")
    meaning = "the dispatcher that stands in for the platform's; default: matching"
    parser.add_argument("--policy", default="matching", help=meaning)
    meaning = "the latest, to check it on; default: a fifth"
    parser.add_argument("--held-out-days", type=int, metavar="N", help=meaning)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")


def _calibrate(arguments: Namespace) -> None:
    from couriergym.experiments.calibration.calibrating import calibrate

    settings = read_pairs(arguments.set)
    if columns := read_columns(arguments.column):
        settings["columns"] = columns
    chosen = {name: getattr(arguments, name) for name in ("policy", "held_out_days", "out")}
    print(calibrate(arguments.log, settings, **chosen))
    print(
        f"\nTo use it: couriergym replay {arguments.policy} DAYS --set calibration={arguments.out}"
    )
