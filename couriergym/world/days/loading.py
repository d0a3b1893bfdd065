"""Puts a `Day` into one world of a batch, and reads its `Outcome` back."""

import dataclasses
from typing import NamedTuple

import numpy as np

from couriergym.errors import InputError
from couriergym.world.city import EDGE, NONE, PLACE, CityKind, Network
from couriergym.world.compiled import Array
from couriergym.world.day import MINUTE, Day, Legs, Outcome
from couriergym.world.days import state
from couriergym.world.days.driving import REPOSITIONS_PER_ORDER
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.state import Days
from couriergym.world.stepwise.setting import MAX_STATE_BYTES

LOST_EXTRA_MINUTES = 30  # an undelivered order costs this much more than the latest delivery


class Room(NamedTuple):
    """The most that any of a scenario's days holds."""

    orders: int
    shifts: int
    restaurants: int


@dataclasses.dataclass(frozen=True)
class Conditions:
    tick_seconds: float = 60.0
    tip_scale: float = 5.0
    preparation_noise: float = 0.0  # the deviation of the logarithm of a preparation time
    travel_noise: float = 0.0  # the mean share by which a leg is slower than the road allows


def make_days(count: int, room: Room, network: Network | None) -> Days:
    """`count` empty worlds on `network`, or on the open plane."""
    legs = (2 + REPOSITIONS_PER_ORDER) * (room.orders + room.shifts)
    size = room.orders * state.ORDER.itemsize + room.shifts * state.COURIER.itemsize
    if count * (size + legs * state.LEG.itemsize) > MAX_STATE_BYTES:
        raise InputError(
            f"{count:,} day(s) of {room.orders:,} orders need more than the limit of "
            f"{MAX_STATE_BYTES >> 30} GB; lower num_envs"
        )
    own_places = sum(room) if network is None else 0
    nowhere = np.zeros(0, PLACE), np.zeros(0, EDGE), np.zeros((0, 0), np.int32)
    return Days(
        network or Network(int(CityKind.PLANE), *nowhere),
        np.zeros((count, own_places), PLACE),
        np.zeros(count, state.RULES),
        np.zeros(count, state.CLOCK),
        np.zeros(count, state.TALLY),
        np.zeros((count, room.shifts), state.COURIER),
        np.zeros((count, room.orders), state.ORDER),
        np.zeros((count, room.restaurants), state.KITCHEN),
        np.zeros((count, room.shifts), np.int32),
        np.zeros((count, legs), state.LEG),
        np.zeros((count, state.MAX_STOPS), np.int32),
        np.zeros((count, state.MAX_STOPS + 1), state.VISIT),
    )


def load(
    days: Days, index: int, placed: PlacedDay, conditions: Conditions, seed: list[int]
) -> None:
    """Set a world to the moment before its day's first tick. `seed` draws the noise."""
    _load_rules(days.rules[index], placed, conditions)
    days.tallies[index] = np.zeros((), state.TALLY)
    days.clocks[index] = np.zeros((), state.CLOCK)
    clock = days.clocks[index]
    clock["now"] = -days.rules[index]["tick"]
    for name in "first_open", "last_open", "first_unused", "in_hand":
        clock[name] = NONE
    _load_couriers(days.couriers[index], placed)
    days.kitchens["place"][index, : len(placed.restaurants)] = placed.restaurants
    days.kitchens["last_open"][index] = NONE
    load_orders(days, index, placed, conditions, seed)


