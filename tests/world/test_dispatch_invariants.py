"""What holds on any day, whatever the dispatcher does."""

import dataclasses
import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from couriergym import Dispatcher, InfeasiblePlan, Plan, make_task
from couriergym.baselines.catalogue import make_baseline
from couriergym.data.street_maps import open_streets
from couriergym.envs.dispatch.plan import plan_arrays
from couriergym.world.actions import CourierStatus
from couriergym.world.compiled import kernel
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms
from couriergym.world.days.insertions import (
    Ending,
    cheapest_insertion,
    cost_of_ending,
    write_insertion,
)
from couriergym.world.days.records import MAX_STOPS, Stage
from couriergym.world.days.routes import LATE, walk
from couriergym.world.days.state import platform_at
from couriergym.world.days.vehicles import BUILT_IN

PLANNERS = ["nearest", "annealing", "matching", "matching-repositioning"]
JAM = [1, 0.3, 0.9, 0.5] * 12  # by half hour
TERMS = {
    "capacity": st.integers(1, 5),
    "one_restaurant_bundles": st.booleans(),
    "pick_up_service": st.sampled_from([0, 45, 240]),
    "drop_off_service": st.sampled_from([0, 61, 240]),
    "max_click_to_door": st.sampled_from([1500, 5400, 20_000]),
}
CONDITIONS = {
    "tick_seconds": st.sampled_from([60, 300]),
    "preparation_noise": st.sampled_from([0, 0.8]),
    "travel_noise": st.sampled_from([0, 0.5]),
    "hand_over_forecast": st.sampled_from(["truth", "average"]),
    "num_candidates": st.sampled_from([1, 6]),
    "decline_rate": st.sampled_from([0, 0, 0.4]),
    "no_show_rate": st.sampled_from([0, 0, 0.3]),
    "cancel_rate": st.sampled_from([0, 0, 0.3]),
    "traffic": st.sampled_from([None, JAM]),
    "fleet_mix": st.sampled_from([None, {"walking": 1, "bicycle": 1, "car": 1}]),
    "max_time_on_board": st.sampled_from([None, 900]),
    "reward": st.sampled_from(["wait", "delay"]),
}


@functools.cache
def street_map():
    return open_streets("generated", 20)


def random_day(seed, ground, terms):
    """A busy hour and a half, in which a few people work shifts that may touch or overlap."""
    generator, streets = np.random.default_rng(seed), None
    count, shifts = generator.integers(1, 50), generator.integers(1, 10)
    points = generator.uniform(0, 3000, (40, 2))
    if ground == "streets":
        streets = street_map()
        points = generator.choice(streets.xy, 12) + generator.integers(2, size=(12, 1)) * 40
    kitchens, homes, starts = (generator.choice(points, size) for size in (4, count, shifts))
    placed = np.sort(generator.integers(5400, size=count))
    ready, tips = placed + generator.integers(1200, size=count), generator.integers(9, size=count)
    restaurant = generator.integers(4, size=count)
    doors = np.where(generator.random(count) < 0.3, generator.integers(600, size=count), np.nan)
    on_at, length = 600 * generator.integers(8, size=(2, shifts))
    return Day(
        "random",
        Terms(time_step=60 if ground == "plane in minutes" else 1, **terms),
        Restaurants(range(4), kitchens),
        Orders(range(count), restaurant, homes, placed, ready, placed + 900, tips, hand_over=doors),
        Couriers(generator.integers(4, size=shifts), starts, on_at, on_at + length),
        streets=streets,
    )


