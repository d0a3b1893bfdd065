"""The couriers' seat of a day: worked episodes, and what it shares with `replay`."""

import copy
import dataclasses

import numpy as np
import pytest
from days import Scripted, on_a_line

from couriergym import Action, Dispatcher, InputError, Plan, make_task, replay
from couriergym.baselines.catalogue import make_baseline
from couriergym.envs.day_fleet.observing import COLUMNS
from couriergym.envs.policy import play_out

TOWN = {"num_orders": 80, "num_couriers": 12}
ROUGH = {
    "preparation_noise": 0.4,
    "travel_noise": 0.3,
    "cancel_rate": 0.1,
    "no_show_rate": 0.1,
    "traffic": "rush-hour",
    "fleet_mix": {"bicycle": 1, "car": 1},
}


def begin(scenario="town", worlds=1, seed=0, **settings):
    settings = {"dispatcher": "nearest"} | settings
    simulator = make_task("DayFleet-v0", scenario=scenario, **settings).simulator(worlds)
    simulator.reset(seed)
    return simulator


def play(simulator, choose):
    """Each decision as (minute, agent, its observation by name, reward, elapsed)."""
    log = []
    while not simulator.finished.all():
        asked, now = simulator.decisions(), simulator.platforms.clocks["now"].item()
        seen = [dict(zip(COLUMNS, row.tolist(), strict=True)) for row in asked.observations]
        log += zip([now] * len(seen), asked.agents, seen, *asked[-2:], strict=True)
        simulator.answer([choose(*pair) for pair in zip(asked.agents, seen, strict=True)])
    return log


def obey(agent, seen):
    return Action.ACCEPT if seen["has_offer"] else Action.STAY


def same_outcomes(one, other):
    for name, column in vars(one).items():
        if name != "legs":
            np.testing.assert_array_equal(column, getattr(other, name), name)
    rows = [np.argsort(each.legs.courier, kind="stable") for each in (one, other)]
    for name, column in vars(one.legs).items():  # couriers may be interleaved differently
        np.testing.assert_array_equal(column[rows[0]], getattr(other.legs, name)[rows[1]], name)


def test_an_offer_comes_when_the_courier_would_set_off_and_shows_the_job():
    day = on_a_line([(600, 1500, 0, 20), (600, 600, 50, 50)], [(0, 0, 120)], pay_per_km=2)
    simulator = begin(day, cost_per_km=0.5)
    offers = [entry for entry in play(simulator, obey) if entry[2]["has_offer"]]
    minute, _, seen, _, elapsed = offers[0]
    assert (minute, elapsed) == (12, 12)  # 6 minutes' ride and half the service before the food
    usual_pay = 10 + 3 * 2
    expected = {
        "pay": (10 + 0.9 * 2) / usual_pay,
        "riding_cost": 1.5 * 0.5 / usual_pay,
        "pick_up_distance": 0.6 / 3,
        "trip_distance": 0.9 / 3,
        "ride_time": 0.6,
        "food_wait": 0,
        "job_time": (6 + 4 + 9 + 4) / 10,
        "until_promised": 2.8,
        "shift_left": 108 / 60,
        "orders_held": 0,
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected)
    earned = 11.8 + 10 - 0.5 * (0.6 + 0.9 + 0.9)
    scores = simulator.first_scores()
    assert scores["return"] == pytest.approx(earned)
    assert scores["earnings_per_hour"] == pytest.approx(earned / 2)


def test_a_declined_order_goes_to_the_next_courier_a_tick_later():
    simulator = begin(on_a_line([(0, 300, 0, 0)], [(0, 0, 60), (500, 0, 60)]))
    log = play(simulator, lambda agent, seen: obey(agent, seen) if agent else Action.REJECT)
    assert [entry[:2] for entry in log if entry[2]["has_offer"]] == [(0, 0), (1, 1)]
    scores = simulator.first_scores()
    assert simulator.fleets.returns.tolist() == [[0, 10]]
    assert scores["acceptance_rate"] == 0.5 and scores["click_to_door"] == 1 + 5 + 4 + 3 + 2
    assert (scores["earnings_per_hour"], scores["earnings_spread"]) == (5, 5)


