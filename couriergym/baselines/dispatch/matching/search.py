"""One tick of `matching`: match every order that nobody has set off for, and improve the match.

A move takes an order out of its draft, with some orders of couriers who could have it instead, and
puts each back where it costs least. That covers exchanges, chains, bundling and unbundling.
"""

import numpy as np

from couriergym.baselines.dispatch.matching.candidate_routes import (
    MOST_LOOSE,
    Desk,
    cheapest_fit,
    make_shortlist,
    measure,
)
from couriergym.baselines.dispatch.matching.demand_estimate import look_ahead, remoteness
from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.courier_arrays import pin
from couriergym.world.days.insertions import write_insertion
from couriergym.world.days.routes import LATE, least_cost, set_route
from couriergym.world.days.state import DayWorld
from couriergym.world.random_draws import uniform

MOVES_PER_URGENT_ORDER = 25
# Each stage ends early where queues are long, after this much work and more for each urgent order.
LEAST_WORK, WORK_PER_URGENT_ORDER = 20_000, 800
MOST_RIVALS = 4  # other drafts that a move takes orders from
SHARE_TAKEN = 0.85
RESCUES = 16  # moves for an order left out, in which it goes first and any courier may help
LOSS = LATE / 100  # above any waiting, so that no order is given up for the others' speed
_ROUNDING = 1e-3


