from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

import couriergym
from couriergym.envs.sb3 import NativeVecEnv

worlds = NativeVecEnv("Grid-v0", num_worlds=64, rewards={"forbidden": -2})
env = VecNormalize(worlds, gamma=0.9)
model = DQN(
    "MlpPolicy",
    env,
    learning_rate=lambda left: 3e-3 * max(left, 0),
    batch_size=256,
    gamma=0.9,
    train_freq=1,
    target_update_interval=2000,
    exploration_fraction=0.3,
    seed=0,
)
model.learn(200_000)
comparison = couriergym.compare(["rule", model], "Grid-v0", seed=1000)
print(comparison)
