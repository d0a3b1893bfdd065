"""Puts a `Day` into one world of a batch, with the luck that a seed gives it.

Each kind of luck has its own stream, with a row of draws for each order or shift. So adding later
ones changes no earlier one, and every dispatcher meets the same.
"""

import math

import numpy as np

from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Array
from couriergym.world.day import DAY, MINUTE, seconds_past_midnight
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.records import NEVER, TRAFFIC_PERIODS
from couriergym.world.days.state import Platforms, Truths
from couriergym.world.days.vehicles import persons

LOST_EXTRA_MINUTES = 30  # an undelivered order costs this much more than the latest delivery
NOISE, CANCELLATIONS, NO_SHOWS, ANSWERS, PRESENT = range(1, 6)  # the streams


def load(
    platforms: Platforms,
    truths: Truths,
    index: int,
    placed: PlacedDay,
    conditions: Conditions,
    seed: list[int],
) -> None:
    """Set a world to the moment before its day's first tick."""
    used = platforms.clocks["num_orders"][index]
    platforms.orders[index, :used].view(np.uint8)[:] = 0
    small = platforms.rules, platforms.clocks, platforms.tallies, truths.hidden, truths.shifts
    for array in (*small, platforms.places, platforms.couriers, platforms.kitchens):
        array[index : index + 1].view(np.uint8)[:] = 0
    rules, clock, hidden = platforms.rules[index], platforms.clocks[index], truths.hidden[index]
    _load_rules(rules, placed, conditions)
    is_layered = placed.ground.kind == CityKind.ROADS
    rules["places_per_vehicle"] = is_layered * (truths.places.shape[1] // len(placed.places))
    clock["now"], clock["first_open"], clock["last_open"] = -rules["tick"], NONE, NONE
    if rate := conditions.decline_rate:
        hidden["decline_rate"], hidden["decline_level"] = rate, math.log(rate / (1 - rate))
    _load_shifts(truths.shifts[index], rules, placed)
    hidden["num_shifts"] = len(placed.day.couriers)
    load_future(truths, index, placed, conditions, seed)


def load_future(
    truths: Truths,
    index: int,
    placed: PlacedDay,
    conditions: Conditions,
    seed: list[int],
    first_order: int = 0,
) -> None:
    """Write the orders from that one on, and the luck of the shifts that have not begun."""
    hidden, layers = truths.hidden[index], placed.places
    truths.places[index].reshape(len(layers), -1)[:, : layers.shape[1]] = layers
    hidden["num_orders"] = len(placed.day.orders)
    orders = truths.orders[index, first_order : len(placed.day.orders)]
    for name, values in true_orders(placed, conditions, seed).items():
        orders[name] = values[first_order:]
    if conditions.decline_rate:
        hidden["seed"] = np.random.default_rng([*seed, ANSWERS]).integers(1 << 63)
    shifts, begun = truths.shifts[index, : hidden["num_shifts"]], hidden["next_shift"]
    if conditions.no_show_rate:
        draws = np.random.default_rng([*seed, NO_SHOWS]).random(len(shifts))
        shifts["is_absent"][begun:] = draws[shifts["row"][begun:]] < conditions.no_show_rate
    _link_shifts(shifts)


def true_orders(placed: PlacedDay, conditions: Conditions, seed: list[int]) -> dict[str, Array]:
    given, units, longest = placed.day.orders, placed.units, placed.day.terms.max_click_to_door
    ready_at, slowness = given.ready_at, np.ones((len(given), 2))
    if conditions.preparation_noise or conditions.travel_noise:
        draws = np.random.default_rng([*seed, NOISE]).standard_normal((len(given), 3))
        spread = conditions.preparation_noise
        factor = np.exp(spread * draws[:, 0] - spread**2 / 2)
        ready_at = given.placed_at + (ready_at - given.placed_at) * factor
        slowness += conditions.travel_noise * draws[:, 1:] ** 2
    cancelled_at = given.cancelled_at
    if conditions.cancel_rate:  # while the food is being made
        chance, share = np.random.default_rng([*seed, CANCELLATIONS]).random((len(given), 2)).T
        drawn = given.placed_at + share * (ready_at - given.placed_at)
        cancelled_at = np.fmin(
            cancelled_at, np.where(chance < conditions.cancel_rate, drawn, np.nan)
        )
    fields = {
        "placed_at": units(given.placed_at),
        "ready_at": units(ready_at),
        "cancelled_at": np.full(len(given), NEVER),
        "expected_ready_at": units(placed.expected_ready_at),
        "promised_at": units(given.promised_at),
        "deadline": placed.whole_units(given.placed_at + longest),
        "hand_over": units(placed.day.hand_over),
        "expected_hand_over": units(placed.expected_hand_over),
        "slowness": slowness,
        "weight": 1 + given.tip / conditions.tip_scale,
        "tip": given.tip,
        "kitchen": given.restaurant,
        "restaurant": given.restaurant,
        "customer": placed.first_customer + np.arange(len(given)),
    }
    if len(rows := np.flatnonzero(~np.isnan(cancelled_at))):
        seconds, tick = np.minimum(cancelled_at, given.placed_at + longest), conditions.tick_seconds
        heard_at = fields["cancelled_at"][rows] = units(np.ceil(seconds[rows] / tick) * tick)
        fields["ready_at"][rows] = np.maximum(fields["ready_at"][rows], heard_at + 1)
    return fields


def _load_rules(rules: np.void, placed: PlacedDay, conditions: Conditions) -> None:
    terms, unit, on_board = placed.day.terms, placed.unit, placed.day.terms.max_time_on_board
    tick = round(conditions.tick_seconds / unit)
    noise = conditions.preparation_noise + conditions.travel_noise + conditions.cancel_rate
    has_cancellations = not np.isnan(placed.day.orders.cancelled_at).all()
    values: dict[str, float | Array] = {
        "tick": tick,
        "ticks_per_unit": 1 / tick,
        "units_per_minute": MINUTE / unit,
        "pick_up_service": placed.units(terms.pick_up_service),
        "longest_wait": placed.whole_units(terms.max_click_to_door),
        "longest_on_board": NEVER if on_board is None else placed.whole_units(on_board),
        "lost_wait": placed.units(terms.max_click_to_door + LOST_EXTRA_MINUTES * MINUTE),
        "time_of_day": seconds_past_midnight(placed.day) / unit,
        "pay_per_order": terms.pay_per_order,
        "pay_per_metre": terms.pay_per_km / 1000,
        "kind": placed.ground.kind,
        "num_vehicles": len(placed.ground.vehicles),
        "one_restaurant": terms.one_restaurant_bundles,
        "uncertain": placed.hides_times or noise > 0 or has_cancellations,
    }
    for name, value in values.items():
        rules[name] = value
    if conditions.traffic is not None:
        rules["has_traffic"], rules["traffic_period"] = True, DAY / TRAFFIC_PERIODS / unit
        for number, vehicle in enumerate(placed.ground.vehicles):
            rules["traffic"][number] = conditions.traffic.of(vehicle)


def _load_shifts(slots: Array, rules: np.void, placed: PlacedDay) -> None:
    given, vehicles = placed.day.couriers, placed.vehicles
    speeds = placed.ground.speeds(placed.day, vehicles)
    usual = placed.of_vehicles("capacity", placed.day.terms.capacity)
    rows = np.argsort(given.on_at, kind="stable")
    fields = {
        "on_at": placed.units(given.on_at),
        "off_at": placed.whole_units(given.off_at),
        "place": placed.first_start + np.arange(len(given)),
        "person": persons(placed.day),
        "speed": speeds,
        "vehicle": vehicles,
        "first_place": vehicles * rules["places_per_vehicle"],
        "capacity": np.where(np.isnan(given.capacity), usual, given.capacity),
    }
    shifts = slots[: len(rows)]
    shifts["row"] = rows
    for name, values in fields.items():
        shifts[name] = values[rows]
    typical = np.argsort(speeds, kind="stable")[len(speeds) // 2]
    for name in "speed", "vehicle", "first_place":
        rules[name] = fields[name][typical]
    for vehicle in range(rules["num_vehicles"]):
        rules["top_speeds"][vehicle] = speeds[vehicles == vehicle].max(initial=0)
    if rules["has_traffic"]:
        rules["top_speeds"] *= rules["traffic"].max(axis=1).astype(float) * (1 + 1e-9)


def _link_shifts(shifts: Array) -> None:
    """Chain the shifts that each person works."""
    shifts["earlier"] = shifts["later"] = NONE
    if (shifts["person"] == shifts["row"]).all():
        return
    present = np.flatnonzero(~shifts["is_absent"])
    by_person = present[np.argsort(shifts["person"][present], kind="stable")]
    follows = np.flatnonzero(np.diff(shifts["person"][by_person]) == 0)
    shifts["later"][by_person[follows]] = by_person[follows + 1]
    shifts["earlier"][by_person[follows + 1]] = by_person[follows]
