import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import SubprocVecEnv


def make_env():
    # The prefix makes a worker process import the package, which registers its ids.
    return gymnasium.make("couriergym:couriergym/Grid-v0", size=5)


if __name__ == "__main__":
    model = MaskablePPO("MlpPolicy", make_env(), n_steps=256).learn(512)

    workers = SubprocVecEnv([make_env, make_env])
    model = MaskablePPO("MlpPolicy", workers, n_steps=256).learn(512)
    workers.close()
