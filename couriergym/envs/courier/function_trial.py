"""A fixed stretch of play, which tells a user's functions apart by what they do."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from couriergym.envs.courier.rule import Rule
from couriergym.envs.policy import random_allowed
from couriergym.envs.simulator import Task
from couriergym.world.stepwise.problem import Problem

_COURIERS, _STEPS, _EPSILON = 32, 200, 0.1


class Trial(NamedTuple):
    digest: str  # a function's name or source would miss a changed constant
    largest_reward: float


def try_functions(task: Task, problems: Sequence[Problem], fingerprint: str) -> Trial:
    """`fingerprint` is that of the task without its functions."""
    simulator = task.simulator(max(len(problems), _COURIERS // problems[0].num_couriers))
    buffers, rule, generator = simulator.buffers, Rule(), np.random.default_rng(0)
    simulator.reset(0)
    rule.start(simulator, 0)
    digest = hashlib.sha256(repr((fingerprint, list(simulator.columns))).encode())
    largest = 0.0
    for _ in range(_STEPS):
        exploring = generator.random(buffers.actions.shape) < _EPSILON
        usual = rule.act(buffers.observations, buffers.masks)
        simulator.step(np.where(exploring, random_allowed(buffers.masks, generator), usual))
        digest.update(buffers.observations.tobytes() + buffers.rewards.tobytes())
        largest = max(largest, np.abs(buffers.rewards).max())
    return Trial(digest.hexdigest(), float(largest))
