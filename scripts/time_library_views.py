"""Steps per CPU second through Stable-Baselines3's interface, and with a user's functions."""

import time

import numpy as np
from stable_baselines3.common.env_util import make_vec_env

from couriergym import export
from couriergym.envs.sb3 import NativeVecEnv

CUSTOM = {
    "observation_function": lambda state: {**state, "time_left": state.ticks_left / 200},
    "reward_function": lambda step: step.rewards + step.delivered,
}
VIEWS = {
    "DummyVecEnv": lambda worlds: make_vec_env("couriergym/Grid-v0", worlds),
    "NativeVecEnv": lambda worlds: NativeVecEnv("Grid-v0", worlds),
    "NativeVecEnv with both functions": lambda worlds: NativeVecEnv("Grid-v0", worlds, **CUSTOM),
}


def rate(env):
    actions = np.random.default_rng(0).integers(9, size=(200, env.num_envs))
    env.reset()
    began, steps = time.process_time(), 0
    while time.process_time() - began < 0.5:
        for row in actions:
            env.step(row)
        steps += actions.size
    return steps / (time.process_time() - began)


if __name__ == "__main__":
    for name, make in VIEWS.items():
        print(name, *(f"{worlds} worlds: {rate(make(worlds)):,.0f}" for worlds in (1, 256)))
    export("rule", episodes=1)
    began = time.process_time()
    rows = len(export("rule", episodes=5000)["actions"])
    print(f"export: {rows / (time.process_time() - began):,.0f} rows")
