"""A model is scored under what it was trained under, or refused."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import couriergym
from couriergym import InputError
from couriergym.envs.sb3 import NativeVecEnv

SMALL = {"size": 4, "horizon": 30}
make = functools.partial(gymnasium.make, "couriergym:couriergym/Grid-v0", **SMALL)


class Halved(gymnasium.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation / 2, *rest


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward - 1, *rest


def trained(env):
    return MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=64, n_epochs=1, seed=0).learn(64)


def returns(model, env="Grid-v0", **settings):
    compared = couriergym.compare([model], env, SMALL | settings, episodes=5, seed=100)
    return compared.entries[0].scores["return"].tolist()


def reloaded(model, folder, **arguments):
    model.save(folder / "model.zip")
    return MaskablePPO.load(folder / "model.zip", **arguments)


def test_gymnasiums_observation_wrappers_are_applied_in_order():
    doubled = wrappers.TransformObservation(make(), lambda row: row**2, None)
    normalised = wrappers.NormalizeObservation(doubled)
    env = Shaped(wrappers.RecordEpisodeStatistics(normalised))
    model = trained(wrappers.NormalizeReward(env))
    count, ours = normalised.obs_rms.count, returns(model)
    assert normalised.obs_rms.count == count
    normalised.update_running_mean, theirs = False, []
    for seed in range(100, 105):
        (seen, info), ended = normalised.reset(seed=seed), False
        while not ended:
            action, _ = model.predict(seen, action_masks=info["action_mask"], deterministic=True)
            seen, _, _, ended, info = normalised.step(action)
        theirs.append(env.unwrapped.scores()["return"])
    assert ours == theirs and np.ptp(theirs) > 0


@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (Halved, "Halved"),
        (lambda env: wrappers.DelayObservation(env, 2), "DelayObservation"),
        (lambda env: wrappers.StickyAction(env, 0.9), "StickyAction"),
        (lambda env: VecFrameStack(NativeVecEnv("Grid-v0", 1, **SMALL), 2), "VecFrameStack"),
        (
            lambda env: SubprocVecEnv([lambda: wrappers.NormalizeObservation(env)], "fork"),
            "another process",
        ),
    ],
)
def test_a_wrapper_that_cannot_be_applied_is_named(wrap, name):
    model = MaskablePPO("MlpPolicy", wrap(make()))
    with pytest.raises(InputError, match=name):
        returns(model)
    model.env.close()


def test_a_reloaded_model_needs_its_normalisation(tmp_path):
    env = VecNormalize(NativeVecEnv("Grid-v0", 2, **SMALL))
    model = trained(env)
    assert returns(reloaded(model, tmp_path, env=env)) == returns(model)
    for given, cause in (None, "VecNormalize.load"), (VecNormalize(env.venv), "is new"):
        with pytest.raises(InputError, match=cause):
            returns(reloaded(model, tmp_path, env=given))
    model = trained(wrappers.NormalizeObservation(make()))
    for given, cause in (None, "changed its"), (wrappers.NormalizeObservation(make()), "is new"):
        with pytest.raises(InputError, match=cause):
            returns(reloaded(model, tmp_path, env=given))


def test_a_model_keeps_its_autopilot_and_its_settings(tmp_path):
    model = trained(NativeVecEnv("GridFleet-v0", 2, autopilot=True, **SMALL))
    there = returns(model, "GridFleet-v0", autopilot=True)
    model = reloaded(model, tmp_path)
    assert returns(model, "GridFleet-v0") == there
    (row,) = couriergym.compare([model], "GridFleet-v0", {"size": 4}, episodes=2).summary
    assert row["trained_under"] == "horizon=30"


def test_a_model_that_does_not_say_what_it_was_trained_under_needs_its_environment(tmp_path):
    model = trained(make())
    expected, model = returns(model), reloaded(model, tmp_path)
    del model.action_space.couriergym_task, model.observation_space.couriergym_task
    with pytest.raises(InputError, match="Load it with env="):
        returns(model)
    assert returns(reloaded(model, tmp_path, env=make())) == expected


def test_a_model_is_not_scored_on_its_seeds_or_days(tmp_path):
    model = reloaded(trained(NativeVecEnv("Grid-v0", 4, **SMALL)), tmp_path)
    assert couriergym.compare([model], "Grid-v0", SMALL, episodes=2).seed == 1_000_000
    with pytest.raises(InputError, match="seed 3"):
        couriergym.compare([model], "Grid-v0", SMALL, seed=3)
    day = couriergym.replay("nearest", "town", {"num_orders": 30}).days[0].day
    model = reloaded(trained(NativeVecEnv("Dispatch-v0", scenario=day)), tmp_path)
    with pytest.raises(InputError, match="has learned from the day"):
        couriergym.replay(model, day)
    other = couriergym.replay("nearest", "town", {"num_orders": 30}, seed=1).days[0].day
    model.set_env(NativeVecEnv("Dispatch-v0", model.n_envs, scenario=other))
    couriergym.replay(model, other)
    with pytest.raises(InputError, match="has learned from the day"):
        couriergym.replay(model.learn(8), other)


def test_a_model_of_sets_scores_as_in_its_own_environment():
    settings = {"num_orders": 10, "max_orders": 4, "max_couriers": 5, "tick_seconds": 600}
    env = gymnasium.make("couriergym/Assignment-v0", action_form="scores", **settings)
    model = PPO("MultiInputPolicy", env, seed=0)
    (row,) = couriergym.compare([model], "Assignment-v0", settings, episodes=1, seed=5).summary
    (seen, _), ended = env.reset(seed=5), False
    while not ended:
        seen, _, ended, _, _ = env.step(model.predict(seen, deterministic=True)[0])
    assert row["mean_return"] == env.unwrapped.scores()["return"] and row["deliveries"] > 0
    with pytest.raises(InputError, match="the model takes"):
        couriergym.compare([model], "Assignment-v0", settings | {"max_orders": 6})
