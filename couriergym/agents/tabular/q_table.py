"""A table of action values by the paper's state, and the policy that plays it."""

from typing import Any

import numpy as np

from couriergym.envs.courier.simulator import CourierSimulator, courier_seat
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError, check_number
from couriergym.world.actions import NUM_ACTIONS, CourierStatus
from couriergym.world.compiled import Array, Record, inlined, kernel
from couriergym.world.stepwise.state import Worlds, in_variant

MAX_SIZE = 15  # the table grows as size⁶, and is 0.8 GB here


class TablePolicy(Policy):
    """Plays the best allowed action in the table, for every courier."""

    def __init__(self, description: dict[str, Any], weights: dict[str, Array]) -> None:
        size, values = description["size"], weights["values"]
        shape = (num_states(check_number("size", size, 2, MAX_SIZE, whole=True)), NUM_ACTIONS)
        if values.shape != shape or values.dtype != np.float32:
            raise InputError(f"a size-{size} table is float32 of shape {shape}, not {values.shape}")
        self._size, self._values = size, values

    def start(self, simulator: Simulator, seed: int) -> None:
        seat = on_grid(simulator)
        for problem in seat.problems:
            if problem.scale != self._size:
                raise InputError(
                    f"this table was learned at size {self._size}, and cannot play a "
                    f"{problem.city.name}; set size={self._size}"
                )
        self._masks = seat.buffers.masks.copy()
        self._choose = seat.chooser(_play, self._values, self._masks)

    def act(self, observations: Array, masks: Array) -> Array:
        self._masks[:] = masks
        return self._choose()


def on_grid(simulator: Simulator) -> CourierSimulator:
    seat = courier_seat(simulator, "q-learning")
    if not seat.problems[0].on_grid:
        raise InputError("q-learning keeps a table of grid cells, so it needs a grid; use ddqn")
    return seat


def num_states(size: int) -> int:
    places = size * size
    return (places * places + places + 1) * places


@inlined
def state_index(places: int, courier: Record, orders: Array) -> int:
    """The paper's state. An offer shares its row with the accepted order: a move accepts."""
    if courier.status == CourierStatus.IDLE:
        return courier.place
    order = orders[courier.order]
    restaurant = -1 if courier.status == CourierStatus.CARRYING else order.restaurant
    return ((restaurant + 1) * places + order.customer + 1) * places + courier.place


@inlined
def best_action(values: Array, allowed: int) -> int:
    best, highest = 0, np.float32(-np.inf)
    for action in range(NUM_ACTIONS):
        value = values[action] if (allowed >> action) & 1 else np.float32(-np.inf)
        best = action if value > highest else best
        highest = max(value, highest)
    return best


@kernel
def _play(worlds: Worlds, actions: Array, values: Array, masks: Array) -> None:
    for world in range(actions.shape[0]):
        if not in_variant(worlds, world):
            continue
        for index in range(actions.shape[1]):
            courier = worlds.couriers[world, index]
            state = state_index(len(worlds.network.places), courier, worlds.orders[world])
            allowed = 0
            for action in range(NUM_ACTIONS):
                allowed |= masks[world, index, action] << action
            actions[world, index] = best_action(values[state], allowed)
