"""A control variate that takes the noise of order arrivals out of a learner's errors.

At light load, whether an order happens to come matters far more than where the courier waits.
The simulator's variate, orders beyond those expected, has mean zero after any state and action.
Taking a multiple of it out of the errors leaves the same values to learn, with far less variance.
"""

import torch
from torch import Tensor, nn

from couriergym.agents.ddqn.adam import Adam

_LEARNING_RATE_SHARE = 0.5  # of the network's


class ControlVariate:
    """The variate's coefficient in each state, as a linear function of a network's features."""

    def __init__(self, features: int, heads: int, device: torch.device) -> None:
        self._weights = nn.Parameter(torch.zeros(1 + features, heads, device=device))
        self._optimizer = Adam(self._weights)

    def effect(self, features: Tensor, variates: Tensor) -> Tensor:
        """What `variates` [batch, 1] added to each value. No gradient reaches the network."""
        bias, slopes = self._weights[0], self._weights[1:]
        return torch.addmm(bias, features.detach(), slopes).view(len(variates), -1) * variates

    def step(self, learning_rate: float) -> None:
        self._optimizer.step(learning_rate * _LEARNING_RATE_SHARE)
        self._weights.grad = None

    def tensors(self) -> dict[str, Tensor]:
        return {"weights": self._weights.data} | self._optimizer.state
