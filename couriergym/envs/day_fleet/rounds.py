"""A tick as rounds of questions to couriers.

The plan is committed, idle couriers are asked where to wait, and the others drive until an offer
stops them. Each round of answers lets them drive on. The tick ends when no offer is left.
"""

from enum import IntEnum

from couriergym.envs.buffers import Buffers
from couriergym.envs.day_fleet.heat_map import survey
from couriergym.envs.day_fleet.observing import observe, show_nothing
from couriergym.envs.day_fleet.state import Fleet, Fleets, fleet_at
from couriergym.world.actions import FIRST_MOVE, Action
from couriergym.world.city import NONE
from couriergym.world.compiled import Array, Record, compiled, inlined, kernel
from couriergym.world.days.driving import drive, reposition
from couriergym.world.days.offers import answer, pay_for
from couriergym.world.days.plans import PlanBatch, plan_at
from couriergym.world.days.routes import is_idle, stands_still
from couriergym.world.days.state import Platform, Platforms, Truth, Truths, platform_at, truth_at
from couriergym.world.days.ticks import begin_tick, finish_tick
from couriergym.world.days.travel import travel_metres
from couriergym.world.days.validator import commit, is_feasible

STAY_MINUTES = 3  # a courier who stays is asked again after this long


class Reward(IntEnum):
    EARNINGS = 0
    TEAM = 1  # the platform's
    # The platform's, but for a constant, split by who saved each order from being lost.
    SAVED_WAIT = 2


@kernel
def play_round(
    platforms: Platforms,
    truths: Truths,
    plans: PlanBatch,
    fleets: Fleets,
    buffers: Buffers,
    opening: Array,
    reward: int,
    pays_delay: bool,
) -> int:
    """Takes every open world's answers or, if any is marked in `opening`, opens those worlds' tick.

    Returns how many worlds are then between ticks, or ~index of one whose plan is infeasible.
    """
    opens, closed = False, 0
    for index in range(len(opening)):
        opens |= opening[index]
        if opening[index] and not is_feasible(platform_at(platforms, index), plan_at(plans, index)):
            return ~index
    for index in range(len(opening)):
        if opening[index] if opens else fleets.is_open[index]:
            platform, truth = platform_at(platforms, index), truth_at(truths, index)
            fleet = fleet_at(fleets, buffers.observations, buffers.masks, index)
            if opens:
                commit(platform, truth, plan_at(plans, index))
                survey(platform, fleet)
                _ask_idle(platform, truth, fleet, reward)
                fleet.world.until = begin_tick(platform, truth, False)
            has_offers = _drive_on(platform, truth, fleet, buffers.actions[index], opens, reward)
            # Before a day's first tick there is nobody to ask.
            fleets.is_open[index] = has_offers or (opens and platform.clock.now >= 0)
            if not fleets.is_open[index]:
                finish_tick(platform, truth, fleet.world.until)
                cost = platform.tally.delay if pays_delay else platform.tally.wait
                fleet.world.team_return = -cost / platform.rules.units_per_minute
            _pay_for_legs(platform, truth, fleet, reward)
        closed += not (fleets.is_open[index] or platforms.clocks[index].finished)
    return closed


@inlined
def _ask_idle(platform: Platform, truth: Truth, fleet: Fleet, reward: int) -> None:
    now = platform.clock.now
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        number = fleet.seats[courier.number].agent
        if number != NONE and is_idle(courier) and stands_still(platform, courier):
            if fleet.agents[number].ask_at <= now < courier.off_at:
                _ask(platform, truth, fleet, courier, NONE, now, reward)


@inlined
def _drive_on(
    platform: Platform, truth: Truth, fleet: Fleet, actions: Array, opens: bool, reward: int
) -> bool:
    """Returns whether any courier has stopped at an offer."""
    has_offers = False
    for position in range(platform.clock.num_on_roster):
        courier = platform.couriers[platform.roster[position]]
        number = fleet.seats[courier.number].agent
        if number == NONE or not (opens or fleet.is_asked[number]):
            continue
        if not opens:
            _obey(platform, truth, fleet, courier, actions[number])
        when = platform.clock.now  # of an offer that the plan made early
        if courier.num_offers == 0 and courier.num_stops > 0:
            drive(platform, truth, courier, fleet.world.until)
            when = courier.sets_off_at
        if courier.num_offers > 0:
            _ask(platform, truth, fleet, courier, _first_offer(platform, courier), when, reward)
            has_offers = True
    return has_offers


