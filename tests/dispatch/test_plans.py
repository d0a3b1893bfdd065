import dataclasses
import pickle
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from days import Scripted, on_a_line

from couriergym import (
    Dispatcher,
    InfeasiblePlan,
    InputError,
    Plan,
    compare,
    export,
    load_policy,
    make_task,
    replay,
    sweep,
    watch,
)
from couriergym.baselines.catalogue import make_baseline
from couriergym.baselines.dispatch.matching import Matching
from couriergym.data.grubhub_checker import check_solution

EXAMPLES = Path(__file__).parents[2] / "examples"
LeastWait = runpy.run_path(str(EXAMPLES / "scipy_dispatcher.py"))["LeastWait"]
BUILT_IN = ["nearest", "annealing", "matching", "matching-repositioning"]
SMALL = {"num_orders": 60, "num_couriers": 8}
MESSY = {"preparation_noise": 0.3, "travel_noise": 0.2, "decline_rate": 0.2, "cancel_rate": 0.1}
MESSY |= {"traffic": "rush-hour", "fleet_mix": {"bicycle": 1, "car": 1}}
TWO = [(0, 300, 0, 10), (200, 600, 0, 12)], [(-300, 0, 600), (900, 0, 600)]


def world_of(simulator):
    """All but the scratch space."""
    return [array.tobytes() for array in (*simulator.platforms[1:-3], *simulator.truths)]


def delivered(plans, day=None):
    outcome = replay(Scripted(plans), day or on_a_line(*TWO)).days[0].outcome
    return (outcome.delivered_at / 60).tolist(), outcome.courier.tolist()


def test_a_dict_inserts_each_order_where_it_adds_least():
    assert delivered({0: {"o0": "c0", "o1": "c1"}}) == ([17, 20], [0, 1])
    assert delivered({0: {"o0": "c0", "o1": "c0"}}) == ([17, 30], [0, 0])


def test_a_route_is_followed_as_given_and_takes_its_orders_from_colleagues():
    later = Plan(routes={"c0": ["o1", ("o0", "pick_up"), "o1", "o0"]})
    assert delivered({0: {"o1": "c1"}, 1: later}) == ([35, 28], [0, 0])


def test_orders_can_be_taken_back_or_refused_and_idle_couriers_moved():
    plans = {
        0: Plan({"o0": "c1"}, refuse=["o1"], moves={"c0": "r1"}),
        1: Plan(take_back=["o0"]),
        20: {"o0": "c0"},
    }
    played = replay(Scripted(plans), on_a_line([(0, 300, 0, 30), TWO[0][1]], TWO[1])).days[0]
    assert played.outcome.courier.tolist() == [0, -1] and played.reward == -(37 + 120)
    assert (played.outcome.legs.arrived_at / 60).tolist() == [5, 28, 35]


@pytest.mark.parametrize(
    ("minute", "plan", "terms", "named"),
    [
        (1, Plan(routes={"c1": ["o1"]}), {}, ("c1", "o1", "stops")),
        (
            1,
            Plan(routes={"c1": [("o1", "drop_off"), ("o1", "pick_up")]}),
            {},
            ("c1", "o1", "stops"),
        ),
        (1, Plan(routes={"c0": ["o1"] * 2, "c1": ["o1"] * 2}), {}, ("c1", "o1", "one_courier")),
        (1, Plan(routes={"c0": ["o0", "o1"] * 2}), {"capacity": 1}, ("c0", "o1", "capacity")),
        (
            1,
            Plan(routes={"c0": ["o0", "o1"] * 2}),
            {"one_restaurant_bundles": True},
            ("c0", "o1", "one_restaurant"),
        ),
        (1, {"o1": "c2"}, {}, ("c2", "o1", "shift_end")),
        (1, {"o1": "c0"}, {"max_click_to_door": 22 * 60}, ("c0", "o1", "deadline")),
        (1, {"o1": "c1"}, {"max_time_on_board": 7 * 60}, ("c1", "o1", "time_on_board")),
        (6, {"o0": "c1"}, {}, ("c0", "o0", "bound")),
        (6, Plan(routes={"c0": []}), {}, ("c0", "o0", "bound")),
        (6, Plan(refuse=["o0"]), {}, ("c0", "o0", "bound")),
        (1, Plan({"o1": "c1"}, refuse=["o1"]), {}, ("c1", "o1", "refused_in_queue")),
        (1, Plan(offer=["o1"]), {}, (None, "o1", "offered_to_nobody")),
        (1, Plan(moves={"c0": "r0"}), {}, ("c0", None, "not_idle")),
        (1, Plan(routes={"c1": ["o1"] * 25}), {}, ("c1", "o1", "queue_length")),
    ],
)
def test_an_infeasible_plan_is_named_and_changes_nothing(minute, plan, terms, named):
    day = on_a_line(TWO[0], [*TWO[1], (0, 0, 11)], **terms)
    simulator = make_task("Assignment-v0", scenario=day).simulator()
    simulator.reset(0)
    dispatcher = Scripted({0: {"o0": "c0"}, minute: plan})
    dispatcher.start(simulator, 0)
    for _ in range(minute):
        dispatcher.step(simulator)
    before = world_of(simulator)
    with pytest.raises(InfeasiblePlan) as caught:
        dispatcher.step(simulator)
    error = caught.value
    assert (error.courier, error.order, error.rule) == named
    assert all(repr(name) in str(error) for name in named[:2] if name)
    assert world_of(simulator) == before


