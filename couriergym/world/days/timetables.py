"""Every courier's stops once a plan is committed, with when each is expected."""

import numpy as np

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, record
from couriergym.world.days.plans import Instruction, PlanBatch, find_route, plan_at
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import after, walk
from couriergym.world.days.state import Platform, Platforms, platform_at
from couriergym.world.days.travel import travel_time

# The `stop` of a move is NONE.
ENTRY = record(
    courier=np.int32, stop=np.int32, kitchen=np.int32, place=np.uint32, expected_at=np.int64
)


def timetable(platforms: Platforms, plans: PlanBatch) -> Array:
    """For a snapshot's platform and a feasible plan: by courier, with stops under way first."""
    entries = np.zeros(2 * platforms.orders.shape[1] + platforms.couriers.shape[1], ENTRY)
    entries = entries[: bind(_fill, platforms, plans, entries)()]
    return entries[np.argsort(entries["courier"], kind="stable")]


@kernel
def _fill(platforms: Platforms, plans: PlanBatch, entries: Array) -> int:
    platform, plan, size = platform_at(platforms, 0), plan_at(plans, 0), 0
    for index in range(platform.clock.num_on_roster):
        courier, number = platform.couriers[index], find_route(plan, index)
        stops, count = courier.stops, courier.num_stops
        if number != NONE:
            stops, count = plan.routes[number].stops, plan.routes[number].num_stops
        if courier.status == CourierStatus.CARRYING:
            _write(platform, entries[size], index, 2 * courier.order + 1, courier.expected_free_at)
            size += 1
        for position in range(count):
            if platform.orders[stops[position] >> 1].stage == Stage.FETCHING:
                _write(
                    platform, entries[size], index, stops[position] - 1, courier.expected_free_at
                )
                size += 1
        visits = platform.visits
        walk(platform, courier, stops, count, visits)
        for position in range(count, 0, -1):
            visit = visits[position]
            if position < count and NONE != visit.kitchen == visits[position + 1].kitchen:
                visit.leaves_at = visits[position + 1].leaves_at  # a bundle leaves together
            _write(
                platform, entries[size + position - 1], index, stops[position - 1], visit.leaves_at
            )
        size += count
    for number in range(plan.header.num_instructions):
        given, now = plan.instructions[number], platform.clock.now
        if given.kind == Instruction.MOVE:
            courier, place = (
                platform.couriers[given.subject],
                platform.kitchens[given.kitchen].place,
            )
            entry = entries[size]
            entry.courier, entry.stop, entry.kitchen = given.subject, NONE, given.kitchen
            entry.place = place
            entry.expected_at = now + travel_time(platform, courier, courier.place, place, now)
            size += 1
    return size


@inlined
def _write(platform: Platform, entry: Record, index: int, stop: int, leaves_at: int) -> None:
    order = platform.orders[stop >> 1]
    service = order.expected_hand_over if stop & 1 else platform.rules.pick_up_service
    entry.courier, entry.stop, entry.kitchen = index, stop, order.kitchen
    entry.place = order.customer if stop & 1 else order.restaurant
    entry.expected_at = leaves_at - after(0, service)
