"""`courier_policy`: a policy of `DayFleet-v0` plays the couriers in a dispatcher's environment."""

from typing import Any

from couriergym.envs.day_fleet.simulator import FleetSimulator, Seat
from couriergym.envs.dispatch.day_simulator import DaySimulator
from couriergym.envs.other_seat import load_other_seat
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Task
from couriergym.errors import InputError
from couriergym.world.compiled import Array

SETTING = "courier_policy"


class PolicyCouriers:
    def __init__(self, task: Task, host: DaySimulator) -> None:
        seat = Seat(host.scenario, host.conditions)
        self.fleet = FleetSimulator(task, host.num_worlds, seat, host)
        self._policy: Policy | None = None
        self.fleet.started = True
        self._start(0)

    def _start(self, seed: int) -> Policy:
        task = self.fleet.task
        policy = self._policy or load_other_seat(SETTING, task.settings[SETTING], task)
        try:
            policy.start(self.fleet, seed)
        except InputError as error:
            raise InputError(f"{SETTING} cannot play the couriers of a day: {error}") from None
        self._policy = policy
        return policy

    def restart(self, which: Array) -> None:
        self.fleet.seat_agents(which)
        seeds, begun = self.fleet.episodes()
        if which.all() and begun[0] == 1:
            self._start(int(seeds[0]))

    def play_tick(self, which: Array) -> None:
        fleet, policy = self.fleet, self._policy or self._start(0)
        fleet.open_ticks(which & fleet.is_between_ticks)
        while fleet.fleets.is_open.any():
            fleet.ask(policy)
            fleet.take_answers()

    def changing(self) -> list[Array]:
        return [*self.fleet.fleets, *self.fleet.buffers]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}  # it may hold kernels bound to these very arrays
