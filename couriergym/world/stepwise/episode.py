"""The course of an episode: its start, each step, and what happens on every tick."""

from couriergym.world.actions import OrderStatus
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, inlined
from couriergym.world.random_draws import draw, stream, uniform
from couriergym.world.stepwise.courier_seat import act, list_choices, rule_action
from couriergym.world.stepwise.demand import period_at
from couriergym.world.stepwise.offering import make_offers
from couriergym.world.stepwise.state import TRIP_BANDS, World
from couriergym.world.stepwise.transitions import keep_open, lapse, make_idle, place

_NUM_BANDS = len(TRIP_BANDS)


@inlined
def start(world: World, starts: Array) -> None:
    """Begin the seed's next episode. Couriers start at `starts`, or at random if that is empty."""
    clock, tally = world.clock, world.tally
    clock.now, clock.next_tick, clock.finished = 0, 0, False
    clock.next_scripted = 0
    clock.first_open, clock.last_open, clock.first_unused = NONE, NONE, NONE
    for slot in range(clock.slots_used):
        _erase(world.orders[slot])
    clock.slots_used = 0
    tally.reward = 0.0
    tally.placed = tally.picked_up = tally.delivered = tally.lost = tally.delivery_time = 0
    tally.offers = tally.idle_ticks = tally.rejections = tally.forbidden = 0
    for band in range(_NUM_BANDS):
        tally.placed_by_trip[band] = tally.delivered_by_trip[band] = 0

    # Couriers and orders draw from separate streams, so the fleet's size moves no order.
    clock.random = stream(clock.seed, 2 * clock.episode)
    for index in range(len(world.couriers)):
        courier = world.couriers[index]
        anywhere = int(uniform(clock) * len(world.network.places))
        courier.place = starts[index] if len(starts) else anywhere
        courier.free_at, courier.reward_per_tick = 0, 0.0
        make_idle(world.rules, courier)
    clock.random = stream(clock.seed, 2 * clock.episode + 1)
    clock.episode += 1
    _run_clock(world, 0)


@inlined
def _erase(order: Record) -> None:
    """Under the same seed, the last episode's orders would be this one's future."""
    order.status, order.placed_at, order.restaurant, order.customer = OrderStatus.GONE, 0, 0, 0
    order.trip = order.next = order.rejections = order.runner_up = 0


@inlined
def step(world: World, actions: Array, rewards: Array) -> float:
    """Act, then run the clock until a courier is free. Returns the ticks that passed."""
    clock, rules, couriers = world.clock, world.rules, world.couriers
    began, lost_before, forced = clock.now, world.tally.lost, False
    for index in range(len(couriers)):
        rewards[index] = 0.0
    while True:
        until = rules.horizon
        for index in range(len(couriers)):
            action = rule_action(world.network, couriers[index]) if forced else actions[index]
            rewards[index] += act(world, index, action)
            until = min(until, couriers[index].free_at)
        ticks = (until - clock.now) * rules.ticks_per_unit
        for index in range(len(couriers)):
            rewards[index] += couriers[index].reward_per_tick * ticks
        _run_clock(world, until)
        clock.finished = until == rules.horizon
        forced = rules.skip_forced and not _anyone_has_a_choice(couriers)
        if clock.finished or not forced:
            break
    penalty = (world.tally.lost - lost_before) * rules.lost_penalty / len(couriers)
    for index in range(len(couriers)):
        rewards[index] -= penalty
        world.tally.reward += rewards[index]
    return (clock.now - began) * rules.ticks_per_unit


@inlined
def _anyone_has_a_choice(couriers: Array) -> bool:
    for index in range(len(couriers)):
        if couriers[index].allowed & (couriers[index].allowed - 1):
            return True
    return False


@inlined
def _run_clock(world: World, until: int) -> None:
    clock = world.clock
    while clock.next_tick <= until:
        clock.now = clock.next_tick
        clock.next_tick += world.rules.tick
        _close_orders(world)
        _place_orders(world)
        make_offers(world)
    clock.now = until
    for index in range(len(world.couriers)):
        list_choices(world, world.couriers[index])


@inlined
def _close_orders(world: World) -> None:
    """Take accepted orders off the open list, and lapse those that have waited too long."""
    clock = world.clock
    oldest_kept, slot = clock.now - world.rules.patience, clock.first_open
    clock.first_open = clock.last_open = NONE
    while slot != NONE:
        order = world.orders[slot]
        following = order.next
        if order.status == OrderStatus.WAITING and order.placed_at < oldest_kept:
            lapse(world, slot)
        elif order.status <= OrderStatus.OFFERED:
            keep_open(world, slot)
        slot = following


@inlined
def _place_orders(world: World) -> None:
    clock, arrivals, rules = world.clock, world.arrivals, world.rules
    if not rules.scripted:
        periods, period = len(arrivals.counts), 0
        if periods > 1:
            period = period_at(clock.now // rules.tick, rules.horizon // rules.tick, periods)
        for _ in range(draw(arrivals.counts[period], clock)):
            restaurant = draw(arrivals.restaurants, clock)
            place(world, restaurant, draw(arrivals.customers, clock), clock.now)
        return
    while clock.next_scripted < len(arrivals.script):
        order = arrivals.script[clock.next_scripted]
        if order.placed_at > clock.now:
            break
        place(world, order.restaurant, order.customer, clock.now)
        clock.next_scripted += 1
