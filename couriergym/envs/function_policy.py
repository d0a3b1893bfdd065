"""A user's function of observations and masks, as a policy."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError
from couriergym.world.compiled import Array


class FunctionPolicy(Policy):
    """`function(observations, masks)` gets one row per agent, and returns one action for each."""

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        self._function = function
        try:
            inspect.signature(function).bind("observations", "masks")
        except TypeError as error:
            raise InputError(
                f"a policy function must take (observations, masks): {error}"
            ) from None

    def start(self, simulator: Simulator, seed: int) -> None:
        self.seat = simulator.seat

    def act(self, observations: Array, masks: Array) -> Array:
        if names := observations.dtype.names:  # sets of orders and couriers
            parts = {name: observations[name][:, 0].copy() for name in names}
            return self._function(parts, parts.get("allowed"))  # type: ignore[arg-type]
        rows = masks.shape[0] * masks.shape[1]
        given = observations.reshape(rows, -1).copy(), masks.reshape(rows, -1).copy()
        returned = self._function(*given)
        try:
            actions = np.asarray(returned)
        except ValueError:
            raise InputError("a policy function must return an array of actions alone") from None
        if actions.size != rows:
            raise InputError(
                f"a policy function gets {rows} rows at once, and must return an action for "
                f"each, not an array of shape {actions.shape}"
            )
        return actions.reshape(masks.shape[:2])
