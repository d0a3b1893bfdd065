"""Q-networks. Each maps a fleet's observations [batch, agents, columns] to actions and values."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array

MAX_JOINT_ACTIONS = 1000  # three couriers
_LEAST_DEVIATION = 0.1  # so that a column that is nearly constant is not blown up into noise


class QNetwork(nn.Module):
    """A dueling network that every agent shares: each sees its own row and has its own value."""

    kind = "shared"
    centre: Tensor
    stretch: Tensor

    def __init__(
        self, columns: list[str], agents: int, actions: int, hidden: list[int], seed: int = 0
    ) -> None:
        super().__init__()
        self.columns, self.agents, self.actions, self.hidden = columns, agents, actions, hidden
        self.inputs, self.heads, self.choices = self._shape()
        widths = [self.inputs, *hidden, self.heads * (self.choices + 1)]
        with torch.random.fork_rng(devices=[]):  # leaves the user's own stream alone
            torch.default_generator.manual_seed(seed)
            self.layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.register_buffer("centre", torch.zeros(len(columns)))
        self.register_buffer("stretch", torch.ones(len(columns)))
        self._weights: list[Any] = [(layer.weight, layer.bias) for layer in self.layers]

    def _shape(self) -> tuple[int, int, int]:
        """The inputs, the values that they give, and the choices within each value."""
        return len(self.columns), 1, self.actions

    def description(self) -> dict[str, Any]:
        names = "kind", "columns", "agents", "actions", "hidden"
        return {name: getattr(self, name) for name in names}

    def as_one_parameter(self) -> nn.Parameter:
        """Make the weights, and their gradients, views of one tensor.

        These networks are so small that clipping or stepping costs by the tensor, not the weight.
        """
        whole = nn.Parameter(nn.utils.parameters_to_vector(self.parameters()).detach())
        whole.grad, start = torch.zeros_like(whole), 0
        for part in self.parameters():
            span = slice(start, start := start + part.numel())
            part.data, part.grad = whole.data[span].view_as(part), whole.grad[span].view_as(part)
        return whole

    def standardise(self, observations: Tensor) -> None:
        """Scale inputs like these to a mean of 0 and a deviation of about 1."""
        deviation, mean = torch.std_mean(observations, (0, 1), correction=0)
        self.centre.copy_(mean)
        self.stretch.copy_(1 / deviation.clamp_min(_LEAST_DEVIATION))

    def forward(self, observations: Tensor) -> Tensor:
        """Values [batch, heads, choices]."""
        return self.values(self.features(observations), len(observations))

    def features(self, observations: Tensor) -> Tensor:
        """The last hidden layer, with a row for each set of inputs."""
        signal = (observations - self.centre).mul_(self.stretch).reshape(-1, self.inputs)
        for weight, bias in self._weights[:-1]:  # calling the modules costs more than their sums
            signal = nn.functional.linear(signal, weight, bias).relu_()
        return signal

    def values(self, features: Tensor, batch: int) -> Tensor:
        signal = nn.functional.linear(features, *self._weights[-1])
        signal = signal.view(batch, -1, self.choices + 1)
        state_value, advantages = signal.split([1, self.choices], -1)
        return state_value + advantages

    def best(self, values: Tensor, masks: Tensor) -> Tensor:
        """The best allowed actions [batch, agents]."""
        return values.masked_fill(masks == 0, -math.inf).max(-1).indices

    def value_of(self, values: Tensor, actions: Tensor) -> Tensor:
        """What `actions` are worth [batch, heads]."""
        return values.gather(-1, actions.unsqueeze(-1)).squeeze(-1)

    @torch.inference_mode()
    def greedy(self, observations: Array, masks: Array) -> Array:
        device = self._weights[0][0].device
        values = self.forward(torch.as_tensor(observations, device=device))
        return self.best(values, torch.as_tensor(masks, device=device)).cpu().numpy()


class FactoredNetwork(QNetwork):
    """Sees the whole fleet, and gives each courier a value; the fleet's is their sum."""

    kind = "factored"

    def _shape(self) -> tuple[int, int, int]:
        return self.agents * len(self.columns), self.agents, self.actions


class JointNetwork(QNetwork):
    """Sees the whole fleet, and gives one value to each combination of actions."""

    kind = "joint"

    def _shape(self) -> tuple[int, int, int]:
        return self.agents * len(self.columns), 1, self.actions**self.agents

    def _place_values(self, like: Tensor) -> Tensor:
        return self.actions ** torch.arange(self.agents - 1, -1, -1, device=like.device)

    def best(self, values: Tensor, masks: Tensor) -> Tensor:
        allowed = masks[:, 0]
        for agent in range(1, self.agents):
            allowed = (allowed[:, :, None] * masks[:, None, agent]).flatten(1)
        return super().best(values, allowed[:, None]) // self._place_values(values) % self.actions

    def value_of(self, values: Tensor, actions: Tensor) -> Tensor:
        joint = (actions * self._place_values(values)).sum(-1, keepdim=True)
        return super().value_of(values, joint)


NETWORKS = {network.kind: network for network in (QNetwork, FactoredNetwork, JointNetwork)}


class NetworkPolicy(Policy):
    """Plays a network's best allowed action."""

    def __init__(self, description: dict[str, Any], weights: dict[str, Array]) -> None:
        shape: dict[str, Any] = dict(description, columns=list(map(str, description["columns"])))
        self._network = NETWORKS[shape.pop("kind")](**shape)
        self._network.load_state_dict({name: torch.tensor(part) for name, part in weights.items()})

    def start(self, simulator: Simulator, seed: int) -> None:
        network, self.seat = self._network, simulator.seat
        self.takes_any_rows = network.kind == "shared"
        if network.columns not in (list(simulator.columns), list(simulator.own_columns)):
            odd = [name for name in network.columns if name not in simulator.columns]
            odd += [name for name in simulator.own_columns if name not in network.columns]
            raise InputError(
                f"it was trained on other observations than {simulator.task.env_id} gives with "
                f"these settings (they differ in {', '.join(odd[:2]) or 'their order'})"
            )
        if network.actions != simulator.num_actions:
            raise InputError(f"it has {network.actions} actions, not {simulator.num_actions}")
        if network.kind != "shared" and network.agents != simulator.num_agents:
            raise InputError(
                f"it sees exactly {network.agents} couriers; set num_couriers={network.agents}"
            )

    def act(self, observations: Array, masks: Array) -> Array:
        return choose(self._network, observations[..., : len(self._network.columns)], masks)


def choose(network: QNetwork, observations: Array, masks: Array) -> Array:
    """Greedy actions. Most of a road fleet is in mid-edge, and is spared the network."""
    if network.kind != "shared" or masks.shape[1] == 1:
        return network.greedy(observations, masks)
    deciding = masks @ np.ones(masks.shape[-1], np.float32) > 1  # far quicker than a short sum
    if deciding.mean() > 0.9:
        return network.greedy(observations, masks)
    actions = masks.argmax(-1)
    if deciding.any():
        rows = observations[deciding][:, None], masks[deciding][:, None]
        actions[deciding] = network.greedy(*rows)[:, 0]
    return actions
