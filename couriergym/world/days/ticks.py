"""A day's clock. Between two ticks couriers drive; at each, orders and shifts come and go."""

from couriergym.world.actions import CourierStatus
from couriergym.world.city import NONE, CityKind
from couriergym.world.compiled import Record, compiled, inlined
from couriergym.world.days.driving import drive, time_stop
from couriergym.world.days.endings import cancel, lose
from couriergym.world.days.queues import refresh, release
from couriergym.world.days.records import ENDED, MAX_DECLINES, MOVES_PER_ORDER, NEVER, Stage
from couriergym.world.days.routes import after, delivery_time, is_idle, least_delivery_time
from couriergym.world.days.state import Platform, Truth
from couriergym.world.days.travel import least_time


@compiled
def next_tick(platform: Platform, truth: Truth, skips_quiet: bool) -> None:
    """Ticks with no order open are skipped if `skips_quiet`, or if nobody is at work."""
    finish_tick(platform, truth, begin_tick(platform, truth, skips_quiet))


@inlined
def begin_tick(platform: Platform, truth: Truth, skips_quiet: bool) -> int:
    """Returns the time of the next tick. From here on, couriers may be driven up to it."""
    clock, hidden = platform.clock, truth.hidden
    until = _next_time(platform, truth, skips_quiet)
    platform.tally.wait += clock.open_weight * (until - clock.now)
    while hidden.next_shift < hidden.num_shifts and truth.shifts[hidden.next_shift].on_at <= until:
        start_shift(platform, truth, hidden.next_shift)
        hidden.next_shift += 1
        clock.moves_left += MOVES_PER_ORDER
    return until


@inlined
def finish_tick(platform: Platform, truth: Truth, until: int) -> None:
    """No offer may be waiting for a policy, or still to come before `until`."""
    clock, tally, hidden = platform.clock, platform.tally, truth.hidden
    _drive_roster(platform, truth, until)
    clock.now = until
    place_orders(platform, truth)
    age_orders(platform, truth)
    if platform.rules.uncertain:
        revise_couriers(platform)
    if tally.num_open == 0:
        clock.open_weight = 0.0  # rid of rounding
        clock.finished = clock.num_orders == hidden.num_orders


