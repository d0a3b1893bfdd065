"""The one check that every dispatcher's plan passes, and the commit that follows it."""

import math
from enum import IntEnum

from couriergym.world.city import NONE
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.driving import reposition
from couriergym.world.days.endings import lose
from couriergym.world.days.offers import make_offer
from couriergym.world.days.plans import Instruction, PlanArrays, clear, find_route
from couriergym.world.days.queues import set_route
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import count_late, find, has_declined, stands_still, walk
from couriergym.world.days.state import Platform, Truth


class PlanRule(IntEnum):
    """What a plan may break. `RULE_TEXTS` explains each."""

    NONE = 0
    STOPS = 1
    ONE_COURIER = 2
    BOUND = 3
    DECLINED = 4
    CAPACITY = 5
    ONE_RESTAURANT = 6
    SHIFT_END = 7
    DEADLINE = 8
    TIME_ON_BOARD = 9
    REFUSED_IN_QUEUE = 10
    OFFERED_TO_NOBODY = 11
    NOT_IDLE = 12
    NO_MOVES_LEFT = 13
    QUEUE_LENGTH = 14


RULE_TEXTS = {
    PlanRule.STOPS: "an order needs one pick-up and then one drop-off, or only the drop-off once "
    "its courier has set off for it",
    PlanRule.ONE_COURIER: "an order can be in only one queue",
    PlanRule.BOUND: "an order stays with the courier who accepted it",
    PlanRule.DECLINED: "an order is not offered again to a courier who declined it",
    PlanRule.CAPACITY: "the load would pass the courier's capacity",
    PlanRule.ONE_RESTAURANT: "with one_restaurant_bundles, only an empty courier starts a pick-up",
    PlanRule.SHIFT_END: "the pick-up would come after the end of the shift",
    PlanRule.DEADLINE: "the delivery would come after max_click_to_door",
    PlanRule.TIME_ON_BOARD: "the food would be on board for longer than max_time_on_board",
    PlanRule.REFUSED_IN_QUEUE: "a refused order must be in nobody's queue",
    PlanRule.OFFERED_TO_NOBODY: "an offered order must be in a queue",
    PlanRule.NOT_IDLE: "only a courier who stands still with an empty queue can be moved",
    PlanRule.NO_MOVES_LEFT: "the plan has more moves than moves_left",
    PlanRule.QUEUE_LENGTH: "a queue holds at most 24 stops",
}


@compiled
def is_feasible(platform: Platform, plan: PlanArrays) -> bool:
    """If not, the plan's header names the rule, the courier and the order.

    Delays can make a stop late by no fault of a plan, so a plan must only not add to their number.
    """
    plan.header.broken_rule, added_late, suspect = PlanRule.NONE, 0, NONE
    for number in range(plan.header.num_routes):
        route = plan.routes[number]
        courier = platform.couriers[route.courier]
        if not _has_right_stops(platform, plan, number):
            return False
        cost = walk(platform, courier, route.stops, route.num_stops, platform.visits)
        if cost == math.inf:
            return blame_stop(platform, plan, number)
        late = count_late(cost) - count_late(courier.cost)
        added_late, suspect = added_late + late, number if late > 0 else suspect
    if added_late > 0:
        return blame_stop(platform, plan, suspect)
    return _can_follow_instructions(platform, plan)


@compiled
def commit(platform: Platform, truth: Truth, plan: PlanArrays) -> None:
    """Carry out a feasible plan, and empty it."""
    for number in range(plan.header.num_routes):
        route = plan.routes[number]
        set_route(platform, route.courier, route.stops, route.num_stops)
    for number in range(plan.header.num_instructions):
        instruction = plan.instructions[number]
        if instruction.kind == Instruction.MOVE:
            reposition(platform, truth, platform.couriers[instruction.subject], instruction.kitchen)
            continue
        order = platform.orders[instruction.subject]
        if instruction.kind == Instruction.REFUSE:
            platform.tally.refusals += 1
            lose(platform, order)
        elif order.stage == Stage.ASSIGNED:
            courier = platform.couriers[order.courier]
            make_offer(platform, truth, courier, instruction.subject, platform.clock.now)
    clear(plan)


@inlined
def fail(plan: PlanArrays, rule: int, index: int, slot: int) -> bool:
    plan.header.broken_rule, plan.header.courier, plan.header.order = rule, index, slot
    return False


@inlined
def _route_with(plan: PlanArrays, slot: int, among: int) -> int:
    """Which of the first routes, all checked, has the order; or NONE."""
    number = plan.route_of_order[slot]
    if number >= among:
        return NONE
    route = plan.routes[number]
    return NONE if find(route.stops, route.num_stops, 2 * slot + 1) == NONE else number


