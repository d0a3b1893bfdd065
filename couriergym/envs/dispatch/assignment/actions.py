"""Turns any action into a feasible plan, and a plan into the action that gives it."""

import math

import numpy as np

from couriergym.envs.dispatch.assignment.layout import ActionParts, Rows
from couriergym.envs.dispatch.assignment.observing import Workspace
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, inlined, kernel
from couriergym.world.days.courier_arrays import rank_columns
from couriergym.world.days.plans import (
    Instruction,
    PlanArrays,
    PlanBatch,
    clear,
    find_route,
    insert_cheapest,
    instruct,
    late_stops,
    open_route,
    plan_at,
    propose,
    take_back,
)
from couriergym.world.days.records import MAX_STOPS, Stage
from couriergym.world.days.routes import find, strike_order
from couriergym.world.days.state import Platform, Platforms, platform_at
from couriergym.world.days.validator import can_move, holder_after, is_feasible


@kernel
def decode(
    platforms: Platforms,
    plans: PlanBatch,
    index: int,
    action: ActionParts,
    allowed: Array,
    rows: Rows,
    workspace: Workspace,
    is_taken: Array,
) -> bool:
    """Returns false if the action's `sequence` was infeasible, and so was ignored."""
    platform, plan = platform_at(platforms, index), plan_at(plans, index)
    clear(plan)
    if platform.clock.finished:
        return True
    follows_sequence = _write_sequence(platform, plan, action, rows)
    if not follows_sequence:
        clear(plan)
    for row in range(len(rows.orders)):
        slot, workspace.keys[row] = rows.orders[row], math.inf
        if slot == NONE or platform.orders[slot].stage > Stage.ASSIGNED:
            continue
        if follows_sequence and action.sequence[row, 1] > 0:
            continue
        if action.refuse[row] or action.postpone[row]:
            if _can_leave(platform, plan, slot, workspace.spare):
                _leave(platform, plan, slot)
                if action.refuse[row]:
                    instruct(plan, Instruction.REFUSE, slot, NONE)
            continue
        best = _best_column(action.scores[row], allowed[row], math.inf, NONE)
        if best != NONE:
            workspace.keys[row] = -action.scores[row, best]
    for column in range(len(is_taken)):
        is_taken[column] = False
    for rank in range(rank_columns(workspace.keys, len(rows.orders), workspace.ranked)):
        row = workspace.ranked[rank].column
        scores, slot = action.scores[row], rows.orders[row]
        _place(platform, plan, slot, scores, allowed[row], rows.couriers, is_taken, workspace.spare)
    if is_feasible(platform, plan):
        _write_instructions(platform, plan, action, rows)
    return follows_sequence


@inlined
def _best_column(scores: Array, allowed: Array, below: float, after: int) -> int:
    """The next allowed column by descending score, after the one given; ties go left to right."""
    best = NONE
    for column in range(len(scores)):
        is_next = scores[column] < below or (scores[column] == below and column > after)
        if allowed[column] and is_next and (best == NONE or scores[column] > scores[best]):
            best = column
    return best


@inlined
def _place(
    platform: Platform,
    plan: PlanArrays,
    slot: int,
    scores: Array,
    allowed: Array,
    couriers: Array,
    is_taken: Array,
    spare: Array,
) -> None:
    """The best-scored courier who has the order, or has room and no other new one in this step."""
    holder = platform.orders[slot].courier if _is_held(platform, plan, slot) else NONE
    is_shown, column = holder == NONE, _best_column(scores, allowed, math.inf, NONE)
    for other in range(len(couriers)):
        is_shown |= couriers[other] == holder
    while column != NONE and is_shown and couriers[column] != holder:
        if not is_taken[column] and _can_leave(platform, plan, slot, spare):
            if insert_cheapest(platform, plan, couriers[column], slot):
                is_taken[column] = True
                if holder != NONE:
                    take_back(platform, plan, slot)
                return
        column = _best_column(scores, allowed, scores[column], column)


@inlined
def _is_held(platform: Platform, plan: PlanArrays, slot: int) -> bool:
    """Whether the plan so far leaves an order with the courier who has it."""
    if platform.orders[slot].stage != Stage.ASSIGNED:
        return False
    number = find_route(plan, platform.orders[slot].courier)
    return (
        number == NONE
        or find(plan.routes[number].stops, plan.routes[number].num_stops, 2 * slot) != NONE
    )


@inlined
def _can_leave(platform: Platform, plan: PlanArrays, slot: int, spare: Array) -> bool:
    """Without it, other food could be picked up sooner, and then be on board for too long."""
    if not _is_held(platform, plan, slot):
        return True
    index = platform.orders[slot].courier
    courier, spare[0] = platform.couriers[index], plan.routes[open_route(platform, plan, index)]
    before = late_stops(platform, courier, spare[0])
    strike_order(spare[0], slot)
    return late_stops(platform, courier, spare[0]) <= before


