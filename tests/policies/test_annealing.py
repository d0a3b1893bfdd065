import dataclasses
import itertools
import math

import numpy as np
import pytest

from couriergym.baselines.annealing.policy import Annealing
from couriergym.data.grubhub_checker import check_solution
from couriergym.envs.policy import play_out
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError
from couriergym.experiments.evaluation.comparison import compare
from couriergym.experiments.evaluation.evaluator import evaluate
from couriergym.experiments.replays import replay
from couriergym.world.day import Couriers, Day, Orders, Restaurants, Terms

SPEED = 100  # metres a minute
SMALL_TOWN = {"num_orders": 150, "num_couriers": 12}


def small_day(kitchens, customers, tips, starts, capacity):
    """Order i comes from kitchen i. All are ready at once, and only a hand-over takes time."""
    count, fleet = len(customers), len(starts)
    zeros = np.zeros(count)
    terms = Terms(SPEED, 60, 0, 120, max_click_to_door=36_000, capacity=capacity)
    orders = Orders(range(count), range(count), customers, zeros, zeros, zeros, tips)
    couriers = Couriers(range(fleet), starts, np.zeros(fleet), np.full(fleet, 36_000))
    return Day("small", terms, Restaurants(range(count), kitchens), orders, couriers)


def random_day(seed, count, fleet, capacity):
    generator = np.random.default_rng(seed)
    kitchens, customers, starts = (
        generator.uniform(0, 2000, (n, 2)) for n in (count, count, fleet)
    )
    return small_day(kitchens, customers, generator.uniform(0, 10, count), starts, capacity)


def least_wait(day, place, waiting, on_board=frozenset(), now=0):
    """Every route for one courier, tried."""
    costs = []
    for order in on_board:
        door = day.orders.xy[order]
        at = now + math.ceil(math.dist(place, door) / SPEED) + 1
        rest = least_wait(day, door, waiting, on_board - {order}, at + 1)
        costs.append((1 + day.orders.tip[order] / 5) * at + rest)
    for order in waiting if len(on_board) < day.terms.capacity else ():
        kitchen = day.restaurants.xy[order]
        at = now + math.ceil(math.dist(place, kitchen) / SPEED)
        costs.append(least_wait(day, kitchen, waiting - {order}, on_board | {order}, at))
    return min(costs, default=0)


def waits(policy, days):
    return -evaluate(policy, make_task("Dispatch-v0", scenario=days), len(days))["return"]


def test_one_courier_finds_the_best_route_where_insertion_alone_does_not():
    days = [random_day(seed, 4, 1, capacity=1 + seed % 4) for seed in range(60)]
    best = np.array([least_wait(day, day.couriers.xy[0], frozenset(range(4))) for day in days])
    assert waits(Annealing(budget=20_000), days) == pytest.approx(best)
    assert waits(Annealing(), days).sum() < 1.005 * best.sum()
    assert waits(Annealing(budget=0), days).sum() > 1.015 * best.sum()


def test_mutation_brings_two_couriers_close_to_the_best_split():
    days, best = [random_day(seed, 4, 2, capacity=2) for seed in range(40)], []
    everything = frozenset(range(4))
    shares = [frozenset(c) for size in range(5) for c in itertools.combinations(everything, size)]
    for day in days:
        one, other = day.couriers.xy
        costs = (least_wait(day, one, s) + least_wait(day, other, everything - s) for s in shares)
        best.append(min(costs))
    excess = waits(Annealing(), days) / best - 1
    assert excess.min() > -1e-9 and excess.mean() < 0.03
    assert excess.mean() < (waits(Annealing(mutations=0), days) / best - 1).mean()


@pytest.mark.parametrize("tipper", [0, 1])
def test_the_order_with_the_tip_goes_first(tipper):
    tips = np.eye(2)[tipper] * 10
    day = small_day(np.zeros((2, 2)), [(900, 0), (-1000, 0)], tips, [(0, 0)], capacity=2)
    assert replay("annealing", day).days[0].outcome.delivered_at.argmin() == tipper


def test_traces_never_rise_and_end_at_the_cost_of_the_chosen_route():
    policy = Annealing(budget=300)
    (wait,) = waits(policy, [random_day(1, 5, 1, capacity=5)])
    assert len(policy.traces) == 4  # the first order has only one route
    assert all((np.diff(trace) <= 0).all() for trace in policy.traces)
    last = policy.traces[-1]
    assert len(last) == 301 and last[0] > last[-1] == pytest.approx(wait)


@pytest.mark.parametrize("change", [{"seed": 1}, {"cooling": 0.99}])
def test_the_seed_and_cooling_rate_change_the_search(change):
    policies = Annealing(), Annealing(), Annealing(**change)
    for policy in policies:
        waits(policy, [random_day(1, 5, 1, capacity=5)])
    first, same, other = (np.concatenate(policy.traces).tolist() for policy in policies)
    assert first == same != other


