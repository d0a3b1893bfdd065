"""What must hold under any settings and any actions, forbidden ones included."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from couriergym import make_task
from couriergym.envs.policy import random_allowed
from couriergym.envs.rule import Rule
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


@settings(max_examples=60, deadline=None, derandomize=True)
@given(fleets, st.sampled_from([2, 3, 7, None]), st.integers(0, 2**40))
def test_the_world_stays_consistent(chosen, size, seed):
    where = ("GridFleet-v0", {"size": size}) if size else ("RoadFleet-v0", {"city": TOWN})
    events_only = {"move": 0, "idle_move": 0}
    task = make_task(where[0], **where[1], **chosen, rewards=events_only)
    simulator, rule, generator = task.simulator(3), Rule(), np.random.default_rng(seed)
    simulator.reset(seed)
    rule.start(simulator, 0)
    worlds, buffers, table = simulator.worlds, simulator.buffers, task.setting.rewards
    low, high = np.array(list(simulator.columns.values())).T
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
        simulator.step(actions)
        earned, ticks = earned + buffers.rewards.sum(1), ticks + buffers.elapsed

        tallies, statuses = worlds.tallies, worlds.orders["status"]
        live = (statuses != OrderStatus.GONE).sum(1)
        assert (tallies["placed"] == tallies["delivered"] + tallies["lost"] + live).all()
        for held, holder in zip(list(OrderStatus)[2:], list(CourierStatus)[1:], strict=True):
            assert ((statuses == held).sum(1) == (worlds.couriers["status"] == holder).sum(1)).all()
        assert buffers.masks.any(axis=2).all()
        assert ((low <= buffers.observations) & (buffers.observations <= high)).all()

    assert tallies["forbidden"].tolist() == forbidden.tolist()
    assert ticks == pytest.approx(chosen["horizon"])
    assert earned == pytest.approx(
        tallies["picked_up"] * table.pick_up
        + tallies["delivered"] * table.drop_off
        + tallies["rejections"] * table.reject
        + forbidden * table.forbidden
        - tallies["lost"] * task.setting.lost_penalty
    )
    assert simulator.scores()["return"] == pytest.approx(earned)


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
