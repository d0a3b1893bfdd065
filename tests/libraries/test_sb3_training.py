import functools

import gymnasium
import numpy as np
import pytest

pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from couriergym import InputError, compare
from couriergym.envs.sb3 import NativeVecEnv

SMALL = {"size": 3, "horizon": 20}
PPO_OPTIONS = {"n_steps": 100, "batch_size": 100, "n_epochs": 5, "learning_rate": 3e-3}
ALGORITHMS = {
    "DQN": functools.partial(DQN, learning_rate=3e-3, target_update_interval=100),
    "PPO": functools.partial(PPO, **PPO_OPTIONS),
    "MaskablePPO": functools.partial(MaskablePPO, **PPO_OPTIONS),
}


def test_the_maskable_example_beats_the_rule_with_no_forbidden_action(run_example):
    example = run_example("sb3_maskable_ppo")
    row = example["comparison"].summary[1]
    assert row["difference_low"] > 0 and row["forbidden_actions"] == 0
    in_a_fleet = compare([example["model"]], "GridFleet-v0", episodes=5).summary[0]
    assert in_a_fleet["deliveries"] > 20 and in_a_fleet["forbidden_actions"] == 0


@pytest.mark.parametrize("name", ["sb3_dqn", "sb3_ppo"])
def test_the_unmasked_examples_learn_to_deliver(run_example, name):
    rule, model = run_example(name)["comparison"].summary
    assert model["deliveries"] > 0.8 * rule["deliveries"]


def test_the_gym_make_example_keeps_to_the_masks(run_example):
    played = run_example("sb3_gym_make")["model"].rollout_buffer
    masks, actions = played.action_masks.reshape(-1, 9), played.actions.astype(int).ravel()
    assert not masks.all() and masks[np.arange(len(actions)), actions].all()


@pytest.fixture(scope="module", params=["gym.make", "SubprocVecEnv", "NativeVecEnv"])
def env(request):
    make = functools.partial(gymnasium.make, "couriergym:couriergym/Grid-v0", **SMALL)
    made = {
        "gym.make": lambda: Monitor(make()),
        "SubprocVecEnv": lambda: VecMonitor(SubprocVecEnv([make, make], "spawn")),
        "NativeVecEnv": lambda: NativeVecEnv("Grid-v0", 2, **SMALL),
    }[request.param]()
    yield made
    made.close()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_improves_on_each_kind_of_environment(env, algorithm):
    model = ALGORITHMS[algorithm]("MlpPolicy", env, gamma=0.9, seed=0).learn(2000)
    returns = [episode["r"] for episode in model.ep_info_buffer]
    assert np.mean(returns[-20:]) > np.mean(returns[:10]) + 15


def test_a_joint_model_trains_and_is_compared():
    env = gymnasium.make("couriergym/GridFleet-v0", **SMALL)
    check_env(env)
    model = ALGORITHMS["MaskablePPO"]("MlpPolicy", env, seed=0).learn(100)
    assert compare([model], "GridFleet-v0", SMALL, episodes=5).summary[0]["forbidden_actions"] == 0
    with pytest.raises(InputError, match="inputs"):
        compare([model], "Grid-v0")


def test_parallel_couriers_learn_to_deliver():
    env = NativeVecEnv("GridFleet-v0", 4, **SMALL)
    model = ALGORITHMS["MaskablePPO"]("MlpPolicy", env, gamma=0.9, seed=0).learn(12_000)
    rule, learned = compare(["rule", model], "GridFleet-v0", SMALL, episodes=50).summary
    assert learned["deliveries"] > 0.5 * rule["deliveries"]


def test_compare_scores_a_recurrent_model_as_its_library_does():
    env = NativeVecEnv("Grid-v0", 8, **SMALL)
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0)
    env.seed(3)
    theirs, _ = evaluate_policy(model, env, 8, return_episode_rewards=True)
    ours = compare([model], "Grid-v0", SMALL, episodes=8, seed=3).entries[0].scores["return"]
    np.testing.assert_allclose(ours, theirs)


def test_maskable_ppo_learns_to_dispatch():
    days = VecNormalize(NativeVecEnv("Dispatch-v0", 32, reward="delay"), norm_obs=False, gamma=0.3)
    options = {"n_steps": 32, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-3}
    model = MaskablePPO("MlpPolicy", days, gamma=0.3, seed=0, **options).learn(80_000)
    row = compare(["nearest", model], "Dispatch-v0", episodes=10).summary[1]
    assert row["difference_low"] > 0 and row["forbidden_actions"] == 0
