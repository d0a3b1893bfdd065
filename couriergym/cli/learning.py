"""`train`, `compare` and `demo`. Imports wait until a command runs, to keep `--help` instant."""

from argparse import Namespace
from pathlib import Path

from couriergym.baselines.catalogue import BASELINES
from couriergym.cli.arguments import (
    Commands,
    add_command,
    add_environment,
    add_pairs,
    read_pairs,
    tensorboard_hint,
)

POLICY_HELP = f"a baseline ({', '.join(BASELINES)}), a run folder, or your own module:name"


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "demo", "train two agents and compare them", _demo)
    parser.add_argument("--seconds", type=float, default=15, metavar="N", help="for each agent")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new runs/demo-N")

    parser = add_command(commands, "train", "train an agent", _train)
    parser.add_argument("agent", metavar="AGENT", help="q-learning, ddqn, ddqn-joint or ddqn-fleet")
    add_environment(parser)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, metavar="N", help="default: 30")
    budget.add_argument("--steps", type=int, metavar="N", help="repeats exactly for a seed")
    add_pairs(parser, "--option", "one of the agent's hyperparameters")
    parser.add_argument("--device", default="cpu", help="a PyTorch device, such as cuda")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="a new folder")

    parser = add_command(commands, "compare", "play policies on the same orders", _compare)
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=POLICY_HELP)
    add_environment(parser)
    parser.add_argument("--episodes", type=int, metavar="N", help="default: 1,000 for small fleets")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")


def _demo(arguments: Namespace) -> None:
    from couriergym.experiments.demo import demo, unused_demo_folder

    out = arguments.out or unused_demo_folder()
    print(demo(out, arguments.seconds, arguments.seed))
    print(tensorboard_hint(out / "comparison"))


def _train(arguments: Namespace) -> None:
    from couriergym.experiments.training import train

    run = train(
        arguments.agent,
        arguments.env,
        read_pairs(arguments.set),
        out=arguments.out,
        seconds=arguments.seconds,
        steps=arguments.steps,
        seed=arguments.seed,
        options=read_pairs(arguments.option),
        device=arguments.device,
    )
    print(f"Trained for {run.record['steps']:,} steps. The run is in {run.folder}")
    print(tensorboard_hint(run.folder))


def _compare(arguments: Namespace) -> None:
    from couriergym.experiments.comparison import compare

    episodes, seed, out = arguments.episodes, arguments.seed, arguments.out
    settings = read_pairs(arguments.set)
    print(
        compare(arguments.policies, arguments.env, settings, episodes=episodes, seed=seed, out=out)
    )
    if out is not None:
        print(tensorboard_hint(out))
