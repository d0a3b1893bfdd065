from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import couriergym
from couriergym.envs.sb3 import NativeVecEnv

worlds = NativeVecEnv("Grid-v0", num_worlds=256, rewards={"forbidden": -2})
env = VecNormalize(worlds, gamma=0.9)
model = PPO(
    "MlpPolicy",
    env,
    learning_rate=lambda left: 3e-3 * max(left, 0),
    n_steps=16,
    batch_size=512,
    n_epochs=4,
    gamma=0.9,
    gae_lambda=0.8,
    ent_coef=0.03,
    seed=0,
)
model.learn(500_000)
comparison = couriergym.compare(["rule", model], "Grid-v0", seed=1000)
print(comparison)
