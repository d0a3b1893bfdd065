"""Reinforcement-learning environments for food delivery.

Importing the package registers its environments; everything else loads on first use.
"""

import importlib
from typing import Any

import couriergym.interrupts  # noqa: F401 (first, to catch a Ctrl-C while the rest loads)
from couriergym.envs.registry import register_all
from couriergym.errors import InputError, SweepError
from couriergym.world.actions import Action

__version__ = "0.1.0"

_HOMES = {
    "Dispatcher": "envs.dispatch.dispatcher",
    "InfeasiblePlan": "envs.dispatch.plan",
    "Plan": "envs.dispatch.plan",
    "Snapshot": "envs.dispatch.snapshot",
    "calibrate": "experiments.calibration.calibrating",
    "compare": "experiments.evaluation.comparison",
    "demo": "experiments.demo",
    "export": "experiments.trajectories",
    "load_dispatcher": "experiments.evaluation.policies",
    "load_policy": "experiments.evaluation.policies",
    "load_state": "envs.dispatch.live_state",
    "make_task": "envs.tasks",
    "open_streets": "data.street_maps.opening",
    "plan": "experiments.live_plans",
    "replay": "experiments.replays",
    "resume": "experiments.training.train",
    "staff": "experiments.staffing.staff",
    "sweep": "experiments.sweeps.sweep",
    "train": "experiments.training.train",
    "watch": "experiments.watching",
}
__all__ = ["Action", "InputError", "SweepError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'couriergym' has no attribute {name!r}")
    return getattr(importlib.import_module(f"couriergym.{_HOMES[name]}"), name)


register_all(
    dispatcher="couriergym.experiments.evaluation.policies:load_dispatcher",
    courier_policy="couriergym.experiments.evaluation.policies:load_couriers",
)
