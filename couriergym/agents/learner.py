"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod

import numpy as np

from couriergym.agents.models import Model


class Learner(ABC):
    steps = 0  # environment steps taken so far

    @abstractmethod
    def learn(self, progress: float, most_steps: int) -> None:
        """Learn for a moment. `progress` runs from 0 to 1 over the budget, and drives schedules."""

    @abstractmethod
    def model(self) -> Model:
        """What has been learned so far. It may share memory with the learner."""

    @abstractmethod
    def statistics(self) -> dict[str, float]:
        """Figures for TensorBoard's `train/` tags."""


def derived_seed(seed: int, purpose: str) -> int:
    """A seed far from the small ones that people evaluate on, and distinct for each purpose."""
    sequence = np.random.SeedSequence([seed, *purpose.encode()])
    return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(2))