def test_an_early_offer_binds_once_it_is_accepted():
    with pytest.raises(InfeasiblePlan, match="who accepted it"):
        delivered({0: Plan({"o0": "c0"}, offer=["o0"]), 1: {"o0": "c1"}})


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"o7": "c0"}, "order 'o7' is not open"),
        ({"o0": "nobody"}, "courier 'nobody' is not at work"),
        ([("o0", "c0")], "must return a dict"),
        (Plan(routes={"c0": [("o0", "eat")]}), "a stop is"),
        (Plan(routes={"c0": "o0"}), "list of stops"),
    ],
)
def test_a_malformed_plan_names_its_cause(plan, cause):
    with pytest.raises(InputError, match=cause):
        delivered({0: plan})


def test_a_snapshot_worked_by_hand():
    dispatcher = Scripted({0: {"o0": "c0"}})
    replay(dispatcher, on_a_line(*TWO))
    snapshot = dispatcher.snapshots[1]
    orders, couriers = snapshot.orders.to_pandas(), snapshot.couriers.to_pandas()
    assert orders["stage"].tolist() == ["assigned", "waiting"]
    assert orders["courier_id"][0] == "c0" and pd.isna(orders["courier_id"][1])
    assert orders["expected_delivery_at"][0] == 17 and orders["trip_time"].tolist() == [3, 4]
    assert couriers["queue"].tolist() == [(("o0", "pick_up"), ("o0", "drop_off")), ()]
    assert couriers[["x", "end_x", "end_at"]].values.tolist() == [[-300, 300, 19], [900, 900, 1]]
    assert snapshot.ride_times().tolist() == [[3, 9], [5, 7]]
    assert snapshot.insertion_costs().tolist() == [[17, 19], [30, 20]]
    assert snapshot.travel_times(couriers["place"], orders["customer_place"]).tolist() == [
        [6, 9],
        [6, 3],
    ]
    assert dispatcher.snapshots[11].orders["stage"][0] == "on_board"
    assert np.isinf(dispatcher.snapshots[11].insertion_costs()[0]).all()


def everything_in(snapshot):
    tables = snapshot.orders, snapshot.recent_orders, snapshot.couriers, snapshot.restaurants
    return [table.to_pandas().to_csv() for table in tables], snapshot.insertion_costs().tolist()