def test_an_idle_courier_is_asked_every_three_minutes_and_on_arriving():
    day = on_a_line([(700, 700, 0, 0), (700, 700, 30, 30)], [(700, 0, 60), (0, 0, 60)])
    simulator = begin(day, cost_per_km=1.0)

    def choose(agent, seen):
        return Action.EAST if agent and seen["since_last_choice"] >= 1 else obey(agent, seen)

    log = [entry for entry in play(simulator, choose) if entry[1] == 1]
    assert [entry[0] for entry in log] == [0, 3, 6, 9, 12]  # and then it is at the only restaurant
    assert log[0][2]["place_3_ride_time"] == pytest.approx(0.7)
    assert simulator.last_rewards()[0, 1] == pytest.approx(-0.7)


def test_a_courier_is_shown_the_unclaimed_orders_that_it_could_reach_in_time():
    orders = [(0, 0, 0, 9), (2000, 0, 0, 21), (1300, 0, 0, 30), (700, 0, 0, 12), (-900, 0, 0, 40)]
    simulator = begin(on_a_line(orders, [(0, 0, 90)]), dispatcher=Scripted({}))
    seen = dict(zip(COLUMNS, simulator.decisions().observations[0].tolist(), strict=True))
    expected = {"ready_here_in": 0.9, "place_0_ride_time": 0.7, "place_0_food_wait": 0.5}
    expected |= {"place_1_ride_time": 1.3, "place_1_food_wait": 1.7}  # 2,000 m is a minute too far
    assert {name: seen[name] for name in expected} == pytest.approx(expected)


def test_early_offers_are_answered_one_by_one_and_hide_what_is_only_planned():
    day = on_a_line([(0, 300, 0, 30), (0, 600, 0, 30), (900, 0, 0, 70)], [(0, 0, 120)])
    routes = {"c0": ["o0", "o1", "o0", "o1", "o2", "o2"]}
    simulator = begin(day, dispatcher=Scripted({0: Plan(routes=routes, offer=["o0", "o1"])}))
    offers = [entry for entry in play(simulator, obey) if entry[2]["has_offer"]]
    assert [(entry[0], entry[2]["orders_held"]) for entry in offers[:2]] == [(0, 0), (0, 1)]
    first, second = offers[0][2], offers[1][2]
    assert (first["food_wait"], first["job_time"]) == pytest.approx((2.8, 3.9))
    assert (second["busy_for"], second["job_time"], second["pay_due"]) == pytest.approx(
        (3.9, 0.7, 1)
    )
    assert simulator.first_scores()["deliveries"] == 3


@pytest.mark.parametrize("answer", [Action.REJECT, Action.STAY])
def test_declining_everything_earns_no_guaranteed_wage(answer):
    simulator = begin(**TOWN, pay_per_hour=100)
    play(simulator, lambda agent, seen: answer if seen["has_offer"] else Action.STAY)
    scores = simulator.first_scores()
    assert scores["return"] == scores["deliveries"] == 0
    assert (scores["forbidden_actions"] > 0) == (answer == Action.STAY)


@pytest.mark.parametrize("dispatcher", ["nearest", "matching", "matching-repositioning"])
@pytest.mark.parametrize("world", [TOWN, TOWN | ROUGH, TOWN | {"scenario": "grid"}])
def test_under_rule_a_day_goes_as_in_replay(dispatcher, world):
    world = dict(world)
    scenario = world.pop("scenario", "town")
    simulator = begin(scenario, dispatcher=dispatcher, team_reward=True, **world)
    play_out(make_baseline("rule"), simulator, 4)
    (played,) = replay(dispatcher, scenario, world, seed=4).days
    same_outcomes(simulator.outcome(0)[1], played.outcome)
    assert simulator.first_scores()["return"] == pytest.approx(played.reward)
    outcome, tips = played.outcome, played.day.orders.tip
    earned = (10 + tips[outcome.delivered]).sum() - outcome.legs.vehicle_cost.sum()
    assert simulator.fleets.agents["earnings"].sum() == pytest.approx(earned)


def test_under_rule_grubhub_days_go_as_in_replay(shared_data):
    days = shared_data / "grubhub-mdrp" / "instances" / "[01]r50t100s*p100"
    simulator = begin(days, 4, dispatcher="matching")
    play_out(make_baseline("rule"), simulator, 0)
    for index, played in enumerate(replay("matching", days).days):
        same_outcomes(simulator.outcome(index)[1], played.outcome)


