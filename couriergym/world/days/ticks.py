"""A day's clock. Between two ticks couriers drive; at each, orders come and go."""

from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.driving import drive
from couriergym.world.days.routes import after, delivery_time, expect, is_idle, refresh
from couriergym.world.days.state import ENDED, DayWorld
from couriergym.world.stepwise.transitions import keep_open, lapse, place


@compiled
def next_tick(world: DayWorld) -> None:
    clock, tally = world.clock, world.tally
    until = _next_time(world)
    tally.wait += clock.open_weight * (until - clock.now)
    while clock.next_shift < world.rules.num_shifts:
        if world.couriers[clock.next_shift].on_at > until:
            break
        _start_shift(world, clock.next_shift)
        clock.next_shift += 1
    _drive_roster(world, until)
    clock.now = until
    _place_orders(world)
    _age_orders(world)
    if world.rules.uncertain:
        _revise_couriers(world)
    if tally.placed == tally.delivered + tally.lost:
        clock.open_weight = 0.0  # rid of rounding
        clock.finished = tally.placed == world.rules.num_orders


@inlined
def lose(world: DayWorld, slot: int) -> None:
    """A waiting order is refused, or lapses."""
    order = world.orders[slot]
    lapse(world, slot)
    world.clock.num_waiting -= 1
    world.clock.open_weight -= order.weight
    world.tally.wait += order.weight * world.rules.lost_wait
    expect(world, order, world.clock.now + world.rules.lost_wait)


@inlined
def _next_time(world: DayWorld) -> int:
    """The next tick at which anything can happen."""
    clock, tally, tick = world.clock, world.tally, world.rules.tick
    is_quiet = tally.placed == tally.delivered + tally.lost < world.rules.num_orders
    if not is_quiet or (clock.wakes_every_tick and clock.num_on_roster > 0):
        return clock.now + tick
    event = world.orders[tally.placed].placed_at
    if clock.next_shift < world.rules.num_shifts:
        event = min(event, world.couriers[clock.next_shift].on_at)
    return max(clock.now + tick, -(-event // tick) * tick)


@inlined
def _start_shift(world: DayWorld, index: int) -> None:
    """A shift that runs into the same person's last one starts where and when that has ended."""
    courier, clock = world.couriers[index], world.clock
    if courier.earlier != NONE:
        earlier = world.couriers[courier.earlier]
        if earlier.position != ENDED:
            return
        ended_at = max(earlier.free_at, earlier.off_at)
        if ended_at >= courier.on_at:
            courier.place = courier.end_place = earlier.place
            courier.free_at = courier.expected_free_at = courier.end_at = ended_at
    world.roster[clock.num_on_roster], courier.position = index, clock.num_on_roster
    clock.num_on_roster += 1


@inlined
def _drive_roster(world: DayWorld, until: int) -> None:
    clock, position, kept = world.clock, 0, 0
    clock.num_idle = 0
    while position < clock.num_on_roster:  # which grows if a shift was waiting for another to end
        index = world.roster[position]
        courier = world.couriers[index]
        if not is_idle(courier):
            drive(world, index, until)
        if until <= courier.off_at or not is_idle(courier):
            world.roster[kept], courier.position = index, kept
            kept, clock.num_idle = kept + 1, clock.num_idle + is_idle(courier)
        else:
            courier.position = ENDED
            if courier.later != NONE and courier.later < clock.next_shift:
                _start_shift(world, courier.later)
        position += 1
    clock.num_on_roster = kept


@inlined
def _place_orders(world: DayWorld) -> None:
    clock, tally = world.clock, world.tally
    while tally.placed < world.rules.num_orders:
        order = world.orders[tally.placed]
        if order.placed_at > clock.now:
            break
        place(world, order.restaurant, order.customer, order.placed_at)
        order.expected_at = least_delivery_time(world.rules, order)
        clock.open_weight += order.weight
        tally.wait += order.weight * (clock.now - order.placed_at)


@inlined
def least_delivery_time(rules: Record, order: Record) -> int:
    return delivery_time(rules, order, order.placed_at)


@inlined
def _age_orders(world: DayWorld) -> None:
    """The open list holds orders until they are picked up. One lapses once it cannot be in time."""
    clock, rules = world.clock, world.rules
    slot = clock.first_open
    clock.first_open = clock.last_open = NONE
    clock.num_waiting = 0
    while slot != NONE:
        order = world.orders[slot]
        following = order.next
        if rules.uncertain:  # the kitchen says when the food is ready, and not before
            is_ready = order.ready_at <= clock.now
            order.expected_ready_at = (
                order.ready_at if is_ready else max(order.expected_ready_at, clock.now)
            )
        if order.status == OrderStatus.WAITING:
            clock.num_waiting += 1
            if delivery_time(rules, order, clock.now) > order.deadline:
                lose(world, slot)
        if order.status != OrderStatus.GONE and order.status != OrderStatus.ON_BOARD:
            keep_open(world, slot)
            _link_to_kitchen(world, slot)
        slot = following


@inlined
def _link_to_kitchen(world: DayWorld, slot: int) -> None:
    """Called oldest first, so a `last_open` that is no older is left from an earlier tick."""
    order = world.orders[slot]
    kitchen = world.kitchens[order.kitchen]
    order.previous_here = kitchen.last_open if kitchen.last_open < slot else NONE
    kitchen.last_open = slot


@inlined
def _revise_couriers(world: DayWorld) -> None:
    """A courier who is overdue is expected to finish its stop at any moment."""
    for position in range(world.clock.num_on_roster):
        courier = world.couriers[world.roster[position]]
        if courier.status != CourierStatus.IDLE:
            is_fetching = courier.status == CourierStatus.FETCHING
            at_door = world.orders[courier.order].expected_hand_over
            soonest = after(
                world.clock.now, world.rules.pick_up_service if is_fetching else at_door
            )
            courier.expected_free_at = max(courier.expected_free_at, soonest)
        if not is_idle(courier):
            refresh(world, courier)
