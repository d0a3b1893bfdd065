"""Draws anew all that a world's platform does not know, so that a look-ahead cannot cheat."""

import dataclasses

import numpy as np

from couriergym.world.actions import CourierStatus
from couriergym.world.compiled import Array, bind, kernel
from couriergym.world.day import MAX_SECONDS, MINUTE, Day, Orders
from couriergym.world.days.conditions import Conditions
from couriergym.world.days.driving import time_stop
from couriergym.world.days.loading import PRESENT, load_future, true_orders
from couriergym.world.days.placing import PlacedDay
from couriergym.world.days.records import NEVER, Stage
from couriergym.world.days.state import Platforms, Truths, platform_at, truth_at

_TRIES = 32  # to draw a time that has not passed already
_JITTER = 15 * MINUTE


def resampled(day: Day, kept: int, now: float, seed: int) -> Day:
    """A recorded day with its first `kept` orders, and then a bootstrap sample of its orders."""
    orders, generator = day.orders, np.random.default_rng(seed)
    count = len(orders) - kept
    if count == 0:
        return day
    times = generator.choice(orders.placed_at[kept:], count) + generator.normal(0, _JITTER, count)
    step = day.terms.time_step
    times = np.sort(now + step * np.ceil(abs(times - now) / step + 1e-9))
    sample = generator.integers(len(orders), size=count)
    columns = {name: column[[*range(kept), *sample]] for name, column in vars(orders).items()}
    for name in columns:
        if name.endswith("_at"):
            moved = columns[name][kept:] + times - orders.placed_at[sample]
            columns[name][kept:] = np.minimum(moved, MAX_SECONDS)
    columns["ids"][kept:] = [f"drawn-{seed}-{number}" for number in range(kept, len(orders))]
    return dataclasses.replace(day, orders=Orders(**columns), history=None)


def reseed_world(
    platforms: Platforms,
    truths: Truths,
    index: int,
    placed: PlacedDay,
    conditions: Conditions,
    seed: list[int],
) -> None:
    """`placed` has the orders placed so far, and then the new future."""
    clock = platforms.clocks[index]
    load_future(truths, index, placed, conditions, seed, clock["num_orders"])
    if not platforms.rules[index]["uncertain"]:
        return
    generator, pool = np.random.default_rng([*seed, PRESENT]), true_orders(placed, conditions, seed)
    stages = platforms.orders["stage"][index, : clock["num_orders"]]
    orders, now = truths.orders[index], clock["now"]
    _redraw_kitchen(orders, np.flatnonzero(stages < Stage.ON_BOARD), now, pool, generator)
    live = np.flatnonzero(stages < Stage.DELIVERED)
    others = generator.integers(len(pool["slowness"]), size=len(live))
    orders["slowness"][live] = pool["slowness"][others]
    if placed.planned_hand_over is not None:
        orders["hand_over"][live] = pool["hand_over"][others]
    legs = truths.legs[index, : truths.hidden["num_legs"][index]]
    riding = np.flatnonzero(legs["arrived_at"] > now)
    slowness = generator.choice(pool["slowness"].ravel(), (len(riding), _TRIES))
    times = np.ceil(legs["expected_time"][riding, None] * slowness)
    arrivals = legs["departed_at"][riding, None] + times
    arrivals = np.maximum(arrivals[np.arange(len(riding)), (arrivals > now).argmax(1)], now + 1)
    is_move = np.isin(riding, _moves(platforms, truths, index))
    legs["arrived_at"][riding[~is_move]] = arrivals[~is_move]
    bind(_time_stops, platforms, truths, index)()


def _moves(platforms: Platforms, truths: Truths, index: int) -> Array:
    """The latest legs of idle couriers, which take exactly as long as expected."""
    roster = platforms.rosters[index, : platforms.clocks["num_on_roster"][index]]
    idle = roster[platforms.couriers["status"][index, roster] == CourierStatus.IDLE]
    return truths.shifts["leg"][index, idle]


def _redraw_kitchen(
    orders: Array, rows: Array, now: int, pool: dict[str, Array], generator: np.random.Generator
) -> None:
    """Each order goes as another of the day did, against what was expected of each."""
    others = generator.integers(len(pool["ready_at"]), size=(len(rows), _TRIES))
    placed_at, their_start = orders["placed_at"][rows, None], pool["placed_at"][others]
    ratios = (pool["ready_at"] - pool["placed_at"] + 1) / (
        pool["expected_ready_at"] - pool["placed_at"] + 1
    )
    expected = orders["expected_ready_at"][rows, None] - placed_at
    ready_at = placed_at + np.rint((expected + 1) * ratios[others]) - 1
    cancelled_at = pool["cancelled_at"][others]
    cancelled_at = np.where(cancelled_at == NEVER, NEVER, cancelled_at - their_start + placed_at)
    is_ready = orders["ready_at"][rows] <= now
    fits = (cancelled_at > now) & ((ready_at > now) | is_ready[:, None])
    chosen = np.arange(len(rows)), fits.argmax(1)
    ready_at, cancelled_at = np.maximum(ready_at[chosen], now + 1), cancelled_at[chosen]
    is_cancelled = (cancelled_at < NEVER) & (cancelled_at > now) & ~is_ready
    orders["cancelled_at"][rows] = np.where(is_cancelled, cancelled_at, NEVER)
    ready_at = np.where(is_cancelled, np.maximum(ready_at, cancelled_at + 1), ready_at)
    orders["ready_at"][rows[~is_ready]] = ready_at[~is_ready]


@kernel
def _time_stops(platforms: Platforms, truths: Truths, index: int) -> None:
    platform, truth = platform_at(platforms, index), truth_at(truths, index)
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        if courier.status != CourierStatus.IDLE:
            time_stop(platform, truth, courier)
