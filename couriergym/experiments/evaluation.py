"""The one evaluator: plays any policy on the episodes that a seed names."""

import numpy as np
from tqdm import tqdm

from couriergym.envs.policy import Policy
from couriergym.envs.tasks import Task
from couriergym.errors import check_number
from couriergym.world.compiled import Array

MAX_EPISODES = 1_000_000
_AGENTS_AT_ONCE = 2048

Scores = dict[str, Array]  # one value per episode


def evaluate(
    policy: Policy, task: Task, episodes: int, seed: int = 0, label: str | None = None
) -> Scores:
    """Episode i has the orders of `reset(seed=seed + i)`. A `label` shows progress."""
    check_number("episodes", episodes, 1, MAX_EPISODES, whole=True)
    check_number("seed", seed, 0, 1 << 63, whole=True)
    at_once = max(1, _AGENTS_AT_ONCE // task.simulator().num_agents)
    batches = []
    hidden = None if label else True
    with tqdm(desc=label, total=episodes, unit="episode", delay=1, leave=False, disable=hidden) as bar:
        for first in range(0, episodes, at_once):
            simulator = task.simulator(min(at_once, episodes - first))
            buffers = simulator.buffers
            simulator.reset(seed + first)
            policy.start(simulator, seed + first)
            finished = 0
            while finished < simulator.num_worlds:
                finished = simulator.step(policy.act(buffers.observations, buffers.masks))
                bar.update(first + finished - bar.n)
            batches.append(simulator.scores())
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