@inlined
def _first_offer(platform: Platform, courier: Record) -> int:
    position = 0
    while not platform.orders[courier.stops[position] >> 1].is_offered:
        position += 1
    return courier.stops[position] >> 1


@compiled
def _ask(
    platform: Platform,
    truth: Truth,
    fleet: Fleet,
    courier: Record,
    slot: int,
    when: int,
    reward: int,
) -> None:
    number = fleet.seats[courier.number].agent
    agent, row, mask = fleet.agents[number], fleet.observations[number], fleet.masks[number]
    agent.order = slot
    observe(platform, fleet, courier, when)
    choices = 0
    for action in range(len(mask)):
        choices += mask[action]
    if choices == 1:  # nowhere to go
        agent.ask_at = when + STAY_MINUTES * platform.rules.units_per_minute
        show_nothing(row, mask)
        return
    _pay_for_legs(platform, truth, fleet, reward)
    so_far = fleet.world.team_return if reward == Reward.TEAM else fleet.returns[number]
    since = courier.on_at if agent.asked_at == NONE else agent.asked_at
    agent.reward, agent.return_then = so_far - agent.return_then, so_far
    agent.elapsed, agent.asked_at = (when - since) * platform.rules.ticks_per_unit, when
    fleet.is_asked[number] = True


@inlined
def _obey(platform: Platform, truth: Truth, fleet: Fleet, courier: Record, action: int) -> None:
    """A forbidden action lets an offer lapse, and leaves an idle courier where it is."""
    number, now = fleet.seats[courier.number].agent, platform.clock.now
    agent, is_allowed = fleet.agents[number], fleet.masks[number, action] != 0
    agent.forbidden += not is_allowed
    if agent.order != NONE:
        accepts = action == Action.ACCEPT
        answer(platform, courier, agent.order, agent.asked_at, accepts)
        agent.offers, agent.declines = agent.offers + 1, agent.declines + (not accepts)
        agent.active_at, agent.ask_at = agent.asked_at, now
    elif is_allowed and action >= FIRST_MOVE and platform.clock.moves_left > 0:
        reposition(platform, truth, courier, agent.places[action - FIRST_MOVE])
        agent.moves, agent.active_at = agent.moves + 1, now
    else:
        agent.ask_at = now + STAY_MINUTES * platform.rules.units_per_minute
    fleet.is_asked[number] = False
    show_nothing(fleet.observations[number], fleet.masks[number])


@compiled
def _pay_for_legs(platform: Platform, truth: Truth, fleet: Fleet, reward: int) -> None:
    """A leg is settled as it starts. By then nothing can stop the delivery at its end."""
    rules = platform.rules
    for at in range(fleet.world.legs_paid, truth.hidden.num_legs):
        leg = truth.legs[at]
        seat, courier = fleet.seats[leg.courier], platform.couriers[leg.courier]
        if seat.agent == NONE:
            continue
        metres = travel_metres(platform, courier, leg.origin, leg.destination)
        agent, earned, saved = fleet.agents[seat.agent], -seat.cost_per_metre * metres, 0.0
        if leg.to_order != NONE:
            order = platform.orders[leg.to_order]
            earned += pay_for(platform, courier, order) + order.tip
            wait = min(order.expected_at - order.placed_at, rules.longest_wait)
            saved = order.weight * (rules.lost_wait - wait) / rules.units_per_minute
        agent.earnings, agent.metres = agent.earnings + earned, agent.metres + metres
        fleet.returns[seat.agent] += saved if reward == Reward.SAVED_WAIT else earned
    fleet.world.legs_paid = truth.hidden.num_legs


@kernel
def end_step(platforms: Platforms, fleets: Fleets, buffers: Buffers, reward: int) -> int:
    """Pays what is owed, and returns how many worlds are finished."""
    finished = 0
    for index in range(len(fleets.worlds)):
        world, clock, paid = fleets.worlds[index], platforms.clocks[index], fleets.paid[index]
        if reward == Reward.TEAM:  # to one agent, since `Task.shared_out` gives each the sum
            buffers.rewards[index, 0], paid[0] = world.team_return - paid[0], world.team_return
        else:
            rewards, returns = buffers.rewards[index], fleets.returns[index]
            for number in range(len(paid)):
                rewards[number], paid[number] = returns[number] - paid[number], returns[number]
        buffers.elapsed[index] = (clock.now - world.began) * platforms.rules[index].ticks_per_unit
        world.began, buffers.terminated[index] = clock.now, clock.finished
        finished += clock.finished
    return finished
