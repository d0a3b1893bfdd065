"""The one evaluator: plays any policy on the episodes that a seed names."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from couriergym.envs.policy import Policy, play_out
from couriergym.envs.simulator import Simulator
from couriergym.envs.tasks import Task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array

MAX_EPISODES = 1_000_000

Scores = dict[str, Array]  # one value per episode


def check_episodes(episodes: int, task: Task) -> None:
    check_number("episodes", episodes, 1, MAX_EPISODES, whole=True)
    if (distinct := task.distinct_episodes) and episodes > distinct:
        raise InputError(
            f"these records make {distinct} episode(s), and playing one again is no new evidence; "
            f"ask for at most {distinct}"
        )


def evaluate(
    policy: Policy,
    task: Task,
    episodes: int,
    seed: int = 0,
    label: str | None = None,
    keep_first: Callable[[Simulator], None] | None = None,  # given the first batch, once played
) -> Scores:
    """Episode i has the orders of `reset(seed=seed + i)`. A `label` shows progress."""
    check_episodes(episodes, task)
    check_number("seed", seed, 0, 1 << 63, whole=True)
    batches, first = [], 0
    with tqdm(None, label, episodes, False, delay=1, disable=None if label else True) as bar:

        def show(finished: int) -> None:
            bar.update(first + finished - bar.n)

        while first < episodes:
            simulator = task.simulator(min(task.worlds_at_once, episodes - first))
            play_out(policy, simulator, seed + first, show)
            batches.append(simulator.scores())
            if keep_first is not None and first == 0:
                keep_first(simulator)
            first += simulator.num_worlds
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
