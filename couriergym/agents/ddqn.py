"""Double DQN with replay, a target network, masks and gradient-norm clipping."""

import copy
from typing import Any

import numpy as np
import torch

from couriergym.agents.ddqn_options import DDQNOptions
from couriergym.agents.learner import Learner, derived_seed
from couriergym.agents.models import Model
from couriergym.agents.networks import (
    MAX_JOINT_ACTIONS,
    FactoredNetwork,
    JointNetwork,
    QNetwork,
    choose,
)
from couriergym.agents.replay import Replay
from couriergym.envs.policy import random_allowed
from couriergym.envs.tasks import Task
from couriergym.errors import InputError


class DDQN(Learner):
    def __init__(
        self, task: Task, seed: int, options: DDQNOptions, device: str = "cpu", joint: bool = False
    ) -> None:
        """Agents share one network, or with `joint`, one network sees them all."""
        self._options, self._device = options, open_device(device)
        self._generator = np.random.default_rng(derived_seed(seed, "exploring"))
        probe = task.simulator()
        agents, actions = probe.num_agents, probe.num_actions
        self._columns = list(probe.own_columns if joint else probe.columns)
        self._simulator = task.simulator(max(1, options.num_envs // agents))
        self._simulator.reset(derived_seed(seed, "worlds"))
        self._reward_scale = task.reward_scale

        kind = QNetwork
        if joint:
            kind = JointNetwork if actions**agents <= MAX_JOINT_ACTIONS else FactoredNetwork
        hidden = [options.hidden_size] * options.hidden_layers
        network = kind(self._columns, agents, actions, hidden, derived_seed(seed, "weights"))
        self.online = network.to(self._device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._parameters = list(self.online.parameters())
        self._target_parameters = list(self.target.parameters())
        self._optimizer = torch.optim.Adam(self._parameters, options.learning_rate, fused=True)
        capacity = max(self._simulator.num_worlds, options.replay_size // agents)
        self.replay = Replay(capacity, agents, len(self._columns), actions)
        self._batch_rows = max(1, options.batch_size // agents)
        self._mean_reward = 0.0  # per agent per tick, in units of the task's reward scale
        self._latest: dict[str, Any] = {}

    def learn(self, progress: float, most_steps: int) -> None:
        start, end = self._options.epsilon_start, self._options.epsilon_end
        self._latest["epsilon"] = epsilon = start + (end - start) * min(1, 2 * progress)
        self._latest["learning_rate"] = rate = self._options.learning_rate * (1 - progress)
        self._optimizer.param_groups[0]["lr"] = rate
        self._collect(epsilon)
        self._update(self._options.gap_increase * progress)

    def _collect(self, epsilon: float) -> None:
        simulator, buffers = self._simulator, self._simulator.buffers
        observations = buffers.observations[..., : len(self._columns)].copy()
        masks = buffers.masks.copy()
        actions = choose(self.online, observations, masks)
        exploring = self._generator.random(actions.shape) < epsilon
        actions[exploring] = random_allowed(masks[exploring], self._generator)
        finished = simulator.step(actions)
        self.steps += simulator.num_worlds

        rewards = buffers.rewards / self._reward_scale
        self._mean_reward += 0.01 * (rewards.mean() - self._mean_reward * buffers.elapsed.mean())
        discounts = self._options.gamma**buffers.elapsed * ~buffers.terminated
        discounts = np.broadcast_to(discounts[:, None], rewards.shape)
        following = buffers.observations[..., : len(self._columns)]
        self.replay.add(observations, masks, following, buffers.masks, actions, rewards, discounts)
        if finished:  # only now, so that no row spans two episodes
            simulator.restart(simulator.finished)

    def _update(self, gap_increase: float) -> None:
        online, target, options = self.online, self.target, self._options
        batch = self.replay.sample(self._batch_rows, self._generator, self._device)
        with torch.no_grad():
            best = online.best(online(batch.next_observations), batch.next_masks)
            future = target.value_of(target(batch.next_observations), best)
            # Taking out the mean reward leaves the network only the differences to learn.
            usual = self._mean_reward / (1 - options.gamma)
            rewards = batch.rewards - usual * (1 - batch.discounts)
            if future.shape != rewards.shape:
                rewards = rewards.sum(1, keepdim=True)
            wanted = rewards + batch.discounts[:, :1] * future
        values = online(batch.observations)
        taken = online.value_of(values, batch.actions)
        with torch.no_grad():
            # Advantage learning: marking worse actions further down keeps the best one the same,
            # and stops noise from choosing between near ties, such as staying and dithering.
            shortfall = online.value_of(values, online.best(values, batch.masks)) - taken
        errors = taken - (wanted - gap_increase * shortfall)
        loss = errors.square().mean()
        if errors.shape[1] > 1:
            # The team's error is the sum of its couriers'. In a large fleet that sum is mostly
            # other couriers' luck, so each keeps its own error whole and a share of the rest.
            share = min(1, options.teammates / (errors.shape[1] - 1))
            loss = (1 - share) * loss + share * errors.sum(1).square().mean() / errors.shape[1]

        self._optimizer.zero_grad()
        loss.backward()
        if options.max_grad_norm:
            norm = torch.nn.utils.clip_grad_norm_(
                self._parameters, options.max_grad_norm, foreach=True
            )
            self._latest["gradient_norm"] = norm
        self._optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(self._target_parameters, self._parameters, options.target_rate)
        self._latest["loss"] = loss.detach()

    def model(self) -> Model:
        weights = {name: value.cpu().numpy() for name, value in self.online.state_dict().items()}
        return Model(
            self.online.description() | {"autopilot": self._simulator.task.autopilot}, weights
        )

    def statistics(self) -> dict[str, float]:
        figures = self._latest | {"mean_reward": self._mean_reward * self._reward_scale}
        return {name: float(value) for name, value in figures.items()}


def open_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"PyTorch cannot use device {name!r} here: {reason}") from None
    return device