@inlined
def _leave(platform: Platform, plan: PlanArrays, slot: int) -> None:
    if _is_held(platform, plan, slot):
        take_back(platform, plan, slot)


@inlined
def _write_sequence(platform: Platform, plan: PlanArrays, action: ActionParts, rows: Rows) -> bool:
    """A courier with any numbered stop gets exactly those. Returns whether that is feasible."""
    for row in range(len(rows.orders)):
        slot = rows.orders[row]
        if slot == NONE or action.sequence[row, 0] + action.sequence[row, 1] == 0:
            continue
        index = platform.orders[slot].courier
        if platform.orders[slot].stage <= Stage.ASSIGNED:
            best = 0
            for column in range(len(rows.couriers)):
                if rows.couriers[column] != NONE:
                    best = column if action.scores[row, column] > action.scores[row, best] else best
            index = rows.couriers[best]
        if index == NONE:
            return False
        number = find_route(plan, index)
        route = plan.routes[propose(plan, index, platform.route, 0) if number == NONE else number]
        for kind in range(2):
            place = action.sequence[row, kind]
            while route.num_stops < min(place, MAX_STOPS):
                route.stops[route.num_stops] = NONE
                route.num_stops += 1
            if place > 0:
                route.stops[place - 1] = 2 * slot + kind
    numbered = plan.header.num_routes
    for number in range(numbered):
        route = plan.routes[number]
        if find(route.stops, route.num_stops, NONE) != NONE:
            return False
        for position in range(route.num_stops):
            order = platform.orders[route.stops[position] >> 1]
            is_moved = order.stage == Stage.ASSIGNED and order.courier != route.courier
            if is_moved and not 0 <= find_route(plan, order.courier) < numbered:
                take_back(platform, plan, route.stops[position] >> 1)
    return is_feasible(platform, plan)


@inlined
def _write_instructions(
    platform: Platform, plan: PlanArrays, action: ActionParts, rows: Rows
) -> None:
    """Offers and moves that cannot be made are ignored."""
    for row in range(len(rows.orders)):
        slot = rows.orders[row]
        if slot != NONE and action.offer[row] and holder_after(platform, plan, slot) != NONE:
            instruct(plan, Instruction.OFFER, slot, NONE)
    moves_left = platform.clock.moves_left
    for column in range(len(rows.couriers)):
        index, choice = rows.couriers[column], action.move[column]
        if index != NONE and choice > 0 and rows.kitchens[choice - 1] != NONE:
            if moves_left > 0 and can_move(platform, plan, index):
                instruct(plan, Instruction.MOVE, index, rows.kitchens[choice - 1])
                moves_left -= 1


@kernel
def encode(
    platforms: Platforms, plans: PlanBatch, index: int, action: ActionParts, rows: Rows
) -> np.int64:
    """Write a feasible plan as an action that is blank so far.

    Returns NONE, or which of `rows` lacks something that the plan names.
    """
    platform, plan = platform_at(platforms, index), plan_at(plans, index)
    for row in range(len(rows.orders)):
        if rows.orders[row] != NONE:
            holder = holder_after(platform, plan, rows.orders[row])
            action.postpone[row] = holder == NONE
            column = find(rows.couriers, len(rows.couriers), holder)
            if holder != NONE and column != NONE:
                action.scores[row, column] = 1.0
    for number in range(plan.header.num_routes):
        route = plan.routes[number]
        courier = platform.couriers[route.courier]
        if find(rows.couriers, len(rows.couriers), route.courier) == NONE:
            return np.int64(1)
        for position in range(courier.num_stops):
            if find(rows.orders, len(rows.orders), courier.stops[position] >> 1) == NONE:
                return np.int64(0)
        for position in range(route.num_stops):
            row = find(rows.orders, len(rows.orders), route.stops[position] >> 1)
            if row == NONE:
                return np.int64(0)
            action.sequence[row, route.stops[position] & 1] = position + 1
    for number in range(plan.header.num_instructions):
        given = plan.instructions[number]
        if given.kind == Instruction.MOVE:
            column = find(rows.couriers, len(rows.couriers), given.subject)
            target = find(rows.kitchens, len(rows.kitchens), given.kitchen)
            if column == NONE or target == NONE:
                return np.int64(1 if column == NONE else 2)
            action.move[column] = target + 1
        else:
            row = find(rows.orders, len(rows.orders), given.subject)
            if row == NONE:
                return np.int64(0)
            action.refuse[row] |= given.kind == Instruction.REFUSE
            action.offer[row] |= given.kind == Instruction.OFFER
    return np.int64(NONE)