@pytest.mark.parametrize("team_reward", [False, True])
def test_the_rewards_of_steps_and_of_decisions_each_add_up_to_the_return(team_reward):
    simulator = begin(worlds=2, team_reward=team_reward, agent_share=0.5, **TOWN | ROUGH)
    policy, by_steps = make_baseline("random"), np.zeros((2, 6))
    by_decisions = by_steps.copy()
    policy.start(simulator, 0)
    while not simulator.finished.all():
        asked, buffers = simulator.decisions(), simulator.buffers
        by_decisions[asked.worlds, asked.agents] += asked.rewards
        assert len(asked.agents) == (buffers.masks.sum(-1) > 1).sum()
        assert len(asked.agents) == buffers.observations.any(-1).sum()
        policy.step(simulator)
        by_steps += simulator.task.shared_out(buffers.rewards)
    np.testing.assert_allclose(by_decisions + simulator.last_rewards(), by_steps)
    returns = by_steps[:, 0] if team_reward else by_steps.sum(1)
    np.testing.assert_allclose(returns, simulator.scores()["return"])


def test_a_team_learns_from_parts_that_add_up_to_its_return_but_for_a_constant():
    task = make_task("DayFleet-v0", team_reward=True, dispatcher="nearest", **TOWN)

    def gap(policy):
        team, parts = task.simulator(), task.for_training().simulator()
        for simulator in team, parts:
            play_out(make_baseline(policy), simulator, 0)
        return parts.first_scores()["return"] - team.first_scores()["return"]

    assert gap("rule") == pytest.approx(gap("random"))


def test_a_share_of_the_couriers_is_the_same_for_every_policy_and_changes_with_the_seed():
    def seated(policy, seed):
        simulator = begin(num_orders=60, num_couriers=30, agent_share=0.1)
        play_out(make_baseline(policy), simulator, seed)
        day, outcome, _ = simulator.outcome(0)
        ids = simulator.row_ids(0)[1].tolist()
        own = outcome.delivered & np.isin(day.couriers.ids[outcome.courier], ids)
        assert simulator.first_scores()["return"] == pytest.approx((10 + day.orders.tip[own]).sum())
        return ids

    assert len(set(seated("rule", 0))) == 3
    assert seated("rule", 0) == seated("random", 0) != seated("rule", 1)


def observations_until(simulator, seconds):
    """What couriers were shown before then, under a policy that depends on nothing else."""
    seen, unit = [], simulator.placed[0].unit
    while simulator.platforms.clocks["now"][0] * unit < seconds:
        asked = simulator.decisions()
        early = simulator.fleets.agents["asked_at"][0, asked.agents] * unit < seconds
        seen += np.column_stack([asked.agents, *asked[2:]])[early].tolist()
        keys = np.sin(1000 * asked.observations.sum(1, keepdims=True) * np.arange(1, 10))
        simulator.answer((keys + 3 * asked.masks).argmax(1))
    return seen


@pytest.mark.parametrize("dispatcher", ["nearest", "matching"])
def test_no_observation_depends_on_the_future(dispatcher):
    day = begin(num_orders=300, num_couriers=30).placed[0].day
    orders, shifts = day.orders, day.couriers
    cut = np.median(orders.placed_at) // 60 * 60 + 30  # between two ticks
    later, unready, unstarted = orders.placed_at > cut, orders.ready_at > cut, shifts.on_at > cut

    def played(change):
        moved = dataclasses.replace(
            orders,
            xy=orders.xy + 900 * change * later[:, None],
            restaurant=np.where(later & change, 0, orders.restaurant),
            expected_ready_at=orders.ready_at,
            ready_at=orders.ready_at + 420 * change * unready,
        )
        started = dataclasses.replace(shifts, xy=shifts.xy - 900 * change * unstarted[:, None])
        changed = dataclasses.replace(day, orders=moved, couriers=started)
        noise = {"travel_noise": 0.2, "agent_share": 0.5}
        return begin(changed, dispatcher=dispatcher, **noise)

    assert len(before := observations_until(played(False), cut)) > 100
    assert before == observations_until(played(True), cut)
    assert observations_until(played(False), cut + 900) != observations_until(
        played(True), cut + 900
    )


class Patient(Dispatcher):
    """Assigns at every third tick of a day, which it counts itself."""

    def begin_day(self):
        self.ticks = 0

    def plan(self, snapshot):
        self.ticks += 1
        waiting = np.flatnonzero(snapshot.orders["waiting"])[:1]
        if self.ticks % 3 == 0 and len(waiting):
            costs = snapshot.insertion_costs()[waiting[0]]
            if np.isfinite(costs).any():
                return {snapshot.orders["id"][waiting[0]]: snapshot.couriers["id"][costs.argmin()]}


