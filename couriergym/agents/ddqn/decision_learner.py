"""Double DQN on a stream of decisions: a transition runs from a courier's decision to its next."""

from typing import Any

import numpy as np

from couriergym.agents.ddqn.learner import DDQN
from couriergym.agents.ddqn.options import DDQNOptions
from couriergym.agents.learner import LearnerState
from couriergym.envs.day_fleet.simulator import FleetSimulator
from couriergym.envs.policy import random_allowed
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array

_MOST_WORLDS = 128
_NO_ACTION = -1


class DecisionDDQN(DDQN):
    """`num_envs` decisions, or a few more, are taken for each update. Steps count decisions."""

    _simulator: FleetSimulator

    def __init__(self, task: Task, seed: int, options: DDQNOptions, device: str = "cpu") -> None:
        super().__init__(task, seed, options, device)
        buffers = self._simulator.buffers
        # Each courier's latest decision, which waits to see what comes of it.
        self._observations, self._masks = np.copy(buffers.observations), np.copy(buffers.masks)
        self._actions, self._days_ended = np.full_like(buffers.actions, _NO_ACTION), 0

    def _sizes(self, probe: Simulator) -> tuple[int, int]:
        return min(_MOST_WORLDS, self._options.num_envs, probe.task.worlds_at_once), 1

    def _collect(self, epsilon: float) -> None:
        simulator, wanted = self._simulator, self.replay.added + self._options.num_envs
        while self.replay.added < wanted:
            worlds, agents, observations, masks, rewards, elapsed = simulator.decisions()
            if len(worlds):
                discounts = self._options.gamma**elapsed * self._options.gamma_per_step
                self._remember(worlds, agents, observations, masks, rewards, discounts)
                actions = self.online.greedy(observations[:, None], masks[:, None])[:, 0]
                exploring = self._generator.random(len(actions)) < epsilon
                actions[exploring] = random_allowed(masks[exploring], self._generator)
                self._observations[worlds, agents], self._masks[worlds, agents] = (
                    observations,
                    masks,
                )
                self._actions[worlds, agents] = actions
                self.steps += len(actions)
            if self._action_log.step(self._actions.clip(0)):
                self._end_days(simulator.finished)

    def _end_days(self, finished: Array) -> None:
        last = np.nonzero(finished[:, None] & (self._actions != _NO_ACTION))
        rewards = self._simulator.last_rewards()[last]
        self._remember(*last, self._observations[last], self._masks[last], rewards, 0 * rewards)
        self._days_ended += finished.sum()
        if self.steps == 0 and self._days_ended > _MOST_WORLDS:
            raise InputError("no courier ever has anything to decide on these days")
        self._actions[finished] = _NO_ACTION
        self._action_log.restart(finished)

    def _remember(self, worlds: Array, agents: Array, *outcome: Array) -> None:
        """Complete those couriers' latest decisions with what followed them."""
        known = self._actions[worlds, agents] != _NO_ACTION
        if not known.any():
            return
        rows = worlds[known], agents[known]
        observations, masks, rewards, discounts = (part[known] for part in outcome)
        rewards = rewards / self._reward_scale
        weight = min(1, 0.01 * len(rewards) / self._options.num_envs)
        self._mean_reward += weight * (rewards.mean() - self._mean_reward)
        self._mean_discount_gap += weight * (1 - discounts.mean() - self._mean_discount_gap)
        before = self._observations[rows], self._masks[rows]
        parts = *before, observations, masks, self._actions[rows], rewards, discounts, 0 * rewards
        self.replay.add(*(part[:, None] for part in parts))

    def state(self) -> LearnerState:
        numbers, arrays = super().state()
        return LearnerState(numbers | {"steps": self.steps, "added": self.replay.added}, arrays)

    def _restore_counts(self, numbers: dict[str, Any]) -> None:
        self.steps, self.replay.added = (
            check_number(name, numbers[name], 1, whole=True) for name in ("steps", "added")
        )

    def _arrays(self) -> dict[str, Array]:
        waiting = {
            "observations": self._observations,
            "masks": self._masks,
            "actions": self._actions,
        }
        return super()._arrays() | {f"waiting.{name}": array for name, array in waiting.items()}
