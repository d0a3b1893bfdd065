import pettingzoo
from local_ray import local_ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env


def make_fleet(settings):
    import couriergym  # noqa: F401 (registers the ids in the worker)

    return ParallelPettingZooEnv(pettingzoo.make("parallel", "couriergym/GridFleet-v0", **settings))


register_env("fleet", make_fleet)
config = (
    PPOConfig()
    .environment("fleet", env_config={"size": 5})
    .env_runners(num_env_runners=1)
    .multi_agent(policies={"courier"}, policy_mapping_fn=lambda *_, **__: "courier")
    .training(lr=1e-3, gamma=0.9, train_batch_size_per_learner=400, num_epochs=4)
    .debugging(seed=0)
)
with local_ray():
    algorithm = config.build_algo()
    returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(4)]
    algorithm.stop()
print(*returns)
