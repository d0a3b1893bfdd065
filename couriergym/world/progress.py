"""How far a day has come: what a platform knows of its orders and couriers at one moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from couriergym.world.day import Indices
from couriergym.world.streets import Floats


@dataclass(frozen=True, eq=False)
class OrderProgress:
    """A row for each of a day's orders. Times are seconds on its clock, or NaN."""

    stage: Indices  # a `Stage`, but never FETCHING: `under_way` says that
    courier: Indices  # the shift that holds it, or NONE
    under_way: NDArray[np.bool_]  # its courier has set off for its next stop
    # Its stops' ranks in that courier's queue; NaN leaves them to go where they cost least.
    pick_up_stop: Floats
    drop_off_stop: Floats
    assigned_at: Floats
    fresh_until: Floats
    ready_at: Floats  # as far as is known: it replaces what was expected
    overdue_from: Floats  # food that is not ready is expected no sooner than this
    expected_hand_over: Floats
    declined_by: NDArray[np.object_]  # a tuple of shifts; NONE for a courier who is not at work


@dataclass(frozen=True, eq=False)
class CourierProgress:
    """A row for each courier at work: the first shifts of a day, which start where they are."""

    seen_at: Floats  # when it was there, and done with any stop
    free_at: Floats  # NaN if only its stops keep it
    sets_off_at: Floats  # NaN for as late as causes no delay
    rides_in_vain: NDArray[np.bool_]  # to fetch orders that have since been cancelled


@dataclass(frozen=True, eq=False)
class Progress:
    now: float
    orders: OrderProgress
    couriers: CourierProgress
