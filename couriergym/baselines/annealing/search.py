"""Genetic annealing over couriers' queues, for a day's and a fleet's alike.

The steps are numbered as in the paper. A stop is twice an order's slot, plus one for its drop-off.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from couriergym.baselines.annealing import days as annealing_days
from couriergym.baselines.annealing import fleets as annealing_fleets
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined, record
from couriergym.world.days.courier_arrays import RANKED
from couriergym.world.days.records import MAX_STOPS
from couriergym.world.days.routes import find
from couriergym.world.random_draws import stream, uniform

Queues = annealing_days.DayQueues | annealing_fleets.FleetQueues

SHORTLIST = 8
_GENERATIONS_PER_ROUTE = 4  # so that a short queue is not searched over and over
_MUTATIONS_PER_COURIER = 4  # and likewise a small fleet
_ROUNDING = 1e-6

CONTROL = record(
    budget=np.int64,
    cooling=np.float64,
    mutations=np.int64,
    seed=np.uint64,
    random=np.uint64,
    is_tracing=np.bool_,
    num_traces=np.int64,
)


class Search(NamedTuple):
    control: Array  # CONTROL[1]
    traces: Array  # float64[traces + 1, budget + 1]; the last row takes those that are not kept
    trace_lengths: Array
    shortlist: Array  # RANKED[SHORTLIST]: roster positions, each with a bound on what an order adds
    # Four routes:
    parent: Array
    child: Array
    fittest: Array  # for the courier being tried
    chosen: Array  # over all couriers


def make_search(budget: int, cooling: float, mutations: int, seed: int, traces: int) -> Search:
    return Search(
        np.array([(budget, cooling, mutations, seed, 0, False, 0)], CONTROL),
        np.zeros((traces + 1, budget + 1)),
        np.zeros(traces + 1, np.int64),
        np.zeros(SHORTLIST, RANKED),
        *np.zeros((4, MAX_STOPS), np.int32),
    )


@inlined
def begin(search: Search, index: int, now: int) -> None:
    """Draws follow from the seed and the time, so a world plays alike in any batch."""
    control = search.control[0]
    control.random, control.is_tracing = stream(control.seed, now), index == 0


def _for_either(name: str) -> Any:
    """A function that compiles to the day's or the fleet's of that name, by its first argument."""
    in_day, in_fleet = getattr(annealing_days, name), getattr(annealing_fleets, name)

    def either(*arguments: Any) -> None: ...

    @overload(either, jit_options=in_day.targetoptions, strict=False)
    def choose(*arguments: Any) -> Any:
        is_day = arguments[0].instance_class is annealing_days.DayQueues
        return (in_day if is_day else in_fleet).py_func

    return either


_route_cost = _for_either("route_cost")
_fixed_stops = _for_either("fixed_stops")
_is_movable = _for_either("is_movable")
_write_insertion = _for_either("write_insertion")
_best_insertion = _for_either("best_insertion")
_least_added = _for_either("least_added")
_fill_shortlist = _for_either("fill_shortlist")
_set_route = _for_either("set_route")


@compiled
def assign(queues: Queues, search: Search, slot: int) -> bool:
    """Step 6: queue a waiting order with the courier to whom it adds least, if any can take it."""
    least, taker, length = math.inf, NONE, 0
    for rank in range(_fill_shortlist(queues, slot, search.shortlist)):
        if search.shortlist[rank].key >= least:
            continue
        index = queues.roster[search.shortlist[rank].column]
        courier = queues.couriers[index]
        cost, count = _anneal(queues, search, courier, slot)
        if cost - courier.cost < least:
            least, taker, length = cost - courier.cost, index, count
            _copy(search.fittest, search.chosen, count)
    if taker != NONE:
        _set_route(queues, taker, search.chosen, length)
    return taker != NONE


@inlined
def _anneal(queues: Queues, search: Search, courier: Record, slot: int) -> tuple[float, int]:
    """Steps 1 to 5. The cost and length of the best queue with the order, left in `fittest`."""
    added, pick_up, drop_off = _best_insertion(queues, courier, slot)
    if added == math.inf:
        return math.inf, 0
    count, least = _write_insertion(queues, courier, slot, pick_up, drop_off), courier.cost + added
    _copy(queues.route, search.fittest, count)
    control, fixed = search.control[0], _fixed_stops(queues, courier)
    if fixed == courier.num_stops:
        return least, count

    parent, child, genes = search.parent, search.child, count - fixed
    generations = int(min(control.budget, _GENERATIONS_PER_ROUTE * math.gamma(genes + 1)))
    trace = search.traces[_new_trace(search, generations + 1)]
    cost, lowest, swaps, runs, stable_at = math.inf, math.inf, 0.0, 0, 0
    for generation in range(generations):
        if generation == stable_at:
            if runs == 0:
                _insert_at_random(queues, control, courier, slot)
                _copy(queues.route, child, count)
            else:  # the best so far, shaken out of its local optimum from the third run on
                _copy(search.fittest, child, count)
                _swap_stops(control, child, fixed, count, 0 if runs == 1 else genes)
            cost, swaps, runs = math.inf, float(genes), runs + 1
        else:
            _copy(parent, child, count)
            _swap_stops(control, child, fixed, count, math.ceil(swaps))
            swaps = max(1.0, swaps * control.cooling)
        tried = _route_cost(queues, courier, child, count)
        if tried < cost - _ROUNDING or generation == stable_at:
            parent, child = child, parent
            cost, stable_at = tried, generation + genes * genes
            if cost < least - _ROUNDING:
                least = cost
                _copy(parent, search.fittest, count)
        trace[generation] = lowest = min(lowest, cost)
    trace[generations] = min(lowest, least)
    return least, count


@inlined
def _new_trace(search: Search, length: int) -> int:
    control, row = search.control[0], len(search.traces) - 1
    if control.is_tracing and control.num_traces < row:
        row = control.num_traces
        control.num_traces += 1
    search.trace_lengths[row] = length
    return row


@inlined
def _insert_at_random(queues: Queues, control: Record, courier: Record, slot: int) -> None:
    """Step 1, into `route`. A start that overloads the courier is drawn again, for a while."""
    fixed, end = _fixed_stops(queues, courier), courier.num_stops + 1
    for _ in range(MAX_STOPS):
        one, other = _between(control, fixed, end), _between(control, fixed, end)
        count = _write_insertion(queues, courier, slot, one, max(one, other))
        if _route_cost(queues, courier, queues.route, count) < math.inf:
            return


@inlined
def _swap_stops(control: Record, stops: Array, first: int, count: int, swaps: int) -> None:
    """Step 2. An order's two stops then change places if they came out the wrong way round."""
    for _ in range(swaps):
        one, other = _between(control, first, count), _between(control, first, count)
        stops[one], stops[other] = stops[other], stops[one]
        # A full courier can reorder two orders only by swapping both pairs of stops at once.
        if (stops[one] | stops[other]) & 1 == 0 and uniform(control) < 0.5:
            one, other = find(stops, count, stops[one] + 1), find(stops, count, stops[other] + 1)
            if one != NONE:
                stops[one], stops[other] = stops[other], stops[one]
    for position in range(first + 1, count):
        if stops[position] & 1 == 0:
            early = find(stops, position, stops[position] + 1)
            if early != NONE:
                stops[early], stops[position] = stops[position], stops[early]


