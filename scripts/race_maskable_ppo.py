"""Race `ddqn` and MaskablePPO to 90% of the gap on Grid-v0, and write results/race.csv.

Both learning rates fall to zero over the budget, so each budget is a fresh run. Budgets grow by a
tenth until one passes. Only learning is timed: CPU seconds, on one thread.
"""

import statistics
import time
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import couriergym
from couriergym.agents.catalogue import make_learner, make_options
from couriergym.data.files import write_csv
from couriergym.envs.sb3 import NativeVecEnv

SEEDS, GOAL = range(5), 0.9
BUDGETS = [round(30_000 * 1.1**rung) for rung in range(36)]
EVALUATION_SEED = 2_000_000  # tuning trained on seeds 100 to 102, and scored from 500,000
TASK = couriergym.make_task("Grid-v0")


def ddqn(steps, seed):
    learner = make_learner("ddqn", TASK, seed, make_options("ddqn", {}), "cpu")
    while learner.steps < steps:
        learner.learn(learner.steps / steps, steps - learner.steps)
    return learner.model().policy()


def maskable_ppo(steps, seed):
    return MaskablePPO(
        "MlpPolicy",
        VecNormalize(NativeVecEnv(TASK, num_worlds=128), gamma=0.98),
        learning_rate=lambda left: 5e-3 * max(left, 0),
        n_steps=16,
        batch_size=512,
        n_epochs=4,
        gamma=0.98,
        gae_lambda=0.7,
        ent_coef=0.1,
        policy_kwargs={
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"fused": True, "eps": 1e-5},
        },
        seed=seed,
        device="cpu",
    ).learn(steps)


def climb(learn, seed):
    for steps in BUDGETS:
        began = time.process_time()
        policy = learn(steps, seed)
        seconds = time.process_time() - began
        summary = couriergym.compare([policy, "optimal"], TASK, seed=EVALUATION_SEED).summary
        gap = summary[0]["gap_closed"]
        if gap >= GOAL:
            row = {"agent": learn.__name__, "seed": seed, "steps": steps}
            return row | {"cpu_seconds": round(seconds, 2), "gap_closed": round(gap, 3)}
    raise SystemExit(f"{learn.__name__} with seed {seed} never closed {GOAL:.0%} of the gap")


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # speeds up MaskablePPO
    for learn in ddqn, maskable_ppo:
        learn(2000, 0)  # compiling and first imports are not learning
    rows = [climb(learn, seed) for seed in SEEDS for learn in (ddqn, maskable_ppo)]
    write_csv(Path(__file__).parents[1] / "results" / "race.csv", rows)
    ours, theirs = (statistics.median(row["cpu_seconds"] for row in rows[at::2]) for at in (0, 1))
    print(f"ddqn {ours:.2f} s, MaskablePPO {theirs:.2f} s: {theirs / ours:.1f} times sooner")
