"""Enters the environments in Gymnasium's and PettingZoo's registries."""

from types import ModuleType

import wrapt

from couriergym.envs.catalogue import (
    DAY_FLEET_ID,
    FLEET_IDS,
    NAMESPACE,
    SET_IDS,
    TASK_MAKERS,
)
from couriergym.envs.policy_loaders import POLICY_LOADERS

_ROW_VIEWS = (
    "couriergym.envs.views.single:SingleEnv",
    "couriergym.envs.views.vector:NativeVectorEnv",
)
_SET_VIEWS = "couriergym.envs.views.sets:SetEnv", "couriergym.envs.views.sets:SetVectorEnv"
_FLEET_VIEWS = {
    "parallel": "couriergym.envs.views.fleet:ParallelFleetEnv",
    "aec": "couriergym.envs.views.fleet:TurnTakingEnv",
}
_DAY_FLEET_VIEWS = {
    "parallel": "couriergym.envs.views.day_fleet:ParallelDayFleetEnv",
    "aec": "couriergym.envs.views.day_fleet:TurnTakingDayFleetEnv",
}


def register_all(**policy_loaders: str) -> None:
    """Register with each library now, or when it is imported: that takes most of start-up."""
    POLICY_LOADERS.update(policy_loaders)
    wrapt.register_post_import_hook(_register_with_gymnasium, "gymnasium")
    wrapt.register_post_import_hook(_register_with_pettingzoo, "pettingzoo")


def _register_with_gymnasium(gymnasium: ModuleType) -> None:
    for env_id in TASK_MAKERS:
        single, vector = _SET_VIEWS if env_id in SET_IDS else _ROW_VIEWS
        gymnasium.register(
            NAMESPACE + env_id,
            entry_point=single,
            vector_entry_point=vector,
            kwargs={"env_id": env_id},
            # The environments check their own call order, and each wrapper costs a step's time.
            order_enforce=False,
            disable_env_checker=True,
        )


def _register_with_pettingzoo(pettingzoo: ModuleType) -> None:
    for env_id in *FLEET_IDS, DAY_FLEET_ID:
        for kind, view in (_DAY_FLEET_VIEWS if env_id == DAY_FLEET_ID else _FLEET_VIEWS).items():
            pettingzoo.register(kind, NAMESPACE + env_id, view, kwargs={"env_id": env_id})
