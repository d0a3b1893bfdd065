"""`annealing`: the dispatcher's seat played by genetic annealing, in a day or over a fleet."""

from collections.abc import Callable

import numpy as np

from couriergym.baselines.annealing.days import day_plan, walk_queue
from couriergym.baselines.annealing.fleets import QUEUE, FleetPlan, clear_queue
from couriergym.baselines.annealing.search import Search, assign, make_search, mutate
from couriergym.baselines.dispatch.planner import Planner
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError, check_number
from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, bind, inlined, kernel
from couriergym.world.days.courier_arrays import make_boards
from couriergym.world.days.routes import LATE
from couriergym.world.days.state import MAX_STOPS, VISIT, Days, day_at
from couriergym.world.random_draws import stream
from couriergym.world.stepwise.courier_seat import list_choices, rule_action
from couriergym.world.stepwise.state import World, Worlds, world_at
from couriergym.world.stepwise.transitions import offer, withdraw

MAX_BUDGET = 1_000_000
MAX_TRACED_COSTS = 200_000_000
_RETRIES_PER_TICK = 32  # of orders that nobody could take when they came
_MUTATING_ORDERS = 128  # the most that are followed by mutations, in one plan for a fleet
_LONGEST_JOB = 4  # in units of m: across a grid to the restaurant, and back to the customer


class Annealing(Planner):
    """Queues each order where it adds the least tip-weighted wait.

    `budget` is the most generations spent on one courier's queue, `cooling` multiplies the swap
    count after each, and `mutations` is the most changes between couriers tried after each order.
    The costs of the first `keep_traces` searches are kept in `traces`.
    """

    def __init__(
        self,
        budget: int = 500,
        cooling: float = 0.9,
        mutations: int = 200,
        seed: int = 0,
        keep_traces: int = 100,
    ) -> None:
        budget = check_number("budget", budget, 0, MAX_BUDGET, whole=True)
        most_traces = MAX_TRACED_COSTS // (budget + 1)
        self._search = make_search(
            budget,
            check_number("cooling", cooling, 0, 1),
            check_number("mutations", mutations, 0, MAX_BUDGET, whole=True),
            check_number("seed", seed, 0, 1 << 63, whole=True),
            check_number("keep_traces", keep_traces, 0, most_traces, whole=True),
        )
        self._simulator: Simulator | None = None
        self._lead_fleet: Callable[[], Array] | None = None

    @property
    def traces(self) -> list[Array]:
        """For each search in the first world since `start`, the least cost by generation.

        Costs are tip-weighted minutes, or ticks in a fleet; infinite while a stop would be late.
        """
        search, simulator = self._search, self._simulator
        if simulator is None:
            return []
        if isinstance(simulator, CourierSimulator):
            unit = simulator.setting.tick
        else:
            unit = self.simulator.days.rules["units_per_minute"][0]
        lengths = search.trace_lengths[: search.control["num_traces"][0]]
        kept = (search.traces[row, :length] for row, length in enumerate(lengths))
        return [np.where(costs < LATE, costs / unit, np.inf) for costs in kept]

    def start(self, simulator: Simulator, seed: int) -> None:
        if isinstance(simulator, CourierSimulator):
            self._lead_fleet = _fleet_leader(simulator, self._search)
        else:
            super().start(simulator, seed)
            days = self.simulator.days
            visits = np.zeros((days.couriers.shape[1], MAX_STOPS + 1), VISIT)
            scratch = visits, make_boards(1, len(visits))[0]
            self._lead_fleet, self._plan_days = None, bind(_plan_days, days, self._search, *scratch)
        self._simulator = simulator
        self._search.control["num_traces"] = 0

    def act(self, observations: Array, masks: Array) -> Array:
        return super().act(observations, masks) if self._lead_fleet is None else self._lead_fleet()

    def plan(self) -> None:
        self._plan_days()


def _fleet_leader(simulator: CourierSimulator, search: Search) -> Callable[[], Array]:
    setting = simulator.setting
    if not simulator.task.is_fleet:
        raise InputError(
            "it holds the dispatcher's seat: use Dispatch-v0, GridFleet-v0 or RoadFleet-v0"
        )
    skips_forced = setting.autopilot or (setting.num_couriers == 1 and not setting.on_grid)
    if skips_forced and not setting.can_reject:
        raise InputError(
            "with can_reject=false, a courier on autopilot or alone on roads accepts before a "
            "dispatcher is asked; set can_reject=true"
        )
    lost_wait = float(setting.patience + _LONGEST_JOB * setting.scale) * setting.tick
    queues, roster = np.zeros(setting.num_couriers, QUEUE), np.arange(setting.num_couriers)
    route, board = np.zeros(MAX_STOPS, np.int32), make_boards(1, len(roster))[0]
    return simulator.chooser(_lead_fleets, search, lost_wait, queues, roster, route, board)


@inlined
def _begin(search: Search, index: int, now: int) -> None:
    """Draws follow from the seed and the time, so a world plays alike in any batch."""
    control = search.control[0]
    control.random, control.is_tracing = stream(control.seed, now), index == 0


@kernel
def _plan_days(days: Days, search: Search, visits: Array, board: Array) -> None:
    for index in range(len(days.clocks)):
        world = day_at(days, index)
        waiting, now, tick = world.clock.num_waiting, world.clock.now, world.rules.tick
        if waiting == 0:
            continue
        _begin(search, index, now)
        plan = day_plan(world, visits, board)
        for position in range(len(plan.roster)):
            walk_queue(plan, plan.roster[position])
        slot, turns = world.clock.first_open, 1 + waiting // _RETRIES_PER_TICK
        while slot != NONE:
            order = world.orders[slot]
            is_due = order.placed_at > now - tick or (slot + now // tick) % turns == 0
            if order.status == OrderStatus.WAITING and is_due and assign(plan, search, slot):
                mutate(plan, search)
            slot = order.next


@kernel
def _lead_fleets(
    worlds: Worlds,
    actions: Array,
    search: Search,
    lost_wait: float,
    queues: Array,
    roster: Array,
    route: Array,
    board: Array,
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
            _begin(search, index, world.clock.now)
            _plan_fleet(FleetPlan(world, lost_wait, queues, roster, route, board), search, waiting)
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
def _plan_fleet(plan: FleetPlan, search: Search, waiting: int) -> None:
    """Queues are built anew each time, so the policy holds nothing that a reset could outdate."""
    world = plan.world
    for member in plan.roster:
        clear_queue(plan, member)
    slot, turns = world.clock.first_open, 1 + waiting // _MUTATING_ORDERS
    while slot != NONE:
        if world.orders[slot].status == OrderStatus.WAITING:
            waiting -= 1
            if assign(plan, search, slot) and waiting % turns == 0:
                mutate(plan, search)
        slot = world.orders[slot].next
    for member in plan.roster:
        courier, queue = world.couriers[member], plan.couriers[member]
        if queue.num_stops > 0 and _can_set_off(world, courier):
            offer(world, courier, queue.stops[0] >> 1, NONE)
            list_choices(world, courier)
