"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from couriergym.agents.models import Model
from couriergym.world.compiled import Array


class LearnerState(NamedTuple):
    """All that decides how a learner goes on."""

    numbers: dict[str, Any]  # JSON
    arrays: dict[str, Array]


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

    @abstractmethod
    def state(self) -> LearnerState:
        """Only after a first `learn`. It may share memory with the learner."""

    @abstractmethod
    def restore(self, state: LearnerState) -> None:
        """Go on from the state of a learner made alike. Only after a first `learn`."""


def copy_arrays(saved: Mapping[str, Array], own: Mapping[str, Array]) -> None:
    for name, array in own.items():
        if (saved[name].dtype, saved[name].shape) != (array.dtype, array.shape):
            raise ValueError(f"{name} has another layout than this version of couriergym uses")
        array[...] = saved[name]


def derived_seed(seed: int, purpose: str) -> int:
    """A seed far from the small ones that people evaluate on, and distinct for each purpose."""
    sequence = np.random.SeedSequence([seed, *purpose.encode()])
    return int(sequence.generate_state(1, np.uint64)[0] >> np.uint64(2))
