"""The registry of the agents that `train` knows. A learner's code, and PyTorch, load on demand."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import Any

from couriergym.agents.ddqn.options import (
    DAY_FLEET_OPTIONS,
    DISPATCH_OPTIONS,
    FLEET_OPTIONS,
    OFFERS_OPTIONS,
    DDQNOptions,
)
from couriergym.agents.learner import Learner
from couriergym.agents.tabular.q_learning import QLearningOptions
from couriergym.agents.transfer import lone_task
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_choice


@dataclasses.dataclass(frozen=True)
class Agent:
    learner: str  # `module:name`, called with a task, a seed, the options and a device
    options: Mapping[str, Any]  # for each seat that it can learn, its defaults: a dataclass
    trains_fleet: bool = False  # as a whole; otherwise one courier learns alone for a fleet
    needs_discrete: bool = True


AGENTS = {
    "q-learning": Agent(
        "couriergym.agents.tabular.q_learning:QLearner", {"courier": QLearningOptions()}
    ),
    "ddqn": Agent(
        "couriergym.agents.ddqn.learner:DDQN",
        {"courier": DDQNOptions(), "dispatcher": DISPATCH_OPTIONS, "broker": OFFERS_OPTIONS},
    ),
    "ddqn-joint": Agent(
        "couriergym.agents.ddqn.learner:JointDDQN", {"courier": FLEET_OPTIONS}, trains_fleet=True
    ),
    "ddqn-fleet": Agent(
        "couriergym.agents.ddqn.learner:DDQN", {"courier": FLEET_OPTIONS}, trains_fleet=True
    ),
}
# Those that also learn from a stream of decisions.
_ON_DECISIONS = {
    "ddqn-fleet": Agent(
        "couriergym.agents.ddqn.decision_learner:DecisionDDQN",
        {"courier": DAY_FLEET_OPTIONS},
        trains_fleet=True,
    )
}


def make_options(name: str, changes: Mapping[str, Any], task: Task | None = None) -> Any:
    """The agent's default options for `task`, or for its first seat, with a user's `changes`."""
    by_seat = _agent(name, task).options
    defaults = next(iter(by_seat.values())) if task is None else by_seat[task.seat]
    for option in changes:
        check_choice(f"{name} option", option, vars(defaults))
    return dataclasses.replace(defaults, **changes)


def training_task(name: str, task: Task, options: Any) -> Task:
    """Where the agent trains in order to play `task`."""
    agent, task = _agent(name, task), task.for_training()
    if not getattr(options, "learn_routes", True):
        task = task.on_autopilot()
    return lone_task(task) if task.is_fleet and not agent.trains_fleet else task


def make_learner(name: str, task: Task, seed: int, options: Any, device: str) -> Learner:
    return pkgutil.resolve_name(_agent(name, task).learner)(task, seed, options, device)


def _agent(name: str, task: Task | None) -> Agent:
    """The agent of that name, if it can learn `task`."""
    agent = AGENTS[check_choice("agent", name, AGENTS)]
    if task is None:
        return agent
    if task.has_decisions:
        if name not in _ON_DECISIONS:
            raise InputError(f"{name} cannot learn {task.env_id}: use {', '.join(_ON_DECISIONS)}")
        return _ON_DECISIONS[name]
    if agent.trains_fleet and not task.is_fleet:
        raise InputError(f"{name} trains a fleet: use GridFleet-v0 or RoadFleet-v0")
    if task.seat not in agent.options:
        raise InputError(
            f"{name} plays {' or '.join(f'{seat}s' for seat in agent.options)}, and {task.env_id} "
            "has no such seat"
        )
    if agent.needs_discrete and not task.is_discrete:
        raise InputError(
            f"{name} chooses one of a few actions from a row of numbers, and {task.env_id} has "
            "sets for observations and plans for actions. Train it on Dispatch-v0"
        )
    return agent
