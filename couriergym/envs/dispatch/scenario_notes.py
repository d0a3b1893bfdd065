"""What a scenario tells its user about the days that it will play."""

from collections.abc import Sequence

import numpy as np

from couriergym.errors import InputError
from couriergym.world.day import MINUTE, Day
from couriergym.world.days.placing import PlacedDay, Plane, Streets

MAX_METRES_FROM_JUNCTION = 2000


def ground_notes(ground: Plane) -> tuple[str, ...]:
    described = [
        f"{name} {each.speed_kmh:.3g} km/h, {each.capacity} orders, {each.cost_per_km:g} a km"
        for name, each in ground.vehicles.items()
        if each is not None
    ]
    lead = "Vehicles, where a shift gives no speed or capacity of its own: "
    maps = ground.maps if isinstance(ground, Streets) else []
    of_maps = dict.fromkeys(note for streets in maps for note in streets.notes)
    return (f"{lead}{'; '.join(described)}.", *of_maps) if described else tuple(of_maps)


def pay_notes(days: Sequence[Day]) -> list[str]:
    pays = [(day.terms.pay_per_order, day.terms.pay_per_km, day.terms.pay_per_hour) for day in days]
    return [
        f"Costs assume pay of {order:g} an order and {km:g} a km, and at least {hour:g} an hour."
        for order, km, hour in dict.fromkeys(pays)
    ]


def actual_times(days: Sequence[Day], is_calibrated: bool) -> tuple[str, ...]:
    waits = [day.history.delivered_at - day.orders.placed_at for day in days if day.history]
    minutes = np.concatenate([np.zeros(0), *waits]) / MINUTE
    if not len(minutes := minutes[minutes > 0]):
        return ()
    advice = "" if is_calibrated else " `couriergym calibrate` fits the simulated times to a log's."
    return (
        f"The log's own {len(minutes):,} deliveries took a mean of {minutes.mean():.1f} minutes "
        f"from click to door.{advice}",
    )


def check_access(days: list[PlacedDay]) -> str:
    """Says how far points are from the streets, and refuses a map that does not cover them."""
    distances = []
    for placed in days:
        day, metres = placed.day, placed.places["access_metres"].max(axis=0)
        if metres.max() > MAX_METRES_FROM_JUNCTION:
            tables = {"restaurant": day.restaurants, "courier": day.couriers, "order": day.orders}
            names = [f"{kind} {name!r}" for kind, table in tables.items() for name in table.ids]  # type: ignore[attr-defined]
            assert day.streets is not None
            raise InputError(
                f"{day.name}: {names[metres.argmax()]} is {metres.max():,.0f} m from the nearest "
                f"junction of {day.streets.name}; the map must cover the day"
            )
        distances.append(metres)
    median, most = np.percentile(np.concatenate(distances), [50, 100])
    return (
        f"Places are a median of {median:,.0f} m from their nearest junction, and at most "
        f"{most:,.0f} m. Couriers ride that way in a straight line, at the map's mean speed."
    )
