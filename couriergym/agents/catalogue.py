"""The agents that `train` knows. PyTorch loads on demand."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from couriergym.agents.learner import Learner
from couriergym.agents.q_learning import QLearner, QLearningOptions
from couriergym.agents.transfer import Transfer
from couriergym.envs.courier_tasks import CourierTask
from couriergym.envs.tasks import Task
from couriergym.errors import InputError, check_choice

AGENTS = ("q-learning", "ddqn", "ddqn-joint", "ddqn-fleet")


def make_options(agent: str, task: Task, changes: Mapping[str, Any]) -> Any:
    """The agent's default options for `task`, with a user's `changes`."""
    defaults: Any
    if check_choice("agent", agent, AGENTS) == "q-learning":
        defaults = QLearningOptions()
    else:
        from couriergym.agents.ddqn_options import default_options

        defaults = default_options(agent, task)
    for name in changes:
        check_choice(f"{agent} option", name, vars(defaults))
    return dataclasses.replace(defaults, **changes)


def make_learner(agent: str, task: Task, seed: int, options: Any, device: str) -> Learner:
    if isinstance(task, CourierTask) and not task.setting.on_grid:
        task = task.on_autopilot()  # a map's shortest paths are known; learn the rest
    if agent in ("ddqn-joint", "ddqn-fleet"):
        if not task.is_fleet:
            raise InputError(f"{agent} trains a fleet: use GridFleet-v0 or RoadFleet-v0")
        return _make_ddqn(agent, task, seed, options, device)

    def make(alone: Task) -> Learner:
        if agent == "ddqn":
            return _make_ddqn(agent, alone, seed, options, device)
        if device != "cpu":
            raise InputError("q-learning runs compiled on the CPU, and takes no other device")
        return QLearner(alone, seed, options)

    return (
        Transfer(task, seed, make)
        if isinstance(task, CourierTask) and task.is_fleet
        else make(task)
    )


def _make_ddqn(agent: str, task: Task, seed: int, options: Any, device: str) -> Learner:
    from couriergym.agents.ddqn import DDQN

    return DDQN(task, seed, options, device, joint=agent == "ddqn-joint")
