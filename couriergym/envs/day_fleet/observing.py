"""What a courier's app shows it when it has something to decide.

Orders that the dispatcher has pencilled in, but not offered, are no part of it.
"""

import math

from couriergym.envs.column_positions import column_positions
from couriergym.envs.day_fleet.heat_map import cell_of, idle_near, orders_near
from couriergym.envs.day_fleet.places import (
    BUSIEST,
    HOT_SPOT,
    NEXT_SOONEST,
    SOONEST,
    find_cooking,
    find_hot_spot,
)
from couriergym.envs.day_fleet.state import NUM_PLACES, Fleet
from couriergym.world.actions import FIRST_MOVE, Action
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined
from couriergym.world.days.offers import pay_for
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import leave_stop
from couriergym.world.days.state import Platform
from couriergym.world.days.travel import straight_metres, travel_metres, travel_time

CAP = 12.0
MINUTES, METRES = 10.0, 3000.0
_FLAG, _AMOUNT, _SIGNED = (0.0, 1.0), (0.0, CAP), (-CAP, CAP)
OWN_COLUMNS = {
    "has_offer": _FLAG,
    "is_idle": _FLAG,
    "time_of_day": _FLAG,
    "shift_left": _SIGNED,
    "since_last_choice": _AMOUNT,
    "orders_held": _AMOUNT,
    "busy_for": _AMOUNT,
    "pay_due": _AMOUNT,
    "orders_nearby": _AMOUNT,
    "idle_nearby": _AMOUNT,
    "distance_to_busiest": _AMOUNT,
    "orders_per_courier": _AMOUNT,
    "idle_share": _FLAG,
    "order_here": _FLAG,
    "ready_here_in": _AMOUNT,
    # The offer:
    "pay": _AMOUNT,
    "tip": _AMOUNT,
    "riding_cost": _AMOUNT,
    "pick_up_distance": _AMOUNT,
    "trip_distance": _AMOUNT,
    "ride_time": _AMOUNT,
    "food_wait": _AMOUNT,
    "job_time": _SIGNED,
    "until_promised": _SIGNED,
    "orders_near_customer": _AMOUNT,
    "idle_near_customer": _AMOUNT,
    "customer_to_busiest": _AMOUNT,
}
PLACE_COLUMNS = {
    "available": _FLAG,
    "ride_time": _AMOUNT,
    "orders": _AMOUNT,
    "idle": _AMOUNT,
    "food_wait": _AMOUNT,
}
COLUMNS = OWN_COLUMNS | {
    f"place_{number}_{name}": bounds
    for number in range(NUM_PLACES)
    for name, bounds in PLACE_COLUMNS.items()
}
_AT, _EACH = column_positions(OWN_COLUMNS), column_positions(PLACE_COLUMNS)


@inlined
def show_nothing(row: Array, mask: Array) -> None:
    for column in range(len(row)):
        row[column] = 0.0
    for action in range(len(mask)):
        mask[action] = action == Action.STAY


@inlined
def observe(platform: Platform, fleet: Fleet, courier: Record, when: int) -> None:
    """Fill a blank row. Times are in tens of minutes, lengths in 3 km, and money in usual pays."""
    rules, number = platform.rules, fleet.seats[courier.number].agent
    agent, row, mask = fleet.agents[number], fleet.observations[number], fleet.masks[number]
    tens, here = 1 / (rules.units_per_minute * MINUTES), cell_of(platform, courier.place)
    row[_AT.time_of_day] = (when + rules.time_of_day) / rules.units_per_minute % 1440 / 1440
    row[_AT.shift_left] = (courier.off_at - when) * tens / 6
    row[_AT.since_last_choice] = (when - max(agent.active_at, courier.on_at)) * tens
    row[_AT.orders_nearby] = math.log1p(orders_near(fleet, here))
    row[_AT.distance_to_busiest] = _to_busiest(platform, fleet, courier.place)
    row[_AT.orders_per_courier] = fleet.world.orders_per_courier
    row[_AT.idle_share] = fleet.world.idle_share
    colleagues = idle_near(fleet, here) - (agent.order == NONE)  # it was counted itself
    row[_AT.idle_nearby] = math.log1p(max(0.0, colleagues))
    if agent.order == NONE:
        row[_AT.is_idle] = 1.0
        _show_places(platform, fleet, courier, here, tens)
    else:
        row[_AT.has_offer] = 1.0
        mask[Action.STAY.value], mask[Action.ACCEPT.value], mask[Action.REJECT.value] = 0, 1, 1
        _show_offer(platform, fleet, courier, agent.order, when, row, tens)
    for column in range(len(row)):
        row[column] = max(-CAP, min(row[column], CAP))


@inlined
def _to_busiest(platform: Platform, fleet: Fleet, place: int) -> float:
    if fleet.world.busiest == NONE:
        return 0.0
    kitchen = platform.kitchens[fleet.cells[fleet.world.busiest].kitchen]
    start, end = platform.places[place], platform.places[kitchen.place]
    return straight_metres(start.x - end.x, start.y - end.y) / METRES


