"""Days on which to try a roster: a new one for each seed, even where the scenario is recorded."""

import dataclasses

import numpy as np

from couriergym.envs.dispatch.scenario import Scenario, Wrapper
from couriergym.experiments.staffing.rosters import Roster
from couriergym.world.compiled import Array
from couriergym.world.day import MINUTE, Day, Orders
from couriergym.world.days.placing import PlacedDay
from couriergym.world.what_ifs import jittered

_SHUFFLING = 45 * MINUTE  # roughly how far an order moves from its own time


class DrawnDays(Wrapper):
    """With no `roster`, the days keep their own shifts; with `as_recorded`, their own orders."""

    def __init__(self, inner: Scenario, roster: Roster | None, as_recorded: bool = False) -> None:
        super().__init__(inner)
        self._roster, self._redraws = roster, inner.num_days is not None and not as_recorded
        if roster is not None:
            self.room = self.room._replace(shifts=len(roster))

    def day(self, seed: int, episode: int) -> PlacedDay:
        placed = self.inner.day(seed, episode)
        day = dataclasses.replace(placed.day, history=None)
        rows: Array = np.arange(len(day.orders))
        if self._redraws:
            orders, rows = redrawn(day, np.random.default_rng([seed, episode]))
            day = dataclasses.replace(day, orders=orders)
        if self._roster is not None:
            day = dataclasses.replace(day, couriers=self._roster.couriers(day))
        planned = {
            name: seconds[rows]
            for name in ("planned_preparation", "planned_hand_over")
            if (seconds := getattr(placed, name)) is not None
        }
        return dataclasses.replace(placed, day=day, places=self.ground.place(day).places, **planned)


def redrawn(day: Day, generator: np.random.Generator) -> tuple[Orders, Array]:
    """The day's orders at times from a smoothed bootstrap of theirs, and the row of each.

    Each order is used once. Two copies of one would share a trip, and flatter a small fleet.
    """
    own, step = day.orders.placed_at, day.terms.time_step
    times = np.sort(jittered(generator.choice(own, len(own)), own[0], own[-1], generator))
    times = times // step * step
    rows = np.argsort(own + generator.normal(0, _SHUFFLING, len(own)))
    columns = {name: column[rows] for name, column in vars(day.orders).items()}
    for name in columns:
        if name.endswith("_at"):
            columns[name] = columns[name] - own[rows] + times
    return Orders(**columns), rows
