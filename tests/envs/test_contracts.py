"""What Gymnasium and PettingZoo promise of any environment, beyond what their own checks try."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.utils import aec_to_parallel, parallel_to_aec

import couriergym
from couriergym import InputError

SHORT = {
    "Grid-v0": {"horizon": 5},
    "GridFleet-v0": {"horizon": 5},
    "Dispatch-v0": {"num_orders": 5},
    "Offers-v0": {"num_shipments": 3},
}


def native_and_looped(env_id, mode):
    name, settings = f"couriergym/{env_id}", SHORT[env_id]
    return (
        gym.make_vec(name, 3, autoreset_mode=mode, **settings),
        gym.make_vec(name, 3, "sync", {"autoreset_mode": mode}, **settings),
    )


@pytest.mark.parametrize("env_id", SHORT)
def test_seeds_and_reset_masks_combine_as_in_gymnasiums_own_vector_env(env_id):
    native, looped = native_and_looped(env_id, "Disabled")
    act, ends = couriergym.load_policy("random", native), np.array([True, False, True])
    resets = [([5, 9, 2], None), ([None, 4, None], None), (7, ends), ([None, 1, 3], ends)]
    for seed, mask in [*resets, (None, ~ends), (None, None)]:
        ours, theirs = (
            env.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})
            for env in (native, looped)
        )
        assert ours[0].tolist() == theirs[0].tolist()
        assert not ours[1]["elapsed"][slice(None) if mask is None else mask].any()
        actions = act()
        assert native.step(actions)[0].tolist() == looped.step(actions)[0].tolist()


@pytest.mark.parametrize("seed", [[1, 2], [1, "x", None], [1, -1, 2], 1.5, [[1]] * 3, [1, [2], 3]])
def test_bad_seeds_change_nothing(seed):
    env = gym.make_vec("couriergym/Grid-v0", 3)
    env.reset(seed=0)
    state = env.get_state()._contents
    with pytest.raises(InputError, match="seed"):
        env.reset(seed=seed)
    assert env.get_state()._contents == state


def test_options_and_settings_must_be_mappings():
    for env in gym.make("couriergym/Grid-v0"), gym.make_vec("couriergym/Grid-v0", 2):
        with pytest.raises(InputError, match="options must map"):
            env.reset(options=["orders", "reset_mask"])
    with pytest.raises(InputError, match="settings must map"):
        couriergym.replay("nearest", "town", ["num_orders"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", SHORT)
def test_vector_wrappers_see_the_same_episodes(env_id, mode):
    wrappers = gym.wrappers.vector
    native, looped = (
        wrappers.DictInfoToList(wrappers.RecordEpisodeStatistics(env))
        for env in native_and_looped(env_id, mode)
    )
    act, episodes = couriergym.load_policy("random", native), 0
    native.reset(seed=1), looped.reset(seed=1)
    for _ in range(40):
        actions = act()
        for ours, theirs in zip(native.step(actions)[4], looped.step(actions)[4], strict=True):
            assert ours.keys() == theirs.keys()
            assert data_equivalence(ours.get("final_info"), theirs.get("final_info"))
            if "episode" in ours:
                episodes += 1
                for name in "rl":
                    assert ours["episode"][name] == pytest.approx(theirs["episode"][name])
    assert episodes >= 3


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_np_random_decides_an_unseeded_start_and_its_seed_repeats_it(make):
    first, second, third = (make("couriergym/GridFleet-v0") for _ in range(3))
    first.np_random, second.np_random = np.random.default_rng(3), np.random.default_rng(3)
    start = first.reset()[0].tolist()
    assert start == second.reset()[0].tolist() != third.reset()[0].tolist()
    assert third.reset(seed=first.np_random_seed)[0].tolist() == start
    third.reset(seed=np.int64(4))
    assert third.np_random_seed == 4


def test_one_batchs_autoreset_mode_does_not_leak_into_another():
    next_step = native_and_looped("Grid-v0", "NextStep")[1]
    native_and_looped("Grid-v0", "SameStep")
    assert next_step.metadata["autoreset_mode"].value == "NextStep"
    assert "autoreset_mode" not in gym.make("couriergym/Grid-v0").metadata


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_spec_makes_the_environment_again_and_no_render_mode_draws_nothing(make):
    env = make("couriergym/Grid-v0", size=4)
    again = make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(env.reset(seed=1), again.reset(seed=1))
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None


def test_the_libraries_step_limits_point_to_the_horizon():
    with pytest.raises(InputError, match="give horizon"):
        gym.make_vec("couriergym/Grid-v0", 2, max_episode_steps=5)
    with pytest.raises(InputError, match="give horizon"):
        pettingzoo.make("aec", "couriergym/GridFleet-v0", max_cycles=5)


def fleet(kind):
    return pettingzoo.make(kind, "couriergym/RoadFleet-v0", horizon=6)


def turns(env, act):
    played = []
    for agent in env.agent_iter():
        played.append((agent, env.last(), dict(env.rewards), action := act()))
        env.step(action)
    return played


def test_turns_go_as_in_pettingzoos_own_conversion():
    ours, theirs = fleet("aec"), parallel_to_aec(fleet("parallel"))
    act = couriergym.load_policy("random", ours)
    for seed in 2, None:
        ours.reset(seed), theirs.reset(seed)
        played = turns(ours, act)
        actions = iter([turn[-1] for turn in played])
        np.testing.assert_equal(turns(theirs, actions.__next__), played)
        assert ours.scores()["return"] == pytest.approx(sum(turn[1][1] for turn in played))
    assert data_equivalence(aec_to_parallel(ours).reset(2), fleet("parallel").reset(2))


def test_turns_can_be_copied_and_taken_back():
    env = fleet("aec")
    env.reset(0)
    state, act = env.get_state(), couriergym.load_policy("rule", env)
    env.step(act())
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = turns(env, act)
    for twin in twins:
        np.testing.assert_equal(turns(twin, couriergym.load_policy("rule", twin)), expected)
    env.set_state(state)
    np.testing.assert_equal(turns(env, act)[1:], expected)


@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_there_is_no_state_before_a_reset(kind):
    with pytest.raises(gym.error.ResetNeeded):
        fleet(kind).state()