def check_states(days):
    """Each order is waiting, with exactly one courier, or gone, and the counts say the same."""
    clock, tally = days.clocks[0], days.tallies[0]
    orders, holders, idle = days.orders[0, : clock["num_orders"]], {}, 0
    for index in days.rosters[0, : clock["num_on_roster"]]:
        courier = days.couriers[0, index]
        stops = courier["stops"][: courier["num_stops"]].tolist()
        if courier["status"] == CourierStatus.CARRYING:
            stops.insert(0, 2 * courier["order"] + 1)
        idle += not stops and courier["status"] == CourierStatus.IDLE
        for stop in stops:
            holders.setdefault(stop // 2, []).append((index, stop % 2))
    for slot, (status, index) in enumerate(orders[["stage", "courier"]].tolist()):
        kinds = {
            Stage.ASSIGNED: [0, 1],
            Stage.ACCEPTED: [0, 1],
            Stage.FETCHING: [1],
            Stage.ON_BOARD: [1],
        }
        assert holders.get(slot, []) == [(index, kind) for kind in kinds.get(status, [])]
    counts = np.bincount(orders["stage"], minlength=len(Stage) + 1)
    assert counts[Stage.WAITING] == clock["num_waiting"] and idle == clock["num_idle"]
    ended = tally["delivered"], tally["lost"], tally["cancelled"]
    assert tuple(counts[Stage.DELIVERED :]) == ended
    assert tally["num_open"] == len(orders) - sum(ended)
    for order in orders:
        declined = order["declined_by"][: order["num_declines"]].tolist()
        assert len(set(declined)) == len(declined)
        assert order["courier"] < 0 or days.couriers["person"][0, order["courier"]] not in declined


class Reckless(Dispatcher):
    """Tries random changes, of which the validator must pass only those that keep the rules."""

    def __init__(self, generator):
        self.generator = generator

    def plan(self, snapshot):
        pick, orders, couriers = self.generator.choice, snapshot.orders["id"], snapshot.couriers
        if len(orders) == 0 or len(couriers["id"]) == 0:
            return None
        row, order = pick(len(couriers["id"])), pick(orders)
        stops = [stop for stop, _ in couriers["queue"][row]] + [order, order][: pick(3)]
        courier, restaurant = couriers["id"][row], pick(snapshot.restaurants["id"])
        plans = [
            Plan({order: courier}),
            Plan({order: courier}, offer=[order]),
            Plan(routes={courier: self.generator.permutation(stops).tolist()}),
            Plan(moves={courier: restaurant}),
            Plan(take_back=[order]),
            Plan(refuse=[order]),
        ]
        return plans[pick(6, p=[0.35, 0.2, 0.3, 0.07, 0.06, 0.02])]


def step_at_random(simulator, generator):
    """Any action, allowed or not, does what the mask says."""
    days, mask = simulator.platforms, simulator.buffers.masks[0, 0].copy()
    odds = np.array([*[4.0] * simulator.postpone, 2, 0.3])
    action = generator.choice(len(mask), p=odds / odds.sum())
    slot, listed = simulator.questions["order"][0], simulator.candidates["courier"][0].copy()
    forbidden, refused = days.tallies[["forbidden", "refusals"]][0].tolist()
    simulator.step([action])
    assert days.tallies["forbidden"][0] - forbidden == 1 - mask[action]
    assert days.tallies["refusals"][0] - refused == (mask[action] and action == simulator.refuse)
    if slot >= 0 and not days.rules["uncertain"][0] and not simulator.conditions.decline_rate:
        is_given = mask[action] and action < simulator.postpone
        assert days.orders["courier"][0, slot] == (listed[action] if is_given else -1)


def check_travel(simulator, day):
    """Nobody is in two places, or quicker than a straight line at its own speed."""
    placed, truths = simulator.placed[0], simulator.truths
    legs = truths.legs[0, : truths.hidden["num_legs"][0]]
    rows = truths.shifts["row"][0, legs["courier"]]
    assert not truths.shifts["is_absent"][0, legs["courier"]].any()
    for person in set(day.couriers.ids):
        free_at, place, last_row = 0, None, None
        mine = day.couriers.ids[rows] == person
        for leg, row in zip(legs[mine], rows[mine], strict=True):
            origin, target = leg["origin"], leg["destination"]
            seconds = (leg["arrived_at"] - leg["departed_at"]) * placed.unit
            kmh = 20 if day.streets else day.terms.metres_per_minute * 0.06
            if vehicle := day.couriers.vehicle[row]:
                kmh = BUILT_IN[vehicle].speed_kmh
            rounding = 0.99 if day.streets else 1 - 1e-9  # of each edge
            assert seconds >= math.dist(placed.xy[origin], placed.xy[target]) / kmh * 3.6 * rounding
            on_at = day.couriers.on_at[row]
            assert leg["departed_at"] * placed.unit >= max(free_at, on_at) - 1e-6
            assert origin == place or (row != last_row and free_at < on_at) or place is None
            free_at, place, last_row = leg["arrived_at"] * placed.unit, target, row


def check_deliveries(day, outcome, is_certain):
    done, shifts, terms, orders = outcome.delivered, day.couriers, day.terms, day.orders
    assert (outcome.assigned_at >= orders.placed_at - 1e-6)[done].all()
    assert (outcome.assigned_at >= shifts.on_at[outcome.courier] - 1e-6)[done].all()
    assert (outcome.picked_up_at >= orders.ready_at - 1e-6)[done].all()
    assert (outcome.picked_up_at <= shifts.off_at[outcome.courier] + 1e-6)[done].all()
    half_service = terms.pick_up_service / 2 // terms.time_step * terms.time_step
    assert (outcome.picked_up_at - outcome.arrived_at >= half_service - 1e-6)[done].all()
    if is_certain:
        assert not (outcome.delivered_at - orders.placed_at > terms.max_click_to_door + 1e-6).any()
        on_board = outcome.delivered_at - outcome.picked_up_at
        assert not (on_board > (terms.max_time_on_board or np.inf) + 1e-6).any()
    assert not (done & ~np.isnan(orders.cancelled_at)).any()
    for person in set(shifts.ids):
        vehicle = BUILT_IN.get(shifts.vehicle[shifts.ids == person][0], terms)
        takes_time = outcome.delivered_at > outcome.picked_up_at
        carried = takes_time & (shifts.ids[outcome.courier] == person)
        picks, drops = outcome.picked_up_at[carried], outcome.delivered_at[carried]
        together = (picks[:, None] >= picks) & (picks[:, None] < drops)
        assert (together.sum(axis=1) <= vehicle.capacity).all()
        mixed = together & (orders.restaurant[carried][:, None] != orders.restaurant[carried])
        assert not (terms.one_restaurant_bundles and mixed.any())


def check_return(simulator, day, total):
    """An order costs its wait up to the maximum, or if lost, the maximum and half an hour more."""
    placed, orders = simulator.placed[0], simulator.platforms.orders[0, : len(day.orders)]
    waits = orders["ended_at"] - orders["placed_at"]
    waits = np.minimum(waits, simulator.platforms.rules["longest_wait"][0])
    waits[orders["stage"] == Stage.LOST] = placed.units(day.terms.max_click_to_door + 1800)
    cost = (1 + day.orders.tip / 5) @ waits * placed.unit / 60
    cost += simulator.scores()["forbidden_actions"][0]
    assert total == pytest.approx(simulator.scores()["return"][0])
    assert total >= -cost - 1e-6 if simulator.pays_delay else total == pytest.approx(-cost)


@pytest.mark.parametrize("dispatcher", ["any action", "any scores", "any plan", *PLANNERS])
@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1 << 30),
    ground=st.sampled_from(["plane", "plane in minutes", "streets"]),
    terms=st.fixed_dictionaries(TERMS),
    conditions=st.fixed_dictionaries(CONDITIONS),
)
def test_any_day_keeps_the_rules(dispatcher, seed, ground, terms, conditions):
    env_id = "Assignment-v0" if dispatcher == "any scores" else "Dispatch-v0"
    task = make_task(env_id, scenario=random_day(seed, ground, terms), **conditions)
    simulator, generator, total = task.simulator(), np.random.default_rng(seed), 0.0
    simulator.reset(seed)
    name = dispatcher if dispatcher in PLANNERS else "random"
    policy = Reckless(generator) if dispatcher == "any plan" else make_baseline(name)
    policy.start(simulator, seed)
    while not simulator.finished[0]:
        try:
            if dispatcher == "any action":
                step_at_random(simulator, generator)
            else:
                policy.step(simulator)
        except InfeasiblePlan:
            assert dispatcher == "any plan"
            simulator.committer()()
        total += simulator.buffers.rewards.item()
        check_states(simulator.platforms)
    day, outcome, summary = simulator.summarised(0)
    assert simulator.platforms.tallies["lost"][0] == (~outcome.delivered & ~outcome.cancelled).sum()
    assert not summary["penalised_click_to_door"] < summary["floor_click_to_door"] - 1e-9
    check_travel(simulator, day)
    is_certain = not (simulator.platforms.rules["uncertain"][0] or conditions["decline_rate"])
    check_deliveries(day, outcome, is_certain)
    check_return(simulator, day, total)


