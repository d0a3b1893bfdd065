import gymnasium
from gymnasium import wrappers

import couriergym  # noqa: F401 (registers the ids)

env = gymnasium.make("couriergym/Grid-v0", size=5)
env = wrappers.RecordEpisodeStatistics(env)
env = wrappers.NormalizeReward(wrappers.NormalizeObservation(env))
env = wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 2))

envs = gymnasium.make_vec("couriergym/Grid-v0", num_envs=64, size=5)
envs = wrappers.vector.RecordEpisodeStatistics(envs)
envs = wrappers.vector.NormalizeReward(wrappers.vector.NormalizeObservation(envs))
