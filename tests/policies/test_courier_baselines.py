import functools
import itertools
import math

import numpy as np
import pytest

from couriergym import InputError, compare, make_task
from couriergym.baselines.courier.threshold import Threshold
from couriergym.baselines.optimal import expected_return
from couriergym.envs.courier.rule import Rule
from couriergym.envs.policy import play_out
from couriergym.experiments.evaluation.evaluator import evaluate


def weights(size, restaurants):
    if restaurants == "default":
        return {}
    uniform, corner = np.ones((size, size)), np.zeros((size, size))
    corner[:2, :2] = 1
    chosen = uniform if restaurants == "uniform" else corner
    return {"restaurant_weights": chosen, "customer_weights": uniform}


def assert_plays_as_expected(row, expected):
    assert abs(row["mean_return"] - expected) < 2 * (row["ci_high"] - row["mean_return"])


@pytest.mark.parametrize(
    ("size", "restaurants", "rate", "rule", "optimal"),
    [
        (3, "uniform", 0.5, 404.05, 429.74),
        (5, "uniform", 0.5, 868.05, 949.67),
        (5, "corner", 0.2, 639.83, 761.21),
        (8, "corner", 0.5, 1419.59, 1956.45),
        (10, "corner", 0.5, 1809.32, 2628.83),
        (10, "default", 0.5, 2367.76, 2948.87),
    ],
)
def test_known_answers_exactly_and_by_playing(size, restaurants, rate, rule, optimal):
    settings = {"size": size, "order_rate": rate, **weights(size, restaurants)}
    bound = make_task("Grid-v0", **settings, can_reject=False, can_roam=False)
    assert round(expected_return(bound), 2) == rule
    assert round(expected_return(make_task("Grid-v0", **settings)), 2) == optimal
    rows = compare(["rule", "optimal"], "Grid-v0", settings, episodes=6000).summary
    assert_plays_as_expected(rows[0], rule)
    assert_plays_as_expected(rows[1], optimal)


def test_optimal_equals_a_search_over_every_action():
    """The solver assumes shortest paths; this search assumes nothing."""
    size, horizon, table = 2, 9, {"reject": -0.2, "pick_up": 1, "drop_off": 3, "forbidden": -1}
    task = make_task("Grid-v0", size=size, horizon=horizon, rewards=table)
    demand, chance = task.problems[0].demand, 1 - math.exp(-0.5)

    def idle(tick, place):
        offers = sum(
            demand.restaurants[r] * demand.customers[c] * best(tick, place, "offered", r, c)
            for r, c in itertools.product(range(4), repeat=2)
        )
        return chance * offers + (1 - chance) * best(tick, place, "idle", 0, 0)

    @functools.cache
    def best(tick, place, status, restaurant, customer):
        if tick == horizon:
            return 0
        later, order, nearby = tick + 1, (restaurant, customer), (place ^ 1, place ^ 2)
        if status == "idle":
            return max(idle(later, place), *(idle(later, to) - 0.1 for to in nearby))
        moving = "carrying" if status == "carrying" else "fetching"
        values = [best(later, to, moving, *order) - 1 for to in nearby]
        values.append(best(later, place, status, *order) - 1)
        if status == "offered":
            values.append(idle(later, place) - 0.2)
        if status != "carrying" and place == restaurant:
            values.append(best(later, place, "carrying", *order) + 1)
        if status == "carrying" and place == customer:
            values.append(idle(later, place) + 3)
        return max(values)

    assert expected_return(task) == pytest.approx(np.mean([idle(0, p) for p in range(4)]))


def test_optimal_accounts_for_lost_orders():
    task = make_task("Grid-v0", size=4, lost_penalty=9, horizon=30)
    row = compare(["optimal"], task, episodes=20_000).summary[0]
    assert_plays_as_expected(row, expected_return(task))


@pytest.mark.parametrize(
    ("env_id", "settings", "cause"),
    [
        ("GridFleet-v0", {}, "one courier on a grid"),
        ("Road-v0", {}, "one courier on a grid"),
        ("Grid-v0", {"patience": 2}, "patience=0"),
        ("Grid-v0", {"rewards": {"move": 1}}, "delay never pays"),
        ("Grid-v0", {"size": 60}, "would not fit"),
    ],
)
def test_optimal_refuses_where_it_is_not_exact(env_id, settings, cause):
    with pytest.raises(InputError, match=cause):
        compare(["optimal"], env_id, settings)


@pytest.mark.parametrize("env_id", ["Grid-v0", "GridFleet-v0", "Road-v0", "RoadFleet-v0"])
def test_baselines_rank_as_expected_and_break_no_rule(env_id):
    rule, threshold, random = compare(["rule", "threshold", "random"], env_id, episodes=60).summary
    assert random["difference_high"] < 0 < threshold["difference_low"]
    assert threshold["served_long"] < rule["served_long"] and rule["rejections"] == 0
    assert {row["forbidden_actions"] for row in (rule, threshold, random)} == {0}


def test_rule_loses_38_percent_of_the_default_fleets_orders():
    assert compare(["rule"], "GridFleet-v0").summary[0]["lost_orders"] / 100 == pytest.approx(
        0.38, abs=0.02
    )


@pytest.mark.parametrize("can_reject", [True, False])
@pytest.mark.parametrize("env_id", ["Grid-v0", "GridFleet-v0", "Road-v0", "RoadFleet-v0"])
@pytest.mark.parametrize("policy", [Rule(), Threshold(12, 2)])
def test_evaluating_on_autopilot_changes_no_score(policy, env_id, can_reject):
    task = make_task(env_id, horizon=60, can_reject=can_reject)
    simulator = task.simulator(20)
    play_out(policy, simulator, 3)
    for name, scores in evaluate(policy, task, 20, 3).items():
        assert scores == pytest.approx(simulator.scores()[name], nan_ok=True)