class Careful(Reckless):
    def plan(self, snapshot):
        try:
            plan_arrays(snapshot, plan := super().plan(snapshot))
        except InfeasiblePlan:
            return None
        return plan


@pytest.mark.parametrize("dispatcher", ["any plan", "nearest", "matching-repositioning"])
@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1 << 30),
    ground=st.sampled_from(["plane", "plane in minutes", "streets"]),
    terms=st.fixed_dictionaries(TERMS),
    conditions=st.fixed_dictionaries(CONDITIONS),
)
def test_any_couriers_keep_the_rules(dispatcher, seed, ground, terms, conditions):
    day, generator = random_day(seed, ground, terms), np.random.default_rng(seed)
    seats = {
        "dispatcher": Careful(generator) if dispatcher == "any plan" else dispatcher,
        "agent_share": 0.5 if seed % 2 and len(set(day.couriers.ids)) > 1 else 1,
    }
    simulator = make_task("DayFleet-v0", scenario=day, **seats, **conditions).simulator()
    simulator.reset(seed)
    low, high = np.transpose([*simulator.columns.values()])
    while not simulator.finished[0]:
        _, _, seen, masks, _, elapsed = simulator.decisions()
        assert ((low <= seen) & (seen <= high)).all() and (elapsed >= 0).all()
        simulator.answer((generator.random(masks.shape) + 0.7 * masks).argmax(1))
    check_states(simulator.platforms)
    day, outcome, _ = simulator.summarised(0)
    check_travel(simulator, day)
    check_deliveries(day, outcome, is_certain=False)
    agents, legs = simulator.row_ids(0)[1], outcome.legs
    is_agent = np.array([name in agents for name in day.couriers.ids])
    fees = (10 + day.orders.tip)[outcome.delivered & is_agent[outcome.courier]]
    costs = legs.vehicle_cost[is_agent[legs.courier]]
    assert simulator.first_scores()["return"] == pytest.approx(fees.sum() - costs.sum())


