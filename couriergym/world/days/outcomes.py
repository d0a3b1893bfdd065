"""Reads a finished world back as a `Day` and its `Outcome`."""

import dataclasses

import numpy as np

from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.day import Day, Legs, Outcome
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.records import NEVER, Stage
from couriergym.world.days.state import Platforms, Truths, platform_at
from couriergym.world.days.travel import travel_metres


def read_outcome(
    platforms: Platforms, truths: Truths, index: int, placed: PlacedDay
) -> tuple[Day, Outcome, Array]:
    """The day as it turned out, what came of it, and each order's quickest trip in seconds."""
    count, unit = len(placed.day.orders), placed.unit
    orders, true = platforms.orders[index, :count], truths.orders[index, :count]
    shifts = truths.shifts[index, : len(placed.day.couriers)]
    legs = truths.legs[index, : truths.hidden["num_legs"][index]]
    metres, trip_metres = np.zeros(len(legs)), np.zeros(count)
    bind(_measure, platforms, index, legs, metres, trip_metres)()
    delivered = orders["stage"] == Stage.DELIVERED
    stages = {
        "assigned_at": orders["assigned_at"],
        "arrived_at": true["arrived_at"],
        "picked_up_at": orders["picked_up_at"],
        "delivered_at": orders["ended_at"],
    }
    outcome = Outcome(
        courier=np.where(delivered, shifts["row"][orders["courier"]], NONE),
        **{stage: np.where(delivered, times * unit, np.nan) for stage, times in stages.items()},
        legs=Legs(
            shifts["row"][legs["courier"]],
            legs["departed_at"] * unit,
            legs["arrived_at"] * unit,
            legs["to_kitchen"],
            legs["to_order"],
            metres,
            metres / 1000 * placed.of_vehicles("cost_per_km", 0.0)[shifts["row"][legs["courier"]]],
        ),
        cancelled=orders["stage"] == Stage.CANCELLED,
        declines=orders["num_declines"],
        trip_metres=trip_metres,
    )
    return _as_it_turned_out(placed, true, shifts), outcome, orders["trip"] * unit


def _as_it_turned_out(placed: PlacedDay, true: Array, shifts: Array) -> Day:
    day, given, changes = placed.day, placed.day.orders, {}
    is_cancelled = true["cancelled_at"] != NEVER
    is_other = (true["ready_at"] != placed.units(given.ready_at)) & ~is_cancelled
    if is_other.any():  # noise in the kitchen
        ready_at = np.maximum(true["ready_at"] * placed.unit, given.placed_at)
        changes["ready_at"] = np.where(is_cancelled, given.ready_at, ready_at)
    if is_other.any() or placed.planned_preparation is not None:
        changes["expected_ready_at"] = placed.expected_ready_at
    if is_cancelled.any() or not np.isnan(given.cancelled_at).all():
        drawn = np.maximum(true["cancelled_at"] * placed.unit, given.placed_at)
        changes["cancelled_at"] = np.where(is_cancelled, np.fmin(given.cancelled_at, drawn), np.nan)
    if changes:
        day = dataclasses.replace(day, orders=dataclasses.replace(given, **changes))
    if len(absent := shifts["row"][shifts["is_absent"]]):  # such a shift has no length
        off_at = day.couriers.off_at.copy()
        off_at[absent] = day.couriers.on_at[absent]
        day = dataclasses.replace(day, couriers=dataclasses.replace(day.couriers, off_at=off_at))
    return day


@kernel
def _measure(platforms: Platforms, index: int, legs: Array, metres: Array, trips: Array) -> None:
    platform = platform_at(platforms, index)
    for number in range(len(legs)):
        leg = legs[number]
        courier = platform.couriers[leg.courier]
        metres[number] = travel_metres(platform, courier, leg.origin, leg.destination)
        if leg.to_order != NONE:
            order = platform.orders[leg.to_order]
            trips[leg.to_order] = travel_metres(platform, courier, order.restaurant, order.customer)
