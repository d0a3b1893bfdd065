"""What a courier sees of its fleet. Counts are per courier, to mean the same at any fleet size."""

import numpy as np

from couriergym.envs.column_positions import column_positions
from couriergym.envs.courier.observation_context import CAP, CAPPED, SHARE, ZONE, ObservationContext
from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import Array, Record, inlined
from couriergym.world.stepwise.state import World
from couriergym.world.stepwise.transitions import has_rejected

_ZONES_ACROSS = 5
_ZONE_ROW = _ZONES_ACROSS + 2  # an empty border gives every zone four neighbours
_NEARBY = {"here": 0, "north": _ZONE_ROW, "south": -_ZONE_ROW, "west": -1, "east": 1}
_NEARBY_STEPS = tuple(_NEARBY.values())
_QUEUE_SEEN, _QUEUE_SEARCHED, _COLLEAGUES_SEEN = 3, 8, 2

_TOTALS = {"idle_colleagues": SHARE, "waiting_orders": CAPPED}
_OFFER = {
    "offer_age": SHARE,
    "offer_rejections": SHARE,
    "offer_has_colleague": SHARE,
    "offer_colleague_time": CAPPED,
}
_ZONE_COLUMNS = {"demand": SHARE, "idle": SHARE, "waiting": CAPPED}
_QUEUED_COLUMNS = {"waiting": SHARE, "time": CAPPED, "customer_time_to_restaurants": CAPPED}
_COLLEAGUE_COLUMNS = {"busy": SHARE, "time": CAPPED, "time_to_offer": CAPPED}
FLEET_COLUMNS = (
    _TOTALS
    | _OFFER
    | {f"{name}_{side}": bounds for side in _NEARBY for name, bounds in _ZONE_COLUMNS.items()}
    | {
        f"queue_{rank}_{name}": bounds
        for rank in range(_QUEUE_SEEN)
        for name, bounds in _QUEUED_COLUMNS.items()
    }
    | {
        f"next_free_{rank}_{name}": bounds
        for rank in range(_COLLEAGUES_SEEN)
        for name, bounds in _COLLEAGUE_COLUMNS.items()
    }
)
_AT = column_positions(FLEET_COLUMNS)
# Within the columns of one zone, queued order or colleague:
_ZONE, _QUEUED, _COLLEAGUE = map(
    column_positions, (_ZONE_COLUMNS, _QUEUED_COLUMNS, _COLLEAGUE_COLUMNS)
)


def make_zones(xy: Array, restaurants: Array) -> tuple[Array, Array]:
    """Each place's zone, from its position between 0 and 1, and the zones."""
    column, row = 1 + np.minimum(xy * _ZONES_ACROSS, _ZONES_ACROSS - 1).astype(int).T
    zones, zone_of = np.zeros(_ZONE_ROW**2, ZONE), row * _ZONE_ROW + column
    zones["demand"] = np.bincount(zone_of, restaurants, len(zones))
    return zone_of, zones


@inlined
def observe_fleet(world: World, context: ObservationContext, observations: Array) -> None:
    idle, waiting = _count_by_zone(world, context)
    busy, share = _list_next_free(world), 1 / len(world.couriers)
    for index in range(len(world.couriers)):
        courier, row = world.couriers[index], observations[index, -len(_AT) :]
        for column in range(len(_AT)):
            row[column] = 0.0
        is_idle = int(courier.status == CourierStatus.IDLE)
        row[_AT.idle_colleagues] = (idle - is_idle) * share
        row[_AT.waiting_orders] = min(waiting * share, CAP)
        if courier.status == CourierStatus.OFFERED:
            _observe_offer(world, context, world.orders[courier.order], row)
        for side in range(len(_NEARBY_STEPS)):
            zone = context.zones[context.places[courier.place].zone + _NEARBY_STEPS[side]]
            at = _AT.demand_here + side * len(_ZONE)
            row[at + _ZONE.demand] = zone.demand
            row[at + _ZONE.idle] = (zone.idle - is_idle * (side == 0)) * share
            row[at + _ZONE.waiting] = min(zone.waiting * share, CAP)
        _observe_queue(world, context, index, min(waiting, _QUEUE_SEARCHED), row)
        _observe_next_free(world, context, index, busy, row)