def load_orders(
    days: Days,
    index: int,
    placed: PlacedDay,
    conditions: Conditions,
    seed: list[int],
    first: int = 0,
) -> None:
    """Write the day's orders from number `first` on."""
    given, units = placed.day.orders, placed.units
    if days.places.shape[1]:
        places = days.places[index, : len(placed.xy)]
        places["x"], places["y"] = placed.xy.T
    days.rules[index]["num_orders"] = len(given)
    ready_at, slowness = given.ready_at, np.ones((len(given), 2))
    if conditions.preparation_noise or conditions.travel_noise:
        # One row of draws per order, so that adding later orders changes no earlier one.
        draws = np.random.default_rng(seed).standard_normal((len(given), 3))
        spread = conditions.preparation_noise
        factor = np.exp(spread * draws[:, 0] - spread**2 / 2)
        ready_at = given.placed_at + (ready_at - given.placed_at) * factor
        slowness += conditions.travel_noise * draws[:, 1:] ** 2
    fields = {
        "placed_at": units(given.placed_at),
        "ready_at": units(ready_at),
        "expected_ready_at": units(placed.expected_ready_at),
        "promised_at": units(given.promised_at),
        "deadline": placed.whole_units(given.placed_at + placed.day.terms.max_click_to_door),
        "hand_over": units(placed.day.hand_over),
        "expected_hand_over": units(placed.expected_hand_over),
        "slowness": slowness,
        "weight": 1 + given.tip / conditions.tip_scale,
        "kitchen": given.restaurant,
        "restaurant": placed.restaurants[given.restaurant],
        "customer": placed.customers,
    }
    orders = days.orders[index, first : len(given)]
    orders.view(np.uint8)[:] = 0
    for name, values in fields.items():
        orders[name] = values[first:]
    orders["courier"] = orders["delivered_at"] = NONE


def _load_rules(rules: np.void, placed: PlacedDay, conditions: Conditions) -> None:
    terms, unit = placed.day.terms, placed.unit
    tick = round(conditions.tick_seconds / unit)
    values: dict[str, float | Array] = {
        "tick": tick,
        "ticks_per_unit": 1 / tick,
        "units_per_minute": MINUTE / unit,
        "speed": terms.metres_per_minute * unit / MINUTE,
        "pick_up_service": placed.units(terms.pick_up_service),
        "longest_wait": placed.whole_units(terms.max_click_to_door),
        "lost_wait": placed.units(terms.max_click_to_door + LOST_EXTRA_MINUTES * MINUTE),
        "capacity": terms.capacity,
        "num_shifts": len(placed.starts),
        "one_restaurant": terms.one_restaurant_bundles,
        "uncertain": placed.hides_times
        or conditions.preparation_noise + conditions.travel_noise > 0,
        "keeps_orders": True,
    }
    for name, value in values.items():
        rules[name] = value


def _load_couriers(slots: Array, placed: PlacedDay) -> None:
    shifts = placed.day.couriers
    rows = np.argsort(shifts.on_at, kind="stable")
    slots.view(np.uint8)[:] = 0
    couriers = slots[: len(rows)]
    couriers["shift"], couriers["order"] = rows, NONE
    couriers["place"] = couriers["end_place"] = placed.starts[rows]
    couriers["earlier"] = couriers["later"] = couriers["position"] = NONE
    if len(set(shifts.ids)) < len(rows):
        latest: dict[str, int] = {}
        for index, person in enumerate(shifts.ids[rows]):
            couriers["earlier"][index], latest[person] = latest.get(person, NONE), index
        following = np.flatnonzero(couriers["earlier"] != NONE)
        couriers["later"][couriers["earlier"][following]] = following
    couriers["on_at"] = placed.units(shifts.on_at[rows])
    couriers["off_at"] = placed.whole_units(shifts.off_at[rows])


def read_outcome(days: Days, index: int, placed: PlacedDay) -> tuple[Day, Outcome, Array]:
    """A finished world's day as it turned out, what came of it, and each trip in seconds."""
    orders, shift = days.orders[index, : len(placed.customers)], days.couriers[index]["shift"]
    legs = days.legs[index, : days.clocks[index]["num_legs"]]
    delivered = orders["delivered_at"] != NONE
    stages = "assigned_at", "arrived_at", "picked_up_at", "delivered_at"
    outcome = Outcome(
        courier=np.where(delivered, shift[orders["courier"]], NONE),
        **{stage: np.where(delivered, orders[stage] * placed.unit, np.nan) for stage in stages},
        legs=Legs(
            shift[legs["courier"]],
            legs["departed_at"] * placed.unit,
            legs["arrived_at"] * placed.unit,
            legs["to_kitchen"],
            legs["to_order"],
        ),
    )
    day = placed.day
    if (orders["ready_at"] != placed.units(day.orders.ready_at)).any():  # noise in the kitchen
        ready_at = np.maximum(orders["ready_at"] * placed.unit, day.orders.placed_at)
        day = dataclasses.replace(day, orders=dataclasses.replace(day.orders, ready_at=ready_at))
    return day, outcome, orders["trip"] * placed.unit
