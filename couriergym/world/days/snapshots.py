"""A small copy of a platform: its couriers at work, and its open and latest orders."""

import numpy as np

from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.days.plans import Instruction, PlanBatch, clear, instruct, plan_at, propose
from couriergym.world.days.records import RECENT_ORDERS, Stage
from couriergym.world.days.state import Platform, Platforms, Room, make_platforms, platform_at
from couriergym.world.days.ticks import keep_open


def copy_platform(platforms: Platforms, index: int) -> Platforms:
    """A batch of one, on which any compiled dispatcher plans as on the original.

    Couriers are numbered as on the roster. Each order has two places, and then so has each courier.
    """
    clock, rules = platforms.clocks[index], platforms.rules[index]
    first = max(0, min(clock["first_live"], clock["num_orders"] - RECENT_ORDERS))
    orders, shifts = int(clock["num_orders"] - first), int(clock["num_on_roster"])
    layers = rules["num_vehicles"] if rules["kind"] == CityKind.ROADS else 1
    room = Room(orders, shifts, orders + shifts)
    copy = make_platforms(1, room, platforms.streets, layers, platforms.street_scratch)
    bind(_copy, platforms, index, copy, np.zeros(platforms.kitchens.shape[1], np.int32))()
    return copy


def room_of(platforms: Platforms) -> Room:
    return Room(platforms.orders.shape[1], platforms.couriers.shape[1], platforms.kitchens.shape[1])


@kernel
def _copy(platforms: Platforms, index: int, copies: Platforms, kitchen_of: Array) -> None:
    source, copy = platform_at(platforms, index), platform_at(copies, 0)
    copies.rules[0], copies.clocks[0], copies.tallies[0] = source.rules, source.clock, source.tally
    count, rules, clock = len(copy.orders), copy.rules, copy.clock
    first, kitchens = clock.num_orders - count, 0
    if rules.kind == CityKind.ROADS:
        rules.places_per_vehicle = len(copy.places) // rules.num_vehicles
    rules.first_place = rules.vehicle * rules.places_per_vehicle
    clock.num_orders, clock.first_live = count, clock.first_live - first
    clock.first_open = clock.last_open = NONE
    for slot in range(count):
        copy.orders[slot] = source.orders[first + slot]
        order = copy.orders[slot]
        order.restaurant = _copy_place(source, copy, order.restaurant, 2 * slot)
        order.customer = _copy_place(source, copy, order.customer, 2 * slot + 1)
        if kitchen_of[order.kitchen] == 0:  # it counts from 1
            copy.kitchens[kitchens] = source.kitchens[order.kitchen]
            copy.kitchens[kitchens].place = order.restaurant
            copy.kitchens[kitchens].last_open = NONE
            kitchens += 1
            kitchen_of[order.kitchen] = kitchens
        order.kitchen = kitchen_of[order.kitchen] - 1
        is_held = Stage.WAITING < order.stage < Stage.DELIVERED
        order.courier = source.couriers[order.courier].position if is_held else NONE
        if order.stage < Stage.ON_BOARD:
            keep_open(copy, slot)
    for position in range(clock.num_on_roster):
        copy.couriers[position], copy.roster[position] = (
            source.couriers[source.roster[position]],
            position,
        )
        courier, place = copy.couriers[position], 2 * (count + position)
        courier.first_place = courier.vehicle * rules.places_per_vehicle
        courier.place = _copy_place(source, copy, courier.place, place)
        courier.end_place = _copy_place(source, copy, courier.end_place, place + 1)
        courier.order -= first if courier.order != NONE else 0
        for at in range(courier.num_stops):
            courier.stops[at] -= 2 * first


@inlined
def _copy_place(source: Platform, copy: Platform, old: int, new: int) -> int:
    for layer in range(copy.rules.num_vehicles if copy.rules.kind == CityKind.ROADS else 1):
        place = source.places[layer * source.rules.places_per_vehicle + old]
        copy.places[layer * copy.rules.places_per_vehicle + new] = place
    return new


@kernel
def carry_back(copies: Platforms, made: PlanBatch, plans: PlanBatch, index: int) -> None:
    """Write a plan that was made on a copy as the plan of the world that was copied."""
    copy, source, plan = platform_at(copies, 0), plan_at(made, 0), plan_at(plans, index)
    clear(plan)
    for number in range(source.header.num_routes):
        route = source.routes[number]
        for at in range(route.num_stops):
            copy.route[at] = 2 * copy.orders[route.stops[at] >> 1].number + (route.stops[at] & 1)
        propose(plan, copy.couriers[route.courier].number, copy.route, route.num_stops)
    for number in range(source.header.num_instructions):
        given = source.instructions[number]
        if given.kind == Instruction.MOVE:
            courier, kitchen = copy.couriers[given.subject], copy.kitchens[given.kitchen]
            instruct(plan, given.kind, courier.number, kitchen.row)
        else:
            instruct(plan, given.kind, copy.orders[given.subject].number, NONE)