@pytest.mark.parametrize(
    "env, settings",
    [
        ("Dispatch-v0", SMALL_TOWN | {"preparation_noise": 0.4, "travel_noise": 0.3}),
        ("Dispatch-v0", {"num_orders": 300, "num_couriers": 3, "max_click_to_door": 36_000}),
        ("GridFleet-v0", {}),
        ("GridFleet-v0", {"num_couriers": 1, "patience": 100, "horizon": 120}),  # a full queue
        ("RoadFleet-v0", {"autopilot": True}),
    ],
)
def test_an_episode_does_not_depend_on_its_batch(env, settings):
    task, policy = make_task(env, **settings), Annealing(budget=50)
    together, alone = evaluate(policy, task, 3, seed=5), evaluate(policy, task, 1, seed=7)
    assert together["return"][2] == alone["return"][0]
    assert together["deliveries"].all() and not together["forbidden_actions"].any()


def test_later_orders_change_no_earlier_pick_up():
    day = replay("annealing", "town", SMALL_TOWN).days[0].day
    earlier = Orders(**{name: values[:80] for name, values in vars(day.orders).items()})
    whole, part = (
        replay("annealing", each).days[0].outcome
        for each in (day, dataclasses.replace(day, orders=earlier))
    )
    before = part.picked_up_at < day.orders.placed_at[80]
    assert before.sum() > 40
    assert (whole.picked_up_at[:80] == part.picked_up_at)[before].all()
    assert (whole.courier[:80] == part.courier)[before].all()


def test_grubhub_days_are_feasible_and_quicker_than_under_nearest(shared_data, tmp_path):
    folders = sorted((shared_data / "grubhub-mdrp" / "instances").glob("[0-4]o50t100s?p125"))
    played = replay("annealing", folders, out=tmp_path / "out")
    for folder in folders:
        assert check_solution(folder, tmp_path / "out" / folder.name) == []
    score = "penalised_click_to_door"
    assert played.mean(score) < replay("nearest", folders).mean(score) - 1


def play_script(policy, orders, couriers, **settings):
    task = make_task("GridFleet-v0", num_couriers=len(couriers), **settings)
    simulator = task.simulator()
    simulator.reset(0, {"orders": orders, "couriers": couriers})
    policy.start(simulator, 0)
    while not simulator.step(policy.act(None, None)):
        pass
    return {name: values[0] for name, values in simulator.scores().items()}


@pytest.mark.parametrize("seed", range(10))
def test_a_fleet_courier_serves_its_orders_in_the_best_sequence(seed):
    start, *places = np.random.default_rng(seed).integers(0, 10, (11, 2))
    jobs = list(zip(places[:5], places[5:], strict=True))

    def mean_wait(sequence):
        origins = [start, *(customer for _, customer in sequence)]
        times = [
            abs(o - r).sum() + abs(r - c).sum() + 2
            for o, (r, c) in zip(origins, sequence, strict=False)
        ]
        return np.cumsum(times).mean()

    scores = play_script(Annealing(), [(0, *job) for job in jobs], [start], patience=200)
    assert scores["delivery_time"] == pytest.approx(
        min(map(mean_wait, itertools.permutations(jobs)))
    )


@pytest.mark.parametrize("patience, lost", [(2, 1), (3, 0)])
def test_a_queued_order_lapses_unless_a_courier_sets_off_in_time(patience, lost):
    long, short = (0, (9, 9), (9, 0)), (0, (0, 0), (0, 1))  # the short one takes three ticks
    scores = play_script(Annealing(), [long, short], [(0, 0)], patience=patience)
    assert (scores["lost_orders"], scores["deliveries"]) == (lost, 2 - lost)
    assert scores["rejections"] == 0
    assert scores["return"] == (199 - 10 if lost else 199 + 200 - 26)


@pytest.mark.parametrize("env", ["GridFleet-v0", "RoadFleet-v0"])
def test_it_beats_the_rule_from_the_dispatchers_seat(env):
    rule, annealing = compare(["rule", "annealing"], env, episodes=40).summary
    assert annealing["difference_low"] > 0 and annealing["forbidden_actions"] == 0
    assert (rule["seat"], annealing["seat"]) == ("courier", "dispatcher")


@pytest.mark.parametrize(
    "options", [{"budget": -1}, {"cooling": 1.5}, {"mutations": 0.5}, {"keep_traces": 10**9}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Annealing(**options)


@pytest.mark.parametrize(
    "env, settings, cause",
    [
        ("Grid-v0", {}, "GridFleet-v0"),
        ("GridFleet-v0", {"autopilot": True, "can_reject": False}, "can_reject"),
    ],
)
def test_it_refuses_a_world_that_would_not_ask_it(env, settings, cause):
    with pytest.raises(InputError, match=cause):
        play_out(Annealing(), make_task(env, **settings).simulator(), 0)
