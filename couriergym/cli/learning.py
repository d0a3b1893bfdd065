"""The commands that train and compare. Imports wait until one runs, to keep `--help` instant."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from couriergym.baselines.catalogue import BASELINES
from couriergym.cli.arguments import (
    Commands,
    add_checkpoint_interval,
    add_command,
    add_environment,
    add_pairs,
    add_seed,
    count,
    read_pairs,
    tensorboard_hint,
)
from couriergym.errors import InputError

POLICY_HELP = f"a baseline ({', '.join(BASELINES)}), a run folder, or your own module:name"


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "demo", "train two agents and compare them", _demo)
    parser.add_argument(
        "--seconds", type=float, default=15, metavar="N", help="for each agent; default: 15"
    )
    add_seed(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new runs/demo-N")

    parser = add_command(commands, "couriers", "train couriers on days, and show them", _couriers)
    meaning = "a folder of days or a log; default: the synthetic town"
    parser.add_argument("scenario", nargs="?", metavar="DAYS", help=meaning)
    add_pairs(parser, "--set", "a setting of DayFleet-v0")
    parser.add_argument("--seconds", type=float, default=30, metavar="N", help="default: 30")
    add_seed(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new runs/couriers-N")

    parser = add_command(commands, "train", "train an agent", _train)
    agents = "q-learning, ddqn, ddqn-joint or ddqn-fleet"
    parser.add_argument("agent", nargs="?", metavar="AGENT", help=agents)
    add_environment(parser)
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--seconds", type=float, metavar="N", help="default: 30")
    budget.add_argument("--steps", type=count, metavar="N", help="repeats exactly for a seed")
    add_pairs(parser, "--option", "one of the agent's hyperparameters")
    meaning = "recorded days held out for the learning curve; default: a fifth"
    parser.add_argument("--validation-days", type=int, metavar="N", help=meaning)
    parser.add_argument("--device", help="a PyTorch device, such as cuda")
    add_checkpoint_interval(parser)
    folder = parser.add_mutually_exclusive_group(required=True)
    folder.add_argument("--out", type=Path, metavar="RUN", help="a new folder")
    folder.add_argument("--resume", type=Path, metavar="RUN", help="continue a stopped run")
    parser.set_defaults(env=None, seed=None)  # so that --resume can tell if they were given

    parser = add_command(commands, "compare", "play policies on the same orders", _compare)
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=POLICY_HELP)
    add_environment(parser)
    parser.add_argument(
        "--episodes", type=count, metavar="N", help="default: 1,000 for small fleets"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")
    add_in_sample(parser)


def add_in_sample(parser: ArgumentParser) -> None:
    meaning = "allow days and seeds that a policy or forecast has learned from"
    parser.add_argument("--in-sample", action="store_true", help=meaning)
    parser.set_defaults(seed=None)  # 0, unless a model has met those episodes


def _demo(arguments: Namespace) -> None:
    from couriergym.experiments.demo import demo, unused_demo_folder

    out = arguments.out or unused_demo_folder()
    print(demo(out, arguments.seconds, arguments.seed))
    _say_where(out / "comparison")


def _couriers(arguments: Namespace) -> None:
    from couriergym.experiments.courier_demo import FILM, train_couriers
    from couriergym.experiments.demo import unused_demo_folder

    out, settings = arguments.out or unused_demo_folder("couriers"), read_pairs(arguments.set)
    if arguments.scenario is not None:
        if "scenario" in settings:
            raise InputError("the scenario is given twice; leave it out of the settings")
        settings["scenario"] = arguments.scenario
    print(train_couriers(settings, out, arguments.seconds, arguments.seed))
    print(f"The film is {out / FILM}")
    _say_where(out / "comparison")


def _train(arguments: Namespace) -> None:
    from couriergym.experiments.training.train import resume, train

    names = ["agent", "env", "seconds", "steps", "seed", "validation_days"]
    names += ["out", "device", "checkpoint_every"]
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.option:
        given["options"] = read_pairs(arguments.option)
    if arguments.resume is None:
        if "agent" not in given:
            raise InputError("train needs an AGENT, such as ddqn, or --resume RUN")
        run = train(settings=read_pairs(arguments.set), **given)
    elif fixed := given.keys() - {"device", "checkpoint_every"}:
        raise InputError(f"a resumed run keeps its own {' and '.join(sorted(fixed))}; give none")
    else:
        run = resume(arguments.resume, read_pairs(arguments.set), **given)
    print(f"Trained for {run.record['steps']:,} steps. The run is in {run.folder}")
    print(tensorboard_hint(run.folder))


def _compare(arguments: Namespace) -> None:
    from couriergym.experiments.evaluation.comparison import compare

    given = {name: getattr(arguments, name) for name in ("episodes", "seed", "in_sample", "out")}
    print(compare(arguments.policies, arguments.env, read_pairs(arguments.set), **given))
    if arguments.out is not None:
        _say_where(arguments.out)


def _say_where(comparison: Path) -> None:
    print(f"The report is {comparison / 'report.html'}")
    print(tensorboard_hint(comparison))
