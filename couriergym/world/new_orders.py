"""What a forecast is told when dispatchers ask it for a time."""

from typing import NamedTuple

from couriergym.world.day import Ids
from couriergym.world.streets import Floats, LatLon


class NewOrders(NamedTuple):
    """What is known of orders as each is placed, and nothing more."""

    restaurant_id: Ids
    address: Ids
    xy: Floats  # the customer, in metres from `origin`
    placed_at: Floats  # seconds from a midnight
    origin: LatLon | None = None
    restaurant_xy: Floats | None = None
