"""The base of every dispatcher: it reads a snapshot and returns a plan."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.dispatch.plan import Plan, plan_arrays, plan_with_ids
from couriergym.envs.dispatch.snapshot import Snapshot
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array, bind
from couriergym.world.days.plans import PlanBatch, make_plans
from couriergym.world.days.snapshots import carry_back, room_of
from couriergym.world.days.state import Platforms


class Dispatcher(Policy):
    """Subclass it and write `plan`."""

    seat = "dispatcher"
    _simulator: DaySimulator

    @abstractmethod
    def plan(self, snapshot: Snapshot) -> Plan | Mapping[Any, Any] | None:
        """This tick's plan: a `Plan`, or just a dict from order ids to courier ids."""

    def begin_day(self) -> None:
        """Called before a day's first plan. Forget here whatever you keep between ticks."""

    def start(self, simulator: Simulator, seed: int) -> None:
        if not isinstance(simulator, DaySimulator):
            raise InputError("it holds the dispatcher's seat: use Dispatch-v0 or Assignment-v0")
        self._simulator, self._commit = simulator, simulator.committer()
        self._episodes: dict[int, Any] = {}  # the one that each world was last planned in
        self._copies: list[Dispatcher] = []

    def require_actions(self) -> None:
        self._simulator.require_plan_actions()

    def act(self, observations: Array, masks: Array) -> Array:
        self.require_actions()
        self.write_plans()
        return self._simulator.plans_as_actions()

    def step(self, simulator: Simulator) -> int:
        self.write_plans()
        return self._commit()

    def skip_to_end(self) -> bool:
        """One day after another, so that what a dispatcher keeps between ticks is that day's."""
        for index in range(self._simulator.num_worlds):
            commit, finished = self._simulator.committer(slice(index, index + 1)), 0
            while not finished:
                self._write_plan(self, index)
                finished = commit()
        return True

    def write_plans(self) -> None:
        """Fill the simulator's `plans`. This changes no world."""
        worlds = self._simulator.num_worlds
        if worlds > 1 and type(self).begin_day is not Dispatcher.begin_day and not self._copies:
            self._copies = [copy.deepcopy(self) for _ in range(worlds)]  # each has its own memory
        for index in range(worlds):
            self._write_plan(self._copies[index] if self._copies else self, index)

    def _write_plan(self, planner: "Dispatcher", index: int) -> None:
        simulator, clock = self._simulator, self._simulator.platforms.clocks[index]
        if clock["finished"]:
            return
        episode = tuple(column[index] for column in simulator.episodes())
        if episode != self._episodes.get(index):
            if clock["num_orders"] == 0 or clock["num_on_roster"] == 0:
                return  # `Dispatch-v0` passes over these ticks, so every environment does
            self._episodes[index] = episode
            planner.begin_day()
        snapshot = simulator.snapshot(index)
        given = planner.plan(snapshot)
        if given is not None and not (isinstance(given, dict) and len(given) == 0):
            made = plan_arrays(snapshot, given)
            bind(carry_back, snapshot.platforms, made, simulator.plans, index)()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _OF_ONE_RUN}


_OF_ONE_RUN = ("_simulator", "_commit", "_episodes", "_copies", "_write")


class CompiledDispatcher(Dispatcher):
    """A dispatcher that reads the platform's arrays and writes the plan's, for a whole batch."""

    @abstractmethod
    def planner(self, platforms: Platforms, plans: PlanBatch) -> Callable[[], Any]:
        """A function that writes the plan of each world that is not finished."""

    def plan(self, snapshot: Snapshot) -> Plan:
        plans = make_plans(1, room_of(snapshot.platforms))
        self.planner(snapshot.platforms, plans)()
        return plan_with_ids(snapshot, plans)

    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        self._write = self.planner(self._simulator.platforms, self._simulator.plans)

    def write_plans(self) -> None:
        if self._has_own_plan:
            super().write_plans()
        else:
            self._write()

    def skip_to_end(self) -> bool:
        return self._has_own_plan and super().skip_to_end()

    @property
    def _has_own_plan(self) -> bool:
        """A user's subclass may build on this dispatcher's plan."""
        return type(self).plan is not CompiledDispatcher.plan
