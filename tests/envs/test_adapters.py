"""A policy of either day environment plays the same as a dispatcher, wherever it is put."""

import gymnasium as gym
import numpy as np
import pytest

import couriergym
from couriergym.envs.dispatch.adapters import as_dispatcher
from couriergym.envs.function_policy import FunctionPolicy
from couriergym.experiments.evaluation.evaluator import evaluate

DAY = {"num_orders": 80, "num_couriers": 7}


def picky(observations, masks):
    """Uses every kind of action, and `delay_so_far`, which a postponement leaves behind."""
    delay, trip = observations[:, 6], observations[:, 4]
    choice = np.where(masks[:, 1] & (trip > 1), 1, 0)
    return np.where(trip > 1.9, 7, np.where((delay < 2.5) | (masks[:, 0] == 0), 6, choice))


def cheapest(observation, allowed):
    return -observation["pairs"][..., 0]


def read_ids(state):
    """Columns that need the snapshot as it is after each decision, and the rows' ids."""
    (snapshot,) = state.snapshots
    first = [str(ids[0, 0]) for ids in (state.order_ids, state.courier_ids)]
    return {
        "waiting": np.array([[snapshot.orders["waiting"].sum()]]),
        "names": np.array([[sum(map(ord, "".join(first)))]]),
    }


def by_parity(observations, masks):
    return np.where(masks[:, 0] & (observations.sum(axis=1) % 3 > 0), 0, 6)


@pytest.mark.parametrize(
    ("function", "env", "settings", "episodes"),
    [
        (picky, "Dispatch-v0", {}, 2),
        (by_parity, "Dispatch-v0", {"observation_function": read_ids}, 1),
        (cheapest, "Assignment-v0", {}, 1),
        (cheapest, "Assignment-v0", {"max_orders": 2, "max_couriers": 2}, 1),
    ],
)
def test_it_scores_as_in_its_own_environment(function, env, settings, episodes):
    task = couriergym.make_task(env, **DAY, **settings)
    own = evaluate(FunctionPolicy(function), task, episodes)
    adapted = evaluate(as_dispatcher(FunctionPolicy(function), task), task, episodes)
    assert (own["deliveries"] > 10).all()
    for name in "return", "deliveries", "rejections", "click_to_door":
        np.testing.assert_allclose(adapted[name], own[name], err_msg=name)


def test_asking_twice_changes_nothing_and_a_batch_exports_the_same_returns():
    own = couriergym.make_task("Dispatch-v0", **DAY)
    expected = evaluate(FunctionPolicy(picky), own, 2, seed=3)["return"]
    dispatcher = as_dispatcher(FunctionPolicy(picky), own)
    rows = couriergym.export(dispatcher, "Assignment-v0", DAY, episodes=2, seed=3)
    np.testing.assert_allclose(np.bincount(rows["episode"], rows["rewards"]), expected)

    env, is_over = gym.make("couriergym/Assignment-v0", **DAY), False
    env.reset(seed=3)
    choose = couriergym.load_policy(dispatcher, env)
    while not is_over:
        choose()
        is_over = env.step(choose())[2]
    assert env.unwrapped.scores()["return"] == pytest.approx(expected[0])


def test_a_run_of_dispatch_plays_assignment(tmp_path):
    pytest.importorskip("torch")
    trained, run = DAY | {"num_candidates": 3}, tmp_path / "run"
    couriergym.train("ddqn", "Dispatch-v0", trained, steps=200, out=run)
    own = couriergym.compare([run], "Dispatch-v0", trained, episodes=1).summary[0]["mean_return"]
    there = couriergym.compare([run], "Assignment-v0", DAY, episodes=1).summary[0]["mean_return"]
    assert there == pytest.approx(own)
    rows = couriergym.export(run, "Assignment-v0", DAY, episodes=1, seed=0)
    assert rows["rewards"].sum() == pytest.approx(own)
    couriergym.watch([run], "Assignment-v0", DAY, out=tmp_path / "run.png", size=200, start=200)
    assert (tmp_path / "run.png").stat().st_size > 0
