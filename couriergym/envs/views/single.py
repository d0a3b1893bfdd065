"""The Gymnasium view of one world. A fleet is one agent that takes a joint action."""

import operator
from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from couriergym.envs.space_labels import label_spaces
from couriergym.envs.views.base import (
    GymnasiumView,
    box,
    joint_action_space,
    joint_columns,
    joint_masks,
)
from couriergym.world.compiled import Array


class SingleEnv(GymnasiumView, gymnasium.Env[Array, Any]):
    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        if "frameskip" in settings:  # TorchRL always tries it, and knows only these words for no
            raise TypeError("unexpected keyword argument 'frameskip'")
        self._open(env_id, 1, render_mode, settings)
        columns = joint_columns(self.simulator)
        self.observation_names = tuple(columns)
        self.observation_space = box(columns)
        self.action_space = joint_action_space(self.simulator)
        label_spaces(self.simulator.task, self.observation_space, self.action_space)
        self._playing = False
        self._look_at_buffers()

    def _look_at_buffers(self) -> None:
        buffers = self.simulator.buffers
        self._observation = buffers.observations.reshape(-1)
        self._mask = joint_masks(self.simulator)[0]
        self._actions, self._rewards = buffers.actions.reshape(-1), buffers.rewards
        self._elapsed, self._is_fleet = buffers.elapsed, self.simulator.task.is_fleet

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._look_at_buffers()  # a copied view no longer follows its array

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._reset_seeded(seed, options)
        return self._resume()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise ResetNeeded("no episode is in play; call reset() first")
        simulator = self.simulator
        try:
            number = -1 if self._is_fleet else operator.index(action)
        except TypeError:
            number = -1
        if 0 <= number < simulator.num_actions:
            self._actions[0] = number
            finished = simulator.advance()
        else:  # this way takes any other form, or says what is wrong with it
            finished = simulator.step(action)
        reward = sum(self._rewards[0].tolist()) if self._is_fleet else self._rewards.item()
        info = {"action_mask": self._mask.copy(), "elapsed": self._elapsed.item()}
        if finished:
            self._playing = False
            terminated = simulator.buffers.terminated.item()
            return self._observation.copy(), reward, terminated, not terminated, info
        return self._observation.copy(), reward, False, False, info

    def as_action(self, actions: Array) -> Any:
        return actions[0] if self._is_fleet else actions.item()

    def action_masks(self) -> Array:
        return self._mask.copy()

    def _resume(self) -> tuple[Array, dict[str, Any]]:
        self._playing = not self.simulator.finished[0]
        return self._observation.copy(), {"action_mask": self._mask.copy(), "elapsed": 0.0}
