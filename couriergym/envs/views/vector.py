"""The Gymnasium vector view: many worlds stepped by one compiled call."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from couriergym.envs.views.base import (
    GymnasiumView,
    box,
    joint_action_space,
    joint_columns,
    joint_masks,
)
from couriergym.errors import InputError, check_choice, check_mapping
from couriergym.world.compiled import Array


class NativeVectorEnv(GymnasiumView, VectorEnv[Array, Array, Array]):
    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(check_choice("autoreset_mode", autoreset_mode, modes))
        self._open(env_id, num_envs, render_mode, settings)
        self.num_envs, self.autoreset_mode = num_envs, autoreset_mode
        self.metadata["autoreset_mode"] = autoreset_mode
        names, self.single_observation_space, self.single_action_space = self._describe()
        self.observation_names = names
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._everywhere = np.ones(num_envs, bool)
        self._any_finished = False

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`seed` may list one for each environment, with None for those that keep their own."""
        simulator, which = self.simulator, self._read_reset_mask(check_mapping("options", options))
        given = np.array(seed, object)
        if which is None and given.ndim == 0:
            self._reset_seeded(seed, options)
            return self._resume()
        seeded = np.not_equal(given, np.array(None))
        seeds = simulator.seeds(np.where(seeded, given, 0).tolist())
        if which is None:
            simulator.reset(None, options)
            simulator.reset_some(seeded, seeds)
        else:
            simulator.require_started()
            simulator.reset_some(which & ~seeded)
            simulator.reset_some(which & seeded, seeds)
        return self._resume()

    def _read_reset_mask(self, options: Mapping[str, Any]) -> Array | None:
        if "reset_mask" not in options:
            return None
        which = np.asarray(options["reset_mask"])
        if which.shape != (self.num_envs,) or which.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        if len(options) > 1:
            raise InputError("options hold for the whole batch, so reset_mask goes with no other")
        return which

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        simulator, mode = self.simulator, self.autoreset_mode
        ended_before = simulator.finished if self._any_finished else None
        finished, outputs = simulator.step_and_copy(actions)
        observations, masks, rewards, elapsed, terminated, truncated = outputs
        self._any_finished = finished > 0
        seen, info = self._shaped(observations, masks, elapsed)
        if ended_before is not None and mode is AutoresetMode.NEXT_STEP:
            terminated[ended_before] = truncated[ended_before] = False
            self._restart(ended_before, observations, masks)
        elif finished and mode is AutoresetMode.SAME_STEP:
            ended = simulator.finished
            info |= self._final(ended, seen, info)
            self._restart(ended, observations, masks)
        rewards = rewards.sum(1) if simulator.num_agents > 1 else rewards.ravel()
        return seen, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each environment. A window shows the first few."""
        frames = self._frames(self.num_envs)
        return None if frames[0] is None else tuple(frames)

    def close(self, **options: Any) -> None:
        super().close()
        VectorEnv.close(self, **options)

    def as_action(self, actions: Array) -> Array:
        return actions if self.simulator.task.is_fleet else actions[:, 0]

    def action_masks(self) -> Array:
        return joint_masks(self.simulator).copy()

    def scores(self) -> dict[str, Array]:
        """Each environment's episode so far: return, deliveries, lost orders and so on."""
        return self.simulator.scores()

    def _resume(self) -> tuple[Array, dict[str, Any]]:
        self._any_finished = bool(self.simulator.finished.any())
        buffers = self.simulator.buffers
        return self._shaped(*map(np.copy, (buffers.observations, buffers.masks, buffers.elapsed)))

    def _restart(self, which: Array, observations: Array, masks: Array) -> None:
        self.simulator.restart(which)
        rows, buffers = np.flatnonzero(which), self.simulator.buffers
        observations[rows], masks[rows] = buffers.observations[rows], buffers.masks[rows]

    def _final(self, ended: Array, observations: Array, info: dict[str, Any]) -> dict[str, Any]:
        last = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended).tolist():
            last[index] = self._one_of(observations, index)
        kept = {key: (ended if key.startswith("_") else info[key]).copy() for key in info}
        return {"final_obs": last, "_final_obs": ended, "final_info": kept, "_final_info": ended}

    def _describe(self) -> tuple[Any, Space[Any], Space[Any]]:
        """The names of the observation's columns, and one environment's two spaces."""
        columns = joint_columns(self.simulator)
        return tuple(columns), box(columns), joint_action_space(self.simulator)

    def _one_of(self, observations: Any, index: int) -> Any:
        return observations[index].copy()

    def _shaped(
        self, observations: Array, masks: Array, elapsed: Array
    ) -> tuple[Array, dict[str, Any]]:
        """Views of a simulator's arrays, as observations and info."""
        return observations.reshape(self.num_envs, -1), {
            "action_mask": masks if self.simulator.task.is_fleet else masks[:, 0],
            "_action_mask": self._everywhere.copy(),
            "elapsed": elapsed,
            "_elapsed": self._everywhere.copy(),
        }
