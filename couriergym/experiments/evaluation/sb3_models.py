"""Plays a Stable-Baselines3 model as it was trained."""

import inspect
from typing import Any

import numpy as np

from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.envs.space_labels import label_of
from couriergym.errors import InputError
from couriergym.experiments.evaluation.provenance import Provenance
from couriergym.experiments.evaluation.sb3_wrappers import attached_env, observation_transforms
from couriergym.world.compiled import Array


def training_label(model: Any) -> dict[str, Any]:
    """What `label_spaces` wrote. A model saved under 0.1.0 has only its environment's."""
    attached = getattr(attached_env(model), "action_space", None)
    return label_of(model.action_space) or label_of(attached) or {}


def provenance_of_model(model: Any) -> Provenance:
    label, seed = training_label(model), getattr(model, "seed", None)
    steps = getattr(model, "num_timesteps", 0)
    if not label or not steps:
        return Provenance()
    settings = {name: value for name, value in label["settings"].items() if name != "autopilot"}
    if not label["autopilot"]:  # one that had it is given it again
        settings = label["settings"]
    # The library seeds world i with the model's seed + i. A loaded model forgets how many it had.
    worlds = max(model.n_envs, np.size(model._last_episode_starts))
    seeds = (range(seed, seed + worlds),) if isinstance(seed, int) and not label["days"] else ()
    days, later = label["days"], label_of(getattr(attached_env(model), "action_space", None))
    if later and later["days"] != days and _has_trained_on(model):  # after `set_env`
        days = days + later["days"]
    return Provenance(label["env"], settings, None, days, seeds)


def _has_trained_on(model: Any) -> bool:
    """Attaching an environment clears the last observation, and `learn` sets it again."""
    return getattr(model, "_last_obs", None) is not None


class ModelPolicy(Policy):
    """One trained on a lone courier plays each courier of a fleet."""

    def __init__(self, model: Any) -> None:
        self._model, self._transforms = model, observation_transforms(model)
        envs = getattr(attached_env(model), "envs", None)
        self._space = envs[0].unwrapped.observation_space if envs else model.observation_space
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._is_joint = hasattr(model.action_space, "nvec")

    def start(self, simulator: Simulator, seed: int) -> None:
        self.seat, self._memory = simulator.seat, None  # a recurrent model's
        if fields := simulator.buffers.observations.dtype.fields:
            self._check_fields({name: field[0].shape for name, field in fields.items()}, simulator)
        else:
            self._check_width(simulator)

    def _check_fields(self, shapes: dict[str, tuple[int, ...]], simulator: Simulator) -> None:
        wanted = {name: part.shape for name, part in getattr(self._space, "spaces", {}).items()}
        if wanted != shapes:
            raise InputError(
                f"the model takes {wanted or self._space.shape}, and {simulator.task.env_id} with "
                f"these settings gives {shapes}"
            )

    def _check_width(self, simulator: Simulator) -> None:
        shape, widths = self._space.shape, {len(simulator.columns), len(simulator.own_columns)}
        if shape is None or len(shape) != 1:
            raise InputError(f"the model must take a flat observation, not one of shape {shape}")
        if self._is_joint:
            widths = {len(simulator.columns) * simulator.num_agents}
        if shape[0] not in widths:
            raise InputError(
                f"the model takes {shape[0]} inputs, and {simulator.task.env_id} with these "
                f"settings gives {max(widths)}"
            )

    def act(self, observations: Array, masks: Array) -> Array:
        if fields := observations.dtype.names:  # sets of orders and couriers; it returns scores
            return self._predict({name: observations[name][:, 0].copy() for name in fields})
        width = self._space.shape[0]
        rows = (observations if self._is_joint else observations[..., :width]).reshape(-1, width)
        extra = {"action_masks": masks.reshape(len(rows), -1) == 1} if self._takes_masks else {}
        return self._predict(rows.copy(), **extra).reshape(masks.shape[:2])

    def _predict(self, rows: Any, **extra: Any) -> Array:
        for transform in self._transforms:  # which may work in place
            rows = transform(rows)
        actions, self._memory = self._model.predict(rows, self._memory, deterministic=True, **extra)
        return np.asarray(actions)
