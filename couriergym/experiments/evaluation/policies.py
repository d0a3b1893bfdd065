"""Turns whatever a user names as a policy into a `Policy`."""

import inspect
import logging
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.agents.catalogue import AGENTS
from couriergym.baselines.catalogue import BASELINES, make_baseline
from couriergym.envs.function_policy import FunctionPolicy
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError
from couriergym.experiments.runs import Run
from couriergym.paths import user_path
from couriergym.plugins import is_reference, load_reference
from couriergym.world.compiled import Array


def as_run(policy: Any) -> Run | None:
    """The run that `policy` names, if it names one."""
    if isinstance(policy, Run):
        return policy
    if isinstance(policy, str) and policy in BASELINES:
        return None
    if isinstance(policy, str | os.PathLike) and os.path.exists(user_path(policy)):
        return Run.open(policy)
    return None


def as_policy(policy: Any) -> Policy:
    """A baseline's name, a run, `module:name`, a function, a model with `predict`, or a policy."""
    if run := as_run(policy):
        return run.policy()
    if isinstance(policy, str) and policy in BASELINES:
        return make_baseline(policy)
    found = load_reference(policy) if is_reference(policy) else policy
    if isinstance(found, type) and issubclass(found, Policy):
        return found()
    if isinstance(found, Policy):
        return found
    if hasattr(found, "predict") and hasattr(found, "observation_space"):
        return ModelPolicy(found)
    if callable(found):
        return FunctionPolicy(found)
    if isinstance(policy, str) and policy in AGENTS:
        raise InputError(f"{policy} must be trained first: give the folder of `couriergym train`")
    raise InputError(
        f"'{policy}' is not a policy: give a baseline ({', '.join(BASELINES)}), a run folder or "
        "your own module:name"
    )


def name_policies(policies: Sequence[Any] | Mapping[str, Any]) -> list[tuple[str, Any]]:
    if isinstance(policies, str) or not isinstance(policies, Collection) or len(policies) == 0:
        raise InputError('give a list of at least one policy, such as ["rule", "optimal"]')
    if isinstance(policies, Mapping):
        return [(str(name), policy) for name, policy in policies.items()]
    named: dict[str, Any] = {}
    for policy in policies:
        is_path = isinstance(policy, str | os.PathLike)
        name = os.fspath(policy) if is_path else getattr(policy, "__name__", type(policy).__name__)
        named[f"{name} ({len(named) + 1})" if name in named else name] = policy
    return list(named.items())


def tried_policy(name: str, given: Any, task: Task) -> Policy:
    """Load a policy and try it on the task, so that a misfit is found before any long work."""
    run = as_run(given)
    policy = as_policy(run or given)
    try:
        policy.start(task.simulator(), 0)
    except InputError as error:
        raise InputError(f"{name} cannot play here: {error}") from None
    if run and not run.trained_on(task):
        logging.getLogger("couriergym").info(
            "%s was trained under other settings; it may do better if trained for these.", name
        )
    return policy


def load_policy(policy: Any, env: Any, seed: int = 0) -> Callable[[], Any]:
    """A function that returns `policy`'s action for `env` as it stands, ready for `env.step`."""
    view, player = env.unwrapped, as_policy(policy)
    simulator = view.simulator
    player.start(simulator, seed)
    player.require_actions()

    def choose() -> Array:
        simulator.require_started()
        return player.act(simulator.buffers.observations, simulator.buffers.masks)

    return view.player(choose)


class ModelPolicy(Policy):
    """A Stable-Baselines3 model. One trained on a lone courier plays each courier of a fleet."""

    def __init__(self, model: Any) -> None:
        shape = model.observation_space.shape
        if shape is None or len(shape) != 1:
            raise InputError(f"the model must take a flat observation, not one of shape {shape}")
        self._model, self._inputs = model, shape[0]
        self._normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._is_joint = hasattr(model.action_space, "nvec")

    def start(self, simulator: Simulator, seed: int) -> None:
        self.seat, widths = simulator.seat, {len(simulator.columns), len(simulator.own_columns)}
        if self._is_joint:
            widths = {len(simulator.columns) * simulator.num_agents}
        if self._inputs not in widths:
            raise InputError(
                f"the model takes {self._inputs} inputs, and {simulator.task.env_id} with these "
                f"settings gives {max(widths)}"
            )
        self._memory = None  # a recurrent model's

    def act(self, observations: Array, masks: Array) -> Array:
        seen = observations if self._is_joint else observations[..., : self._inputs]
        rows = seen.reshape(-1, self._inputs)
        if self._normaliser is not None:
            rows = self._normaliser.normalize_obs(rows)
        extra = {"action_masks": masks.reshape(len(rows), -1) == 1} if self._takes_masks else {}
        actions, self._memory = self._model.predict(rows, self._memory, deterministic=True, **extra)
        return np.reshape(actions, masks.shape[:2])
