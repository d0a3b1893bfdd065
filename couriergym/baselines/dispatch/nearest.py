"""`nearest`: each order goes at once to the nearest idle courier who can deliver it in time."""

import math

import numpy as np

from couriergym.baselines.dispatch.planner import Planner
from couriergym.envs.simulator import Simulator
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, inlined, kernel
from couriergym.world.days.courier_arrays import (
    FREE_AT,
    KEY,
    OFF_AT,
    RANKED,
    RIDE,
    make_boards,
    measure_rides,
    pin,
    rank_columns,
)
from couriergym.world.days.insertions import insert
from couriergym.world.days.routes import delivery_time, is_idle, pick_up_time
from couriergym.world.days.state import Days, DayWorld, day_at
from couriergym.world.days.ticks import next_tick


class Nearest(Planner):
    def start(self, simulator: Simulator, seed: int) -> None:
        super().start(simulator, seed)
        days = self.simulator.days
        self._to_the_end = np.zeros(1, bool)
        board, idle = make_boards(1, days.rosters.shape[1])[0], days.rosters[0].copy()
        self._run = bind(_run, days, board, idle, np.zeros(1, RANKED), self._to_the_end)

    def plan(self) -> None:
        self._to_the_end[0] = False
        self._run()

    def skip_to_end(self) -> bool:
        self._to_the_end[0] = True
        self._run()
        self.simulator.step(self._postpone)  # pays out
        return True


@kernel
def _run(days: Days, board: Array, idle: Array, nearest: Array, to_the_end: Array) -> None:
    for index in range(len(days.clocks)):
        world = day_at(days, index)
        while not world.clock.finished:
            _assign(world, board, idle, nearest)
            if not to_the_end[0]:
                break
            next_tick(world)
            world.clock.in_hand = NONE


@inlined
def _assign(world: DayWorld, board: Array, idle: Array, nearest: Array) -> None:
    rules, clock, slot = world.rules, world.clock, world.clock.first_open
    count, left = NONE, clock.num_idle  # couriers on the board, and those not yet taken
    while slot != NONE and clock.num_waiting > 0 and left > 0:
        order = world.orders[slot]
        if order.status == OrderStatus.WAITING:
            if count == NONE:
                count = left = _pin_idle(world, board, idle)
            measure_rides(world.network, board, count, order.restaurant)
            rides, keys, free_at, off_at = board[RIDE], board[KEY], board[FREE_AT], board[OFF_AT]
            for column in range(count):
                arrival = free_at[column] + rides[column]
                time = pick_up_time(rules, arrival, order.expected_ready_at)
                keys[column] = arrival if time <= off_at[column] else math.inf
            if rank_columns(board, count, nearest):
                if delivery_time(rules, order, nearest[0].key) <= order.deadline:
                    insert(world, idle[nearest[0].column], slot, 0, 0)
                    free_at[nearest[0].column], left = math.inf, left - 1
        slot = order.next


@inlined
def _pin_idle(world: DayWorld, board: Array, idle: Array) -> int:
    count = 0
    for position in range(world.clock.num_on_roster):
        courier = world.couriers[world.roster[position]]
        free_at = max(courier.expected_free_at, world.clock.now)
        if is_idle(courier) and pick_up_time(world.rules, free_at, 0) <= courier.off_at:
            pin(world.network, board, count, courier.place, free_at, courier.off_at)
            idle[count] = world.roster[position]
            count += 1
    return count