@inlined
def _has_right_stops(platform: Platform, plan: PlanArrays, number: int) -> bool:
    route = plan.routes[number]
    index, stops, count = route.courier, route.stops, route.num_stops
    courier = platform.couriers[index]
    for position in range(count):
        stop, slot = stops[position], stops[position] >> 1
        order = platform.orders[slot]
        if order.stage >= Stage.ACCEPTED and order.courier != index:
            return fail(plan, PlanRule.BOUND, index, slot)
        partner = find(stops, count, stop ^ 1)
        if order.stage <= Stage.ACCEPTED:
            is_whole = partner != NONE and (partner < position) == (stop & 1 == 1)
        else:
            is_whole = stop & 1 == 1 and find(courier.stops, courier.num_stops, stop) != NONE
        if not is_whole or find(stops, position, stop) != NONE:
            return fail(plan, PlanRule.STOPS, index, slot)
        if stop & 1:
            is_elsewhere = order.stage == Stage.ASSIGNED and find_route(plan, order.courier) == NONE
            if is_elsewhere or _route_with(plan, slot, number) != NONE:
                return fail(plan, PlanRule.ONE_COURIER, index, slot)
            plan.route_of_order[slot] = number
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        if platform.orders[stop >> 1].stage >= Stage.ACCEPTED and find(stops, count, stop) == NONE:
            return fail(plan, PlanRule.BOUND, index, stop >> 1)
    return True


@compiled
def blame_stop(platform: Platform, plan: PlanArrays, number: int) -> bool:
    """Name a route's first stop that cannot be made, or else its last that is late."""
    route, visits = plan.routes[number], platform.visits
    courier = platform.couriers[route.courier]
    for count in range(1, route.num_stops + 1):
        stop = route.stops[count - 1]
        order = platform.orders[stop >> 1]
        if walk(platform, courier, route.stops, count, visits) == math.inf:
            is_full = visits[count - 1].load >= courier.capacity
            rule = PlanRule.CAPACITY if is_full else PlanRule.ONE_RESTAURANT
            rule = PlanRule.DECLINED if has_declined(courier, order) else rule
            return fail(plan, rule, route.courier, stop >> 1)
        if visits[count].spare < 0:
            fail(plan, _limit_passed(order, stop, visits[count]), route.courier, stop >> 1)
            if stop & 1 == 0:  # its drop-off would only be late in consequence
                break
    return False


@inlined
def _limit_passed(order: Record, stop: int, visit: Record) -> PlanRule:
    if stop & 1 == 0:
        return PlanRule.SHIFT_END
    delivered_at = visit.leaves_at - order.expected_hand_over + order.expected_hand_over // 2
    return PlanRule.DEADLINE if delivered_at > order.deadline else PlanRule.TIME_ON_BOARD


@inlined
def holder_after(platform: Platform, plan: PlanArrays, slot: int) -> int:
    """The courier who has an order once a plan with feasible routes is committed, or NONE."""
    number, index = _route_with(plan, slot, plan.header.num_routes), platform.orders[slot].courier
    if number != NONE:
        return plan.routes[number].courier
    is_taken_back = platform.orders[slot].stage == Stage.ASSIGNED and find_route(plan, index) >= 0
    return NONE if is_taken_back else index


@inlined
def can_move(platform: Platform, plan: PlanArrays, index: int) -> bool:
    courier, number = platform.couriers[index], find_route(plan, index)
    num_stops = courier.num_stops if number == NONE else plan.routes[number].num_stops
    return num_stops == 0 and stands_still(platform, courier)


@inlined
def _can_follow_instructions(platform: Platform, plan: PlanArrays) -> bool:
    moves = 0
    for number in range(plan.header.num_instructions):
        kind, subject = plan.instructions[number].kind, plan.instructions[number].subject
        if kind == Instruction.MOVE:
            moves += 1
            if not can_move(platform, plan, subject):
                return fail(plan, PlanRule.NOT_IDLE, subject, NONE)
            if moves > platform.clock.moves_left:
                return fail(plan, PlanRule.NO_MOVES_LEFT, subject, NONE)
            continue
        holder = holder_after(platform, plan, subject)
        if kind == Instruction.OFFER and holder == NONE:
            return fail(plan, PlanRule.OFFERED_TO_NOBODY, NONE, subject)
        if kind == Instruction.REFUSE and holder != NONE:
            is_bound = platform.orders[subject].stage >= Stage.ACCEPTED
            return fail(
                plan, PlanRule.BOUND if is_bound else PlanRule.REFUSED_IN_QUEUE, holder, subject
            )
    return True