@compiled
def mutate(queues: Queues, search: Search) -> None:
    """Step 7: move or exchange orders between two couriers, where that lowers their total cost."""
    control, size = search.control[0], len(queues.roster)
    for _ in range(min(control.mutations, _MUTATIONS_PER_COURIER * size)):
        giver = queues.roster[_between(control, 0, size)]
        slot = _draw_order(queues, control, queues.couriers[giver])
        if slot != NONE:
            taker = queues.roster[_between(control, 0, size)]
            if taker != giver and not _move(queues, search, giver, taker, slot):
                _exchange(queues, search, giver, taker, slot)


@inlined
def _draw_order(queues: Queues, control: Record, courier: Record) -> int:
    """The order of a random stop, if that is a pick-up which may go to another courier."""
    if courier.num_stops == 0:
        return NONE
    stop = courier.stops[_between(control, 0, courier.num_stops)]
    return NONE if stop & 1 or not _is_movable(queues, stop >> 1) else stop >> 1


@inlined
def _move(queues: Queues, search: Search, giver: int, taker: int, slot: int) -> bool:
    source, target, rest, kept = queues.couriers[giver], queues.couriers[taker], search.parent, 0
    for position in range(source.num_stops):
        rest[kept] = source.stops[position]
        kept += rest[kept] >> 1 != slot
    saved = source.cost - _route_cost(queues, source, rest, kept) - _ROUNDING
    if _least_added(queues, taker, slot, saved) >= saved:
        return False
    added, pick_up, drop_off = _best_insertion(queues, target, slot)
    if added >= saved:
        return False
    _set_route(queues, giver, rest, kept)
    _set_route(
        queues, taker, queues.route, _write_insertion(queues, target, slot, pick_up, drop_off)
    )
    return True


@inlined
def _exchange(queues: Queues, search: Search, giver: int, taker: int, slot: int) -> None:
    one, other = queues.couriers[giver], queues.couriers[taker]
    returned = _draw_order(queues, search.control[0], other)
    if returned != NONE:
        cost = _cost_with(queues, one, slot, returned, search.parent)
        cost += _cost_with(queues, other, returned, slot, search.child)
        if cost < one.cost + other.cost - _ROUNDING:
            _set_route(queues, giver, search.parent, one.num_stops)
            _set_route(queues, taker, search.child, other.num_stops)


@inlined
def _cost_with(queues: Queues, courier: Record, old: int, new: int, route: Array) -> float:
    """The cost of the queue with one order in another's places, which is written to `route`."""
    for position in range(courier.num_stops):
        stop = courier.stops[position]
        route[position] = 2 * new + (stop & 1) if stop >> 1 == old else stop
    return float(_route_cost(queues, courier, route, courier.num_stops))


@inlined
def _between(control: Record, low: int, end: int) -> int:
    return low + int(uniform(control) * (end - low))


@inlined
def _copy(source: Array, target: Array, count: int) -> None:
    for position in range(count):
        target[position] = source[position]