@inlined
def _show_places(platform: Platform, fleet: Fleet, courier: Record, here: int, tens: float) -> None:
    number, now, busiest = (
        fleet.seats[courier.number].agent,
        platform.clock.now,
        fleet.world.busiest,
    )
    kitchens, row, mask = (
        fleet.agents[number].places,
        fleet.observations[number],
        fleet.masks[number],
    )
    at_hand, first, second = find_cooking(platform, fleet, courier, here)
    if at_hand != NONE:
        row[_AT.order_here] = 1.0
        row[_AT.ready_here_in] = (platform.orders[at_hand].expected_ready_at - now) * tens
    kitchens[SOONEST] = NONE if first == NONE else platform.orders[first].kitchen
    kitchens[NEXT_SOONEST] = NONE if second == NONE else platform.orders[second].kitchen
    kitchens[HOT_SPOT] = find_hot_spot(fleet, here)
    kitchens[BUSIEST] = NONE if busiest == NONE else fleet.cells[busiest].kitchen
    for rank in range(NUM_PLACES if platform.clock.moves_left > 0 else 0):
        if kitchens[rank] == NONE:
            continue
        place, at = platform.kitchens[kitchens[rank]].place, len(_AT) + rank * len(_EACH)
        ride = travel_time(platform, courier, courier.place, place, now)
        if ride > 0 and now + ride < courier.off_at:
            cell, mask[FIRST_MOVE + rank] = cell_of(platform, place), 1
            row[at + _EACH.available], row[at + _EACH.ride_time] = 1.0, ride * tens
            row[at + _EACH.orders] = math.log1p(orders_near(fleet, cell))
            row[at + _EACH.idle] = math.log1p(idle_near(fleet, cell))
            if rank <= NEXT_SOONEST:
                ready_at = platform.orders[first if rank == SOONEST else second].expected_ready_at
                row[at + _EACH.food_wait] = max(0, ready_at - now - ride) * tens


@inlined
def _show_offer(
    platform: Platform, fleet: Fleet, courier: Record, slot: int, when: int, row: Array, tens: float
) -> None:
    order, usual_pay = platform.orders[slot], fleet.world.usual_pay
    for position in range(courier.num_stops):
        held = platform.orders[courier.stops[position] >> 1]
        if courier.stops[position] & 1 and held.stage >= Stage.ACCEPTED:
            row[_AT.orders_held] += 1
            row[_AT.pay_due] += (pay_for(platform, courier, held) + held.tip) / usual_pay
    free_at, _, _, _ = _go_through_queue(platform, courier, NONE, when)
    end_at, origin, leaves_at, wait = _go_through_queue(platform, courier, slot, when)
    fetching = travel_metres(platform, courier, origin, order.restaurant)
    trip = travel_metres(platform, courier, order.restaurant, order.customer)
    cost = fleet.seats[courier.number].cost_per_metre * (fetching + trip)
    there = cell_of(platform, order.customer)
    row[_AT.busy_for], row[_AT.job_time] = (free_at - when) * tens, (end_at - free_at) * tens
    row[_AT.pay] = pay_for(platform, courier, order) / usual_pay
    row[_AT.tip], row[_AT.riding_cost] = order.tip / usual_pay, cost / usual_pay
    row[_AT.pick_up_distance], row[_AT.trip_distance] = fetching / METRES, trip / METRES
    row[_AT.ride_time] = travel_time(platform, courier, origin, order.restaurant, leaves_at) * tens
    row[_AT.food_wait], row[_AT.until_promised] = wait * tens, (order.promised_at - when) * tens
    row[_AT.orders_near_customer] = math.log1p(orders_near(fleet, there))
    row[_AT.idle_near_customer] = math.log1p(idle_near(fleet, there))
    row[_AT.customer_to_busiest] = _to_busiest(platform, fleet, order.customer)


@compiled
def _go_through_queue(
    platform: Platform, courier: Record, slot: int, when: int
) -> tuple[int, int, int, int]:
    """When the accepted orders and this one would be done; and for this one's pick-up, the place
    and time of setting off, and the wait for its food."""
    time, place, kitchen = max(courier.expected_free_at, when), int(courier.place), NONE
    origin, leaves_at, food_wait = place, time, 0
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        order = platform.orders[stop >> 1]
        if order.stage >= Stage.ACCEPTED or stop >> 1 == slot:
            left_at, wait = leave_stop(platform, courier, stop, time, place, kitchen)
            if stop == 2 * slot:
                origin, leaves_at, food_wait = place, time, wait
            time, place = left_at, int(order.customer if stop & 1 else order.restaurant)
            kitchen = NONE if stop & 1 else order.kitchen
    return time, origin, leaves_at, food_wait