@inlined
def _next_time(platform: Platform, truth: Truth, skips_quiet: bool) -> int:
    """The next tick at which anything can happen."""
    clock, hidden, tick = platform.clock, truth.hidden, platform.rules.tick
    is_quiet = platform.tally.num_open == 0 and clock.num_orders < hidden.num_orders
    if not is_quiet or (not skips_quiet and clock.num_on_roster > 0):
        return clock.now + tick
    event = truth.orders[clock.num_orders].placed_at
    if hidden.next_shift < hidden.num_shifts:
        event = min(event, truth.shifts[hidden.next_shift].on_at)
    return max(clock.now + tick, -(-event // tick) * tick)


@inlined
def _reveal_place(platform: Platform, truth: Truth, place: int) -> None:
    rules = platform.rules
    for vehicle in range(rules.num_vehicles if rules.kind == CityKind.ROADS else 1):
        at = vehicle * rules.places_per_vehicle + place
        platform.places[at] = truth.places[at]


@compiled
def start_shift(platform: Platform, truth: Truth, index: int) -> None:
    """A shift that runs into the same person's last one starts where and when that has ended."""
    shift, courier, clock = truth.shifts[index], platform.couriers[index], platform.clock
    if shift.is_absent:
        return
    place, free_at = shift.place, 0
    if shift.earlier != NONE:
        earlier = platform.couriers[shift.earlier]
        if earlier.position != ENDED:
            return
        ended_at = max(earlier.expected_free_at, earlier.off_at)
        if ended_at >= shift.on_at:
            place, free_at = earlier.place, ended_at
    _reveal_place(platform, truth, place)
    courier.on_at, courier.off_at, courier.capacity = shift.on_at, shift.off_at, shift.capacity
    courier.speed, courier.vehicle = shift.speed, shift.vehicle
    courier.first_place, courier.order = shift.first_place, NONE
    courier.number, courier.shift, courier.person = index, shift.row, shift.person
    courier.place = courier.end_place = place
    courier.expected_free_at = courier.end_at = free_at
    platform.roster[clock.num_on_roster], courier.position = index, clock.num_on_roster
    clock.num_on_roster += 1


@inlined
def _drive_roster(platform: Platform, truth: Truth, until: int) -> None:
    clock, position, kept, idle = platform.clock, 0, 0, 0
    while position < clock.num_on_roster:  # which grows if a shift was waiting for another to end
        index = platform.roster[position]
        courier = platform.couriers[index]
        if not is_idle(courier):
            drive(platform, truth, courier, until)
        if until <= courier.off_at or not is_idle(courier):
            platform.roster[kept], courier.position = index, kept
            kept, idle = kept + 1, idle + is_idle(courier)
        else:
            courier.position, later = ENDED, truth.shifts[index].later
            if later != NONE and later < truth.hidden.next_shift:
                start_shift(platform, truth, later)
        position += 1
    clock.num_on_roster, clock.num_idle = kept, idle


@inlined
def place_orders(platform: Platform, truth: Truth) -> None:
    clock, tally = platform.clock, platform.tally
    while clock.num_orders < truth.hidden.num_orders:
        slot = clock.num_orders
        given, order = truth.orders[slot], platform.orders[slot]
        if given.placed_at > clock.now:
            break
        kitchen = platform.kitchens[given.kitchen]
        if not kitchen.is_known:
            kitchen.is_known, kitchen.last_open = True, NONE
            kitchen.row, kitchen.place = given.kitchen, given.restaurant
            _reveal_place(platform, truth, given.restaurant)
        _reveal_place(platform, truth, given.customer)
        order.number, order.stage, order.courier = slot, Stage.WAITING, NONE
        order.placed_at, order.promised_at = given.placed_at, given.promised_at
        order.deadline, order.expected_ready_at = given.deadline, given.expected_ready_at
        order.expected_hand_over, order.kitchen = given.expected_hand_over, given.kitchen
        order.weight, order.tip = given.weight, given.tip
        order.restaurant, order.customer = given.restaurant, given.customer
        order.trip = least_time(platform, order.restaurant, order.customer)
        order.expected_at = least_delivery_time(platform.rules, order)
        _append_open(platform, slot)
        clock.num_orders += 1
        clock.moves_left += MOVES_PER_ORDER
        clock.open_weight += order.weight
        tally.num_open += 1
        tally.wait += order.weight * (clock.now - order.placed_at)


@inlined
def _append_open(platform: Platform, slot: int) -> None:
    clock = platform.clock
    platform.orders[slot].next = NONE
    if clock.last_open == NONE:
        clock.first_open = slot
    else:
        platform.orders[clock.last_open].next = slot
    clock.last_open = slot


@inlined
def keep_open(platform: Platform, slot: int) -> None:
    """List an order that is not yet picked up. They are listed oldest first at every tick."""
    order = platform.orders[slot]
    kitchen = platform.kitchens[order.kitchen]
    # A `last_open` that is no older is left from an earlier tick.
    order.previous_here = kitchen.last_open if kitchen.last_open < slot else NONE
    kitchen.last_open = slot
    _append_open(platform, slot)


@inlined
def age_orders(platform: Platform, truth: Truth) -> None:
    """A waiting order lapses once it cannot be in time."""
    clock, rules = platform.clock, platform.rules
    slot = clock.first_open
    clock.first_open = clock.last_open = NONE
    clock.num_waiting = 0
    while slot != NONE:
        order = platform.orders[slot]
        following = order.next
        clock.num_waiting += order.stage == Stage.WAITING
        if rules.uncertain and order.stage < Stage.ON_BOARD:
            _hear_news(platform, truth, order)
        if order.stage == Stage.WAITING:
            is_unwanted = order.num_declines == MAX_DECLINES
            if is_unwanted or delivery_time(rules, order, clock.now) > order.deadline:
                _lapse(platform, truth, order)
        if order.stage < Stage.ON_BOARD:
            keep_open(platform, slot)
        slot = following
    while clock.first_live < clock.num_orders:
        if platform.orders[clock.first_live].stage < Stage.DELIVERED:
            break
        clock.first_live += 1


@inlined
def _lapse(platform: Platform, truth: Truth, order: Record) -> None:
    """No dispatcher could have delivered an order that was going to be cancelled."""
    if truth.orders[order.number].cancelled_at == NEVER:
        lose(platform, order)
    else:
        cancel(platform, order)


@inlined
def _hear_news(platform: Platform, truth: Truth, order: Record) -> None:
    """The kitchen says when the food is ready, and not before; the customer may cancel."""
    given, now = truth.orders[order.number], platform.clock.now
    is_ready = given.ready_at <= now
    order.expected_ready_at = given.ready_at if is_ready else max(order.expected_ready_at, now)
    if given.cancelled_at <= now:
        if order.stage != Stage.WAITING:
            courier, is_fetching = platform.couriers[order.courier], order.stage == Stage.FETCHING
            release(platform, courier, order.number)
            if is_fetching:
                time_stop(platform, truth, courier)
            refresh(platform, courier)
        cancel(platform, order)


@inlined
def revise_couriers(platform: Platform) -> None:
    """A courier who is overdue is expected to finish its stop at any moment."""
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        if courier.status != CourierStatus.IDLE:
            service = platform.rules.pick_up_service
            if courier.status == CourierStatus.CARRYING:
                service = platform.orders[courier.order].expected_hand_over
            soonest = after(platform.clock.now, service)
            courier.expected_free_at = max(courier.expected_free_at, soonest)
        if not is_idle(courier):
            refresh(platform, courier)
