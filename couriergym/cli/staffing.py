"""`staff`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_command, add_seed
from couriergym.cli.learning import POLICY_HELP, add_in_sample
from couriergym.cli.replaying import add_scenario, read_settings


def add_commands(commands: Commands) -> None:
    summary = "find the couriers that each hour needs for a target on-time share"
    parser = add_command(commands, "staff", summary, _staff)
    add_scenario(parser)
    meaning = "the share of orders to deliver within their promise; default: 0.9"
    parser.add_argument("--on-time", type=float, default=0.9, metavar="SHARE", help=meaning)
    meaning = f"{POLICY_HELP}; default: matching"
    parser.add_argument("--dispatcher", default="matching", metavar="POLICY", help=meaning)
    meaning = "the shortest shift; default: 3"
    parser.add_argument("--least-hours", type=int, default=3, metavar="H", help=meaning)
    parser.add_argument("--most-hours", type=int, metavar="H", help="the longest; default: 8")
    add_seed(parser)
    add_in_sample(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")


def _staff(arguments: Namespace) -> None:
    from couriergym.experiments.staffing.staff import staff

    names = "dispatcher", "least_hours", "most_hours", "seed", "in_sample", "out"
    chosen = {name: getattr(arguments, name) for name in names}
    print(staff(arguments.scenario, arguments.on_time, read_settings(arguments), **chosen))
    if arguments.out is not None:
        print(f"The roster is {arguments.out / 'couriers.csv'}, and its picture staffing.png.")
