"""Demand that varies through an episode, and settings that differ between worlds."""

import copy

import gymnasium
import networkx as nx
import numpy as np
import pytest

from couriergym import InputError, compare, make_task, train
from couriergym.baselines.catalogue import make_baseline
from couriergym.baselines.optimal import expected_return
from couriergym.envs import cores
from couriergym.envs.policy import play_out


def ring(junctions, metres):
    graph = nx.cycle_graph(junctions)
    for node in graph:
        angle = 2 * np.pi * node / junctions
        graph.nodes[node].update(x=metres * np.cos(angle), y=metres * np.sin(angle))
    nx.set_edge_attributes(graph, metres, "length")
    return graph


GRIDS = [{"size": 3}, {"size": 6, "order_rate": 2}, {"restaurant_weights": {(0, 0): 1}}]
ROADS = [{"city": ring(5, 100)}, {"city": ring(9, 700), "demand_profile": [0, 1]}]


def played(policy, task, worlds, seed):
    simulator = task.simulator(worlds)
    play_out(make_baseline(policy), simulator, seed)
    return simulator.scores() | {"observations": simulator.buffers.observations}


def test_orders_follow_the_profile_and_keep_their_mean_rate():
    task = make_task("Grid-v0", order_rate=2, demand_profile=[1, 0, 5], horizon=7)
    simulator = task.simulator(4000)
    simulator.reset(0)
    placed, variates = [0, simulator.worlds.tallies["placed"].mean()], []
    for _ in range(7):
        simulator.step(simulator.buffers.masks.argmax(-1))
        placed.append(simulator.worlds.tallies["placed"].mean())
        variates.append(simulator.control_variate().mean())
    np.testing.assert_allclose(np.diff(placed), [1, 1, 1, 0, 0, 5, 5, 5], rtol=0.06)
    np.testing.assert_allclose(variates, 0, atol=0.15)


def test_a_flat_profile_or_a_lone_variant_plays_the_plain_episodes():
    plain = make_task("GridFleet-v0", horizon=30)
    for changes in {"demand_profile": [3, 3, 3]}, {"variants": [{}]}:
        task = make_task("GridFleet-v0", horizon=30, **changes)
        np.testing.assert_equal(played("rule", task, 5, 0), played("rule", plain, 5, 0))


def test_fingerprints_tell_conditions_apart():
    changes = [{}, {"demand_profile": [1, 2]}, {"demand_profile": [2, 1]}]
    changes += [{"variants": GRIDS}, {"variants": GRIDS[::-1]}, {"variants": GRIDS[:2]}]
    assert len({make_task("Grid-v0", **each).fingerprint for each in changes}) == len(changes)


@pytest.mark.parametrize(
    ("env_id", "policy", "variants"),
    [
        ("Grid-v0", "optimal", GRIDS),
        ("GridFleet-v0", "threshold", GRIDS),
        ("Road-v0", "rule", ROADS),
        ("RoadFleet-v0", "rule", ROADS),
    ],
)
def test_each_world_plays_as_its_variant_does_alone(env_id, policy, variants, monkeypatch):
    monkeypatch.setattr(cores, "NUMBERS_PER_CORE", 1)
    together = played(policy, make_task(env_id, horizon=25, variants=variants), 6, seed=4)
    for index, changes in enumerate(variants):
        alone = played(policy, make_task(env_id, horizon=25, **changes), 6, seed=4)
        own = (4 + np.arange(6)) % len(variants) == index
        for name, values in together.items():
            np.testing.assert_equal(values[own], alone[name][own])


def describe(state):
    return {"variant": state.variant, "rate": state.order_rate, "ticks": state.ticks}


def test_episodes_take_the_variants_in_turn_and_a_function_can_see_them():
    variants = [{"order_rate": 1}, {"order_rate": 2, "demand_profile": [3, 1]}, {"size": 4}]
    env = gymnasium.make(
        "couriergym/Grid-v0", horizon=2, variants=variants, observation_function=describe
    )
    assert env.reset(seed=1)[0].tolist() == [1, 3, 0]
    saved, twin = env.get_state(), copy.deepcopy(env)
    assert [env.reset()[0].tolist() for _ in range(2)] == [[2, 0.5, 0], [0, 1, 0]]
    env.set_state(saved)
    env.reseed(5)
    assert env.step(0)[0].tolist() == twin.step(0)[0].tolist() == [1, 1, 1]


def test_frames_show_each_worlds_own_city():
    def frame(seed, **settings):
        env = gymnasium.make("couriergym/Road-v0", render_mode="rgb_array", **settings)
        env.reset(seed=seed)
        return env.render()

    np.testing.assert_equal(frame(1, variants=ROADS), frame(1, **ROADS[1]))


def test_optimal_is_exact_under_a_profile_and_variants():
    settings = {"size": 4, "horizon": 40, "demand_profile": [0, 9, 1], "lost_penalty": 3}
    task = make_task("Grid-v0", **settings, variants=[{"order_rate": 0.1}, {"size": 5}])
    returns = played("optimal", task, 20_000, 0)["return"]
    assert returns.mean() == pytest.approx(expected_return(task), abs=4 * returns.std() / 141)


def test_a_learner_trains_across_variants_and_plays_an_unseen_one(tmp_path):
    settings = {"horizon": 20, "variants": GRIDS}
    options = {"num_envs": 8, "batch_size": 16, "replay_size": 64, "hidden_size": 8}
    manner = {"steps": 40, "options": options, "progress": False}
    run = train("ddqn", "GridFleet-v0", settings, out=tmp_path / "run", **manner)
    assert run.record["settings"]["variants"][1] == GRIDS[1]
    scores = (
        compare([run], "GridFleet-v0", {"size": 7, "horizon": 20}, episodes=2).entries[0].scores
    )
    assert not scores["forbidden_actions"].any()
    with pytest.raises(InputError, match="takes no variants"):
        train("q-learning", "Grid-v0", settings, out=tmp_path / "table", steps=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"demand_profile": []}, "list of 1 to 200"),
        ({"demand_profile": "peak"}, "list of 1 to 200"),
        ({"demand_profile": [1, 2, 3], "horizon": 2}, "at most one a tick"),
        ({"demand_profile": [1, -1]}, r"demand_profile\[1\]"),
        ({"demand_profile": [0, 0]}, "above zero"),
        ({"demand_profile": [0, 1], "order_rate": 60_000}, "peaks at 120,000"),
        ({"variants": {"size": 3}}, "dicts of settings"),
        ({"variants": [3]}, "must be a dict"),
        ({"variants": [{"horizon": 3}]}, "'horizon' cannot differ"),
        ({"variants": [{}, {"size": 1}]}, r"variants\[1\]: size"),
    ],
)
def test_bad_conditions_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_task("Grid-v0", **settings)


def test_what_cannot_span_variants_refuses_them():
    simulator = make_task("Grid-v0", size=25, variants=[{}] * 4).simulator()
    with pytest.raises(InputError, match="not variants"):
        simulator.reset(0, {"couriers": [(0, 0)]})
    with pytest.raises(InputError, match="would not fit"):
        make_baseline("optimal").start(simulator, 0)
    with pytest.raises(InputError, match="no variants"):
        make_baseline("annealing").start(make_task("GridFleet-v0", variants=GRIDS).simulator(), 0)
