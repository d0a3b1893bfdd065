import pettingzoo
import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import couriergym  # noqa: F401 (registers the ids)

fleet = pettingzoo.make("parallel", "couriergym/GridFleet-v0", size=5)
fleet = supersuit.frame_stack_v1(fleet, 2)
couriers = supersuit.pettingzoo_env_to_vec_env_v1(fleet)
env = VecMonitor(supersuit.concat_vec_envs_v1(couriers, 4, base_class="stable_baselines3"))
model = PPO("MlpPolicy", env, n_steps=50, batch_size=200, gamma=0.9, learning_rate=1e-3)
model.learn(16_000)
returns = [episode["r"] for episode in model.ep_info_buffer]
print(returns[0], returns[-1])
