"""One tick of `matching`: match every order that nobody has set off for, and improve the match.

A move takes an order out of its route, with some orders of couriers who could have it instead, and
puts each back where it costs least. That covers exchanges, chains, bundling and unbundling.
"""

import numpy as np

from couriergym.baselines.dispatch.matching.candidate_routes import (
    MOST_LOOSE,
    Workspace,
    cheapest_fit,
    copy_queue_ends,
    make_shortlist,
    measure,
)
from couriergym.baselines.dispatch.matching.demand_estimate import estimate_demand, remoteness
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.courier_arrays import set_column
from couriergym.world.days.insertions import write_insertion
from couriergym.world.days.plans import PlanArrays, propose_if_new
from couriergym.world.days.records import Stage
from couriergym.world.days.routes import LATE, least_cost
from couriergym.world.days.state import Platform
from couriergym.world.random_draws import uniform

MOVES_PER_URGENT_ORDER = 25
# Each stage ends early where queues are long, after this much work and more for each urgent order.
LEAST_WORK, WORK_PER_URGENT_ORDER = 20_000, 800
MOST_RIVALS = 4  # other routes that a move takes orders from
SHARE_TAKEN = 0.85
RESCUES = 16  # moves for an order left out, in which it goes first and any courier may help
LOSS = LATE / 100  # above any waiting, so that no order is given up for the others' speed
_ROUNDING = 1e-3


