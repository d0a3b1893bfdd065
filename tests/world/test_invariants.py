"""What must hold under any settings and any actions, forbidden ones included."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path

from couriergym import make_task
from couriergym.envs.courier.rule import Rule
from couriergym.envs.policy import random_allowed
from couriergym.world.actions import CourierStatus, OrderStatus
from couriergym.world.generated_streets import generated_streets

TOWN = generated_streets(60, seed=1)
fleets = st.fixed_dictionaries(
    {
        "num_couriers": st.integers(1, 11),
        "order_rate": st.sampled_from([0, 0.05, 0.5, 4]),
        "patience": st.integers(0, 6),
        "horizon": st.integers(1, 25),
        "offer_rule": st.sampled_from(["nearest", "min_total"]),
        "can_reject": st.booleans(),
        "can_roam": st.booleans(),
        "autopilot": st.booleans(),
    }
)


def shortest_times(network):
    """Between all places, from the edges alone."""
    tails = np.arange(len(network.places)).repeat(network.places["num_edges"])
    roads = network.edges["head"] >= 0
    times = np.full((len(network.places),) * 2, np.inf)
    np.minimum.at(times, (tails[roads], network.edges["head"][roads]), network.edges["time"][roads])
    return shortest_path(times)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(fleets, st.sampled_from([2, 3, 7, None]), st.booleans(), st.integers(0, 2**40))
def test_the_world_stays_consistent(chosen, size, lone, seed):
    name, where = ("Grid", {"size": size}) if size else ("Road", {"city": TOWN})
    if lone:
        chosen = {key: value for key, value in chosen.items() if key != "num_couriers"}
    events_only = {"move": 0, "idle_move": 0}
    task = make_task(name + ("-v0" if lone else "Fleet-v0"), **where, **chosen, rewards=events_only)
    simulator, rule, generator = task.simulator(3), Rule(), np.random.default_rng(seed)
    simulator.reset(seed)
    rule.start(simulator, 0)
    worlds, buffers, table = simulator.worlds, simulator.buffers, task.problems[0].rewards
    low, high = np.array(list(simulator.columns.values())).T
    shortest = shortest_times(worlds.network)
    earned, ticks, forbidden = np.zeros(3), np.zeros(3), np.zeros(3)
    while not simulator.finished.all():
        shape = buffers.actions.shape
        options = [
            rule.act(buffers.observations, buffers.masks),
            random_allowed(buffers.masks, generator),
            generator.integers(9, size=shape),
        ]
        actions = np.choose(generator.choice(3, shape, p=[0.7, 0.2, 0.1]), options)
        legal = np.take_along_axis(buffers.masks, actions[..., None], 2)[..., 0]
        forbidden += (legal == 0).sum(1) * ~simulator.finished
        before = worlds.couriers.copy()
        simulator.step(actions)
        quickest = shortest[before["place"], worlds.couriers["place"]]
        assert (worlds.couriers["free_at"] - before["free_at"] >= quickest).all()
        earned, ticks = earned + buffers.rewards.sum(1), ticks + buffers.elapsed

        tallies, statuses = worlds.tallies, worlds.orders["status"]
        live = (statuses != OrderStatus.GONE).sum(1)
        assert (tallies["placed"] == tallies["delivered"] + tallies["lost"] + live).all()
        for held, holder in zip(list(OrderStatus)[2:], list(CourierStatus)[1:], strict=True):
            world, courier = (worlds.couriers["status"] == holder).nonzero()
            holdings = zip(world, worlds.couriers["order"][world, courier], strict=True)
            assert sorted(holdings) == list(zip(*(statuses == held).nonzero(), strict=True))
        assert buffers.masks.any(axis=2).all()
        assert ((low <= buffers.observations) & (buffers.observations <= high)).all()

    assert tallies["forbidden"].tolist() == forbidden.tolist()
    assert ticks == pytest.approx(chosen["horizon"])
    assert earned == pytest.approx(
        tallies["picked_up"] * table.pick_up
        + tallies["delivered"] * table.drop_off
        + tallies["rejections"] * table.reject
        + forbidden * table.forbidden
        - tallies["lost"] * task.problems[0].lost_penalty
    )
    assert simulator.scores()["return"] == pytest.approx(earned)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(fleets, st.sampled_from([3, None]), st.integers(0, 2**40))
def test_travel_is_charged_for_the_time_that_it_takes(chosen, size, seed):
    name, where = ("GridFleet-v0", {"size": size}) if size else ("RoadFleet-v0", {"city": TOWN})
    travel_only = dict.fromkeys(("pick_up", "drop_off", "reject", "forbidden"), 0)
    chosen = chosen | {"autopilot": False, "lost_penalty": 0, "rewards": travel_only}
    task, generator = make_task(name, **where, **chosen), np.random.default_rng(seed)
    simulator, problem, owed = task.simulator(), task.problems[0], 0.0
    simulator.reset(seed)
    couriers = simulator.worlds.couriers[0]
    while not simulator.finished.all():
        before = couriers.copy()
        simulator.step(random_allowed(simulator.buffers.masks, generator))
        ends = np.minimum(couriers["free_at"], problem.horizon * problem.tick)
        ticks = (ends - before["free_at"]) / problem.tick * (couriers["place"] != before["place"])
        owed += ticks @ np.where(before["status"] == CourierStatus.IDLE, -0.1, -1)
    assert simulator.scores()["return"] == pytest.approx([owed])


@pytest.mark.parametrize(("couriers", "orders"), [(1, 1), (3, 9), (9, 3), (12, 12)])
def test_min_total_agrees_with_scipy(couriers, orders):
    task = make_task("GridFleet-v0", num_couriers=couriers, offer_rule="min_total")
    simulator, generator = task.simulator(), np.random.default_rng(0)
    column = list(simulator.columns).index("time_to_target")
    for _ in range(10):
        starts, restaurants = generator.integers(10, size=(2, 12, 2))
        starts, restaurants = starts[:couriers], restaurants[:orders]
        script = [(0, restaurant, (0, 0)) for restaurant in restaurants]
        simulator.reset(0, {"couriers": starts, "orders": script})
        holding = simulator.worlds.couriers["status"][0] == CourierStatus.OFFERED
        distances = np.abs(starts[:, None] - restaurants).sum(axis=2)
        assert holding.sum() == min(couriers, orders)
        total = simulator.buffers.observations[0, holding, column].sum() * 10
        assert round(total) == distances[linear_sum_assignment(distances)].sum()


@pytest.mark.parametrize("rate", [0.02, 3, 900])
def test_orders_are_poisson(rate):
    simulator = make_task("Grid-v0", order_rate=rate).simulator(4000)
    simulator.reset(0)
    placed = simulator.worlds.tallies["placed"]
    assert placed.mean() == pytest.approx(rate, abs=4 * (rate / 4000) ** 0.5)
    assert placed.var() == pytest.approx(placed.mean(), rel=0.1)
