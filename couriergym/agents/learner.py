"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from couriergym.envs.policy import Policy
from couriergym.world.compiled import Array


class Learner(ABC):
    steps = 0  # environment steps taken so far

    @abstractmethod
    def learn(self, progress: float, most_steps: int) -> None:
        """Learn for a moment. `progress` runs from 0 to 1 over the budget, and drives schedules."""

    @abstractmethod
    def policy(self) -> Policy:
        """The greedy policy so far."""

    @abstractmethod
    def model(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A JSON description and the weights, from which the policy can be rebuilt."""

    @abstractmethod
    def statistics(self) -> dict[str, float]:
        """Figures for TensorBoard's `train/` tags."""


def derived_seed(seed: int, purpose: str) -> int:
    """A seed far from the small ones that people evaluate on, and distinct for each purpose."""
    sequence = np.random.SeedSequence([seed, *purpose.encode()])
    return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(2))