@compiled
def replan(platform: Platform, workspace: Workspace, plan: PlanArrays) -> bool:
    """Returns whether anything was urgent. If so, the candidate routes are the plan's."""
    search = workspace.search[0]
    num_waiting = platform.clock.num_waiting
    _list_movable(platform, workspace)
    if search.num_urgent == 0:
        return False
    search.random = np.uint64(platform.clock.now)
    _copy_queues(platform, workspace, num_waiting)
    # In a hopeless rush nearly every order is urgent, so the fleet's size bounds the effort too.
    effort = min(search.num_urgent, 2 + platform.clock.num_on_roster // 4)
    most_work = LEAST_WORK + WORK_PER_URGENT_ORDER * effort

    search.work = 0
    for number in range(num_waiting - 1, -1, -1):  # older ones have been tried before
        slot = workspace.movable[number]
        is_new = platform.orders[slot].placed_at > platform.clock.now - platform.rules.tick
        if is_new or platform.clock.is_first_plan or search.work < most_work:
            _move(platform, workspace, slot, 0, np.False_)

    search.work = 0
    for number in range(MOVES_PER_URGENT_ORDER * effort):
        if search.work < most_work:
            among = search.num_urgent if number & 1 else search.num_movable
            slot = workspace.movable[_below(search, among)]
            _move(platform, workspace, slot, 1 + _below(search, MOST_RIVALS), np.False_)

    search.work = 0
    for attempt in range(RESCUES):
        for number in range(search.num_movable):
            note = workspace.notes[workspace.movable[number]]
            if note.holder == NONE and note.num_listed != 0 and search.work < most_work:
                _move(platform, workspace, workspace.movable[number], attempt, np.True_)

    for position in range(platform.clock.num_on_roster):
        route = workspace.routes[position]
        if route.num_stops or platform.couriers[route.courier].num_stops:
            last = workspace.visits[position, route.num_stops]
            route.end_at, route.end_place = last.leaves_at, last.place
            propose_if_new(platform, plan, route.courier, route)
    return True


@inlined
def _below(search: Record, count: int) -> int:
    return int(uniform(search) * count)


@inlined
def _list_movable(platform: Platform, workspace: Workspace) -> None:
    """Waiting orders, then those of couriers about to set off or running late, then the rest."""
    search, count = workspace.search[0], 0
    for group in range(3):
        slot = platform.clock.first_open
        while slot != NONE:
            if _group(platform, platform.orders[slot]) == group:
                workspace.movable[count] = slot
                count += 1
            slot = platform.orders[slot].next
        if group == 1:
            search.num_urgent = count
    search.num_movable = count


@inlined
def _group(platform: Platform, order: Record) -> int:
    if order.stage != Stage.ASSIGNED:
        return 0 if order.stage == Stage.WAITING else NONE
    courier, next_tick = platform.couriers[order.courier], platform.clock.now + platform.rules.tick
    is_leaving = courier.stops[0] & 1 == 0 and courier.sets_off_at < next_tick
    return 1 if is_leaving or courier.cost > LATE / 2 else 2


@inlined
def _copy_queues(platform: Platform, workspace: Workspace, num_waiting: int) -> None:
    copy_queue_ends(platform, workspace)
    estimate_demand(platform, workspace.demand[0], workspace.routes)
    for number in range(num_waiting):
        _note(platform, workspace, workspace.movable[number], NONE)
    for position in range(platform.clock.num_on_roster):
        route, courier = workspace.routes[position], platform.couriers[platform.roster[position]]
        route.remoteness = remoteness(platform, workspace.demand[0], courier.place)
        for at in range(route.num_stops):
            stop = route.stops[at] = courier.stops[at]
            if stop & 1:
                _note(platform, workspace, stop >> 1, position)
        measure(platform, workspace, route)
        for end in range(2):
            visit, arrays = (
                workspace.visits[position, end * route.num_stops],
                workspace.courier_arrays[end],
            )
            set_column(platform, arrays, position, courier, visit.place, visit.leaves_at)


@inlined
def _note(platform: Platform, workspace: Workspace, slot: int, holder: int) -> None:
    note = workspace.notes[slot]
    note.remoteness = remoteness(platform, workspace.demand[0], platform.orders[slot].customer)
    note.holder, note.num_listed = holder, NONE


@inlined
def _cost_of_losing(platform: Platform, slot: int) -> float:
    order = platform.orders[slot]
    return LOSS + order.weight * (platform.clock.now - order.placed_at + platform.rules.lost_wait)


@compiled
def _move(
    platform: Platform, workspace: Workspace, slot: int, rivals: int, is_rescue: np.bool_
) -> None:
    """Take the order out, with some from `rivals` routes, and put all back. Undo it if worse.

    A rescue counts its attempts in `rivals`, which takes it through the whole shortlist.
    """
    search, note = workspace.search[0], workspace.notes[slot]
    search.num_loose = search.num_saved = 0
    change = -_cost_of_losing(platform, slot) if note.holder == NONE else 0.0
    position = note.holder
    _loosen(workspace, slot)
    if note.num_listed == NONE:
        make_shortlist(platform, workspace, slot)
    for number in range(1 + (min(rivals, MOST_RIVALS) if note.num_listed else 0)):
        if position != NONE:
            change += _take_from(platform, workspace, position)
        rank = int(uniform(search) ** 2 * note.num_listed)
        if is_rescue and number == 0:
            rank = (rivals - 1) % max(1, note.num_listed)
        position = workspace.shortlists[slot, rank].route
    for number in range(search.num_loose):  # counted now, so that a hopeless move ends early
        change += least_cost(
            platform.rules, platform.orders[workspace.loose[number].slot], platform.clock.now
        )
    for number in range(search.num_loose):
        choices = 1 if is_rescue and number == 0 else search.num_loose - number
        loose, other = workspace.loose[number], workspace.loose[number + _below(search, choices)]
        loose.slot, other.slot = other.slot, loose.slot
        loose.holder, other.holder = other.holder, loose.holder
        change -= least_cost(platform.rules, platform.orders[loose.slot], platform.clock.now)
        change += _put_back(platform, workspace, loose, 2 * _ROUNDING - change, is_rescue)
        if change > _ROUNDING:
            _undo(platform, workspace)
            return


@inlined
def _loosen(workspace: Workspace, slot: int) -> None:
    search, note = workspace.search[0], workspace.notes[slot]
    loose = workspace.loose[search.num_loose]
    loose.slot, loose.holder, note.holder = slot, note.holder, NONE
    search.num_loose += 1


@inlined
def _take_from(platform: Platform, workspace: Workspace, position: int) -> float:
    search, route, kept = workspace.search[0], workspace.routes[position], 0
    _save(workspace, position)
    for at in range(route.num_stops):
        stop = route.stops[at]
        note = workspace.notes[stop >> 1]
        is_movable = stop & 1 == 0 and platform.orders[stop >> 1].stage <= Stage.ASSIGNED
        if is_movable and note.holder != NONE and search.num_loose < MOST_LOOSE:
            if uniform(search) < SHARE_TAKEN:
                _loosen(workspace, stop >> 1)
        if note.holder != NONE:
            route.stops[kept] = stop
            kept += 1
    route.num_stops = kept
    return measure(platform, workspace, route)


@inlined
def _put_back(
    platform: Platform, workspace: Workspace, loose: Record, limit: float, ask_everyone: np.bool_
) -> float:
    """The cost, up to `limit`, that the order adds with its last holder or shortlist, or anyone."""
    slot, former = loose.slot, loose.holder
    note, listed = workspace.notes[slot], workspace.shortlists[slot]
    if note.num_listed == NONE:
        make_shortlist(platform, workspace, slot)
    least, best, pick_up, drop_off = min(limit, _cost_of_losing(platform, slot)), NONE, NONE, NONE
    others = platform.clock.num_on_roster if ask_everyone else note.num_listed
    for number in range(0 if former == NONE else -1, others):
        position = former if number < 0 else number if ask_everyone else listed[number].route
        if number >= 0 and position == former:
            continue
        if number < 0 or ask_everyone or listed[number].least_cost < least:
            fit = cheapest_fit(platform, workspace, position, slot, least)
            if fit.pick_up != NONE:
                least, best, pick_up, drop_off = fit.added_cost, position, fit.pick_up, fit.drop_off
    if best == NONE:
        return least
    _save(workspace, best)
    route, note.holder = workspace.routes[best], best
    route.num_stops = write_insertion(route.stops, route, slot, pick_up, drop_off)
    return measure(platform, workspace, route)


@inlined
def _save(workspace: Workspace, position: int) -> None:
    search = workspace.search[0]
    workspace.saved[search.num_saved] = workspace.routes[position]
    search.num_saved += 1


@inlined
def _undo(platform: Platform, workspace: Workspace) -> None:
    search = workspace.search[0]
    for number in range(search.num_saved - 1, -1, -1):
        workspace.routes[workspace.saved[number].position] = workspace.saved[number]
        measure(platform, workspace, workspace.routes[workspace.saved[number].position])
    for number in range(search.num_loose):
        workspace.notes[workspace.loose[number].slot].holder = workspace.loose[number].holder
