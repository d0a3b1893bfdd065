"""The Gymnasium views of `Assignment-v0`, whose observations and actions are dicts of arrays."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from couriergym.envs.dispatch.assignment.layout import ACTION_CHOICES, COLUMNS
from couriergym.envs.dispatch.assignment.simulator import AssignmentSimulator
from couriergym.envs.space_labels import label_spaces
from couriergym.envs.views.base import GymnasiumView
from couriergym.envs.views.vector import NativeVectorEnv
from couriergym.world.compiled import Array

Parts = dict[str, Array]


class SetEnv(GymnasiumView, gymnasium.Env[Parts, Any]):
    simulator: AssignmentSimulator

    def __init__(self, env_id: str, render_mode: str | None = None, **settings: Any) -> None:
        if "frameskip" in settings:  # TorchRL always tries it, and knows only these words for no
            raise TypeError("unexpected keyword argument 'frameskip'")
        self._open(env_id, 1, render_mode, settings)
        self.observation_names, self.observation_space, self.action_space = _describe(
            self.simulator
        )
        label_spaces(self.simulator.task, self.observation_space, self.action_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Parts, dict[str, Any]]:
        self._reset_seeded(seed, options)
        return self._resume()

    def step(self, action: Any) -> tuple[Parts, float, bool, bool, dict[str, Any]]:
        simulator, buffers = self.simulator, self.simulator.buffers
        if not simulator.started or buffers.terminated[0]:
            raise ResetNeeded("no episode is in play; call reset() first")
        finished = simulator.step(action)
        info = {"elapsed": buffers.elapsed.item()}
        return self._resume()[0], buffers.rewards.item(), finished > 0, False, info

    def as_action(self, actions: Any) -> Any:
        given = _as_parts(actions)
        if isinstance(given, dict):
            return {name: part[0] for name, part in given.items()}
        return given[0]

    def row_ids(self) -> tuple[Array, Array]:
        """The order and the courier that each row stands for; None for padding."""
        return self.simulator.row_ids(0)

    def _resume(self) -> tuple[Parts, dict[str, Any]]:
        seen = self.simulator.buffers.observations
        return {name: seen[name][0, 0].copy() for name in seen.dtype.names or ()}, {"elapsed": 0.0}


class SetVectorEnv(NativeVectorEnv):
    simulator: AssignmentSimulator

    def as_action(self, actions: Any) -> Any:
        return _as_parts(actions)

    def _describe(self) -> tuple[Any, spaces.Space[Any], spaces.Space[Any]]:
        return _describe(self.simulator)

    def _shaped(self, observations: Array, masks: Array, elapsed: Array) -> tuple[Any, Parts]:
        return _as_parts(observations), {"elapsed": elapsed, "_elapsed": self._everywhere.copy()}

    def _one_of(self, observations: Any, index: int) -> Parts:
        return {name: part[index].copy() for name, part in observations.items()}


def _as_parts(given: Any) -> Any:
    """Records [worlds, 1] as a dict of views. Any other form is a user's own, and stays."""
    names = getattr(getattr(given, "dtype", None), "names", None)
    return {name: given[name][:, 0] for name in names} if names else given


def _describe(simulator: AssignmentSimulator) -> tuple[Any, Any, Any]:
    """The names of the observation's columns, and the two spaces."""
    seen, done = simulator.buffers.observations.dtype, simulator.buffers.actions.dtype
    observations = {
        name: spaces.Box(*bounds, seen[name].shape, seen[name].base.type)
        for name, bounds in simulator.columns.items()
    }
    names = {name: COLUMNS[name] for name in observations if name in COLUMNS}
    scores = spaces.Box(-1, 1, done["scores"].shape)
    if simulator.action_form == "scores":
        return names, spaces.Dict(observations), scores  # type: ignore[arg-type]
    actions: dict[str, Any] = {"scores": scores}
    for name, choices in ACTION_CHOICES.items():
        shape = done[name].shape
        is_flag = choices == 2
        actions[name] = (
            spaces.MultiBinary(*shape) if is_flag else spaces.MultiDiscrete(np.full(shape, choices))
        )
    return names, spaces.Dict(observations), spaces.Dict(actions)  # type: ignore[arg-type]
