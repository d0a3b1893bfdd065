"""`plan`."""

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
from couriergym.cli.learning import POLICY_HELP


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "plan", "a dispatcher's plan for today's open orders", _plan)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    parser.add_argument("folder", metavar="FOLDER", help="with orders.csv and couriers.csv")
    meaning = "the present, written as in the orders; a saved snapshot has its own"
    parser.add_argument("--at", metavar="TIME", help=meaning)
    add_columns(parser)
    parser.add_argument("--city", metavar="MAP", help="a street map; default: straight legs")
    add_pairs(parser, "--set", "another setting of a day, such as traffic=rush-hour")
    meaning = "whose observations your own function reads: Dispatch-v0 (default) or Assignment-v0"
    parser.add_argument("--env", default="Dispatch-v0", help=meaning)
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="a new file for the plan")


def _plan(arguments: Namespace) -> None:
    from couriergym.experiments.live_plans import plan

    given = {"columns": read_columns(arguments.column), "city": arguments.city}
    settings = read_pairs(arguments.set) | {name: value for name, value in given.items() if value}
    chosen = arguments.policy, arguments.folder, arguments.at, settings
    print(plan(*chosen, env=arguments.env, out=arguments.out))
