"""A policy of `Dispatch-v0` or `Assignment-v0` as a dispatcher, to go wherever one does."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from couriergym.envs.dispatch.assignment.layout import default_sizes
from couriergym.envs.dispatch.dispatcher import Dispatcher
from couriergym.envs.dispatch.plan import Plan
from couriergym.envs.dispatch.settings import AssignmentSettings, DaySettings
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.dispatch.snapshot_seats import (
    AssignmentSeat,
    DispatchSeat,
    Memory,
    SnapshotSeat,
)
from couriergym.envs.dispatch.task import AssignmentTask, DispatchTask
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import check_choice

DISPATCH, ASSIGNMENT = DISPATCHER_ENVS = "Dispatch-v0", "Assignment-v0"
_SHAPING = ("num_candidates", "max_orders", "max_couriers", "action_form")


def as_dispatcher(
    policy: Policy,
    task: DispatchTask,
    env_id: str | None = None,
    trained: Mapping[str, Any] | None = None,
) -> Dispatcher:
    """`policy` reads the observations of `env_id`: by default `task`'s, or else `Dispatch-v0`'s.

    `trained` holds the settings that it was trained under. They give its observations their size.
    Its `observation_function` must be `task`'s, since stored settings never name code to run.
    """
    if isinstance(policy, Dispatcher):
        return policy
    env_id = env_id or (task.env_id if task.env_id in DISPATCHER_ENVS else DISPATCH)
    check_choice("dispatcher's environment", env_id, DISPATCHER_ENVS)
    trained = trained or {}
    given = task.settings | {name: trained[name] for name in _SHAPING if trained.get(name)}
    given["reward_function"] = None
    if env_id != task.env_id and not trained.get("observation_function"):
        given["observation_function"] = None
    own = env_id, task.scenario, task.conditions
    if env_id == DISPATCH:
        return PolicyDispatcher(policy, _seat(DispatchSeat, DispatchTask, DaySettings, given, *own))
    for name, size in zip(
        ("max_orders", "max_couriers"), default_sizes(task.scenario), strict=True
    ):
        given[name] = given.get(name) or size
    seat = _seat(AssignmentSeat, AssignmentTask, AssignmentSettings, given, *own)
    return PolicyDispatcher(policy, seat)


def _seat(
    seat: Any, task: Any, settings: Any, given: Mapping[str, Any], env_id: str, *world: Any
) -> SnapshotSeat:
    names = {field.name for field in dataclasses.fields(settings)} & given.keys()
    chosen = settings(**{name: given[name] for name in names})
    return seat(task(env_id, chosen, *world), 1, *world, chosen)


class PolicyDispatcher(Dispatcher):
    """Plays the policy through a tick of its own environment, on a copy of the platform."""

    def __init__(self, policy: Policy, seat: SnapshotSeat) -> None:
        self._policy, self._seat = policy, seat
        self._memories: dict[float, Memory] = {}  # by the minute of a plan
        policy.start(seat, 0)

    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        self._policy.start(self._seat, seed)

    def begin_day(self) -> None:
        self._memories = {}

    def plan(self, snapshot: Snapshot) -> Plan:
        """Only earlier ticks are remembered, so asking twice gives the same plan."""
        now = snapshot.now
        earlier = max((minute for minute in self._memories if minute < now), default=now - 1)
        memory = self._memories.get(earlier, {})
        plan, latest = self._seat.ask(self._policy, snapshot, memory)
        self._memories = {earlier: memory, now: latest}
        return plan
