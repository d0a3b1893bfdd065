"""A roster: shifts that begin and end on the hour. Hours count from midnight, and on past 24."""

import dataclasses

import numpy as np

from couriergym.world.compiled import Array
from couriergym.world.day import HOUR, Couriers, Day, seconds_past_midnight

_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread evenly from 0 to 1


@dataclasses.dataclass(frozen=True, eq=False)
class Roster:
    """A row for each shift, and each is worked by a different person."""

    on_hour: Array
    off_hour: Array

    def __len__(self) -> int:
        return len(self.on_hour)

    @property
    def courier_hours(self) -> int:
        return int((self.off_hour - self.on_hour).sum())

    def on_duty(self, hours: Array) -> Array:
        return covers(self.on_hour, self.off_hour, hours).sum(axis=1)

    def couriers(self, day: Day) -> Couriers:
        """Each takes the start and vehicle of one of the day's shifts, in step with their hours."""
        own, midnight = day.couriers, seconds_past_midnight(day)
        by_vehicle = np.argsort(own.vehicle, kind="stable")  # so that the mix stays the same
        worked = np.cumsum((own.off_at - own.on_at)[by_vehicle])
        shares = (np.arange(len(self)) + 0.5) * _GOLDEN_RATIO % 1
        models = by_vehicle[np.searchsorted(worked, shares * worked[-1])]
        columns = {name: column[models] for name, column in vars(own).items()}
        columns["ids"] = [f"c{number + 1}" for number in range(len(self))]
        for name, hour in ("on_at", self.on_hour), ("off_at", self.off_hour):
            columns[name] = np.maximum(hour * HOUR - midnight, 0)
        return Couriers(**columns)


def covers(on_hour: Array, off_hour: Array, hours: Array) -> Array:
    """[hours, shifts]."""
    return (on_hour <= hours[:, None]) & (hours[:, None] < off_hour)


def clock(hour: int) -> str:
    days, hour = divmod(int(hour), 24)
    return f"{hour:02}:00" + (f" +{days}d" if days else "")
