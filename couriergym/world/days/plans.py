"""A plan as arrays: new queues for some couriers, and instructions. Writing one changes nothing."""

from enum import IntEnum
from typing import NamedTuple

import numba
import numpy as np

from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.insertions import best_insertion, write_insertion
from couriergym.world.days.records import MAX_STOPS
from couriergym.world.days.routes import count_late, strike_order, walk
from couriergym.world.days.state import Platform, Room


class Instruction(IntEnum):
    REFUSE = 0  # an order
    OFFER = 1  # an order to its courier now, and not when it would set off
    MOVE = 2  # an idle courier, to a restaurant


HEADER = record(
    num_routes=np.int32,
    num_instructions=np.int32,
    # What the validator found:
    broken_rule=np.int32,
    courier=np.int32,
    order=np.int32,
)
ROUTE = record(courier=np.int32, num_stops=np.int32, stops=(np.int32, MAX_STOPS))
INSTRUCTION = record(kind=np.int32, subject=np.int32, kitchen=np.int32)


class PlanBatch(NamedTuple):
    headers: Array  # HEADER[worlds]
    routes: Array  # ROUTE[worlds, shifts]
    instructions: Array  # INSTRUCTION[worlds, ...]
    # Where to look in `routes`. An entry counts only if the route agrees, so none is ever cleared.
    route_of_courier: Array  # int32[worlds, shifts]
    route_of_order: Array  # int32[worlds, orders]; the validator fills it


class PlanArrays(NamedTuple):
    """One world's plan."""

    header: Record
    routes: Array
    instructions: Array
    route_of_courier: Array
    route_of_order: Array


def make_plans(count: int, room: Room) -> PlanBatch:
    return PlanBatch(
        np.zeros(count, HEADER),
        np.zeros((count, room.shifts), ROUTE),
        np.zeros((count, 2 * room.orders + room.shifts), INSTRUCTION),
        np.zeros((count, room.shifts), np.int32),
        np.zeros((count, room.orders), np.int32),
    )


@numba.njit(inline="always")  # as for `platform_at`
def plan_at(batch: PlanBatch, index: int) -> PlanArrays:
    return PlanArrays(
        batch.headers[index],
        batch.routes[index],
        batch.instructions[index],
        batch.route_of_courier[index],
        batch.route_of_order[index],
    )


@inlined
def clear(plan: PlanArrays) -> None:
    plan.header.num_routes = plan.header.num_instructions = 0


@inlined
def find_route(plan: PlanArrays, index: int) -> int:
    """The number of a courier's route, or NONE if the plan leaves its queue alone."""
    number = plan.route_of_courier[index]
    is_there = number < plan.header.num_routes and plan.routes[number].courier == index
    return number if is_there else NONE


@inlined
def propose(plan: PlanArrays, index: int, stops: Array, count: int) -> int:
    """Give a courier this queue. Returns the route's number."""
    number = find_route(plan, index)
    if number == NONE:
        number = plan.route_of_courier[index] = plan.header.num_routes
        plan.header.num_routes += 1
    route = plan.routes[number]
    route.courier, route.num_stops = index, count
    for position in range(count):
        route.stops[position] = stops[position]
    return number


@inlined
def propose_if_new(platform: Platform, plan: PlanArrays, index: int, queue: Record) -> None:
    courier = platform.couriers[index]
    is_new = queue.num_stops != courier.num_stops
    for position in range(queue.num_stops):
        is_new |= queue.stops[position] != courier.stops[position]
    if is_new:
        propose(plan, index, queue.stops, queue.num_stops)


@inlined
def open_route(platform: Platform, plan: PlanArrays, index: int) -> int:
    """The number of a courier's route, which starts as a copy of its queue."""
    number, courier = find_route(plan, index), platform.couriers[index]
    return propose(plan, index, courier.stops, courier.num_stops) if number == NONE else number


@inlined
def insert_at(
    platform: Platform, plan: PlanArrays, index: int, slot: int, pick_up: int, drop_off: int
) -> None:
    route = plan.routes[open_route(platform, plan, index)]
    route.num_stops = write_insertion(route.stops, route, slot, pick_up, drop_off)


@compiled
def insert_cheapest(platform: Platform, plan: PlanArrays, index: int, slot: int) -> bool:
    """Put an order where it adds the least wait to a courier's route, if it fits anywhere."""
    route = plan.routes[open_route(platform, plan, index)]
    best = best_insertion(platform, platform.couriers[index], route, slot)
    if best.pick_up != NONE:
        insert_at(platform, plan, index, slot, best.pick_up, best.drop_off)
    return best.pick_up != NONE


@inlined
def take_back(platform: Platform, plan: PlanArrays, slot: int) -> None:
    """Take an assigned order out of its courier's route."""
    strike_order(plan.routes[open_route(platform, plan, platform.orders[slot].courier)], slot)


@compiled
def late_stops(platform: Platform, courier: Record, route: Record) -> int:
    return count_late(walk(platform, courier, route.stops, route.num_stops, platform.visits))


@inlined
def instruct(plan: PlanArrays, kind: int, subject: int, kitchen: int) -> None:
    instruction = plan.instructions[plan.header.num_instructions]
    instruction.kind, instruction.subject, instruction.kitchen = kind, subject, kitchen
    plan.header.num_instructions += 1
