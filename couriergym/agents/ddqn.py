"""Double DQN with replay, a target network, masks and gradient-norm clipping."""

import copy
import dataclasses
from typing import Any

import numpy as np
import torch

from couriergym.agents.learner import Learner, derived_seed
from couriergym.agents.networks import NETWORKS, NetworkPolicy, choose, column_picker
from couriergym.agents.replay import Replay
from couriergym.envs.policy import Policy, random_allowed
from couriergym.envs.tasks import Task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array


@dataclasses.dataclass(frozen=True)
class DDQNOptions:
    """Sizes count couriers: with 4 to a world, `num_envs=128` runs 32 worlds."""

    gamma: float = 0.97  # per tick
    learning_rate: float = 2e-3  # falls in a straight line to zero
    hidden_size: int = 128
    hidden_layers: int = 2
    num_envs: int = 128  # stepped once for each update
    batch_size: int = 256
    replay_size: int = 200_000
    target_rate: float = 0.05  # how far the target network follows, per update
    max_grad_norm: float = 1.0  # 0 turns clipping off
    epsilon_start: float = 0.2
    epsilon_end: float = 0.02
    teammates: float = 3  # the most colleagues whose errors a courier shares in full
    repeat: float = 0.8

    def __post_init__(self) -> None:
        for name in "gamma", "learning_rate", "target_rate", "epsilon_start", "epsilon_end":
            check_number(name, getattr(self, name), 0, 1)
        check_number("max_grad_norm", self.max_grad_norm, 0)
        check_number("teammates", self.teammates, 0)
        check_number("hidden_layers", self.hidden_layers, 1, 8, whole=True)
        check_number("hidden_size", self.hidden_size, 1, 4096, whole=True)
        check_number("num_envs", self.num_envs, 1, 65_536, whole=True)
        check_number("batch_size", self.batch_size, 1, 65_536, whole=True)
        check_number("replay_size", self.replay_size, self.num_envs, 20_000_000, whole=True)


class DDQN(Learner):
    def __init__(
        self,
        task: Task,
        seed: int,
        options: DDQNOptions,
        device: str = "cpu",
        kind: str = "shared",
        columns: list[str] | None = None,
    ) -> None:
        self._options, self._device = options, open_device(device)
        self._generator = np.random.default_rng(derived_seed(seed, "exploring"))
        probe = task.simulator()
        agents, self._columns = probe.num_agents, columns or list(probe.columns)
        self._num_worlds = max(1, options.num_envs // agents)
        self.move_to(task)

        hidden = [options.hidden_size] * options.hidden_layers
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(derived_seed(seed, "weights"))
            network = NETWORKS[kind](self._columns, agents, probe.num_actions, hidden)
        self.online = network.to(self._device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._parameters = list(self.online.parameters())
        self._target_parameters = list(self.target.parameters())
        self._optimizer = torch.optim.Adam(self._parameters, options.learning_rate, fused=True)
        capacity = max(self._num_worlds, options.replay_size // agents)
        self.replay = Replay(capacity, agents, len(self._columns), probe.num_actions)
        self._batch_rows = max(1, options.batch_size // agents)
        self._mean_reward = 0.0  # per agent per tick, in units of the task's reward scale
        self._latest: dict[str, Any] = {}

    def move_to(self, task: Task) -> None:
        """Go on learning in `task`, which differs only in its order rate."""
        self._simulator = task.simulator(self._num_worlds)
        self._simulator.reset(int(self._generator.integers(1 << 40, 1 << 62)))
        self._seen = column_picker(self._simulator, self._columns)
        self._reward_scale = task.reward_scale
        self._whim = np.full_like(self._simulator.buffers.actions, -1)

    def learn(self, progress: float, most_steps: int) -> None:
        start, end = self._options.epsilon_start, self._options.epsilon_end
        self._latest["epsilon"] = epsilon = start + (end - start) * min(1, 2 * progress)
        self._latest["learning_rate"] = rate = self._options.learning_rate * (1 - progress)
        self._optimizer.param_groups[0]["lr"] = rate
        self._collect(epsilon)
        self._update()

    def _collect(self, epsilon: float) -> None:
        simulator, buffers = self._simulator, self._simulator.buffers
        observations = buffers.observations[..., self._seen].copy()
        actions = self._explore(choose(self.online, observations, buffers.masks), epsilon)
        finished = simulator.step(actions)
        self.steps += simulator.num_worlds

        rewards = buffers.rewards / self._reward_scale
        self._mean_reward += 0.01 * (rewards.mean() - self._mean_reward * buffers.elapsed.mean())
        discounts = self._options.gamma**buffers.elapsed * ~buffers.terminated
        discounts = np.broadcast_to(discounts[:, None], rewards.shape)
        following = buffers.observations[..., self._seen]
        self.replay.add(observations, following, buffers.masks, actions, rewards, discounts)
        if finished:  # only now, so that no row spans two episodes
            simulator.restart(simulator.finished)

    def _explore(self, greedy: Array, epsilon: float) -> Array:
        """Random actions that tend to repeat, since dithering never crosses a city."""
        masks, chance = self._simulator.buffers.masks, self._generator.random((2, *greedy.shape))
        allowed = np.take_along_axis(masks, self._whim[..., None], -1)[..., 0] == 1
        repeating = (self._whim >= 0) & allowed & (chance[0] < self._options.repeat)
        fresh = np.where(chance[1] < epsilon, random_allowed(masks, self._generator), -1)
        self._whim = np.where(repeating, self._whim, fresh)
        return np.where(self._whim >= 0, self._whim, greedy)

    def _update(self) -> None:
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
        errors = online.value_of(online(batch.observations), batch.actions) - wanted
        loss = errors.square().mean()
        if errors.shape[1] > 1:
            # The team's error is the sum of its couriers'. In a large fleet that sum is mostly
            # other couriers' luck, so each keeps its own error whole and a share of the rest.
            share = min(1, options.teammates / (errors.shape[1] - 1))
            loss = (1 - share) * loss + share * errors.sum(1).square().mean() / errors.shape[1]

        self._optimizer.zero_grad()
        loss.backward()
        if options.max_grad_norm:
            norm = torch.nn.utils.clip_grad_norm_(self._parameters, options.max_grad_norm, foreach=True)
            self._latest["gradient_norm"] = norm
        self._optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(self._target_parameters, self._parameters, options.target_rate)
        self._latest["loss"] = loss.detach()

    def policy(self) -> Policy:
        return NetworkPolicy(self.online)

    def model(self) -> tuple[dict[str, Any], dict[str, Array]]:
        weights = {name: value.cpu().numpy() for name, value in self.online.state_dict().items()}
        return self.online.description(), weights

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
