"""`DayFleet-v0` through PettingZoo, and through the commands."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from days import on_a_line
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

import couriergym
from couriergym import Action, InputError
from couriergym.agents.catalogue import make_learner, make_options
from couriergym.cli.main import main
from couriergym.experiments.inputs import code_in
from couriergym.experiments.sweeps.job_files import sources_of
from couriergym.experiments.sweeps.studies import read_study

ID = "couriergym/DayFleet-v0"
SMALL = {"num_orders": 30, "num_couriers": 5, "tick_seconds": 300, "dispatcher": "nearest"}


def make(kind, **settings):
    return pettingzoo.make(kind, ID, **SMALL | settings)


def first_choice(mask):
    return int(mask.argmax())  # the first candidate, accept or stay


@pytest.mark.filterwarnings("ignore::UserWarning")  # of rows of zeros, and the dispatcher's name
@pytest.mark.parametrize("settings", [{}, {"dispatcher": "agent", "team_reward": True}])
def test_pettingzoo_checks(settings):
    parallel_api_test(make("parallel", **settings))
    api_test(make("aec", **settings))
    parallel_seed_test(lambda: make("parallel", **settings))
    seed_test(lambda: make("aec", **settings))
    state_test(make("aec", **settings), make("parallel", **settings))


def play_in_parallel(env):
    _, infos = env.reset(seed=2)
    returns, decisions = dict.fromkeys(env.agents, 0.0), 0
    while env.agents:
        decisions += sum(info["is_deciding"] for info in infos.values())
        actions = {agent: first_choice(info["action_mask"]) for agent, info in infos.items()}
        _, rewards, terminated, truncated, infos = env.step(actions)
        returns = {agent: total + rewards[agent] for agent, total in returns.items()}
    assert all(terminated.values()) and not any(truncated.values())
    return returns, decisions


@pytest.mark.parametrize("dispatcher", ["nearest", "agent"])
def test_turns_are_the_decisions_of_the_parallel_view(dispatcher):
    env, turns = make("aec", dispatcher=dispatcher), 0
    env.reset(seed=2)
    returns = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        _, reward, terminated, _, info = env.last()
        returns[agent], turns = returns[agent] + reward, turns + (not terminated)
        assert terminated or info["action_mask"].sum() > 1
        env.step(None if terminated else first_choice(info["action_mask"]))
    in_parallel, decisions = play_in_parallel(make("parallel", dispatcher=dispatcher))
    assert returns == pytest.approx(in_parallel) and turns == decisions


def test_the_dispatcher_as_an_agent_has_the_return_of_its_own_environment():
    returns, _ = play_in_parallel(make("parallel", dispatcher="agent"))
    world = {name: value for name, value in SMALL.items() if name != "dispatcher"}
    alone = couriergym.replay(lambda _, masks: masks.argmax(1), "town", world, seed=2)
    assert returns["dispatcher"] == pytest.approx(alone.days[0].reward)


def test_the_state_holds_every_courier_and_open_order():
    day = on_a_line([(500, 900, 0, 30), (500, 100, 40, 40)], [(200, 0, 90), (0, 0, 60)])
    env = pettingzoo.make("parallel", ID, scenario=day, dispatcher="nearest", agent_share=0.5)
    env.reset(seed=0)
    state = dict(zip(env.unwrapped.state_names, env.state().tolist(), strict=True))
    expected = {"shift_1.x": -0.2, "shift_1.shift_left": 1, "shift_0.stops": 2, "order_1.open": 0}
    expected |= {"order_0.customer_x": 0.7, "order_0.until_ready": 0.5, "order_0.shift": 0.5}
    assert {name: state[name] for name in expected} == pytest.approx(expected)
    assert [*env.unwrapped.courier_ids()] == env.possible_agents == ["courier_0"]


@pytest.mark.parametrize("kind", ["parallel", "aec", "joint"])
def test_a_loaded_policy_plays_each_view_alike(kind):
    env = gym.make(ID, **SMALL) if kind == "joint" else make(kind)
    act = couriergym.load_policy("rule", env)
    env.reset(seed=5)
    while not env.unwrapped.simulator.finished[0]:
        env.step(act())
    (row,) = couriergym.compare(["rule"], ID, SMALL, episodes=1, seed=5).summary
    assert env.unwrapped.scores()["return"] == row["mean_return"] > 0


def test_a_selfish_learner_finds_that_one_long_job_costs_it_several_short_ones(tmp_path):
    orders = [(0, 5000, 0, 0), *((0, 100, minute, minute) for minute in (5, 20, 35))]
    settings = {"scenario": on_a_line(orders, [(0, 0, 50)]), "dispatcher": "nearest"}
    options = {"num_envs": 16, "batch_size": 64}
    run = couriergym.train(
        "ddqn-fleet",
        ID,
        settings,
        steps=1500,
        options=options,
        out=tmp_path / "run",
        progress=False,
    )
    rows = couriergym.compare(["rule", "threshold", run], ID, settings, in_sample=True).summary
    assert [(row["mean_return"], row["rank"]) for row in rows] == [(10, 3), (30, 1), (30, 1)]
    played = couriergym.replay(
        "nearest", settings["scenario"], {"courier_policy": run}, in_sample=True
    )
    assert played.days[0].outcome.declines.tolist() == [1, 0, 0, 0]
    with pytest.raises(InputError, match="courier_policy has learned from the day line"):
        couriergym.replay("nearest", settings["scenario"], {"courier_policy": run})


def test_a_restored_learner_goes_on_as_an_unbroken_one():
    task = couriergym.make_task(ID, **SMALL)
    options = make_options(
        "ddqn-fleet", {"num_envs": 8, "batch_size": 16, "replay_size": 200}, task
    )
    first, second = (make_learner("ddqn-fleet", task, 0, options, "cpu") for _ in range(2))
    for learner in second, *[first] * 60:
        learner.learn(0.1, 1)
    second.restore(first.state())
    for learner in [first, second] * 60:
        learner.learn(0.5, 1)
    np.testing.assert_equal(first.model().weights, second.model().weights)
    assert first.steps == second.steps


def test_an_export_has_a_row_for_each_decision():
    rows = couriergym.export("rule", ID, SMALL, episodes=2, seed=0)
    (row,) = couriergym.compare(["rule"], ID, SMALL, episodes=2, seed=0).summary
    assert (rows["masks"].sum(1) > 1).all()
    assert rows["rewards"].sum() == pytest.approx(2 * row["mean_return"])
    assert (rows["actions"] == Action.ACCEPT).sum() == 2 * row["deliveries"]
    goes_on = np.flatnonzero(~rows["terminated"])
    np.testing.assert_array_equal(
        rows["next_observations"][goes_on], rows["observations"][goes_on + 1]
    )
    assert rows["terminated"].sum() == len({*zip(rows["episode"], rows["agent"], strict=True)})


def test_a_study_follows_the_files_of_the_other_seat(tmp_path):
    small = {name: value for name, value in SMALL.items() if name != "dispatcher"}
    quick = {"steps": 64, "progress": False}
    run = couriergym.train("ddqn", "Dispatch-v0", small, out=tmp_path / "boss", **quick)
    settings = small | {"num_orders": 8, "tick_seconds": 1800, "dispatcher": str(run.folder)}
    experiment = {"name": "days", "settings": settings, "policies": ["rule", "ddqn-fleet"]}
    study = {"env": "DayFleet-v0", "seeds": [0], "steps": 1, "episodes": 2}
    jobs = read_study(study | {"experiment": [experiment]}, None, None)
    assert sources_of(jobs[0])["dispatcher/weights.npz"] == run.folder / "weights.npz"
    assert code_in({"dispatcher": "mine:Plans", "courier_policy": "rule"}) == ["dispatcher"]
    before = couriergym.make_task(ID, **settings).fingerprint
    (run.folder / "weights.npz").write_bytes(b"other weights")
    assert couriergym.make_task(ID, **settings).fingerprint != before


def test_one_command_trains_couriers_and_shows_them(tmp_path, capsys):
    small = ["--set", "num_orders=40", "--set", "num_couriers=10", "--set", "tick_seconds=900"]
    small += ["--set", "dispatcher=nearest"]
    assert main(["couriers", "--seconds", "0.1", *small, "--out", str(tmp_path / "out")]) == 0
    assert "earnings per hour" in capsys.readouterr().out
    assert (tmp_path / "out" / "comparison" / "report.html").is_file()
    assert (tmp_path / "out" / "couriers.gif").is_file()
