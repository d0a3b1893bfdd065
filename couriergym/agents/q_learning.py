"""Tabular Q-learning for one courier on a grid, compiled from end to end."""

import dataclasses
from typing import Any

import numpy as np

from couriergym.agents.learner import Learner, derived_seed
from couriergym.envs.courier_simulator import CourierSimulator, courier_seat
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Simulator
from couriergym.envs.tasks import Task
from couriergym.errors import InputError, check_number
from couriergym.world import episode
from couriergym.world.actions import NUM_ACTIONS, CourierStatus
from couriergym.world.chance import uniform
from couriergym.world.compiled import Array, Record, inlined, kernel, record
from couriergym.world.courier_seat import is_allowed
from couriergym.world.state import Worlds, world_at

MAX_SIZE = 15  # the table grows as size⁶, and is 0.8 GB here
_STEPS_PER_CALL = 500_000
_VALUE, _VISITS = 0, 1
_TABULATED_VISITS = 1 << 16

_PROGRESS = record(
    random=np.uint64, epsilon=np.float64, gamma=np.float64, mean_reward=np.float64
)


@dataclasses.dataclass(frozen=True)
class QLearningOptions:
    gamma: float = 0.97
    step_size_power: float = 0.6  # the step size is visits to the minus this
    epsilon_start: float = 0.5
    epsilon_end: float = 0.02

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(name, value, 0, 1)


class QLearner(Learner):
    def __init__(self, task: Task, seed: int, options: QLearningOptions) -> None:
        self._options = options
        self._simulator = _on_grid(task.simulator())
        self._size = size = round(self._simulator.setting.scale)
        if size > MAX_SIZE:
            raise InputError(f"q-learning's table would not fit above size {MAX_SIZE}; use ddqn")
        self._simulator.reset(derived_seed(seed, "worlds"))
        self._table = np.zeros((_num_states(size), 2, NUM_ACTIONS), np.float32)
        self._step_sizes = np.arange(1.0, _TABULATED_VISITS + 1) ** -options.step_size_power
        self._progress = np.zeros(1, _PROGRESS)
        self._progress["random"] = derived_seed(seed, "exploring")
        self._progress["gamma"] = options.gamma

    def move_to(self, task: Task) -> None:
        """Go on learning in `task`, which differs only in its order rate."""
        seed = int(self._progress["random"][0] >> np.uint64(2))
        self._simulator = _on_grid(task.simulator())
        self._simulator.reset(seed)

    def learn(self, progress: float, most_steps: int) -> None:
        start, end = self._options.epsilon_start, self._options.epsilon_end
        self._progress["epsilon"] = start + (end - start) * progress
        steps, buffers = min(most_steps, _STEPS_PER_CALL), self._simulator.buffers
        arrays = self._table, self._step_sizes, self._progress, buffers.actions, buffers.rewards
        _learn(self._simulator.worlds, *arrays, steps)
        self.steps += steps

    def policy(self) -> Policy:
        return TablePolicy(self._size, self._table[:, _VALUE])

    def model(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"kind": "table", "size": self._size}, {"values": self._table[:, _VALUE]}

    def statistics(self) -> dict[str, float]:
        return {name: self._progress[name].item() for name in ("epsilon", "mean_reward")}


class TablePolicy(Policy):
    """Plays the best allowed action in the table, for every courier."""

    def __init__(self, size: int, values: Array) -> None:
        shape = (_num_states(check_number("size", size, 2, MAX_SIZE, whole=True)), NUM_ACTIONS)
        if values.shape != shape or values.dtype != np.float32:
            raise InputError(f"a size-{size} table is float32 of shape {shape}, not {values.shape}")
        self._size, self._values = size, values

    def start(self, simulator: Simulator, seed: int) -> None:
        seat = _on_grid(simulator)
        if seat.setting.scale != self._size:
            raise InputError(
                f"this table was learned at size {self._size}, and cannot play a "
                f"{seat.setting.city.name}; set size={self._size}"
            )
        self._choose = seat.chooser(_play, self._values)

    def act(self, observations: Array, masks: Array) -> Array:
        return self._choose()


def _on_grid(simulator: Simulator) -> CourierSimulator:
    seat = courier_seat(simulator, "q-learning")
    if not seat.setting.on_grid:
        raise InputError("q-learning keeps a table of grid cells, so it needs a grid; use ddqn")
    return seat


def _num_states(size: int) -> int:
    places = size * size
    return (places * places + places + 1) * places


@inlined
def _state(places: int, courier: Record, orders: Array) -> int:
    """The paper's state. An offer shares its row with the accepted order: a move accepts."""
    if courier.status == CourierStatus.IDLE:
        return courier.place
    order = orders[courier.order]
    restaurant = -1 if courier.status == CourierStatus.CARRYING else order.restaurant
    return ((restaurant + 1) * places + order.customer + 1) * places + courier.place


@inlined
def _best(values: Array, courier: Record) -> int:
    best, highest = 0, np.float32(-np.inf)
    for action in range(NUM_ACTIONS):
        value = values[action] if is_allowed(courier, action) else np.float32(-np.inf)
        best = action if value > highest else best
        highest = max(value, highest)
    return best


@kernel
def _learn(
    worlds: Worlds,
    table: Array,
    step_sizes: Array,
    progresses: Array,
    actions: Array,
    rewards: Array,
    steps: int,
) -> None:
    world, progress = world_at(worlds, 0), progresses[0]
    courier, places = world.couriers[0], len(world.network.places)
    for _ in range(steps):
        if world.clock.finished:
            episode.start(world, actions[0, :0])
        row = table[_state(places, courier, world.orders)]
        action = _best(row[_VALUE], courier)
        if uniform(progress) < progress.epsilon:
            action = int(uniform(progress) * NUM_ACTIONS)
            while not is_allowed(courier, action):
                action = int(uniform(progress) * NUM_ACTIONS)
        actions[0, 0] = action
        episode.step(world, actions[0], rewards[0])

        # Centring makes an untried action look average. The horizon truncates, so bootstrap.
        progress.mean_reward += 1e-5 * (rewards[0, 0] - progress.mean_reward)
        following = table[_state(places, courier, world.orders), _VALUE]
        future = progress.gamma * following[_best(following, courier)]
        error = rewards[0, 0] - progress.mean_reward + future - row[_VALUE, action]
        row[_VALUE, action] += step_sizes[int(row[_VISITS, action])] * error
        row[_VISITS, action] = min(row[_VISITS, action] + 1, len(step_sizes) - 1)


@kernel
def _play(worlds: Worlds, actions: Array, values: Array) -> None:
    for world in range(actions.shape[0]):
        for index in range(actions.shape[1]):
            courier = worlds.couriers[world, index]
            state = _state(len(worlds.network.places), courier, worlds.orders[world])
            actions[world, index] = _best(values[state], courier)
