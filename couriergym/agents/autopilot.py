"""Plays a policy that was trained on autopilot in an environment that leaves routes open."""

import numpy as np

from couriergym.envs.courier.simulator import courier_seat
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.world.actions import NUM_ACTIONS
from couriergym.world.compiled import Array, kernel
from couriergym.world.stepwise.courier_seat import autopilot_choices
from couriergym.world.stepwise.state import Worlds, in_variant

_MASK_OF_BITS = (np.arange(1 << NUM_ACTIONS)[:, None] >> np.arange(NUM_ACTIONS) & 1).astype(np.int8)


class OnAutopilot(Policy):
    on_autopilot = True

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def start(self, simulator: Simulator, seed: int) -> None:
        self._policy.start(simulator, seed)
        self._choices = courier_seat(simulator, "this policy").chooser(_list_choices)

    def act(self, observations: Array, masks: Array) -> Array:
        return self._policy.act(observations, _MASK_OF_BITS.take(self._choices(), axis=0))


@kernel
def _list_choices(worlds: Worlds, bits: Array) -> None:
    for world in range(bits.shape[0]):
        if not in_variant(worlds, world):
            continue
        for index in range(bits.shape[1]):
            bits[world, index] = autopilot_choices(worlds.network, worlds.couriers[world, index])
