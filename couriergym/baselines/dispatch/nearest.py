"""`nearest`: each order goes at once to the nearest idle courier who can deliver it in time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from couriergym.envs.dispatch.dispatcher import CompiledDispatcher
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, bind, compiled, inlined, kernel
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RANKED,
    RIDE,
    bound_rides,
    has_slow_queries,
    make_courier_arrays,
    rank_columns,
    set_column,
)
from couriergym.world.days.plans import PlanArrays, PlanBatch, clear, plan_at, propose
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import LATE, delivery_time, is_idle, pick_up_time, walk
from couriergym.world.days.state import Platform, Platforms, Truths, platform_at, truth_at
from couriergym.world.days.ticks import next_tick
from couriergym.world.days.travel import travel_time
from couriergym.world.days.validator import commit, is_feasible


class Workspace(NamedTuple):
    arrays: Array  # of the idle couriers
    idle: Array  # the courier in each column
    nearest: Array  # RANKED[1]


class Nearest(CompiledDispatcher):
    def planner(self, platforms: Platforms, plans: PlanBatch) -> Callable[[], None]:
        return bind(_plan, platforms, plans, _workspace(platforms))

    def skip_to_end(self) -> bool:
        """Its plans take less time than a call from Python, so whole days stay in compiled code."""
        simulator = self._simulator
        if self._has_own_plan or simulator.watches_steps:
            return super().skip_to_end()
        platforms = simulator.platforms
        bind(_play_days, platforms, simulator.truths, simulator.plans, _workspace(platforms))()
        self._commit()  # pays out, or names what stopped a day
        return True


def _workspace(platforms: Platforms) -> Workspace:
    shifts = platforms.couriers.shape[1]
    arrays = make_courier_arrays(1, shifts)[0]
    return Workspace(arrays, np.zeros(shifts, np.int32), np.zeros(1, RANKED))


@kernel
def _plan(platforms: Platforms, plans: PlanBatch, workspace: Workspace) -> None:
    for index in range(len(platforms.clocks)):
        _assign(platform_at(platforms, index), plan_at(plans, index), workspace)


@kernel
def _play_days(
    platforms: Platforms, truths: Truths, plans: PlanBatch, workspace: Workspace
) -> None:
    for index in range(len(platforms.clocks)):
        platform, truth = platform_at(platforms, index), truth_at(truths, index)
        plan = plan_at(plans, index)
        while not platform.clock.finished:
            if platform.clock.num_waiting > 0 and platform.clock.num_idle > 0:
                _assign(platform, plan, workspace)
                if not is_feasible(platform, plan):
                    return
                commit(platform, truth, plan)
            next_tick(platform, truth, True)


@compiled
def _assign(platform: Platform, plan: PlanArrays, workspace: Workspace) -> None:
    clock, slot = platform.clock, platform.clock.first_open
    count, left, waiting = NONE, clock.num_idle, clock.num_waiting
    clear(plan)
    while slot != NONE and waiting > 0 and left > 0:
        if platform.orders[slot].stage == Stage.WAITING:
            if count == NONE:
                count = left = _list_idle(platform, workspace)
            platform.route[0], platform.route[1] = 2 * slot, 2 * slot + 1
            column = _nearest_column(platform, workspace, count, platform.orders[slot])
            if column != NONE:
                propose(plan, workspace.idle[column], platform.route, 2)
                workspace.arrays[OFF_AT, column], left = NONE, left - 1
            waiting -= 1
        slot = platform.orders[slot].next


@inlined
def _nearest_column(platform: Platform, workspace: Workspace, count: int, order: Record) -> int:
    """On a large map, couriers are ranked by a bound, which is made exact for each who leads."""
    rules, arrays, nearest = platform.rules, workspace.arrays, workspace.nearest
    is_exact = not has_slow_queries(platform, order)
    bound_rides(platform, arrays, count, order, np.bool_(is_exact))
    rides, keys, free_at, off_at = arrays[RIDE], arrays[KEY], arrays[FREE_AT], arrays[OFF_AT]
    ready_at = order.expected_ready_at
    for column in range(count):
        arrival = free_at[column] + rides[column]
        in_shift = pick_up_time(rules, arrival, ready_at) <= off_at[column]
        keys[column] = arrival if in_shift else math.inf
    while rank_columns(keys, count, nearest):
        column, arrival = nearest[0].column, nearest[0].key
        if delivery_time(rules, order, arrival) > order.deadline:
            break
        courier, leaves_at = platform.couriers[workspace.idle[column]], int(free_at[column])
        if not is_exact:
            ride = travel_time(platform, courier, courier.place, order.restaurant, leaves_at)
            keys[column] = leaves_at + ride
        if keys[column] <= arrival:
            if walk(platform, courier, platform.route, 2, platform.visits) < LATE:
                return column
            keys[column] = math.inf  # its vehicle is too slow for the trip, or its shift too short
    return NONE


@inlined
def _list_idle(platform: Platform, workspace: Workspace) -> int:
    count = 0
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        free_at = max(courier.expected_free_at, platform.clock.now)
        if is_idle(courier) and pick_up_time(platform.rules, free_at, 0) <= courier.off_at:
            set_column(platform, workspace.arrays, count, courier, courier.place, free_at)
            workspace.idle[count] = platform.roster[position]
            count += 1
    return count
