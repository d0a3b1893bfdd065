"""The one evaluator: plays any policy on the episodes that a seed names."""

from collections.abc import Callable, Iterator

import numpy as np
from tqdm import tqdm

from couriergym.agents.learner import derived_seed
from couriergym.envs.policy import Policy, play_out
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError, check_number
from couriergym.threads import one_thread
from couriergym.world.compiled import Array

MAX_EPISODES = 1_000_000
VALIDATION_SEED = derived_seed(0, "validation")

Scores = dict[str, Array]  # one value per episode
Keeper = Callable[[Simulator], None]


def check_seed(seed: int, name: str = "seed") -> int:
    return check_number(name, seed, 0, 1 << 63, whole=True)


def check_episodes(episodes: int, task: Task, name: str = "episodes") -> int:
    episodes = check_number(name, episodes, 1, MAX_EPISODES, whole=True)
    if (distinct := task.distinct_episodes) and episodes > distinct:
        raise InputError(
            f"these records make {distinct} episode(s), and playing one again is no new evidence; "
            f"ask for at most {distinct}"
        )
    return episodes


def evaluate(
    policy: Policy,
    task: Task,
    episodes: int,
    seed: int = 0,
    label: str | None = None,
    keep_first: Keeper | None = None,
) -> Scores:
    """Episode i has the orders of `reset(seed=seed + i)`. The rest is as in `play_batches`."""
    episodes, seed = check_episodes(episodes, task), check_seed(seed)
    if policy.on_autopilot:  # the same episodes, with no step for each edge that anyone rides
        task = task.on_autopilot()
    played = play_batches(policy, task, episodes, seed, label, keep_first)
    batches = [simulator.scores() for simulator in played]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def validate(policy: Policy, task: Task, label: str | None = None) -> Scores:
    """On the episodes of every learning curve: always the same few, which no small seed reaches."""
    return evaluate(policy, task, task.validation_episodes, VALIDATION_SEED, label)


def play_batches(
    policy: Policy,
    task: Task,
    episodes: int,
    seed: int,
    label: str | None = None,  # shows progress
    keep_first: Keeper | None = None,  # given the first batch, once played
) -> Iterator[Simulator]:
    """Finished batches of worlds, which hold the episodes in order."""
    first = 0
    with tqdm(None, label, episodes, False, delay=1, disable=None if label else True) as bar:

        def show(finished: int) -> None:
            bar.update(first + finished - bar.n)

        while first < episodes:
            simulator = task.simulator(min(task.worlds_at_once, episodes - first))
            with one_thread():
                play_out(policy, simulator, seed + first, None if bar.disable else show)
            show(simulator.num_worlds)
            if keep_first is not None and first == 0:
                keep_first(simulator)
            yield simulator
            first += simulator.num_worlds
