"""The Stable-Baselines3 view: many worlds in one compiled call, with a row for each agent."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from couriergym.envs.drawing import FRAMES_PER_SECOND
from couriergym.envs.simulator import Task
from couriergym.envs.space_labels import label_spaces
from couriergym.envs.tasks import as_task
from couriergym.envs.views.base import SimulatorView, box
from couriergym.errors import InputError
from couriergym.world.compiled import Array

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}: install it with pip install ".[sb3]"') from None

_MOST_WORLDS_DRAWN = 4


class NativeVecEnv(SimulatorView, VecEnv):
    """Row `world * agents + agent` is one agent, so a fleet's couriers learn one shared policy."""

    _steps_in = "step_wait"

    def __init__(
        self,
        env: str | Task = "Grid-v0",
        num_worlds: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        task = as_task(env, settings)
        if not task.is_discrete:
            raise InputError(
                f"NativeVecEnv takes rows of numbers and discrete actions, and {task.env_id} has "
                f'neither. Use Stable-Baselines3\'s make_vec_env("couriergym/{task.env_id}", '
                'env_kwargs={"action_form": "scores"})'
            )
        self.simulator = simulator = task.simulator(num_worlds)
        self._use_render_mode(render_mode)
        self.observation_names = tuple(simulator.columns)
        rows = simulator.num_worlds * simulator.num_agents
        super().__init__(rows, box(simulator.columns), spaces.Discrete(simulator.num_actions))
        label_spaces(task, self.observation_space, self.action_space)
        self.metadata["render_fps"] = FRAMES_PER_SECOND
        self._returns = np.zeros(rows)
        self._lengths = np.zeros(simulator.num_worlds, np.int64)
        self._began = time.time()

    def reset(self) -> Array:
        """After `seed(s)`, world i plays the episode of `reset(seed=s + i)`."""
        options = self._options[0]
        if any(self._options) and not all(data_equivalence(own, options) for own in self._options):
            raise InputError("every world takes the same options: give set_options one dict")
        self.simulator.reset(self._seeds[0], options)
        self._reset_seeds()
        self._reset_options()
        return self._resume()

    def _resume(self) -> Array:
        self._returns[:] = self._lengths[:] = 0
        return self._observations()

    def step_async(self, actions: Array) -> None:
        self._actions = np.asarray(actions)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        simulator, rewards = self.simulator, self.simulator.buffers.rewards
        if self._actions.size != self.num_envs:
            raise InputError(f"expected {self.num_envs} actions, not {self._actions.size}")
        finished = simulator.step(self._actions.reshape(rewards.shape))
        rewards = simulator.task.shared_out(rewards).reshape(-1)
        self._returns += rewards
        self._lengths += 1
        rewards, dones = rewards.astype(np.float32), np.zeros(self.num_envs, bool)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if finished:
            dones = simulator.finished.repeat(simulator.num_agents)
            self._restart_finished(dones, infos)
        return self._observations(), rewards, dones, infos

    def _restart_finished(self, dones: Array, infos: list[dict[str, Any]]) -> None:
        simulator, last, seconds = self.simulator, self._observations(), time.time() - self._began
        ended, terminated = simulator.finished, simulator.buffers.terminated.tolist()
        returns, lengths = self._returns.tolist(), self._lengths.tolist()
        for row in np.flatnonzero(dones).tolist():
            world = row // simulator.num_agents
            infos[row] = {
                "terminal_observation": last[row],
                "TimeLimit.truncated": not terminated[world],
                "episode": {"r": returns[row], "l": lengths[world], "t": seconds},
            }
        self._returns[dones] = self._lengths[ended] = 0
        simulator.restart(ended)

    def _observations(self) -> Array:
        return self.simulator.buffers.observations.reshape(self.num_envs, -1).copy()

    def as_action(self, actions: Array) -> Array:
        return actions.reshape(-1)

    def scores(self) -> dict[str, Array]:
        """Each world's episode so far: return, deliveries, lost orders and so on."""
        return self.simulator.scores()

    def action_masks(self) -> Array:
        return self.simulator.buffers.masks.reshape(self.num_envs, -1).copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"rows have no method {method_name!r}, only 'action_masks'")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"cannot set {attr_name}: settings are fixed when the worlds are made")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # `evaluate_policy` asks this to learn whether infos carry each episode's true return.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        """A frame for each of the first few worlds."""
        return self._frames(min(self.simulator.num_worlds, _MOST_WORLDS_DRAWN))

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode in ("human", "ansi") and mode in (None, self.render_mode):
            return self.get_images()[0]
        return VecEnv.render(self, mode)
