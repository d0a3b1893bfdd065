"""`export`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_command, add_environment, count, read_pairs
from couriergym.cli.learning import POLICY_HELP


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "export", "save a policy's steps for offline learning", _export)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    add_environment(parser)
    parser.add_argument("--episodes", type=count, default=100, metavar="N", help="default: 100")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz", help="a new file")


def _export(arguments: Namespace) -> None:
    from couriergym.experiments.trajectories import export

    episodes, seed, out = arguments.episodes, arguments.seed, arguments.out
    settings = read_pairs(arguments.set)
    rows = export(arguments.policy, arguments.env, settings, episodes=episodes, seed=seed, out=out)
    print(f"Saved {len(rows['actions']):,} steps from {episodes:,} episodes in {out}")
