from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import couriergym
from couriergym.envs.sb3 import NativeVecEnv

env = VecNormalize(NativeVecEnv("Grid-v0", num_worlds=128), gamma=0.98)
model = MaskablePPO(
    "MlpPolicy",
    env,
    learning_rate=lambda left: 5e-3 * max(left, 0),
    n_steps=16,
    batch_size=512,
    n_epochs=4,
    gamma=0.98,
    gae_lambda=0.7,
    ent_coef=0.1,
    policy_kwargs={"activation_fn": nn.ReLU},
    seed=0,
)
model.learn(250_000)
comparison = couriergym.compare(["rule", model, "optimal"], "Grid-v0", seed=1000)
print(comparison)
