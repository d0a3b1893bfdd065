"""A ring of recent steps. A row holds one step of one world, with all of its agents."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from couriergym.world.compiled import Array


class Batch(NamedTuple):
    """Each part is [rows, agents, ...]."""

    observations: Tensor
    masks: Tensor
    next_observations: Tensor
    next_masks: Tensor
    actions: Tensor
    rewards: Tensor
    discounts: Tensor  # 0 after a termination; a truncation still bootstraps
    variates: Tensor  # the step's change in `Simulator.control_variate`


class ReplayBuffer:
    def __init__(self, capacity: int, worlds: int, agents: int, columns: int, actions: int) -> None:
        capacity = max(1, capacity // worlds) * worlds  # so that no step's rows wrap round
        self._widths = [columns, actions, columns, actions, 1, 1, 1, 1]
        # One array, so that a sample is one gather and one copy to the device.
        self.rows = np.zeros((capacity, agents, sum(self._widths)), np.float32)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.rows))

    def add(self, *parts: Array) -> None:
        """Add a row for each world, given the parts of a `Batch` in order."""
        start, count = self.added % len(self.rows), len(parts[0])
        columns = [np.atleast_3d(part) for part in parts]
        if start + count <= len(self.rows):
            np.concatenate(columns, 2, self.rows[start : start + count])
        else:  # decisions come in any number
            self.rows[np.arange(start, start + count) % len(self.rows)] = np.concatenate(columns, 2)
        self.added += count

    def sample(self, count: int, generator: np.random.Generator, device: torch.device) -> Batch:
        rows = self.rows.take(generator.integers(len(self), size=count), axis=0)
        batch = Batch(*torch.as_tensor(rows, device=device).split(self._widths, 2))
        return batch._replace(
            actions=batch.actions[..., 0].long(),
            rewards=batch.rewards[..., 0],
            discounts=batch.discounts[..., 0],
            variates=batch.variates[..., 0],
        )
