"""A scenario gives an environment its days: recorded ones in turn, or a new one for each seed."""

import dataclasses
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from couriergym.world.day import Day, Orders, Terms
from couriergym.world.days.placing import PlacedDay, Plane
from couriergym.world.days.reseeding import resampled
from couriergym.world.days.state import Room

_LATER_TERMS = ("pay_per_km", "max_time_on_board")


class Scenario(ABC):
    ground: Plane
    room: Room
    units: set[float]  # of its days' clocks, in seconds
    notes: tuple[str, ...]
    num_days: int | None  # None if every seed draws a new one
    originals: Sequence[Day] = ()  # its recorded days, before any what-if

    @abstractmethod
    def day(self, seed: int, episode: int) -> PlacedDay: ...

    @abstractmethod
    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        """The same day, but with other orders after the first `kept`."""

    def only_days(self, numbers: Sequence[int]) -> "Scenario":
        return Selection(self, numbers)

    def digest(self) -> str:
        """Runs store it, so what is blank or at its default adds nothing."""
        digest, ground = hashlib.sha256(), self.ground
        for number in range(self.num_days or 1):
            placed = self.day(number, 0)
            xy = placed.xy if ground.map_xy is None else ground.map_xy
            digest.update(f"({_described(placed.day.terms)}, {placed.unit!r})".encode())
            digest.update(xy.tobytes() + placed.expected_ready_at.tobytes())
            digest.update(placed.expected_hand_over.tobytes())
            for table in placed.day.orders, placed.day.couriers:
                for name, column in vars(table).items():
                    if column.dtype == object:
                        digest.update("".join(column).encode() if name == "vehicle" else b"")
                    elif name == "hand_over" or not np.isnan(column).all():
                        digest.update(column.tobytes())
        digest.update(b"" if ground.streets is None else ground.streets.seconds.tobytes())
        digest.update("".join(repr(each) for each in ground.vehicles.values() if each).encode())
        return digest.hexdigest()


def _described(terms: Terms) -> str:
    kept = [
        (name, value) for name, value in vars(terms).items() if value or name not in _LATER_TERMS
    ]
    return f"Terms({', '.join(f'{name}={value!r}' for name, value in kept)})"


class Recorded(Scenario):
    """Seed s plays day s, counting round, and later episodes go on from there."""

    def __init__(self, days: Sequence[Day], ground: Plane, originals: Sequence[Day]) -> None:
        self.num_days, self.ground, self.originals = len(days), ground, originals
        self._days = [ground.place(day) for day in days]
        self.units = {placed.unit for placed in self._days}
        sizes = [(len(day.orders), len(day.couriers), len(day.restaurants)) for day in days]
        self.room = Room(*np.max(sizes, axis=0).tolist())
        self.notes = tuple(dict.fromkeys(note for day in days for note in day.notes))

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self._days[(seed + episode) % len(self._days)]

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        return self.ground.place(resampled(placed.day, kept, now, seed))


class Synthetic(Scenario):
    num_days = None

    def __init__(self, draw: Callable[[list[int]], Day], ground: Plane, largest: Room) -> None:
        self._draw, self.ground, self.notes = draw, ground, ()
        self.units = {ground.unit(draw([0, 0]).terms)}
        self.room = largest._replace(orders=2 * largest.orders)  # a day may go on as another

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self.ground.place(self._draw([seed, episode]))

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        other = self._draw([seed, 0]).orders
        later = np.flatnonzero(other.placed_at > now)[: self.room.orders - kept]
        columns = {
            name: np.concatenate([values[:kept], vars(other)[name][later]])
            for name, values in vars(placed.day.orders).items()
        }
        columns["ids"][kept:] = [f"drawn-{seed}-{kept + number}" for number in range(len(later))]
        return self.ground.place(dataclasses.replace(placed.day, orders=Orders(**columns)))


class Wrapper(Scenario):
    """Another scenario, with something changed."""

    def __init__(self, inner: Scenario) -> None:
        self.inner, self.ground, self.room = inner, inner.ground, inner.room
        self.units, self.notes, self.num_days = inner.units, inner.notes, inner.num_days
        self.originals = inner.originals

    def continued(self, placed: PlacedDay, kept: int, now: float, seed: int) -> PlacedDay:
        return self.inner.continued(placed, kept, now, seed)


class Selection(Wrapper):
    """Some of another scenario's recorded days."""

    def __init__(self, inner: Scenario, numbers: Sequence[int]) -> None:
        super().__init__(inner)
        self._days, self.num_days = [inner.day(number, 0) for number in numbers], len(numbers)
        self.originals = [inner.originals[number] for number in numbers]

    def day(self, seed: int, episode: int) -> PlacedDay:
        return self._days[(seed + episode) % len(self._days)]
