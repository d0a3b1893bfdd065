"""`annealing` over a fleet of the courier environments, in place of their rule for offers."""

from collections.abc import Callable

import numpy as np

from couriergym.baselines.annealing.fleets import QUEUE, FleetQueues, clear_queue
from couriergym.baselines.annealing.search import Search, assign, begin, mutate
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.errors import InputError
from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, inlined, kernel
from couriergym.world.days.courier_arrays import make_courier_arrays
from couriergym.world.days.records import MAX_STOPS
from couriergym.world.stepwise.courier_seat import list_choices, rule_action
from couriergym.world.stepwise.state import World, Worlds, world_at
from couriergym.world.stepwise.transitions import offer, withdraw

_MUTATING_ORDERS = 128  # the most that are followed by mutations, in one plan
_LONGEST_JOB = 4  # in units of m: across a grid to the restaurant, and back to the customer


def fleet_leader(simulator: CourierSimulator, search: Search) -> Callable[[], Array]:
    if len(simulator.problems) > 1:
        raise InputError("annealing takes no variants: compare it on one at a time")
    problem = simulator.problems[0]
    if not simulator.task.is_fleet:
        raise InputError(
            "it holds the dispatcher's seat: use a day environment, GridFleet-v0 or RoadFleet-v0"
        )
    skips_forced = problem.autopilot or (problem.num_couriers == 1 and not problem.on_grid)
    if skips_forced and not problem.can_reject:
        raise InputError(
            "with can_reject=false, a courier on autopilot or alone on roads accepts before a "
            "dispatcher is asked; set can_reject=true"
        )
    lost_wait = float(problem.patience + _LONGEST_JOB * problem.scale) * problem.tick
    records, roster = np.zeros(problem.num_couriers, QUEUE), np.arange(problem.num_couriers)
    route, starts = np.zeros(MAX_STOPS, np.int32), make_courier_arrays(1, len(roster))[0]
    return simulator.chooser(_lead_fleets, search, lost_wait, records, roster, route, starts)


@kernel
def _lead_fleets(
    worlds: Worlds,
    actions: Array,
    search: Search,
    lost_wait: float,
    records: Array,
    roster: Array,
    route: Array,
    starts: Array,
) -> None:
    """Takes back the rule's offers and makes its own, which couriers accept at once."""
    for index in range(len(actions)):
        world = world_at(worlds, index)
        if world.clock.finished:
            continue
        ready = 0
        for member in roster:
            courier = world.couriers[member]
            if courier.status == CourierStatus.OFFERED:
                withdraw(world, courier)
                list_choices(world, courier)
            ready += _can_set_off(world, courier)
        waiting = _count_waiting(world) if ready > 0 else 0
        if waiting > 0:
            begin(search, index, world.clock.now)
            _plan_fleet(
                FleetQueues(world, lost_wait, records, roster, route, starts), search, waiting
            )
        for member in roster:
            actions[index, member] = rule_action(world.network, world.couriers[member])


@inlined
def _count_waiting(world: World) -> int:
    slot, count = world.clock.first_open, 0
    while slot != NONE:
        count += world.orders[slot].status == OrderStatus.WAITING
        slot = world.orders[slot].next
    return count


@inlined
def _can_set_off(world: World, courier: Record) -> bool:
    return courier.status == CourierStatus.IDLE and courier.free_at <= world.clock.now


@inlined
def _plan_fleet(queues: FleetQueues, search: Search, waiting: int) -> None:
    """Queues are built anew each time, so the policy holds nothing that a reset could outdate."""
    world = queues.world
    for member in queues.roster:
        clear_queue(queues, member)
    slot, turns = world.clock.first_open, 1 + waiting // _MUTATING_ORDERS
    while slot != NONE:
        if world.orders[slot].status == OrderStatus.WAITING:
            waiting -= 1
            if assign(queues, search, slot) and waiting % turns == 0:
                mutate(queues, search)
        slot = world.orders[slot].next
    for member in queues.roster:
        courier, queue = world.couriers[member], queues.couriers[member]
        if queue.num_stops > 0 and _can_set_off(world, courier):
            offer(world, courier, queue.stops[0] >> 1, NONE)
            list_choices(world, courier)
