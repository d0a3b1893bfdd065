"""The Gymnasium vector view: many worlds stepped by one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from couriergym.envs.view import SimulatorView, box, joint_action_space, joint_columns, joint_masks
from couriergym.errors import InputError, check_choice
from couriergym.world.compiled import Array


class NativeVectorEnv(SimulatorView, VectorEnv[Array, Array, Array]):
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
        self.metadata = {**self.metadata, "autoreset_mode": autoreset_mode}
        columns = joint_columns(self.simulator)
        self.observation_names = tuple(columns)
        self.single_observation_space = box(columns)
        self.single_action_space = joint_action_space(self.simulator)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._everywhere = np.ones(num_envs, bool)
        self._any_finished = False

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options is not None and "reset_mask" in options:
            which = np.asarray(options["reset_mask"])
            if which.shape != (self.num_envs,) or which.dtype != bool:
                raise InputError(f"reset_mask must be {self.num_envs} booleans")
            if seed is not None or len(options) > 1:
                raise InputError("reset_mask goes with no seed and no other option")
            self.simulator.require_started()
            self.simulator.restart(which)
        else:
            self.simulator.reset(seed, options)
            super().reset(seed=seed if isinstance(seed, int) else None)
        return self._resume()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        simulator, buffers = self.simulator, self.simulator.buffers
        ended_before = simulator.finished if self._any_finished else None
        self._any_finished = simulator.step(actions) > 0
        if ended_before is not None and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            simulator.restart(ended_before)
        rewards = buffers.rewards.sum(1) if simulator.num_agents > 1 else buffers.rewards.flatten()
        terminated, truncated = buffers.terminated.copy(), buffers.truncated.copy()
        final = {}
        if self._any_finished and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = self._restart_finished()
        return self._observations(), rewards, terminated, truncated, self._info() | final

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each environment. A window shows the first few."""
        frames = self._open_screen().render(self.num_envs)
        return None if self.render_mode == "human" else tuple(frames)

    def close(self, **options: Any) -> None:
        super().close()
        VectorEnv.close(self, **options)

    def action_masks(self) -> Array:
        return joint_masks(self.simulator).copy()

    def scores(self) -> dict[str, Array]:
        """Each environment's episode so far: return, deliveries, lost orders and so on."""
        return self.simulator.scores()

    def set_state(self, state: Any) -> tuple[Array, dict[str, Any]]:
        """Go back to a snapshot. Returns its observations and info, as `reset` does."""
        self.simulator.set_state(state)
        return self._resume()

    def _resume(self) -> tuple[Array, dict[str, Any]]:
        self._any_finished = bool(self.simulator.finished.any())
        return self._observations(), self._info()

    def _restart_finished(self) -> dict[str, Any]:
        ended, observations = self.simulator.finished, self._observations()
        last = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended):
            last[index] = observations[index]
        info = self._info() | {"_action_mask": ended.copy(), "_elapsed": ended.copy()}
        self.simulator.restart(ended)
        return {"final_obs": last, "_final_obs": ended, "final_info": info, "_final_info": ended}

    def _observations(self) -> Array:
        return self.simulator.buffers.observations.reshape(self.num_envs, -1).copy()

    def _info(self) -> dict[str, Any]:
        return {
            "action_mask": self.action_masks(),
            "_action_mask": self._everywhere.copy(),
            "elapsed": self.simulator.buffers.elapsed.copy(),
            "_elapsed": self._everywhere.copy(),
        }
