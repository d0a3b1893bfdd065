"""How well a day went, and how well it could have gone."""

from __future__ import annotations

import numpy as np

from couriergym.errors import InputError
from couriergym.world.day import HOUR, MINUTE, Day, Outcome
from couriergym.world.streets import Floats

PERCENTILES = (10, 50, 90, 99)


def summarise(
    day: Day, outcome: Outcome, trip_seconds: Floats, uncertain: bool = False
) -> dict[str, float]:
    """Times in minutes and shares from 0 to 1; NaN for a mean of nothing.

    `trip_seconds` is each order's quickest time from its restaurant to its customer. On an
    `uncertain` day dispatchers could not foresee lateness, so may deliver past the maximum.
    """
    orders, terms, delivered = day.orders, day.terms, outcome.delivered
    if not len(orders) == len(delivered) == len(trip_seconds):
        raise InputError("the outcome and trip_seconds need one value for each of the day's orders")
    count, bundles = int(delivered.sum()), len(outcome.bundles()[1])
    wanted, longest = int((~outcome.cancelled).sum()), terms.max_click_to_door / MINUTE

    def minutes(start: Floats, end: Floats) -> Floats:
        return (end - start)[delivered] / MINUTE

    click_to_door = minutes(orders.placed_at, outcome.delivered_at)
    overage = np.maximum(click_to_door - terms.target_click_to_door / MINUTE, 0)
    percentiles = np.percentile(click_to_door if count else [np.nan], PERCENTILES)
    shift_seconds = day.couriers.off_at - day.couriers.on_at
    busy_seconds = (outcome.legs.arrived_at - outcome.legs.departed_at).sum()
    busy_seconds += bundles * terms.pick_up_service + day.hand_over[delivered].sum()
    pay, vehicle_cost = pay_by_shift(day, outcome).sum(), outcome.legs.vehicle_cost.sum()
    best = least_click_to_door(day, trip_seconds, uncertain)[np.isnan(orders.cancelled_at)] / MINUTE
    declines = int(outcome.declines.sum())
    return {
        "orders": len(orders),
        "delivered": count,
        "cancelled": len(orders) - wanted,
        "mean_click_to_door": _ratio(click_to_door.sum(), count),
        "penalised_click_to_door": _ratio(
            np.minimum(click_to_door, longest).sum() + (wanted - count) * longest, wanted
        ),
        **{f"p{p}_click_to_door": float(v) for p, v in zip(PERCENTILES, percentiles, strict=True)},
        "mean_overage": _ratio(overage.sum(), count),
        "mean_ready_to_pickup": _ratio(minutes(orders.ready_at, outcome.picked_up_at).sum(), count),
        "mean_ready_to_door": _ratio(minutes(orders.ready_at, outcome.delivered_at).sum(), count),
        "share_undelivered": _ratio(wanted - count, wanted),
        "share_within_promise": _ratio((outcome.delivered_at <= orders.promised_at).sum(), wanted),
        "share_declined": _ratio(declines, declines + count),
        "orders_per_bundle": _ratio(count, bundles),
        "utilisation": _ratio(busy_seconds, shift_seconds.sum()),
        "pay": float(pay),
        "pay_per_delivery": _ratio(pay, count),
        "km_per_delivery": _ratio(outcome.legs.metres.sum() / 1000, count),
        "cost_per_delivery": _ratio(pay + vehicle_cost, count),
        "tips": float(orders.tip[delivered].sum()),
        "floor_click_to_door": _ratio(np.minimum(best, longest).sum(), len(best)),
        "floor_share_undelivered": _ratio(np.isinf(best).sum(), len(best)),
    }


def pay_by_shift(day: Day, outcome: Outcome) -> Floats:
    """The larger of what its deliveries earned and its guarantee. Tips are apart."""
    terms, shifts, done = day.terms, day.couriers, outcome.delivered
    fees = terms.pay_per_order + terms.pay_per_km * outcome.trip_metres[done] / 1000
    earned = np.bincount(outcome.courier[done], fees, len(shifts))
    return np.maximum(earned, (shifts.off_at - shifts.on_at) / HOUR * terms.pay_per_hour)


def least_click_to_door(day: Day, trip_seconds: Floats, uncertain: bool = False) -> Floats:
    """The seconds that each order needs under any dispatcher; infinite if none can deliver it.

    Each order gets a courier of its own, who waits at the restaurant from the start of the
    earliest shift that lasts until the food is ready. Repositioning cannot better that, and
    bundling cannot shorten the trip.
    """
    orders, couriers, terms = day.orders, day.couriers, day.terms
    by_end = np.argsort(couriers.off_at)
    first_start_from = np.minimum.accumulate(couriers.on_at[by_end][::-1])[::-1]
    still_on = np.searchsorted(couriers.off_at[by_end], orders.ready_at)
    on_at = np.append(first_start_from, np.inf)[still_on]
    step = terms.time_step  # the half of a service before its event rounds down to it
    picked_up_at = np.maximum(orders.ready_at, on_at + terms.pick_up_service / 2 // step * step)
    ride = terms.pick_up_service / 2 + trip_seconds + day.hand_over / 2 // step * step
    least = picked_up_at + ride - orders.placed_at
    return least if uncertain else np.where(least <= terms.max_click_to_door, least, np.inf)


def _ratio(total: float, count: float) -> float:
    return float(total / count) if count else float("nan")
