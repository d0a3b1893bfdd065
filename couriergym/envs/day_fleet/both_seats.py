"""`DayFleet-v0` with the dispatcher as one more agent, which has the seat of `Dispatch-v0`."""

from collections.abc import Callable

import numpy as np

from couriergym.envs.day_fleet.simulator import FleetSimulator, Seat
from couriergym.envs.dispatch.simulator import DispatchSimulator
from couriergym.envs.simulator import Task
from couriergym.world.city import NONE
from couriergym.world.compiled import Array


class BothSeatsSimulator(FleetSimulator):
    """At each tick the dispatcher takes a step for each order, and then the couriers answer.

    Its action goes in `dispatch.buffers`, and its observation and reward come back there.
    """

    def __init__(self, task: Task, seat: Seat, dispatch: DispatchSimulator) -> None:
        self.dispatch = dispatch
        dispatch.stop_at_ticks()
        super().__init__(task, dispatch.num_worlds, seat, dispatch)

    @property
    def dispatcher_decides(self) -> Array:
        return ~(self.dispatch.is_waiting | self.platforms.clocks["finished"])

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        def advance() -> int:
            dispatch, clocks = self.dispatch, self.platforms.clocks
            was_open, began = self.fleets.is_open.copy(), clocks["now"].copy()
            dispatch.buffers.actions[~self.dispatcher_decides] = dispatch.postpone
            dispatch.advance()
            self.take_answers()
            self._hand_over(was_open & self.is_between_ticks)
            dispatch.settle(np.ones_like(was_open), began)
            return self.end_step()

        return advance

    def _hand_over(self, new_tick: Array) -> None:
        self.dispatch.find_orders(new_tick)
        self.open_ticks(self.is_between_ticks & self.dispatch.is_waiting)

    def restart(self, which: Array) -> None:
        super().restart(which)
        self.dispatch.questions["order"][which], self.dispatch.started = NONE, True
        self.dispatch.buffers.terminated[which] = False
        self.dispatch.buffers.rewards[which] = self.dispatch.buffers.elapsed[which] = 0
        self._hand_over(which)

    def scores(self) -> dict[str, Array]:
        return super().scores() | {"dispatcher_return": self.platforms.tallies["reward"].copy()}

    def _changing(self) -> list[Array]:
        return [*self.dispatch._changing(), *self.buffers, *self.fleets]
