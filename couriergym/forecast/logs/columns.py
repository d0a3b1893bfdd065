"""Every column that a forecast can read from an order log. Each job asks for some of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from couriergym.data.order_log import AXES, ORDER_COLUMNS

Kind = Literal["text", "time", "date", "place", "number", "minutes", "money", "hour", "weekday"]


class Column(NamedTuple):
    kind: Kind
    synonyms: Sequence[str] = ()
    hindsight: bool = False  # not yet known when the order is placed


def _replayed(name: str, kind: Kind, *more: str, hindsight: bool = False) -> dict[str, Column]:
    return {name: Column(kind, [*ORDER_COLUMNS[name], *more], hindsight)}


def _later(kind: Kind, *synonyms: str) -> Column:
    return Column(kind, synonyms, hindsight=True)


PLACES = [f"{owner}_{axis}" for owner in ("restaurant", "customer") for axis in AXES]

# Times are in the order in which they usually happen.
COLUMNS: dict[str, Column] = {
    **_replayed("order_id", "text"),
    **_replayed("date", "date"),
    **_replayed("placed_at", "time", "order_created_time", "order_placed_at"),
    "assigned_at": _later("time", "assigned", "accepted_at", "accept_time"),
    "arrived_at": _later("time", "arrived_at_restaurant", "arrived_at_store", "arrival_at_store"),
    **_replayed("ready_at", "time", hindsight=True),
    "picked_up_at": _later("time", "picked_up", "pickup_time", "pickup_at", "actual_pickup_time"),
    **_replayed("arrived_at_customer", "time", hindsight=True),
    "delivered_at": _later(
        "time", "delivered", "delivered_time", "dropoff_time", "actual_delivery_time"
    ),
    **_replayed("left_customer_at", "time", hindsight=True),
    "minutes": _later("minutes", "delivery_minutes", "time_to_delivery", "time_taken_min"),
    **_replayed("prep_minutes", "minutes", hindsight=True),
    **_replayed("hand_over_minutes", "minutes", hindsight=True),
    "courier_id": _later("text", "courier", "driver_id", "rider_id", "dasher_id"),
    **_replayed("restaurant_id", "text", "restaurant_name", "store_name"),
    **{name: Column("place", ORDER_COLUMNS[name]) for name in PLACES},
    **_replayed("address", "text"),
    **_replayed("unit", "text"),
    "area": Column("text", ["zone", "zone_id", "area_id", "district", "market_id", "city"]),
    "distance": Column("number", ["distance_km", "distance_miles", "delivery_distance"]),
    "hour": Column("hour", ["order_hour"]),
    "weekday": Column("weekday", ["day_of_week", "day"]),
    "item_type": Column("text", ["cuisine", "category", "store_primary_category"]),
    "items": Column("number", ["item_count", "num_items", "total_items", "total_item_count"]),
    "order_value": Column("money", ["subtotal", "order_total", "subtotal_in_cents"]),
    **_replayed("tip", "money"),
}
