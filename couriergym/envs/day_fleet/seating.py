"""Chooses which of a day's couriers are agents."""

import math

import numpy as np

from couriergym.world.city import NONE
from couriergym.world.compiled import Array
from couriergym.world.days.loading import PRESENT

_STREAM = PRESENT + 100  # apart from the day's own luck
_ROUNDING = 1e-9


def count_agents(shifts: int, share: float) -> int:
    return math.ceil(shifts * share - _ROUNDING)


def choose_agents(persons: Array, share: float, seed: list[int]) -> Array:
    """Each shift's agent, or NONE, given its person. The shifts are in order of their start.

    One is drawn from every `1 / share` persons as they come on, so the agents are spread over the
    day, and no later shift changes the draw.
    """
    _, first, person_of = np.unique(persons, return_index=True, return_inverse=True)
    count = count_agents(len(first), share)
    edges = np.floor(np.arange(count + 1) / share + _ROUNDING)
    draws = np.random.default_rng([*seed, _STREAM]).random(count)
    chosen = (edges[:-1] + draws * np.diff(edges)).astype(int)
    chosen = chosen[chosen < len(first)]
    agents = np.full(len(first), NONE)
    agents[np.argsort(first)[chosen]] = np.arange(len(chosen))
    return agents[person_of]
