"""Offers to couriers, and their answers.

The odds of a decline grow with the square of the job's time over its pay. Their level follows the
offers made so far, so that the day's overall rate is `decline_rate` under any dispatcher.
"""

import math

import numpy as np

from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.queues import refresh, release
from couriergym.world.days.records import Stage
from couriergym.world.days.state import Platform, Truth
from couriergym.world.days.travel import travel_metres, travel_time
from couriergym.world.random_draws import stream

_ELASTICITY = 2.0
_MEMORY = 50  # offers, in the usual effort and in the level
_LEAST_PAY = 0.01


@inlined
def make_offer(platform: Platform, truth: Truth, courier: Record, slot: int, when: int) -> bool:
    """Offer an assigned order to its courier. Returns whether it accepts there and then."""
    if truth.shifts[courier.number].has_policy:
        courier.num_offers += not platform.orders[slot].is_offered
        platform.orders[slot].is_offered = True
        return False
    is_declined = truth.hidden.decline_rate > 0 and _declines(platform, truth, courier, slot, when)
    answer(platform, courier, slot, when, not is_declined)
    return not is_declined


@inlined
def answer(platform: Platform, courier: Record, slot: int, when: int, accepts: bool) -> None:
    order = platform.orders[slot]
    platform.tally.offers += 1
    courier.num_offers -= order.is_offered
    order.is_offered = False
    if accepts:
        order.stage = Stage.ACCEPTED
        return
    platform.tally.declines += 1
    order.declined_by[order.num_declines] = courier.person
    order.num_declines += 1
    release(platform, courier, slot)
    courier.expected_free_at = max(courier.expected_free_at, when)
    refresh(platform, courier)


@inlined
def pay_for(platform: Platform, courier: Record, order: Record) -> float:
    """What an offer promises, tip aside."""
    rules = platform.rules
    if rules.pay_per_metre == 0:
        return rules.pay_per_order
    metres = travel_metres(platform, courier, order.restaurant, order.customer)
    return rules.pay_per_order + rules.pay_per_metre * metres


@compiled
def _declines(platform: Platform, truth: Truth, courier: Record, slot: int, when: int) -> bool:
    rules, hidden, order = platform.rules, truth.hidden, platform.orders[slot]
    time = travel_time(platform, courier, courier.place, order.restaurant, when)
    time += travel_time(platform, courier, order.restaurant, order.customer, when + time)
    time += rules.pick_up_service + order.expected_hand_over + 1
    effort = math.log(time / max(pay_for(platform, courier, order) + order.tip, _LEAST_PAY))
    hidden.usual_effort += (effort - hidden.usual_effort) / min(platform.tally.offers + 1, _MEMORY)
    log_odds = hidden.decline_level + _ELASTICITY * (effort - hidden.usual_effort)
    chance, rate = 1 / (1 + math.exp(-log_odds)), hidden.decline_rate
    hidden.decline_level += (rate - chance) / (_MEMORY * rate * (1 - rate))
    # One draw for each order and person, so that every dispatcher meets the same answers.
    draw = stream(stream(hidden.seed, order.number), courier.person) >> np.uint64(11)
    return draw < chance * 2.0**53