@compiled
def replan(world: DayWorld, desk: Desk) -> None:
    search = desk.search[0]
    num_waiting = world.clock.num_waiting
    _list_movable(world, desk)
    if search.num_urgent == 0:
        return
    search.random = np.uint64(world.clock.now)
    _copy_queues(world, desk, num_waiting)
    # In a hopeless rush nearly every order is urgent, so the fleet's size bounds the effort too.
    effort = min(search.num_urgent, 2 + world.clock.num_on_roster // 4)
    most_work = LEAST_WORK + WORK_PER_URGENT_ORDER * effort

    search.work = 0
    for number in range(num_waiting - 1, -1, -1):  # older ones have been tried before
        slot = desk.movable[number]
        is_new = world.orders[slot].placed_at > world.clock.now - world.rules.tick
        if is_new or search.work < most_work:
            _move(world, desk, slot, 0, np.False_)

    search.work = 0
    for number in range(MOVES_PER_URGENT_ORDER * effort):
        if search.work < most_work:
            among = search.num_urgent if number & 1 else search.num_movable
            slot = desk.movable[_below(search, among)]
            _move(world, desk, slot, 1 + _below(search, MOST_RIVALS), np.False_)

    search.work = 0
    for attempt in range(RESCUES):
        for number in range(search.num_movable):
            note = desk.notes[desk.movable[number]]
            if note.holder == NONE and note.num_listed != 0 and search.work < most_work:
                _move(world, desk, desk.movable[number], attempt, np.True_)

    for position in range(world.clock.num_on_roster):
        draft = desk.drafts[position]
        if draft.num_stops or world.couriers[draft.courier].num_stops:
            set_route(world, draft.courier, draft.stops, draft.num_stops)


@inlined
def _below(search: Record, count: int) -> int:
    return int(uniform(search) * count)


@inlined
def _list_movable(world: DayWorld, desk: Desk) -> None:
    """Waiting orders, then those of couriers about to set off or running late, then the rest."""
    search, count = desk.search[0], 0
    for group in range(3):
        slot = world.clock.first_open
        while slot != NONE:
            if _group(world, world.orders[slot]) == group:
                desk.movable[count] = slot
                count += 1
            slot = world.orders[slot].next
        if group == 1:
            search.num_urgent = count
    search.num_movable = count


@inlined
def _group(world: DayWorld, order: Record) -> int:
    if order.status != OrderStatus.OFFERED:
        return 0 if order.status == OrderStatus.WAITING else NONE
    courier, next_tick = world.couriers[order.courier], world.clock.now + world.rules.tick
    is_leaving = courier.stops[0] & 1 == 0 and courier.sets_off_at < next_tick
    return 1 if is_leaving or courier.cost > LATE / 2 else 2


@inlined
def _copy_queues(world: DayWorld, desk: Desk, num_waiting: int) -> None:
    look_ahead(world, desk.outlook[0])
    for number in range(num_waiting):
        _note(world, desk, desk.movable[number], NONE)
    for position in range(world.clock.num_on_roster):
        draft, courier = desk.drafts[position], world.couriers[world.roster[position]]
        draft.courier, draft.num_stops = world.roster[position], courier.num_stops
        draft.position = position
        draft.remoteness = remoteness(world, desk.outlook[0], courier.place)
        for at in range(draft.num_stops):
            stop = draft.stops[at] = courier.stops[at]
            if stop & 1:
                _note(world, desk, stop >> 1, position)
        measure(world, desk, draft)
        for end in range(2):
            visit, board = desk.visits[position, end * draft.num_stops], desk.boards[end]
            pin(world.network, board, position, visit.place, visit.leaves_at, courier.off_at)


@inlined
def _note(world: DayWorld, desk: Desk, slot: int, holder: int) -> None:
    note = desk.notes[slot]
    note.remoteness = remoteness(world, desk.outlook[0], world.orders[slot].customer)
    note.holder, note.num_listed = holder, NONE


@inlined
def _cost_of_losing(world: DayWorld, slot: int) -> float:
    order = world.orders[slot]
    return LOSS + order.weight * (world.clock.now - order.placed_at + world.rules.lost_wait)


@compiled
def _move(world: DayWorld, desk: Desk, slot: int, rivals: int, is_rescue: np.bool_) -> None:
    """Take the order out, with some from `rivals` drafts, and put all back. Undo it if worse.

    A rescue counts its attempts in `rivals`, which takes it through the whole shortlist.
    """
    search, note = desk.search[0], desk.notes[slot]
    search.num_loose = search.num_saved = 0
    change = -_cost_of_losing(world, slot) if note.holder == NONE else 0.0
    position = note.holder
    _loosen(desk, slot)
    if note.num_listed == NONE:
        make_shortlist(world, desk, slot)
    for number in range(1 + (min(rivals, MOST_RIVALS) if note.num_listed else 0)):
        if position != NONE:
            change += _take_from(world, desk, position)
        rank = int(uniform(search) ** 2 * note.num_listed)
        if is_rescue and number == 0:
            rank = (rivals - 1) % max(1, note.num_listed)
        position = desk.shortlists[slot, rank].draft
    for number in range(search.num_loose):  # counted now, so that a hopeless move ends early
        change += least_cost(world.rules, world.orders[desk.loose[number].slot], world.clock.now)
    for number in range(search.num_loose):
        choices = 1 if is_rescue and number == 0 else search.num_loose - number
        loose, other = desk.loose[number], desk.loose[number + _below(search, choices)]
        loose.slot, other.slot = other.slot, loose.slot
        loose.holder, other.holder = other.holder, loose.holder
        change -= least_cost(world.rules, world.orders[loose.slot], world.clock.now)
        change += _put_back(world, desk, loose, 2 * _ROUNDING - change, is_rescue)
        if change > _ROUNDING:
            _undo(world, desk)
            return


@inlined
def _loosen(desk: Desk, slot: int) -> None:
    search, note = desk.search[0], desk.notes[slot]
    loose = desk.loose[search.num_loose]
    loose.slot, loose.holder, note.holder = slot, note.holder, NONE
    search.num_loose += 1


@inlined
def _take_from(world: DayWorld, desk: Desk, position: int) -> float:
    search, draft, kept = desk.search[0], desk.drafts[position], 0
    _save(desk, position)
    for at in range(draft.num_stops):
        stop = draft.stops[at]
        note = desk.notes[stop >> 1]
        if stop & 1 == 0 and note.holder != NONE and search.num_loose < MOST_LOOSE:
            if uniform(search) < SHARE_TAKEN:
                _loosen(desk, stop >> 1)
        if note.holder != NONE:
            draft.stops[kept] = stop
            kept += 1
    draft.num_stops = kept
    return measure(world, desk, draft)


@inlined
def _put_back(
    world: DayWorld, desk: Desk, loose: Record, limit: float, ask_everyone: np.bool_
) -> float:
    """The cost, up to `limit`, that the order adds with its last holder or shortlist, or anyone."""
    slot, former = loose.slot, loose.holder
    note, listed = desk.notes[slot], desk.shortlists[slot]
    if note.num_listed == NONE:
        make_shortlist(world, desk, slot)
    least, best, pick_up, drop_off = min(limit, _cost_of_losing(world, slot)), NONE, NONE, NONE
    others = world.clock.num_on_roster if ask_everyone else note.num_listed
    for number in range(0 if former == NONE else -1, others):
        position = former if number < 0 else number if ask_everyone else listed[number].draft
        if number >= 0 and position == former:
            continue
        if number < 0 or ask_everyone or listed[number].least_cost < least:
            fit = cheapest_fit(world, desk, position, slot, least)
            if fit.pick_up != NONE:
                least, best, pick_up, drop_off = fit.added_cost, position, fit.pick_up, fit.drop_off
    if best == NONE:
        return least
    _save(desk, best)
    draft, note.holder = desk.drafts[best], best
    draft.num_stops = write_insertion(draft.stops, draft, slot, pick_up, drop_off)
    return measure(world, desk, draft)


@inlined
def _save(desk: Desk, position: int) -> None:
    search = desk.search[0]
    desk.saved[search.num_saved] = desk.drafts[position]
    search.num_saved += 1


@inlined
def _undo(world: DayWorld, desk: Desk) -> None:
    search = desk.search[0]
    for number in range(search.num_saved - 1, -1, -1):
        desk.drafts[desk.saved[number].position] = desk.saved[number]
        measure(world, desk, desk.drafts[desk.saved[number].position])
    for number in range(search.num_loose):
        desk.notes[desk.loose[number].slot].holder = desk.loose[number].holder
