"""A day's arrays, in two parts: the `Platform`, which dispatchers read, and the rest of the world.

An order or a shift is copied into the platform when it begins, so a platform holds no future.
"""

from typing import NamedTuple, TypeVar

import numba
import numpy as np

from couriergym.errors import InputError
from couriergym.world.compiled import Array, Record
from couriergym.world.days import records
from couriergym.world.street_times.queries import StreetTimes, make_scratch

MAX_BATCH_BYTES = 4 << 30


class Room(NamedTuple):
    """The most that any of a scenario's days holds."""

    orders: int
    shifts: int
    restaurants: int

    @property
    def places(self) -> int:
        return self.orders + self.shifts + self.restaurants


class Platforms(NamedTuple):
    """What is known in each world of a batch."""

    streets: StreetTimes
    rules: Array  # RULES[worlds]
    clocks: Array  # CLOCK[worlds]
    tallies: Array  # TALLY[worlds]
    places: Array  # PLACE[worlds, vehicles × places]
    couriers: Array  # COURIER[worlds, shifts], by the start of the shift
    orders: Array  # ORDER[worlds, orders], by time
    kitchens: Array  # KITCHEN[worlds, restaurants]
    rosters: Array  # int32[worlds, shifts]: couriers on shift or finishing, as they came on
    routes: Array  # int32[worlds, MAX_STOPS], scratch
    visits: Array  # VISIT[worlds, MAX_STOPS + 1], scratch
    street_scratch: Array


class Platform(NamedTuple):
    """One of them."""

    streets: StreetTimes
    rules: Record
    clock: Record
    tally: Record
    places: Array
    couriers: Array
    orders: Array
    kitchens: Array
    roster: Array
    route: Array
    visits: Array
    street_scratch: Array


class Truths(NamedTuple):
    """What only each world itself knows."""

    hidden: Array  # HIDDEN[worlds]
    places: Array  # as the platform's
    shifts: Array  # SHIFT[worlds, shifts]
    orders: Array  # TRUE_ORDER[worlds, orders]
    legs: Array  # LEG[worlds, legs]


class Truth(NamedTuple):
    hidden: Record
    places: Array
    shifts: Array
    orders: Array
    legs: Array


@numba.njit(inline="always")  # numba cannot return records in a tuple, so paste this in instead
def platform_at(batch: Platforms, index: int) -> Platform:
    return Platform(
        batch.streets,
        batch.rules[index],
        batch.clocks[index],
        batch.tallies[index],
        batch.places[index],
        batch.couriers[index],
        batch.orders[index],
        batch.kitchens[index],
        batch.rosters[index],
        batch.routes[index],
        batch.visits[index],
        batch.street_scratch,
    )


@numba.njit(inline="always")
def truth_at(batch: Truths, index: int) -> Truth:
    return Truth(
        batch.hidden[index],
        batch.places[index],
        batch.shifts[index],
        batch.orders[index],
        batch.legs[index],
    )


def make_platforms(
    count: int, room: Room, streets: StreetTimes, vehicles: int, scratch: Array | None = None
) -> Platforms:
    return Platforms(
        streets,
        np.zeros(count, records.RULES),
        np.zeros(count, records.CLOCK),
        np.zeros(count, records.TALLY),
        np.zeros((count, vehicles * room.places), records.PLACE),
        np.zeros((count, room.shifts), records.COURIER),
        np.zeros((count, room.orders), records.ORDER),
        np.zeros((count, room.restaurants), records.KITCHEN),
        np.zeros((count, room.shifts), np.int32),
        np.zeros((count, records.MAX_STOPS), np.int32),
        np.zeros((count, records.MAX_STOPS + 1), records.VISIT),
        make_scratch(streets) if scratch is None else scratch,
    )


def make_worlds(
    count: int, room: Room, streets: StreetTimes, vehicles: int
) -> tuple[Platforms, Truths]:
    """`count` empty worlds."""
    legs = (2 + records.MOVES_PER_ORDER) * (room.orders + room.shifts)
    size = room.orders * (records.ORDER.itemsize + records.TRUE_ORDER.itemsize)
    size += room.shifts * (records.COURIER.itemsize + records.SHIFT.itemsize)
    if count * (size + legs * records.LEG.itemsize) > MAX_BATCH_BYTES:
        raise InputError(
            f"{count:,} day(s) of {room.orders:,} orders need more than the limit of "
            f"{MAX_BATCH_BYTES >> 30} GB; lower num_envs"
        )
    return make_platforms(count, room, streets, vehicles), Truths(
        np.zeros(count, records.HIDDEN),
        np.zeros((count, vehicles * room.places), records.PLACE),
        np.zeros((count, room.shifts), records.SHIFT),
        np.zeros((count, room.orders), records.TRUE_ORDER),
        np.zeros((count, legs), records.LEG),
    )


Batch = TypeVar("Batch", bound=tuple)


def some_of(batch: Batch, worlds: slice) -> Batch:
    """Views of some worlds' rows. Their scratch is their own, so another thread may step them."""
    if isinstance(batch, Platforms):
        rows = (array[worlds] for array in batch[1:-1])
        return Platforms._make([batch.streets, *rows, make_scratch(batch.streets)])  # type: ignore[return-value]
    return type(batch)(*(array[worlds] for array in batch))
