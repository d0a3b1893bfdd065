"""`DayFleet-v0` as a simulator: the couriers' seat, under a given dispatcher."""

from collections.abc import Callable
from typing import Any

from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.other_seat import load_other_seat
from couriergym.world.compiled import Array


class _Planning(FleetSimulator):
    """The same simulator as its dispatcher sees it, which writes plans and never commits them."""

    seat = "dispatcher"

    def __init__(self, simulator: FleetSimulator) -> None:
        vars(self).update(vars(simulator))

    def committer(self, worlds: slice = slice(None)) -> Callable[[], int]:
        return self.advance


class DayFleetSimulator(FleetSimulator):
    """A step is a round of answers. If that ends a tick, the next one is planned and opened."""

    def _bind(self) -> None:
        super()._bind()
        given = self.task.settings["dispatcher"]
        self._dispatcher: Any = load_other_seat("dispatcher", given, self.task)
        self._dispatcher.start(_Planning(self), 0)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_dispatcher": None}

    def _stepper(self, worlds: slice) -> Callable[[], int]:
        def advance() -> int:
            if self.take_answers():
                self._plan_and_open(self.is_between_ticks)
            return self.end_step()

        return advance

    def _plan_and_open(self, which: Array) -> None:
        """Dispatchers pass over finished worlds, so those in mid-tick pose as such meanwhile."""
        finished = self.platforms.clocks["finished"]
        truly = finished.copy()
        finished[:] = ~which
        try:
            self._dispatcher.write_plans()
        finally:
            finished[:] = truly
        self.open_ticks(which)

    def reset_some(self, which: Array, seeds: Array | None = None) -> None:
        if seeds is not None and which.all():
            self._dispatcher.start(_Planning(self), int(seeds[0]))
        super().reset_some(which, seeds)

    def restart(self, which: Array) -> None:
        super().restart(which)
        self._plan_and_open(which & self.is_between_ticks)
