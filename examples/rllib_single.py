from local_ray import local_ray
from ray.rllib.algorithms.ppo import PPOConfig

config = (
    PPOConfig()
    .environment("couriergym:couriergym/Grid-v0", env_config={"size": 5})
    .env_runners(num_env_runners=1, num_envs_per_env_runner=8)
    .training(lr=1e-3, gamma=0.9, train_batch_size_per_learner=1600, num_epochs=4)
    .debugging(seed=0)
)
with local_ray():
    algorithm = config.build_algo()
    returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(4)]
    algorithm.stop()
print(*returns)
