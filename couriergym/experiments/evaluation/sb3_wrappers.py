"""What a Stable-Baselines3 model's wrappers did to its observations: redo it, or refuse."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

from couriergym.envs.space_labels import label_of
from couriergym.errors import InputError

Transform = Callable[[Any], Any]  # of a batch of observations

# These only watch, and trying one out would write to the user's logs or films.
_WATCHING = ("Monitor", "RecordVideo", "HumanRendering", "RenderCollection")
_WATCHING_MANY = ("VecMonitor", "VecCheckNan", "VecVideoRecorder")
_TRIAL_STEPS = 20
_LOAD_WITH_ENV = "Load it with env= the environment that it was trained on"


def attached_env(model: Any) -> Any:
    """The vector environment under a model's wrappers, if it has one that is still open."""
    env = getattr(model, "env", None)
    env = getattr(env, "unwrapped", env)
    return None if getattr(env, "closed", False) is True else env


def observation_transforms(model: Any) -> list[Transform]:
    """In the order in which they apply."""
    if not hasattr(model, "get_env"):  # another library's, which only has the same `predict`
        return []
    transforms, env = [], model.get_env()
    while hasattr(env, "venv"):
        if hasattr(env, "normalize_obs"):
            if env.norm_obs:
                _require_statistics(model, env, env.obs_rms)
            transforms.append(env.normalize_obs)
        elif type(env).__name__ not in _WATCHING_MANY:
            raise _cannot_redo(type(env).__name__)
        env = env.venv
    if model._last_original_obs is not None and not transforms:  # saved only under VecNormalize
        raise InputError(
            "the model was trained under a VecNormalize, whose statistics are not saved with it. "
            "Load it with env=VecNormalize.load(path, env)"
        )
    inner = _gymnasium_transforms(model)
    if label_of(model.action_space) is None and attached_env(model) is None:
        raise InputError(f"the model does not say what it was trained under. {_LOAD_WITH_ENV}")
    was_wrapped = label_of(model.action_space) and not label_of(model.observation_space)
    if was_wrapped and not inner:
        raise InputError(
            "the model was trained under a wrapper that changed its observations, which is not "
            f"attached to it. {_LOAD_WITH_ENV}, or play it through a function of observations "
            "and masks"
        )
    return [*inner, *reversed(transforms)]


def _gymnasium_transforms(model: Any) -> list[Transform]:
    vector = attached_env(model)
    if hasattr(vector, "remotes"):  # its environments are in other processes
        for kind in gymnasium.ObservationWrapper, gymnasium.ActionWrapper:
            if any(vector.env_is_wrapped(kind)):
                raise _cannot_redo(f"an {kind.__name__} in another process")
    transforms: list[Transform] = []
    env = getattr(vector, "envs", [None])[0]
    while isinstance(env, gymnasium.Wrapper):
        if type(env) is wrappers.NormalizeObservation:
            _require_statistics(model, env, env.obs_rms)
            transforms.insert(0, _frozen(env))
        elif isinstance(env, wrappers.TransformObservation):
            transforms.insert(0, _row_by_row(env.observation))
        elif type(env).__name__ not in _WATCHING and not _leaves_alone(env):
            raise _cannot_redo(type(env).__name__)
        env = env.env
    return transforms


def _frozen(wrapper: Any) -> Transform:
    """Scoring must not move the running mean."""
    moments = wrapper.obs_rms
    return lambda rows: np.float32((rows - moments.mean) / np.sqrt(moments.var + wrapper.epsilon))


def _row_by_row(function: Transform) -> Transform:
    def transform(rows: Any) -> Any:
        if isinstance(rows, dict):
            rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
        changed = [function(row) for row in rows]
        if isinstance(changed[0], dict):
            return {name: np.stack([row[name] for row in changed]) for name in changed[0]}
        return np.stack(changed)

    return transform


def _require_statistics(model: Any, wrapper: Any, moments: Any) -> None:
    counts = [each.count for each in (moments.values() if isinstance(moments, dict) else [moments])]
    if model.num_timesteps and min(counts) < 1:
        raise InputError(
            f"the model's {type(wrapper).__name__} is new, and lacks the statistics of its "
            "training. Restore the obs_rms that it was trained with"
        )


class _Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Lists the actions that reach an environment, and the observations that leave it."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.passed: list[Any] = []

    def reset(self, **arguments: Any) -> Any:
        result = self.env.reset(**arguments)
        self.passed = [copy.deepcopy(result[0])]
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.passed += copy.deepcopy([action, result[0]])
        return result


def _leaves_alone(wrapper: Any) -> bool:
    """Whether observations and actions go through a copy of `wrapper` as they are."""
    try:
        inside = _Recorder(copy.deepcopy(wrapper.unwrapped))
        outside = _Recorder(copy.deepcopy(wrapper, {id(wrapper.env): inside}))
        outside.reset(seed=0)
        outside.action_space.seed(0)
        for _ in range(_TRIAL_STEPS):
            if any(outside.step(outside.action_space.sample())[2:4]):
                break
    except Exception:  # the user's code, which then cannot be vouched for
        return False
    return bool(data_equivalence(inside.passed, outside.passed, exact=True))


def _cannot_redo(wrapper: str) -> InputError:
    return InputError(
        f"the model was trained under {wrapper}, which cannot be applied here. Play it through a "
        "function of observations and masks, or a Policy, that does what the wrapper does"
    )
