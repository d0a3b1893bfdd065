"""`couriers`: train a few couriers of a day to earn more, and show them beside the plain rules."""

import logging
from collections.abc import Mapping
from typing import Any

from couriergym.data import files
from couriergym.envs.tasks import make_task
from couriergym.errors import check_mapping
from couriergym.experiments.evaluation import held_out
from couriergym.experiments.evaluation.comparison import Comparison, compare
from couriergym.experiments.training.train import train
from couriergym.experiments.watching import watch

AGENT_SHARE = 0.1
FILM = "couriers.gif"
_FRAMES, _TICKS_A_FRAME = 120, 4


def train_couriers(
    settings: Mapping[str, Any] | None, out: files.PathLike, seconds: float = 30, seed: int = 0
) -> Comparison:
    """The last fifth of any recorded days are kept for the comparison and the film."""
    with files.output_folder(out) as folder:
        given = {"agent_share": AGENT_SHARE, **check_mapping("settings", settings)}
        task = make_task("DayFleet-v0", **given)
        training, scoring = held_out.split_days(task, held_out.validation_days(task, None))
        is_seen = training is scoring and bool(task.recorded_days)
        if is_seen:
            logging.getLogger("couriergym").info("With only one day, the score is in-sample.")
        run = train(
            "ddqn-fleet",
            training,
            out=folder / "run",
            seconds=seconds,
            seed=seed,
            validation_days=0,
        )
        policies = {"rule": "rule", "threshold": "threshold", "ddqn-fleet": run}
        comparison = compare(policies, scoring, in_sample=is_seen, out=folder / "comparison")
        shown = {name: policies[name] for name in ("rule", "ddqn-fleet")}
        watch(shown, scoring, out=folder / FILM, frames=_FRAMES, speed=_TICKS_A_FRAME)
        return comparison
