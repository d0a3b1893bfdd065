"""Takes the luck of order arrivals out of a learner's errors: a control variate.

At light load, whether an order happens to come matters far more than where the courier waits.
Luck averages zero after any state and action, so taking a multiple of it out of the errors
leaves the same values to learn, with much less noise.
"""

import torch
from torch import Tensor, nn

from couriergym.agents.ddqn.adam import Adam

_PACE = 0.5  # of the network's learning rate


class LuckModel:
    """What a unit of luck is worth in each state, as a linear function of a network's features."""

    def __init__(self, features: int, heads: int, device: torch.device) -> None:
        self._weights = nn.Parameter(torch.zeros(1 + features, heads, device=device))
        self._optimizer = Adam(self._weights)

    def worth(self, features: Tensor, luck: Tensor) -> Tensor:
        """What `luck` [batch, 1] added to each value. No gradient reaches the network."""
        bias, slopes = self._weights[0], self._weights[1:]
        return torch.addmm(bias, features.detach(), slopes).view(len(luck), -1) * luck

    def step(self, learning_rate: float) -> None:
        self._optimizer.step(learning_rate * _PACE)
        self._weights.grad = None

    def tensors(self) -> dict[str, Tensor]:
        return {"weights": self._weights.data} | self._optimizer.state