@pytest.mark.parametrize("seed", range(5))
def test_a_delayed_courier_ends_one_shift_before_starting_the_next(seed):
    day = random_day(3, "plane", {})
    on_at = np.arange(0, 7200, 600)
    shifts = Couriers(["ann"] * 12, np.zeros((12, 2)), on_at, on_at + 600)
    day = dataclasses.replace(day, couriers=shifts)
    simulator = make_task("Dispatch-v0", scenario=day, travel_noise=1.5).simulator()
    simulator.reset(seed)
    while not simulator.step([0]):
        pass
    assert len(set(simulator.outcome()[1].legs.courier)) > 1
    check_travel(simulator, day)


@kernel
def insertions_both_ways(days, slot, ending, visits, found):
    """The order in hand in each queue: the least cost by the search, and by trying every route."""
    world = platform_at(days, 0)
    for index in world.roster[: world.clock.num_on_roster]:
        courier = world.couriers[index]
        count, wait = (
            courier.num_stops,
            walk(world, courier, courier.stops, courier.num_stops, visits),
        )
        cost = wait + cost_of_ending(ending, courier, visits[count].leaves_at, ending.at_old_place)
        best = cheapest_insertion(world, courier, courier, visits, slot, math.inf, ending)
        found[index, 0] = best.added_cost
        for pick_up in range(count + 1 if count + 2 <= MAX_STOPS else 0):
            for drop_off in range(pick_up, count + 1):
                write_insertion(world.route, courier, slot, pick_up, drop_off)
                tried = walk(world, courier, world.route, count + 2, visits) - cost
                at_place = ending.at_new_place if drop_off == count else ending.at_old_place
                tried += cost_of_ending(ending, courier, visits[count + 2].leaves_at, at_place)
                if tried < min(found[index, 1], LATE / 2):
                    found[index, 1] = tried


@pytest.mark.parametrize("prices", [(0, 0, 0, 0), (1.5, 40, 5, 1e-3), (0.4, 5, 40, 1e-3)])
@pytest.mark.parametrize(
    "chosen",
    [
        {"capacity": 8, "max_click_to_door": 12_000},
        {"one_restaurant_bundles": True},
        {"scenario": "grid", "capacity": 2},
        {"scenario": "streets", "pick_up_service": 0},
    ],
)
def test_the_pruned_search_finds_the_cheapest_insertion(chosen, prices):
    simulator = make_task("Dispatch-v0", num_orders=150, num_couriers=12, **chosen).simulator()
    ending, visits, pairs = Ending(*map(float, prices)), simulator.platforms.visits[0].copy(), []
    simulator.reset(0)
    while not simulator.finished[0]:
        pairs.append(np.full((12, 2), np.inf))
        slot = simulator.questions["order"][0]
        insertions_both_ways(simulator.platforms, slot, ending, visits, pairs[-1])
        simulator.step([0])
    searched, tried = np.concatenate(pairs).T
    assert np.isfinite(tried).sum() > 200
    np.testing.assert_allclose(searched, tried, atol=1e-6)
