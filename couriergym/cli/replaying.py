"""`replay`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from couriergym.cli.arguments import (
    Commands,
    add_columns,
    add_command,
    add_pairs,
    add_seed,
    read_columns,
    read_pairs,
)
from couriergym.cli.learning import POLICY_HELP, add_in_sample


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "replay", "play a dispatcher through whole days", _replay)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    add_scenario(parser)
    meaning = "the day environment that the policy plays; default: Dispatch-v0"
    parser.add_argument("--env", default="Dispatch-v0", help=meaning)
    parser.add_argument("--days", type=int, metavar="N", help="default: each recorded day, or one")
    add_seed(parser)
    add_in_sample(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")


def add_scenario(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scenario",
        metavar="SCENARIO",
        help="town, grid, streets, an order log (a file or folder), or a folder of days",
    )
    add_columns(parser)
    parser.add_argument(
        "--city", metavar="MAP", help="a street map; without one, legs are straight"
    )
    add_pairs(parser, "--set", "another argument of Dispatch-v0")


def read_settings(arguments: Namespace) -> dict[str, Any]:
    given = {"columns": read_columns(arguments.column), "city": arguments.city}
    return read_pairs(arguments.set) | {name: value for name, value in given.items() if value}


def _replay(arguments: Namespace) -> None:
    from couriergym.experiments.replays import replay

    chosen = {
        name: getattr(arguments, name) for name in ("env", "days", "seed", "in_sample", "out")
    }
    print(replay(arguments.policy, arguments.scenario, read_settings(arguments), **chosen))
    if arguments.out is not None:
        print(f"The report is {arguments.out / 'report.html'}")
