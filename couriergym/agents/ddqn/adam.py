"""PyTorch's Adam for a single tensor.

`torch.optim.Adam` imports PyTorch's compiler, which adds a second to every training command, and
it slows our small updates. scripts/time_adam.py measures both.
"""

import torch
from torch.optim.adam import adam


class Adam:
    def __init__(self, weights: torch.Tensor) -> None:
        self._weights = weights
        self.state = {
            "exp_avg": torch.zeros_like(weights),
            "exp_avg_sq": torch.zeros_like(weights),
            "step": torch.zeros((), device=weights.device),
        }

    def step(self, learning_rate: float) -> None:
        gradient, state = self._weights.grad, self.state
        assert gradient is not None
        adam(
            [self._weights.data],
            [gradient],
            [state["exp_avg"]],
            [state["exp_avg_sq"]],
            [],
            [state["step"]],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
