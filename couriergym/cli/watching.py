"""`watch`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_command, add_environment, read_pairs
from couriergym.cli.learning import POLICY_HELP

_PASSED_ON = ("out", "seed", "start", "frames", "speed", "size")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "watch", "see policies side by side on the same orders", _watch)
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=POLICY_HELP)
    add_environment(parser)
    parser.add_argument("--start", type=float, metavar="TICKS", help="skip this long; default: 0")
    parser.add_argument("--frames", type=int, metavar="N", help="default: all, or 500 in a GIF")
    parser.add_argument("--speed", type=float, metavar="TICKS", help="world time per frame")
    parser.add_argument("--size", type=int, metavar="PIXELS", help="of each map; default: 480")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.gif", help="a new .gif or .png; without one, a window"
    )


def _watch(arguments: Namespace) -> None:
    from couriergym.experiments.watching import watch

    given = {name: value for name in _PASSED_ON if (value := vars(arguments)[name]) is not None}
    watch(arguments.policies, arguments.env, read_pairs(arguments.set), **given)
    if arguments.out is not None:
        print(f"Saved {arguments.out}")