@inlined
def _observe_offer(world: World, context: ObservationContext, order: Record, row: Array) -> None:
    age = world.clock.now - order.placed_at
    row[_AT.offer_age] = min((age + 1) / (world.rules.patience + 1), 1.0)
    row[_AT.offer_rejections] = min(order.rejections / 4, 1.0)
    row[_AT.offer_has_colleague] = order.runner_up != NONE
    row[_AT.offer_colleague_time] = min(max(order.runner_up, 0) * context.per_unit, CAP)


@inlined
def _idle_place(world: World, courier: Record) -> int:
    has_accepted = courier.status >= CourierStatus.FETCHING
    return world.orders[courier.order].customer if has_accepted else courier.place


@inlined
def _observe_queue(
    world: World, context: ObservationContext, index: int, listed: int, row: Array
) -> None:
    """The oldest orders that this courier could be offered next, from where it will be idle."""
    origin, seen = _idle_place(world, world.couriers[index]), 0
    oldest_kept = world.clock.next_tick - world.rules.patience
    for position in range(listed):
        slot = world.scratch[position].order
        order = world.orders[slot]
        if order.placed_at >= oldest_kept and not has_rejected(world, index, slot):
            time = travel_time(world.network, origin, order.restaurant) + order.trip
            at, customer = _AT.queue_0_waiting + seen * len(_QUEUED), context.places[order.customer]
            row[at + _QUEUED.waiting] = 1.0
            row[at + _QUEUED.time] = min(time * context.per_unit, CAP)
            row[at + _QUEUED.customer_time_to_restaurants] = customer.time_to_restaurants
            seen += 1
            if seen == _QUEUE_SEEN:
                break


@inlined
def _observe_next_free(
    world: World, context: ObservationContext, index: int, listed: int, row: Array
) -> None:
    """The busy colleagues who will finish first: a rejected order is likely to go to them."""
    courier, seen = world.couriers[index], 0
    for position in range(listed):
        entry = world.scratch[position]
        if entry.courier != index and seen < _COLLEAGUES_SEEN:
            at = _AT.next_free_0_busy + seen * len(_COLLEAGUE)
            row[at + _COLLEAGUE.busy] = 1.0
            row[at + _COLLEAGUE.time] = min(entry.time * context.per_unit, CAP)
            if courier.status == CourierStatus.OFFERED:
                origin = _idle_place(world, world.couriers[entry.courier])
                ride = travel_time(world.network, origin, courier.target)
                row[at + _COLLEAGUE.time_to_offer] = min(ride * context.per_unit, CAP)
            seen += 1


@inlined
def _list_next_free(world: World) -> int:
    """Lists in the scratch the few busy couriers who finish first, and returns how many."""
    listed, count = world.scratch, 0
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        if courier.status < CourierStatus.FETCHING:
            continue
        time = courier.free_at - world.clock.now + world.rules.tick
        time += travel_time(world.network, courier.place, courier.target)
        if courier.status == CourierStatus.FETCHING:
            time += world.rules.tick + world.orders[courier.order].trip
        rank = count
        while rank > 0 and time < listed[rank - 1].time:
            listed[rank].courier, listed[rank].time = (
                listed[rank - 1].courier,
                listed[rank - 1].time,
            )
            rank -= 1
        listed[rank].courier, listed[rank].time = index, time
        count = min(count + 1, _COLLEAGUES_SEEN + 1)
    return count


@inlined
def _count_by_zone(world: World, context: ObservationContext) -> tuple[int, int]:
    """Also lists the waiting orders in the scratch, and returns the idle and waiting totals."""
    zones, idle, waiting = context.zones, 0, 0
    for index in range(len(zones)):
        zones[index].idle = zones[index].waiting = 0
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        if courier.status == CourierStatus.IDLE:
            zones[context.places[courier.place].zone].idle += 1
            idle += 1
    slot = world.clock.first_open
    while slot != NONE:
        order = world.orders[slot]
        if order.status == OrderStatus.WAITING:
            zones[context.places[order.restaurant].zone].waiting += 1
            world.scratch[waiting].order = slot
            waiting += 1
        slot = order.next
    return idle, waiting
