"""What a platform's log recorded of its orders. No dispatcher sees it while a day plays."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from couriergym.world.streets import Floats

STAGES = ("assigned_at", "arrived_at", "picked_up_at", "arrived_at_customer", "delivered_at")


@dataclass(frozen=True, eq=False)
class History:
    """A row for each of a day's orders, on the day's clock. Blank or NaN where not recorded.

    Values are as logged, so stages may be out of order or take no time.
    """

    courier_id: NDArray[np.object_]
    vehicle: NDArray[np.object_]
    ready_at: Floats  # `Orders.ready_at` has a stand-in where this is NaN
    assigned_at: Floats
    arrived_at: Floats  # at the restaurant
    picked_up_at: Floats
    arrived_at_customer: Floats
    delivered_at: Floats
    declines: Floats  # offers of the order that couriers turned down
    trip_km: Floats  # from the restaurant to the customer, by the platform's own measure
    weekday: Floats  # Monday is 0

    @classmethod
    def of(cls, count: int, **columns: Any) -> History:
        """With any other columns blank. These are read-only views, which take no memory."""
        blanks = {field.name: np.array(np.nan) for field in fields(cls)}
        blanks |= dict.fromkeys(("courier_id", "vehicle"), np.array("", object))
        return cls(**{n: np.broadcast_to(blank, count) for n, blank in blanks.items()} | columns)

    def __len__(self) -> int:
        return len(self.courier_id)

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> History:
        return History(**{name: column[rows] for name, column in vars(self).items()})