def choosy(observations, masks):
    is_long = observations[:, list(COLUMNS).index("job_time")] > 2.2
    return np.where(masks[:, Action.ACCEPT], 1 + is_long, Action.EAST * masks[:, Action.EAST])


@pytest.mark.parametrize("dispatcher", ["matching", Patient()])
def test_a_world_plays_the_same_in_a_batch_in_a_copy_and_from_a_saved_state(dispatcher):
    def returns(simulator):
        while not simulator.finished.all():
            simulator.answer(choosy(*simulator.decisions()[2:4]))
        return simulator.fleets.returns.tolist()

    small = {"num_orders": 25, "num_couriers": 6, "tick_seconds": 180, "dispatcher": dispatcher}
    assert returns(begin(worlds=2, **small))[1:] == returns(begin(seed=1, **small))
    if dispatcher == "matching":
        simulator = begin(**small)
        for _ in range(90):
            simulator.answer(choosy(*simulator.decisions()[2:4]))
        twin, saved = copy.deepcopy(simulator), simulator.get_state()
        first = returns(simulator)
        simulator.set_state(saved)
        assert first == returns(twin) == returns(simulator)


def first_candidate(observations, masks):
    return masks.argmax(1)


@pytest.mark.parametrize("dispatcher", ["nearest", "matching", first_candidate])
def test_courier_policy_is_the_same_day_from_the_other_seat(dispatcher):
    world = {"num_orders": 40, "num_couriers": 8} | ROUGH
    simulator = begin(dispatcher=dispatcher, team_reward=True, **world)
    while not simulator.finished.all():
        simulator.answer(choosy(*simulator.decisions()[2:4]))
    (played,) = replay(dispatcher, "town", world | {"courier_policy": choosy}).days
    assert played.summary["share_declined"] > 0.1
    if dispatcher is first_candidate:  # it shows each order again within a tick, so only nearly
        assert played.reward == pytest.approx(simulator.first_scores()["return"], rel=0.05)
    else:
        same_outcomes(simulator.outcome(0)[1], played.outcome)
        assert played.reward == pytest.approx(simulator.first_scores()["return"])


@pytest.mark.parametrize("env_id", ["Dispatch-v0", "Assignment-v0"])
def test_couriers_who_follow_rule_change_no_step_of_a_dispatcher(env_id):
    def steps(**settings):
        simulator = make_task(env_id, num_orders=25, num_couriers=6, **settings).simulator(2)
        policy, log = make_baseline("random"), []
        simulator.reset(0)
        policy.start(simulator, 0)
        while not simulator.finished.all():
            policy.step(simulator)
            log.append(np.append(simulator.buffers.rewards, simulator.buffers.elapsed))
        return log

    np.testing.assert_allclose(steps(courier_policy="rule"), steps(), atol=1e-9)


@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        ("DayFleet-v0", {"agent_share": 0}, "agent_share"),
        ("DayFleet-v0", {"agent_share": 0.01}, "leaves no agent among the 12"),
        ("DayFleet-v0", {"pay_per_order": 0}, "would do best to decline"),
        ("DayFleet-v0", {"dispatcher": "nobody"}, "dispatcher: 'nobody' is not a policy"),
        ("DayFleet-v0", {"dispatcher": "rule"}, "no such seat"),
        ("DayFleet-v0", {"dispatcher": "agent"}, "pettingzoo.make"),
        ("DayFleet-v0", {"courier_policy": "rule"}, "courier_policy does not apply"),
        ("Dispatch-v0", {"courier_policy": "matching"}, "cannot play couriers"),
        ("Dispatch-v0", {"courier_policy": "optimal"}, "courier_policy cannot play"),
    ],
)
def test_bad_settings_name_their_cause(env_id, settings, message):
    with pytest.raises(InputError, match=message):
        make_task(env_id, **TOWN | settings).simulator()


def test_a_dispatcher_cannot_take_the_couriers_seat():
    with pytest.raises(InputError, match="give it as the setting dispatcher"):
        make_baseline("nearest").start(begin(**TOWN), 0)


@pytest.mark.parametrize("actions", [[], [9], [-1], [1.0], [[1]]])
def test_bad_answers_change_nothing(actions):
    simulator = begin(on_a_line([(0, 300, 0, 0)], [(0, 0, 60)]))
    with pytest.raises(InputError, match="action"):
        simulator.answer(actions)
    assert simulator.decisions().masks[0, Action.ACCEPT]
