"""`sweep`. Imports wait until it runs, to keep `--help` instant."""

from argparse import Namespace
from pathlib import Path

from couriergym.cli.arguments import Commands, add_checkpoint_interval, add_command
from couriergym.errors import SweepError


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "sweep", "run a study: agents × settings × seeds", _sweep)
    parser.add_argument("study", type=Path, metavar="STUDY.toml")
    parser.add_argument("--ray", metavar="ADDRESS", help="a running cluster's HOST:PORT, or auto")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    meaning = "add a policy to every task: your own module:name, a run, a baseline or an agent"
    parser.add_argument("--policy", action="append", default=[], help=meaning)
    meaning = "run only the tasks whose names match, such as 'grid*'"
    parser.add_argument("--only", action="append", default=[], metavar="PATTERN", help=meaning)
    meaning = "keep the results in --out even if their code or files have changed"
    parser.add_argument("--reuse-stale", action="store_true", help=meaning)
    add_checkpoint_interval(parser)
    meaning = "a new folder, or an earlier sweep's to complete"
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=meaning)


def _sweep(arguments: Namespace) -> None:
    from couriergym.experiments.sweeps.summary import format_sweep
    from couriergym.experiments.sweeps.sweep import sweep

    try:
        summary = sweep(
            arguments.study,
            arguments.out,
            arguments.workers,
            ray=arguments.ray,
            policies=arguments.policy,
            only=arguments.only,
            reuse_stale=arguments.reuse_stale,
            checkpoint_every=arguments.checkpoint_every,
        )
    except SweepError as error:
        print(format_sweep(error.summary), flush=True)
        raise
    print(format_sweep(summary))
    print(f"All the scores are in {arguments.out / 'summary.csv'}")
