"""`demo`: train both agents on a small grid, and compare them with the rule and the optimum."""

import itertools
import logging
from pathlib import Path

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.experiments.evaluation.comparison import Comparison, compare
from couriergym.experiments.training.train import train

SIZE = 6  # small enough for the table to be learned in seconds
EPISODES = 5000


def unused_demo_folder(name: str = "demo") -> Path:
    folders = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def demo(out: files.PathLike | None = None, seconds: float = 15, seed: int = 0) -> Comparison:
    """Train each agent for `seconds`. `out` defaults to the first unused `runs/demo-N`."""
    task = make_task("Grid-v0", size=SIZE)
    with files.output_folder(out or unused_demo_folder()) as folder:
        logging.getLogger("couriergym").info(
            "Training two agents on a %d×%d grid with synthetic orders. A first run also compiles.",
            SIZE,
            SIZE,
        )
        runs = {
            agent: train(agent, task, out=folder / agent, seconds=seconds, seed=seed)
            for agent in ("q-learning", "ddqn")
        }
        policies = {"rule": "rule", **runs, "optimal": "optimal"}
        return compare(policies, task, episodes=EPISODES, seed=seed, out=folder / "comparison")
