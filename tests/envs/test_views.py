"""Every view plays the same episodes, and seeds and saved states mean what they promise."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence

import couriergym
from couriergym.envs.catalogue import FLEET_IDS

IDS = ["Grid-v0", "Road-v0", *FLEET_IDS]


def make(env_id, **settings):
    return gym.make(f"couriergym/{env_id}", **settings)


def rollout(env, steps=60, policy="random"):
    act = couriergym.load_policy(policy, env)
    return [env.step(act()) for _ in range(steps)]


def orders_placed(env, policy):
    act, counts, truncated = couriergym.load_policy(policy, env), [], False
    for seed in 5, None:
        env.reset(seed=seed)
        while not truncated:
            truncated = env.step(act())[3]
        counts.append(env.simulator.worlds.tallies["placed_by_trip"].tolist())
        truncated = False
    return counts


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", IDS)
def test_the_native_vector_env_equals_gymnasiums_over_several_episodes(env_id, mode):
    name = f"couriergym/{env_id}"
    native = gym.make_vec(name, 3, horizon=6, autoreset_mode=mode)
    looped = gym.make_vec(name, 3, "sync", horizon=6, vector_kwargs={"autoreset_mode": mode})
    assert data_equivalence(native.reset(seed=7), looped.reset(seed=7), exact=True)
    act, ends = couriergym.load_policy("random", native), 0
    for _ in range(150):
        actions = act()
        *ours, our_info = native.step(actions)
        *theirs, their_info = looped.step(actions)
        assert data_equivalence(ours[0], theirs[0], exact=True)
        np.testing.assert_allclose(ours[1:], theirs[1:])
        assert our_info["action_mask"].tolist() == their_info["action_mask"].tolist()
        assert data_equivalence(our_info.get("final_obs"), their_info.get("final_obs"))
        ends += ours[3].sum()
    assert ends > 3


def test_disabled_autoreset_restarts_only_the_masked():
    env = gym.make_vec("couriergym/Grid-v0", 2, horizon=1, autoreset_mode="Disabled")
    env.reset(seed=0)
    env.step([0, 0])
    env.reset(options={"reset_mask": np.array([True, False])})
    assert env.step([0, 0])[4]["elapsed"].tolist() == [1, 0]


@pytest.mark.parametrize("env_id", FLEET_IDS)
def test_joint_parallel_and_turn_based_views_agree(env_id):
    joint = make(env_id, horizon=15)
    parallel, turns = (
        pettingzoo.make(kind, f"couriergym/{env_id}", horizon=15) for kind in ("parallel", "aec")
    )
    for env in joint, parallel, turns:
        env.reset(seed=11)
    act = couriergym.load_policy("random", joint)
    while parallel.agents:
        actions = act()
        observation, reward, _, truncated, info = joint.step(actions)
        seen, rewards, _, truncations, infos = parallel.step(
            dict(zip(parallel.agents, actions, strict=True))
        )
        for action in actions:
            turns.step(action)
        assert observation.tolist() == np.concatenate(list(seen.values())).tolist()
        assert observation.tolist() == parallel.state().tolist() == turns.state().tolist()
        assert reward == sum(rewards.values()) and rewards == turns.rewards
        assert set(truncations.values()) == {truncated}
        assert info["action_mask"].tolist() == [i["action_mask"].tolist() for i in infos.values()]


@pytest.mark.parametrize("env_id", IDS)
def test_orders_do_not_depend_on_the_policy(env_id):
    env = make(env_id, horizon=50)
    first, second = orders_placed(env, "rule")
    assert [first, second] == orders_placed(env, "random") and first != second


def test_orders_do_not_depend_on_the_fleets_size():
    small, large = (make("GridFleet-v0", num_couriers=count) for count in (2, 9))
    assert orders_placed(small, "rule") == orders_placed(large, "rule")


def test_environments_share_no_generator():
    alone, first, second = make("Grid-v0"), make("Grid-v0"), make("Grid-v0")
    for env in alone, first, second:
        env.reset(seed=1)
    rollout(second)
    assert data_equivalence(rollout(first), rollout(alone), exact=True)
    unseeded = [make("GridFleet-v0").reset()[0].tolist() for _ in range(2)]
    assert unseeded[0] != unseeded[1]


@pytest.mark.parametrize("env_id", IDS)
def test_copies_and_snapshots_keep_a_mid_episode_state(env_id):
    env, other = make(env_id), make(env_id)
    env.reset(seed=2)
    last = rollout(env, 20)[-1]
    state, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = rollout(env, 40)
    assert (
        env.set_state(state)[0].tolist() == other.set_state(state)[0].tolist() == last[0].tolist()
    )
    for twin in env, other, *copies:
        assert data_equivalence(rollout(twin, 40), expected, exact=True)


def test_a_snapshot_keeps_its_script_and_reset_drops_it():
    env = make("Grid-v0", order_rate=0)
    env.reset(seed=0, options={"orders": [(3, (0, 0), (0, 1))] * 500})
    state = env.get_state()
    env.reset()
    rollout(env, policy="rule")
    assert env.scores()["deliveries"] == 0
    env.set_state(state)
    rollout(env, policy="rule")
    assert (env.scores()["deliveries"], env.scores()["lost_orders"]) == (1, 499)


def test_reseeding_changes_the_future_and_not_the_present():
    env = make("Grid-v0")
    env.reset(seed=0)
    present, state, futures = rollout(env, 10)[-1][0], env.get_state(), []
    for seed in 1, 2, 1:
        env.set_state(state)
        env.reseed(seed)
        assert env.set_state(env.get_state())[0].tolist() == present.tolist()
        futures.append([step[1] for step in rollout(env, 100, "rule")])
    assert futures[0] == futures[2] != futures[1]


def test_observations_are_the_callers_own():
    env = make("Grid-v0")
    observation, info = env.reset(seed=0)
    kept = observation.tolist(), info["action_mask"].tolist()
    rollout(env)
    assert (observation.tolist(), info["action_mask"].tolist()) == kept
    assert info["action_mask"].dtype == np.int8
