"""Every column that a forecast can read from an order log. Each job asks for some of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from couriergym.data.days import columns as logged
from couriergym.data.days.columns import AXES, ORDER_COLUMNS
from couriergym.data.tables.headings import spelled

Kind = Literal["text", "time", "date", "place", "number", "minutes", "money", "hour", "weekday"]


class Column(NamedTuple):
    kind: Kind
    synonyms: Sequence[str] = ()
    hindsight: bool = False  # not yet known when the order is placed


def _replayed(kind: Kind, *names: str, hindsight: bool = False) -> dict[str, Column]:
    return {name: Column(kind, ORDER_COLUMNS[name], hindsight) for name in names}


_DISTANCES = spelled("- delivery trip", "distance", "- km kms m meters metres mi miles")
PLACES = [f"{owner}_{axis}" for owner in ("restaurant", "customer") for axis in AXES]

# Times are in the order in which they usually happen.
COLUMNS: dict[str, Column] = {
    **_replayed("text", "order_id", "restaurant_id", "address", "unit"),
    **_replayed("date", "date"),
    **_replayed("time", "placed_at"),
    **_replayed("time", "assigned_at", "arrived_at", "ready_at", "picked_up_at", hindsight=True),
    **_replayed("time", "arrived_at_customer", "delivered_at", "left_customer_at", hindsight=True),
    **_replayed("minutes", "minutes", "prep_minutes", "hand_over_minutes", hindsight=True),
    **_replayed("text", "courier_id", "status", "cancelled", "cancelled_at", hindsight=True),
    # The user's own forecast, or else their promise.
    "estimated_at": Column("time", logged.ESTIMATED_AT + logged.PROMISED_AT),
    "estimated_minutes": Column("minutes", logged.ESTIMATED_MINUTES + logged.PROMISED_MINUTES),
    **_replayed("place", *PLACES),
    "area": Column("text", ["zone", "zone_id", "area_id", "district", "market_id", "city"]),
    "distance": Column(
        "number", ["distance_km", "distance_miles", "delivery_distance", *_DISTANCES]
    ),
    "hour": Column("hour", ["order_hour"]),
    "weekday": Column("weekday", ["day_of_week", "day"]),
    "item_type": Column("text", ["cuisine", "category", "store_primary_category"]),
    "items": Column("number", ["item_count", "num_items", "total_items", "total_item_count"]),
    "order_value": Column("money", ["subtotal", "order_total", "subtotal_in_cents"]),
    **_replayed("money", "tip"),
}
