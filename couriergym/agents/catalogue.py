"""The agents that `train` knows. PyTorch loads on demand."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

from couriergym.agents.ddqn.options import (
    DISPATCH_OPTIONS,
    FLEET_OPTIONS,
    OFFERS_OPTIONS,
    DDQNOptions,
)
from couriergym.agents.ddqn.transfer import offer_rate
from couriergym.agents.learner import Learner
from couriergym.agents.tabular.q_learning import QLearner, QLearningOptions
from couriergym.envs.courier.tasks import CourierTask
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.freight.task import OffersTask
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice

FLEET_AGENTS = ("ddqn-joint", "ddqn-fleet")
AGENTS = ("q-learning", "ddqn", *FLEET_AGENTS)


def make_options(agent: str, changes: Mapping[str, Any], task: Task | None = None) -> Any:
    """The agent's default options, with a user's `changes`."""
    defaults: Any
    if check_choice("agent", agent, AGENTS) == "q-learning":
        defaults = QLearningOptions()
    elif isinstance(task, DispatchTask):
        defaults = DISPATCH_OPTIONS
    elif isinstance(task, OffersTask):
        defaults = OFFERS_OPTIONS
    else:
        defaults = FLEET_OPTIONS if agent in FLEET_AGENTS else DDQNOptions()
    for name in changes:
        check_choice(f"{agent} option", name, vars(defaults))
    return dataclasses.replace(defaults, **changes)


def training_task(agent: str, task: Task, options: Any) -> Task:
    """Where `agent` practises in order to play `task`."""
    if agent in FLEET_AGENTS and not task.is_fleet:
        raise InputError(f"{agent} trains a fleet: use GridFleet-v0 or RoadFleet-v0")
    if isinstance(task, DispatchTask):  # the same returns but for a constant, and paid sooner
        return dataclasses.replace(task, reward="delay")
    if isinstance(task, OffersTask):
        return dataclasses.replace(task, period="earlier")
    if not isinstance(task, CourierTask):
        return task
    if not (task.setting.on_grid and getattr(options, "learn_routes", True)):
        task = task.on_autopilot()  # shortest paths are known; learn the rest
    if task.is_fleet and agent not in FLEET_AGENTS:
        rate = offer_rate(task)
        note = f"{agent} trains one courier alone, at this fleet's offer rate of {rate:.3g} a tick."
        logging.getLogger("couriergym").info(note)
        task = dataclasses.replace(task.alone(rate), notes=(*task.notes, note))
    return task


def make_learner(agent: str, task: Task, seed: int, options: Any, device: str) -> Learner:
    if agent == "q-learning":
        if device != "cpu":
            raise InputError("q-learning runs compiled on the CPU, and takes no other device")
        return QLearner(task, seed, options)
    from couriergym.agents.ddqn.learner import DDQN

    return DDQN(task, seed, options, device, joint=agent == "ddqn-joint")
