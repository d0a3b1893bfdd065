"""The exact best policy for one courier on a grid, by backward induction.

Once an order is accepted nothing beats the shortest path, so only idle states need a table: the
worth of an accepted order follows from the idle value where and when it ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from couriergym.envs.courier.simulator import courier_seat
from couriergym.envs.courier.tasks import CourierTask, courier_task
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError
from couriergym.world.actions import FIRST_MOVE, NUM_EXITS, Action, CourierStatus
from couriergym.world.city import NONE, Network, travel_time
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, summing
from couriergym.world.stepwise.courier_seat import rule_action
from couriergym.world.stepwise.problem import Problem, make_worlds
from couriergym.world.stepwise.state import Worlds, in_variant

MAX_WORK = 150_000_000_000  # places³ × ticks: size 30 at the default horizon
MAX_TABLE_ENTRIES = 100_000_000
MAX_TICKS = 1_000_000


class Optimal(Policy):
    """Knows the demand and the time left, but not which orders will come."""

    _solved: CourierTask | None = None

    def start(self, simulator: Simulator, seed: int) -> None:
        seat, task = courier_seat(simulator, "optimal"), courier_task(simulator.task, "optimal")
        if self._solved is not task:
            self._values, self._solved = _solve_variants(task), task
        self._choose = seat.chooser(_choose, by_variant=self._values)

    def act(self, observations: Array, masks: Array) -> Array:
        return self._choose()


def expected_return(task: Task) -> float:
    """The exact mean return of `optimal`: of `rule`, with neither `can_reject` nor `can_roam`."""
    task, returns = courier_task(task, "optimal"), []
    for problem, values in zip(task.problems, _solve_variants(task), strict=True):
        # The table credits each accepted order with the penalty it avoids, so charge all of them.
        orders = problem.demand.expected_orders(np.array(problem.horizon), problem.horizon)
        returns.append(values[0].mean() - problem.lost_penalty * orders)
    return float(np.mean(returns))


class _Workspace(NamedTuple):
    values: Array  # float64[ticks + 1, places]: idle there, before that tick's orders are drawn
    restaurants: Array  # float64[places]
    customers: Array  # float64[places]
    # For one restaurant at a time:
    trips: Array  # int64[places], which on a grid are the same there and back
    accepted: Array  # float64[customers], from one distance


def _solve_variants(task: CourierTask) -> list[Array]:
    if task.functions.reward is not None:
        raise InputError("optimal is exact only for the reward table, not a reward_function")
    for problem in task.problems:
        _check_applies(problem)
    _check_fits(task.problems)
    return [_solve(problem) for problem in task.problems]


def _solve(problem: Problem) -> Array:
    """The expected return to come, for a courier that is idle, by tick and place."""
    (worlds,), demand, places = make_worlds([problem], 1), problem.demand, problem.city.num_places
    values = np.zeros((problem.horizon + 1, places))
    scratch = np.zeros(places, np.int64), np.zeros(places)
    work = _Workspace(values, demand.restaurants, demand.customers, *scratch)
    rates = demand.rate_at(np.arange(problem.horizon), problem.horizon)
    tick = np.zeros(1, np.int64)
    fill = bind(_fill_tick, worlds, work, tick, -np.expm1(-rates))
    for tick[0] in tqdm(
        range(problem.horizon)[::-1], "optimal", delay=2, leave=False, disable=None
    ):
        fill()
    return values


def _check_applies(problem: Problem) -> None:
    rewards = problem.rewards
    if not problem.on_grid or problem.num_couriers != 1:
        raise InputError("optimal is exact only for one courier on a grid: use Grid-v0")
    if problem.patience != 0 or problem.offer_rule != "nearest":
        raise InputError('optimal is exact only with patience=0 and offer_rule="nearest"')
    if (
        not rewards.forbidden
        <= rewards.move
        <= min(rewards.stay, rewards.pick_up, rewards.drop_off)
    ):
        raise InputError(
            "optimal is exact only where delay never pays: rewards need "
            "forbidden <= move <= each of stay, pick_up and drop_off"
        )


def _check_fits(problems: Sequence[Problem]) -> None:
    ticks, places = problems[0].horizon, [problem.city.num_places for problem in problems]
    work, entries = sum(count**3 for count in places) * ticks, sum(places) * ticks
    if work > MAX_WORK or entries > MAX_TABLE_ENTRIES or ticks * len(places) > MAX_TICKS:
        what = f"a {problems[0].city.name}" if len(places) == 1 else f"{len(places):,} variants"
        raise InputError(
            f"optimal would not fit: solving {what} for {ticks:,} ticks is past its limit "
            "(size 30 at 200 ticks); lower size or horizon"
        )


@inlined
def _accept_value(
    rules: Record, values: Array, tick: int, approach: int, trip: int, customer: int
) -> float:
    left = rules.horizon - tick
    if left <= approach:
        return rules.lost_penalty + rules.move * left
    fetched = rules.lost_penalty + rules.move * approach + rules.pick_up
    left -= approach + 1
    if left <= trip:
        return fetched + rules.move * left
    delivered = fetched + rules.move * trip + rules.drop_off
    return delivered + values[tick + approach + trip + 2, customer]


@inlined
def _reject_value(rules: Record, values: Array, tick: int, place: int) -> float:
    return rules.reject + values[tick + 1, place] if rules.can_reject else -np.inf


@inlined
def _best_idle(
    network: Network, rules: Record, values: Array, tick: int, place: int
) -> tuple[int, float]:
    action, best = Action.STAY.value, rules.stay + values[tick + 1, place]
    for move in range(NUM_EXITS * rules.can_roam):
        head = network.edges[network.places[place].first_edge + move].head
        if head != NONE and _is_better(rules.idle_move + values[tick + 1, head], best):
            action, best = FIRST_MOVE + move, rules.idle_move + values[tick + 1, head]
    return action, best


@kernel
def _fill_tick(worlds: Worlds, work: _Workspace, ticks: Array, offer_probabilities: Array) -> None:
    network, rules, tick = worlds.network, worlds.rules[0], ticks[0]
    values, trips, accepted = work.values, work.trips, work.accepted
    places, offer_probability = len(network.places), offer_probabilities[tick]
    for place in range(places):
        _, unoffered = _best_idle(network, rules, values, tick, place)
        values[tick, place] = (1 - offer_probability) * unoffered
    for restaurant in range(places):
        probability = offer_probability * work.restaurants[restaurant]
        if probability == 0:
            continue
        farthest = 0
        for place in range(places):
            trips[place] = travel_time(network, restaurant, place)
            farthest = max(farthest, trips[place])
        for approach in range(farthest + 1):
            for customer in range(places):
                value = _accept_value(rules, values, tick, approach, trips[customer], customer)
                accepted[customer] = value
            for place in range(places):
                if trips[place] == approach:
                    rejected = _reject_value(rules, values, tick, place)
                    worth = _mean_of_better(accepted, rejected, work.customers)
                    values[tick, place] += probability * worth


@summing
def _mean_of_better(values: Array, floor: float, weights: Array) -> float:
    mean = 0.0
    for index in range(len(values)):
        mean += weights[index] * (values[index] if values[index] > floor else floor)
    return mean


@inlined
def _is_better(value: float, other: float) -> bool:
    """By more than rounding, which differs between processors."""
    return value - other > 1e-11 * abs(value)


@kernel
def _choose(worlds: Worlds, actions: Array, values: Array) -> None:
    network, rules = worlds.network, worlds.rules[0]
    for index in range(len(actions)):
        if not in_variant(worlds, index):
            continue
        courier, tick = worlds.couriers[index, 0], worlds.clocks[index].now
        action = rule_action(network, courier)
        if tick < rules.horizon and courier.status == CourierStatus.IDLE:
            action, _ = _best_idle(network, rules, values, tick, courier.place)
        elif tick < rules.horizon and courier.status == CourierStatus.OFFERED:
            order = worlds.orders[index, courier.order]
            approach = travel_time(network, courier.place, order.restaurant)
            worth = _accept_value(rules, values, tick, approach, order.trip, order.customer)
            if _is_better(_reject_value(rules, values, tick, courier.place), worth):
                action = Action.REJECT.value
        actions[index, 0] = action
