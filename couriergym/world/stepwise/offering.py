"""The dispatcher's rule: which waiting order is offered to which idle courier."""

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE, travel_time
from couriergym.world.compiled import inlined
from couriergym.world.stepwise.state import World
from couriergym.world.stepwise.transitions import has_rejected, offer

_REJECTED = 1 << 40  # a time longer than any trip
_ENDLESS = 1 << 62


@inlined
def make_offers(world: World) -> None:
    idle = 0
    for index in range(len(world.couriers)):
        if world.couriers[index].status == CourierStatus.IDLE:
            world.scratch[idle].courier = index
            idle += 1
    world.tally.idle_ticks += idle
    if world.rules.match_offers:
        _offer_least_total(world, idle)
    else:
        _offer_nearest(world, idle)


@inlined
def _time_to_restaurant(world: World, index: int, slot: int) -> int:
    if has_rejected(world, index, slot):
        return _REJECTED
    courier = world.couriers[index]
    ride = travel_time(world.network, courier.place, world.orders[slot].restaurant)
    return courier.free_at - world.clock.now + ride


@inlined
def _offer_nearest(world: World, idle: int) -> None:
    """Oldest order first, each to the nearest of the `idle` couriers listed in the scratch."""
    listed, slot = world.scratch, world.clock.first_open
    while slot != NONE and idle > 0:
        if world.orders[slot].status == OrderStatus.WAITING:
            nearest, best, second = NONE, _REJECTED, _REJECTED
            for position in range(idle):
                time = _time_to_restaurant(world, listed[position].courier, slot)
                second = min(second, max(time, best))
                if time < best:
                    nearest, best = position, time
            if nearest != NONE:
                runner_up = NONE if second == _REJECTED else second
                offer(world, world.couriers[listed[nearest].courier], slot, runner_up)
                idle -= 1
                for position in range(nearest, idle):  # in order, since ties go to the lowest
                    listed[position].courier = listed[position + 1].courier
        slot = world.orders[slot].next


@inlined
def _offer_least_total(world: World, idle: int) -> None:
    """As many offers as possible, at the least total time to the restaurants."""
    cells, waiting, slot = world.scratch, 0, world.clock.first_open
    while slot != NONE:
        if world.orders[slot].status == OrderStatus.WAITING:
            cells[waiting].order = slot
            waiting += 1
        slot = world.orders[slot].next
    by_courier, columns = idle <= waiting, max(idle, waiting)
    _assign(world, min(idle, waiting), columns, by_courier)
    for column in range(columns):
        row = cells[column].partner
        if row != NONE and _pair_time(world, row, column, by_courier) != _REJECTED:
            courier = cells[row if by_courier else column].courier
            slot = cells[column if by_courier else row].order
            second = _REJECTED
            for position in range(idle):
                if cells[position].courier != courier:
                    second = min(second, _time_to_restaurant(world, cells[position].courier, slot))
            offer(world, world.couriers[courier], slot, NONE if second == _REJECTED else second)


@inlined
def _pair_time(world: World, row: int, column: int, by_courier: bool) -> int:
    courier, order = (row, column) if by_courier else (column, row)
    return _time_to_restaurant(world, world.scratch[courier].courier, world.scratch[order].order)


@inlined
def _assign(world: World, rows: int, columns: int, by_courier: bool) -> None:
    """The Hungarian method, as SciPy's cannot be called from here. Fills each column's partner."""
    cells = world.scratch
    for column in range(columns + 1):
        cells[column].partner, cells[column].row_price, cells[column].column_price = NONE, 0, 0
    for new_row in range(rows):
        for column in range(columns + 1):
            cells[column].slack, cells[column].seen = _ENDLESS, False
        current = columns  # a spare column, from which the new row's path starts
        cells[current].partner = new_row
        while cells[current].partner != NONE:
            cells[current].seen = True
            row, least, tightest = cells[current].partner, _ENDLESS, 0
            for column in range(columns):
                cell = cells[column]
                if not cell.seen:
                    time = _pair_time(world, row, column, by_courier)
                    slack = time - cells[row].row_price - cell.column_price
                    if slack < cell.slack:
                        cell.slack, cell.previous = slack, current
                    if cell.slack < least:
                        least, tightest = cell.slack, column
            for column in range(columns + 1):
                cell = cells[column]
                if cell.seen:
                    cells[cell.partner].row_price += least
                    cell.column_price -= least
                else:
                    cell.slack -= least
            current = tightest
        while current != columns:
            previous = cells[current].previous
            cells[current].partner = cells[previous].partner
            current = previous
