"""Turns whatever a user names as a policy into a `Policy`."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from couriergym.agents.autopilot import OnAutopilot
from couriergym.agents.catalogue import AGENTS
from couriergym.baselines.catalogue import BASELINES, make_baseline
from couriergym.envs.dispatch.adapters import DISPATCHER_ENVS, as_dispatcher
from couriergym.envs.dispatch.dispatcher import Dispatcher
from couriergym.envs.dispatch.task import DispatchTask
from couriergym.envs.function_policy import FunctionPolicy
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator, Task
from couriergym.errors import InputError, check_mapping
from couriergym.experiments.evaluation.provenance import Provenance
from couriergym.experiments.reports.flat_settings import shareable_names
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


def as_policy(policy: Any, task: Task | None = None) -> Policy:
    """A baseline's name, a run, `module:name`, a function, a model with `predict`, or a policy.

    One that was trained in the dispatcher's seat of another environment is fitted to `task`.
    """
    if isinstance(task, DispatchTask) and task.env_id in DISPATCHER_ENVS:
        if _training(policy).get("env") in [
            each for each in DISPATCHER_ENVS if each != task.env_id
        ]:
            return load_dispatcher(policy, task)
    if run := as_run(policy):
        return run.policy()
    if isinstance(policy, str) and policy in BASELINES:
        return make_baseline(policy)
    found = _loaded(policy)
    if isinstance(found, type) and issubclass(found, Policy):
        try:
            inspect.signature(found).bind()
        except TypeError as error:
            raise InputError(
                f"{found.__name__} takes arguments; give an instance: {error}"
            ) from None
        if inspect.isabstract(found):
            raise InputError(f"{found.__name__} must define {min(found.__abstractmethods__)}")
        return found()
    if isinstance(found, Policy):
        return found
    if _is_model(found):
        from couriergym.experiments.evaluation.sb3_models import ModelPolicy, training_label

        return _as_trained(ModelPolicy(found), training_label(found).get("autopilot", False))
    if callable(found):
        return _as_trained(FunctionPolicy(found), getattr(found, "on_autopilot", False))
    if isinstance(policy, str) and policy in AGENTS:
        raise InputError(f"{policy} must be trained first: give the folder of `couriergym train`")
    raise InputError(
        f"'{policy}' is not a policy: give a baseline ({', '.join(BASELINES)}), a run folder or "
        "your own module:name"
    )


def load_dispatcher(policy: Any, task: DispatchTask) -> Dispatcher:
    """Whatever `as_policy` takes, as a dispatcher for the days of `task`."""
    training = _training(policy)
    env_id = training.get("env") if training.get("env") in DISPATCHER_ENVS else None
    settings = check_mapping("the settings of its training", training.get("settings"))
    return as_dispatcher(as_policy(policy), task, env_id, settings)


def _training(policy: Any) -> Mapping[str, Any]:
    """The `env` and `settings` of a run or a model, if it has them."""
    if run := as_run(policy):
        return run.record
    if _is_model(found := _loaded(policy)):
        from couriergym.experiments.evaluation.sb3_models import training_label

        return training_label(found)
    return {}


def load_couriers(policy: Any, task: Task) -> Policy:
    """Anything that `as_policy` takes, to play the couriers in a dispatcher's environment."""
    player = as_policy(policy)
    if player.seat != "courier":
        raise InputError(f"it holds the {player.seat}'s seat, and cannot play couriers")
    return player


def provenance_of(policy: Any) -> Provenance:
    if run := as_run(policy):
        return Provenance.of_run(run)
    if _is_model(found := _loaded(policy)):
        from couriergym.experiments.evaluation.sb3_models import provenance_of_model

        return provenance_of_model(found)
    return Provenance()


def _loaded(policy: Any) -> Any:
    return load_reference(policy) if is_reference(policy) else policy


def _is_model(found: Any) -> bool:
    return hasattr(found, "predict") and hasattr(found, "observation_space")


def _as_trained(policy: Policy, on_autopilot: bool) -> Policy:
    return OnAutopilot(_ForcedActions(policy)) if on_autopilot else policy


class _ForcedActions(Policy):
    """Autopilot never asks where there is no choice, and an outside policy may ignore masks."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def start(self, simulator: Simulator, seed: int) -> None:
        self._policy.start(simulator, seed)
        self._is_left_to_us = not simulator.task.autopilot

    def act(self, observations: Array, masks: Array) -> Array:
        is_forced = (masks.sum(axis=-1) == 1) & self._is_left_to_us
        return np.where(is_forced, masks.argmax(axis=-1), self._policy.act(observations, masks))


def name_policies(policies: Sequence[Any] | Mapping[str, Any]) -> list[tuple[str, Any]]:
    if isinstance(policies, str) or not isinstance(policies, Collection) or len(policies) == 0:
        raise InputError('give a list of at least one policy, such as ["rule", "optimal"]')
    if isinstance(policies, Mapping):
        return [(str(name), policy) for name, policy in policies.items()]
    names = [
        os.fspath(policy)
        if isinstance(policy, str | os.PathLike)
        else getattr(policy, "__name__", type(policy).__name__)
        for policy in policies
    ]
    named: dict[str, Any] = {}
    for name, policy in zip(shareable_names(names), policies, strict=True):
        named[f"{name} ({len(named) + 1})" if name in named else name] = policy
    return list(named.items())


def tried_policy(name: str, given: Any, task: Task) -> Policy:
    """Load a policy and try it on the task, so that a misfit is found before any long work."""
    policy = as_policy(given, task)
    try:
        policy.start(task.simulator(), 0)
    except InputError as error:
        raise InputError(f"{name} cannot play here: {error}") from None
    return policy


def load_policy(policy: Any, env: Any, seed: int = 0) -> Callable[[], Any]:
    """A function that returns `policy`'s action for `env` as it stands, ready for `env.step`."""
    view = env.unwrapped
    simulator = view.simulator
    player = as_policy(policy, simulator.task)
    player.start(simulator, seed)
    player.require_actions()

    def choose() -> Array:
        simulator.require_started()
        return player.act(simulator.buffers.observations, simulator.buffers.masks)

    return view.player(choose)
