"""The exact best policy for one courier on a grid, by backward induction.

Once an order is accepted nothing beats the shortest path, so only idle states need a table: the
worth of an accepted order follows from the idle value where and when it ends.
"""

from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from couriergym.envs.courier.simulator import courier_seat
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.actions import FIRST_MOVE, NUM_EXITS, Action, CourierStatus
from couriergym.world.city import NONE, Network, travel_time
from couriergym.world.compiled import Array, Record, bind, inlined, kernel, summing
from couriergym.world.stepwise.courier_seat import rule_action
from couriergym.world.stepwise.setting import Setting
from couriergym.world.stepwise.state import Worlds

MAX_WORK = 150_000_000_000  # places³ × ticks: size 30 at the default horizon
MAX_TABLE_ENTRIES = 100_000_000
MAX_TICKS = 1_000_000


class Optimal(Policy):
    """Knows the demand and the time left, but not which orders will come."""

    _solved: Setting | None = None

    def start(self, simulator: Simulator, seed: int) -> None:
        seat = courier_seat(simulator, "optimal")
        if seat.task.reward_function is not None:
            raise InputError("optimal is exact only for the reward table, not a reward_function")
        if self._solved is not seat.setting:
            self._values, self._solved = solve(seat.setting), seat.setting
        self._choose = seat.chooser(_choose, self._values)

    def act(self, observations: Array, masks: Array) -> Array:
        return self._choose()


def expected_return(setting: Setting) -> float:
    """The exact mean return of `optimal`: of `rule`, with neither `can_reject` nor `can_roam`."""
    # The table credits each accepted order with the penalty it avoids, so charge all of them.
    losses = setting.lost_penalty * setting.demand.order_rate * setting.horizon
    return float(solve(setting)[0].mean()) - losses


class _Tables(NamedTuple):
    values: Array  # float64[ticks + 1, places]: idle there, before that tick's orders are drawn
    restaurants: Array  # float64[places]
    customers: Array  # float64[places]
    # For one restaurant at a time:
    trips: Array  # int64[places], which on a grid are the same there and back
    accepted: Array  # float64[customers], from one distance


def solve(setting: Setting) -> Array:
    """The expected return to come, for a courier that is idle, by tick and place."""
    _check_applies(setting)
    worlds, demand, places = setting.make_worlds(1), setting.demand, setting.city.num_places
    values = np.zeros((setting.horizon + 1, places))
    scratch = np.zeros(places, np.int64), np.zeros(places)
    tables = _Tables(values, demand.restaurants, demand.customers, *scratch)
    offer_chance, tick = -np.expm1(-demand.order_rate), np.zeros(1, np.int64)
    fill = bind(_fill_tick, worlds, tables, tick, offer_chance)
    for tick[0] in tqdm(
        range(setting.horizon)[::-1], "optimal", delay=2, leave=False, disable=None
    ):
        fill()
    return values


def _check_applies(setting: Setting) -> None:
    rewards, places = setting.rewards, setting.city.num_places
    if not setting.on_grid or setting.num_couriers != 1:
        raise InputError("optimal is exact only for one courier on a grid: use Grid-v0")
    if setting.patience != 0 or setting.offer_rule != "nearest":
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
    ticks = setting.horizon
    if places**3 * ticks > MAX_WORK or places * ticks > MAX_TABLE_ENTRIES or ticks > MAX_TICKS:
        raise InputError(
            f"optimal would not fit: a {setting.city.name} for {ticks:,} ticks is past its limit "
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
def _fill_tick(worlds: Worlds, tables: _Tables, ticks: Array, offer_chance: float) -> None:
    network, rules, tick = worlds.network, worlds.rules[0], ticks[0]
    values, trips, accepted = tables.values, tables.trips, tables.accepted
    places = len(network.places)
    for place in range(places):
        _, unoffered = _best_idle(network, rules, values, tick, place)
        values[tick, place] = (1 - offer_chance) * unoffered
    for restaurant in range(places):
        chance = offer_chance * tables.restaurants[restaurant]
        if chance == 0:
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
                    worth = _mean_of_better(accepted, rejected, tables.customers)
                    values[tick, place] += chance * worth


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
