"""`export`."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_command, add_environment, count, read_pairs
from couriergym.cli.learning import POLICY_HELP


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "export", "save a policy's steps for offline learning", _export)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    add_environment(parser)
    parser.add_argument("--episodes", type=count, metavar="N", help="default: up to 100")
    parser.set_defaults(seed=None)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.npz", help="a new file")


def _export(arguments: Namespace) -> None:
    from couriergym.experiments.trajectories import EXPORT_SEED, export

    seed = EXPORT_SEED if arguments.seed is None else arguments.seed
    settings, asked, out = read_pairs(arguments.set), arguments.episodes, arguments.out
    rows = export(arguments.policy, arguments.env, settings, episodes=asked, seed=seed, out=out)
    episodes = rows["episode"][-1] + 1
    print(f"Saved {len(rows['actions']):,} steps from {episodes:,} episodes in {out}")
