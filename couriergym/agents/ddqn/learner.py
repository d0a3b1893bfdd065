"""Double DQN with replay, a target network, masks and gradient-norm clipping."""

import copy
from typing import Any

import numpy as np
import torch
from torch.nn.functional import mse_loss

from couriergym.agents.action_log import ActionLog
from couriergym.agents.ddqn.adam import Adam
from couriergym.agents.ddqn.control_variate import ControlVariate
from couriergym.agents.ddqn.networks import (
    MAX_JOINT_ACTIONS,
    FactoredNetwork,
    JointNetwork,
    QNetwork,
    choose,
)
from couriergym.agents.ddqn.options import DDQNOptions
from couriergym.agents.ddqn.replay_buffer import ReplayBuffer
from couriergym.agents.learner import Learner, LearnerState, copy_arrays, derived_seed
from couriergym.agents.models import Model
from couriergym.envs.policy import random_allowed
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array

_STANDARDISE_AT = frozenset(2**power for power in range(7))


class DDQN(Learner):
    """Agents share one network, and each sees its own row."""

    is_joint = False

    def __init__(self, task: Task, seed: int, options: DDQNOptions, device: str = "cpu") -> None:
        self._options, self._device = options, open_device(device)
        self._generator = np.random.default_rng(derived_seed(seed, "exploring"))
        probe = task.simulator()
        (worlds, agents), actions = self._sizes(probe), probe.num_actions
        self._columns = list(probe.own_columns if self.is_joint else probe.columns)
        self._simulator = task.simulator(worlds)
        self._action_log = ActionLog(self._simulator, derived_seed(seed, "worlds"))
        self._reward_scale = task.reward_scale

        kind = QNetwork
        if self.is_joint:
            kind = JointNetwork if actions**agents <= MAX_JOINT_ACTIONS else FactoredNetwork
        hidden = [options.hidden_size] * options.hidden_layers
        network = kind(self._columns, agents, actions, hidden, derived_seed(seed, "weights"))
        self.online = network.to(self._device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._weights = self.online.as_one_parameter()
        self._target_weights = self.target.as_one_parameter()
        self._optimizer = Adam(self._weights)
        self._control_variate = ControlVariate(options.hidden_size, network.heads, self._device)
        capacity = options.replay_size // agents
        self.replay = ReplayBuffer(capacity, worlds, agents, len(self._columns), actions)
        self._batch_rows = max(1, options.batch_size // agents)
        # Running means per step: of an agent's scaled reward, and of 1 − γ.
        self._mean_reward = self._mean_discount_gap = 0.0
        self._updates = 0
        self._latest: dict[str, Any] = {}

    def _sizes(self, probe: Simulator) -> tuple[int, int]:
        """The worlds to play, and the agents in a row of the replay buffer."""
        return max(1, self._options.num_envs // probe.num_agents), probe.num_agents

    def learn(self, progress: float, most_steps: int) -> None:
        start, end = self._options.epsilon_start, self._options.epsilon_end
        self._latest["epsilon"] = epsilon = start + (end - start) * min(1, 2 * progress)
        # The learning-rate schedule: inverse square root in updates, times linear in the budget.
        decay = 500 / (500 + self._updates)
        rate = self._options.learning_rate * (1 - progress) * decay**0.5
        self._latest["learning_rate"] = rate
        self._collect(epsilon)
        self._updates += 1
        # Ever more rarely, since each new scaling shifts what the network has learned.
        if self._updates in _STANDARDISE_AT:
            seen = self.replay.sample(4 * self._batch_rows, self._generator, self._device)
            self.online.standardise(seen.observations)
            self.target.standardise(seen.observations)
        self._update(rate, self._options.gap_increase * progress * (1 - decay / 2))

    def _collect(self, epsilon: float) -> None:
        simulator, buffers = self._simulator, self._simulator.buffers
        observations = buffers.observations[..., : len(self._columns)].copy()
        masks = buffers.masks.copy()
        actions = choose(self.online, observations, masks)
        exploring = self._generator.random(actions.shape) < epsilon
        actions[exploring] = random_allowed(masks[exploring], self._generator)
        variates_before = simulator.control_variate()
        finished = self._action_log.step(actions)
        variates = simulator.control_variate() - variates_before
        self.steps += simulator.num_worlds

        rewards = buffers.rewards / self._reward_scale
        discounts = self._options.gamma**buffers.elapsed * self._options.gamma_per_step
        discounts[buffers.terminated] = 0
        self._mean_reward += 0.01 * (rewards.mean() - self._mean_reward)
        self._mean_discount_gap += 0.01 * (1 - discounts.mean() - self._mean_discount_gap)
        shared = (np.broadcast_to(part[:, None], rewards.shape) for part in (discounts, variates))
        following = buffers.observations[..., : len(self._columns)]
        self.replay.add(observations, masks, following, buffers.masks, actions, rewards, *shared)
        if finished:  # only now, so that no row spans two episodes
            self._action_log.restart(simulator.finished)

    def _update(self, rate: float, gap_increase: float) -> None:
        online, target, options = self.online, self.target, self._options
        batch = self.replay.sample(self._batch_rows, self._generator, self._device)
        with torch.no_grad():
            best = online.best(online(batch.next_observations), batch.next_masks)
            future = target.value_of(target(batch.next_observations), best)
            # Taking out the mean reward leaves the network only the differences to learn.
            usual = self._mean_reward / max(self._mean_discount_gap, 1e-6)
            rewards = batch.rewards.add(batch.discounts - 1, alpha=usual)
            if future.shape != rewards.shape:
                rewards = rewards.sum(1, keepdim=True)
            wanted = rewards.addcmul_(batch.discounts[:, :1], future)
        features = online.features(batch.observations)
        values = online.values(features, self._batch_rows)
        taken = online.value_of(values, batch.actions)
        with torch.no_grad():
            # Advantage learning: marking worse actions further down keeps the best one the same,
            # and stops noise from choosing between near ties, such as staying and dithering.
            shortfall = online.value_of(values, online.best(values, batch.masks)) - taken
            wanted.sub_(shortfall, alpha=gap_increase)
        taken = taken + self._control_variate.effect(features, batch.variates[:, :1])
        loss, heads = mse_loss(taken, wanted), taken.shape[1]
        if heads > 1:
            # The team's error is the sum of its couriers'. In a large fleet that sum is mostly
            # other couriers' noise, so each keeps its own error whole and a share of the rest.
            share = min(1, options.teammates / (heads - 1))
            loss = (1 - share) * loss + share * mse_loss(taken.sum(1), wanted.sum(1)) / heads

        gradient = self._weights.grad
        assert gradient is not None
        gradient.zero_()
        loss.backward()
        norm = gradient.norm()
        if options.max_grad_norm:
            gradient /= (norm / options.max_grad_norm).clamp_(min=1)
        self._optimizer.step(rate)
        self._control_variate.step(rate)
        self._target_weights.data.lerp_(self._weights.data, options.target_rate)
        self._latest |= {"loss": loss.detach(), "gradient_norm": norm}

    def model(self) -> Model:
        weights = {name: value.cpu().numpy() for name, value in self.online.state_dict().items()}
        return Model(
            self.online.description() | {"autopilot": self._simulator.task.autopilot}, weights
        )

    def statistics(self) -> dict[str, float]:
        figures = self._latest | {"mean_reward": self._mean_reward * self._reward_scale}
        return {name: float(value) for name, value in figures.items()}

    def state(self) -> LearnerState:
        numbers = {
            "updates": self._updates,
            "mean_reward": self._mean_reward,
            "mean_fade": self._mean_discount_gap,
            "latest": {name: float(value) for name, value in self._latest.items()},
            "generator": self._generator.bit_generator.state,
        }
        return LearnerState(numbers, self._arrays() | self._action_log.arrays())

    def restore(self, state: LearnerState) -> None:
        numbers = state.numbers
        self._updates = check_number("updates", numbers["updates"], 1, whole=True)
        self._restore_counts(numbers)
        self._mean_reward, self._mean_discount_gap = (
            float(numbers[n]) for n in ("mean_reward", "mean_fade")
        )
        self._latest = {name: float(numbers["latest"][name]) for name in self._latest}
        self._generator.bit_generator.state = numbers["generator"]
        copy_arrays(state.arrays, self._arrays())
        for name, tensor in self._tensors().items():  # on a GPU, those arrays were copies
            tensor.copy_(torch.from_numpy(state.arrays[name]))
        self._action_log.restore(state.arrays)

    def _restore_counts(self, numbers: dict[str, Any]) -> None:
        self.steps = self.replay.added = self._updates * self._simulator.num_worlds

    def _arrays(self) -> dict[str, Array]:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return arrays | {"replay": self.replay.rows[: len(self.replay)]}

    def _tensors(self) -> dict[str, torch.Tensor]:
        groups: dict[str, Any] = {"online": self.online, "target": self.target}
        groups = {name: network.state_dict() for name, network in groups.items()}
        # These names, like those of `state`'s numbers, are part of the checkpoint format.
        groups |= {"adam": self._optimizer.state, "luck": self._control_variate.tensors()}
        return {
            f"{group}.{name}": tensor
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }


class JointDDQN(DDQN):
    """One network sees every agent's own columns."""

    is_joint = True


def open_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"PyTorch cannot use device {name!r} here: {reason}") from None
    return device
