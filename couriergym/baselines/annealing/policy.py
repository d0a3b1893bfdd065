"""`annealing`: the dispatcher's seat played by genetic annealing, in a day or over a fleet."""

import functools
from collections.abc import Callable

import numpy as np

from couriergym.baselines.annealing.days import day_queues, walk_queue
from couriergym.baselines.annealing.fleet_leader import fleet_leader
from couriergym.baselines.annealing.search import Search, assign, begin, make_search, mutate
from couriergym.envs.courier.simulator import CourierSimulator
from couriergym.envs.dispatch.dispatcher import CompiledDispatcher
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError, check_number
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.days.courier_arrays import make_courier_arrays
from couriergym.world.days.plans import PlanBatch, clear, plan_at, propose_if_new
from couriergym.world.days.records import MAX_STOPS, VISIT, Stage
from couriergym.world.days.routes import LATE
from couriergym.world.days.state import Platforms, platform_at

MAX_BUDGET = 1_000_000
MAX_TRACED_COSTS = 200_000_000
_RETRIES_PER_TICK = 32  # of orders that nobody could take when they came


class Annealing(CompiledDispatcher):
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
        self._lead_fleet: Callable[[], Array] | None = None
        self._cost_unit: Callable[[], float] = lambda: 1.0

    @property
    def traces(self) -> list[Array]:
        """For each search in the first world since `start`, the least cost by generation.

        Costs are tip-weighted minutes, or ticks in a fleet; infinite while a stop would be late.
        """
        search, unit = self._search, self._cost_unit()
        lengths = search.trace_lengths[: search.control["num_traces"][0]]
        kept = (search.traces[row, :length] for row, length in enumerate(lengths))
        return [np.where(costs < LATE, costs / unit, np.inf) for costs in kept]

    def planner(self, platforms: Platforms, plans: PlanBatch) -> Callable[[], None]:
        self._cost_unit = functools.partial(platforms.rules["units_per_minute"].item, 0)
        copies = np.zeros_like(platforms.couriers[0])
        visits, route = np.zeros((len(copies), MAX_STOPS + 1), VISIT), np.zeros(MAX_STOPS, np.int32)
        starts = make_courier_arrays(1, len(copies))[0]
        return bind(_plan_days, platforms, plans, self._search, visits, starts, copies, route)

    def start(self, simulator: Simulator, seed: int) -> None:
        self._lead_fleet, self._search.control["num_traces"] = None, 0
        if isinstance(simulator, CourierSimulator):
            self._lead_fleet = fleet_leader(simulator, self._search)
            self._cost_unit = functools.partial(float, simulator.problems[0].tick)
        else:
            super().start(simulator, seed)

    def require_actions(self) -> None:
        if self._lead_fleet is not None:
            raise InputError(
                "over a fleet, annealing makes the offers, which couriers' actions cannot express; "
                "its plans can be put as actions of Assignment-v0"
            )
        super().require_actions()

    def step(self, simulator: Simulator) -> int:
        return super().step(simulator) if self._lead_fleet is None else Policy.step(self, simulator)

    def act(self, observations: Array, masks: Array) -> Array:
        return super().act(observations, masks) if self._lead_fleet is None else self._lead_fleet()


@kernel
def _plan_days(
    platforms: Platforms,
    plans: PlanBatch,
    search: Search,
    visits: Array,
    starts: Array,
    copies: Array,
    route: Array,
) -> None:
    for index in range(len(platforms.clocks)):
        platform, plan = platform_at(platforms, index), plan_at(plans, index)
        waiting, now, tick = platform.clock.num_waiting, platform.clock.now, platform.rules.tick
        clear(plan)
        if waiting == 0:
            continue
        begin(search, index, now)
        queues = day_queues(platform, visits, starts, copies, route)
        for position in range(len(queues.roster)):
            copies[queues.roster[position]] = platform.couriers[queues.roster[position]]
            walk_queue(queues, queues.roster[position])
        slot, turns = platform.clock.first_open, 1 + waiting // _RETRIES_PER_TICK
        while slot != NONE:
            order = platform.orders[slot]
            is_new = platform.clock.is_first_plan or order.placed_at > now - tick
            is_due = is_new or (order.number + now // tick) % turns == 0
            if order.stage == Stage.WAITING and is_due and assign(queues, search, slot):
                mutate(queues, search)
            slot = order.next
        for position in range(len(queues.roster)):
            propose_if_new(platform, plan, queues.roster[position], copies[queues.roster[position]])