@pytest.mark.parametrize("chosen", [{}, MESSY])
def test_a_snapshot_is_the_same_whatever_happens_later(chosen):
    day, now = make_task("Dispatch-v0", **SMALL).scenario.day(0, 0).day, 12.5 * 3600
    day = dataclasses.replace(day, is_log=True)
    orders, shifts = day.orders, day.couriers
    later, later_shifts = orders.placed_at > now, shifts.on_at > now
    other = dataclasses.replace(
        day,
        orders=dataclasses.replace(
            orders,
            xy=orders.xy + 700 * later[:, None],
            restaurant=np.where(later, 0, orders.restaurant),
            tip=orders.tip + 9 * later,
            ready_at=orders.ready_at + 600 * later + 600 * (not chosen) * (orders.ready_at > now),
        ),
        couriers=dataclasses.replace(shifts, xy=shifts.xy + 900 * later_shifts[:, None]),
    )
    seen = []
    for each in day, other:
        env = gym.make("couriergym/Dispatch-v0", scenario=each, **chosen)
        env.reset(seed=0)
        dispatcher = Matching()
        dispatcher.start(env.simulator, 0)
        while env.snapshot().now < now / 60:
            dispatcher.step(env.simulator)
        seen.append(env.snapshot())
        seen.append([array.tobytes() for array in env.simulator.platforms[2:-3]])
    assert len(seen[0].orders["id"]) > 2
    assert everything_in(seen[0]) == everything_in(seen[2])
    assert seen[1] == seen[3]  # nor do the arrays that compiled dispatchers read hold any future
    assert everything_in(pickle.loads(pickle.dumps(seen[0]))) == everything_in(seen[0])


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("chosen", [SMALL, SMALL | MESSY | {"scenario": "streets"}])
def test_a_built_in_plans_alike_from_a_snapshot_and_its_advice_changes_nothing(name, chosen):
    class ThroughIds(Dispatcher):
        def plan(self, snapshot):
            return make_baseline(name).plan(snapshot)

    first, second = compare([name, ThroughIds], "Dispatch-v0", chosen, episodes=1).entries
    assert first.scores["return"] == pytest.approx(second.scores["return"], abs=1e-6)
    env = gym.make("couriergym/Assignment-v0", **chosen)
    env.reset(seed=0)
    advise = load_policy(name, env)
    for _ in range(150):
        env.step(advise())
    before = world_of(env.simulator)
    advise()
    assert world_of(env.simulator) == before


def test_a_dispatcher_is_told_of_each_day_and_sees_one_at_a_time():
    class Counting(LeastWait):
        def begin_day(self):
            self.last = -1

        def plan(self, snapshot):
            assert self.last < snapshot.now and (
                self.last >= 0 or not snapshot.orders["stage"].tolist().count("on_board")
            )
            self.last = snapshot.now
            return super().plan(snapshot)

    assert compare([Counting], "Dispatch-v0", SMALL, episodes=3).summary[0]["deliveries"] > 50
    assert export(Counting, "Assignment-v0", {"num_orders": 9}, episodes=2)["terminated"].sum() == 2


def test_a_subclass_of_a_built_in_has_the_last_word():
    class Lazy(Matching):
        def plan(self, snapshot):
            return super().plan(snapshot) if snapshot.hour < 15 else None

    lazy, keen = (replay(each, "town", SMALL).mean("delivered") for each in (Lazy, Matching))
    assert 10 < lazy < keen - 10


def test_a_users_dispatcher_goes_wherever_a_built_in_does(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    name, chosen = "scipy_dispatcher:LeastWait", {"num_orders": 30}
    total = replay(name, "town", chosen).days[0].reward
    rows = export(name, "Assignment-v0", chosen, episodes=1, seed=0)
    assert rows["rewards"].sum() == pytest.approx(total)
    scores = watch([name], "Dispatch-v0", chosen, out=tmp_path / "a.gif", speed=300, size=200)
    assert scores[name]["return"] == pytest.approx(total)
    study = tmp_path / "study.toml"
    study.write_text(
        f'[[experiment]]\nname = "own"\nenv = "Dispatch-v0"\npolicies = ["{name}"]\nepisodes = 1\n'
        "evaluation_seed = 0\nsettings = {num_orders = 30}\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{EXAMPLES.parent}:{EXAMPLES}")
    assert sweep(study, out=tmp_path / "out")[0]["mean_return"] == pytest.approx(total, abs=0.01)


def test_the_scipy_example_is_feasible_on_a_large_real_day(shared_data, tmp_path):
    instance = shared_data / "grubhub-mdrp" / "instances" / "5o100t100s1p100"
    assert replay(LeastWait, instance, out=tmp_path).mean("share_undelivered") < 0.02
    assert check_solution(instance, tmp_path) == []


@pytest.mark.parametrize(
    ("name", "env_id", "chosen"),
    [
        ("matching", "Dispatch-v0", {}),
        (LeastWait, "Assignment-v0", {"action_form": "scores"}),
        ("annealing", "GridFleet-v0", {}),
    ],
)
def test_actions_that_cannot_express_a_policy_are_refused(name, env_id, chosen):
    with pytest.raises(InputError, match="Assignment-v0"):
        export(name, env_id, chosen, episodes=1)
    with pytest.raises(InputError, match="Assignment-v0"):
        load_policy(name, gym.make(f"couriergym/{env_id}", **chosen))
