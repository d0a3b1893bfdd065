"""What a courier sees of its fleet. Counts are per courier, to mean the same at any fleet size."""

import numpy as np

from couriergym.envs.courier.observation_context import CAP, CAPPED, SHARE, ZONE, Sight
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
_ZONES = {
    f"{name}_{side}": bounds
    for side in _NEARBY
    for name, bounds in {"demand": SHARE, "idle": SHARE, "waiting": CAPPED}.items()
}
_QUEUE = {
    f"queue_{rank}_{name}": bounds
    for rank in range(_QUEUE_SEEN)
    for name, bounds in [
        ("waiting", SHARE),
        ("time", CAPPED),
        ("customer_time_to_restaurants", CAPPED),
    ]
}
_COLLEAGUES = {
    f"next_free_{rank}_{name}": bounds
    for rank in range(_COLLEAGUES_SEEN)
    for name, bounds in {"busy": SHARE, "time": CAPPED, "time_to_offer": CAPPED}.items()
}
FLEET_COLUMNS = _TOTALS | _OFFER | _ZONES | _QUEUE | _COLLEAGUES
_AT_OFFER, _AT_ZONES, _AT_QUEUE, _AT_COLLEAGUES, _NUM_COLUMNS = np.cumsum(
    [len(group) for group in (_TOTALS, _OFFER, _ZONES, _QUEUE, _COLLEAGUES)]
).tolist()


def make_zones(xy: Array, restaurants: Array) -> tuple[Array, Array]:
    """Each place's zone, from its position between 0 and 1, and the zones."""
    column, row = 1 + np.minimum(xy * _ZONES_ACROSS, _ZONES_ACROSS - 1).astype(int).T
    zones, zone_of = np.zeros(_ZONE_ROW**2, ZONE), row * _ZONE_ROW + column
    zones["demand"] = np.bincount(zone_of, restaurants, len(zones))
    return zone_of, zones


@inlined
def see_fleet(world: World, sight: Sight, observations: Array) -> None:
    idle, waiting = _count_by_zone(world, sight)
    busy, share = _list_next_free(world), 1 / len(world.couriers)
    for index in range(len(world.couriers)):
        courier, row = world.couriers[index], observations[index, -_NUM_COLUMNS:]
        for column in range(_NUM_COLUMNS):
            row[column] = 0.0
        is_idle = int(courier.status == CourierStatus.IDLE)
        row[0], row[1] = (idle - is_idle) * share, min(waiting * share, CAP)
        if courier.status == CourierStatus.OFFERED:
            _see_offer(world, sight, world.orders[courier.order], row)
        for side in range(len(_NEARBY_STEPS)):
            zone = sight.zones[sight.spots[courier.place].zone + _NEARBY_STEPS[side]]
            row[_AT_ZONES + 3 * side] = zone.demand
            row[_AT_ZONES + 3 * side + 1] = (zone.idle - is_idle * (side == 0)) * share
            row[_AT_ZONES + 3 * side + 2] = min(zone.waiting * share, CAP)
        _see_queue(world, sight, index, min(waiting, _QUEUE_SEARCHED), row)
        _see_next_free(world, sight, index, busy, row)


@inlined
def _see_offer(world: World, sight: Sight, order: Record, row: Array) -> None:
    age = world.clock.now - order.placed_at
    row[_AT_OFFER] = min((age + 1) / (world.rules.patience + 1), 1.0)
    row[_AT_OFFER + 1] = min(order.rejections / 4, 1.0)
    row[_AT_OFFER + 2] = order.runner_up != NONE
    row[_AT_OFFER + 3] = min(max(order.runner_up, 0) * sight.per_unit, CAP)


@inlined
def _idle_place(world: World, courier: Record) -> int:
    has_accepted = courier.status >= CourierStatus.FETCHING
    return world.orders[courier.order].customer if has_accepted else courier.place


@inlined
def _see_queue(world: World, sight: Sight, index: int, listed: int, row: Array) -> None:
    """The oldest orders that this courier could be offered next, from where it will be idle."""
    origin, at = _idle_place(world, world.couriers[index]), _AT_QUEUE
    oldest_kept = world.clock.next_tick - world.rules.patience
    for position in range(listed):
        slot = world.scratch[position].order
        order = world.orders[slot]
        if order.placed_at >= oldest_kept and not has_rejected(world, index, slot):
            time = travel_time(world.network, origin, order.restaurant) + order.trip
            row[at], row[at + 1] = 1.0, min(time * sight.per_unit, CAP)
            row[at + 2] = sight.spots[order.customer].time_to_restaurants
            at += 3
            if at == _AT_COLLEAGUES:
                break


@inlined
def _see_next_free(world: World, sight: Sight, index: int, listed: int, row: Array) -> None:
    """The busy colleagues who will finish first: a rejected order is likely to go to them."""
    courier, at = world.couriers[index], _AT_COLLEAGUES
    for position in range(listed):
        entry = world.scratch[position]
        if entry.courier != index and at < _NUM_COLUMNS:
            row[at], row[at + 1] = 1.0, min(entry.time * sight.per_unit, CAP)
            if courier.status == CourierStatus.OFFERED:
                origin = _idle_place(world, world.couriers[entry.courier])
                ride = travel_time(world.network, origin, courier.target)
                row[at + 2] = min(ride * sight.per_unit, CAP)
            at += 3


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
def _count_by_zone(world: World, sight: Sight) -> tuple[int, int]:
    """Also lists the waiting orders in the scratch, and returns the idle and waiting totals."""
    zones, idle, waiting = sight.zones, 0, 0
    for index in range(len(zones)):
        zones[index].idle = zones[index].waiting = 0
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        if courier.status == CourierStatus.IDLE:
            zones[sight.spots[courier.place].zone].idle += 1
            idle += 1
    slot = world.clock.first_open
    while slot != NONE:
        order = world.orders[slot]
        if order.status == OrderStatus.WAITING:
            zones[sight.spots[order.restaurant].zone].waiting += 1
            world.scratch[waiting].order = slot
            waiting += 1
        slot = order.next
    return idle, waiting
