"""Tabular Q-learning for one courier on a grid, compiled from end to end."""

import dataclasses

import numpy as np

from couriergym.agents.action_log import ActionLog
from couriergym.agents.learner import Learner, LearnerState, copy_arrays, derived_seed
from couriergym.agents.models import Model
from couriergym.agents.tabular.q_table import (
    MAX_SIZE,
    best_action,
    num_states,
    on_grid,
    state_index,
)
from couriergym.envs.courier.tasks import courier_task
from couriergym.envs.simulator import Task
from couriergym.errors import InputError, check_number
from couriergym.world.actions import NUM_ACTIONS
from couriergym.world.compiled import Array, kernel, record
from couriergym.world.random_draws import uniform
from couriergym.world.stepwise import episode
from couriergym.world.stepwise.courier_seat import is_allowed
from couriergym.world.stepwise.state import Worlds, world_at

_STEPS_PER_CALL = 500_000
_VALUE, _VISITS = 0, 1
_TABULATED_VISITS = 1 << 16

_PROGRESS = record(epsilon=np.float64, gamma=np.float64, mean_reward=np.float64, random=np.uint64)


@dataclasses.dataclass(frozen=True)
class QLearningOptions:
    gamma: float = 0.97
    step_size_power: float = 0.6  # the step size is visits to the minus this
    # Constant: as epsilon decays the mean reward rises, and stale values then look best.
    epsilon: float = 0.15

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(name, value, 0, 1)


class QLearner(Learner):
    def __init__(
        self, task: Task, seed: int, options: QLearningOptions, device: str = "cpu"
    ) -> None:
        if device != "cpu":
            raise InputError("q-learning runs compiled on the CPU, and takes no other device")
        self._simulator, self._autopilot = on_grid(task.simulator()), task.autopilot
        if courier_task(task, "q-learning").is_custom:
            raise InputError(
                "q-learning is compiled, and cannot call an observation_function or a "
                "reward_function; use ddqn, or change the table with rewards"
            )
        if len(self._simulator.problems) > 1:
            raise InputError("q-learning plays a single world, so it takes no variants; use ddqn")
        self._size = size = round(self._simulator.problems[0].scale)
        if size > MAX_SIZE:
            raise InputError(f"q-learning's table would not fit above size {MAX_SIZE}; use ddqn")
        self._action_log = ActionLog(self._simulator, derived_seed(seed, "worlds"))
        self._table = np.zeros((num_states(size), 2, NUM_ACTIONS), np.float32)
        self._step_sizes = np.arange(1.0, _TABULATED_VISITS + 1) ** -options.step_size_power
        self._progress = np.zeros(1, _PROGRESS)
        self._progress["random"] = derived_seed(seed, "exploring")
        self._progress["gamma"], self._progress["epsilon"] = options.gamma, options.epsilon

    def learn(self, progress: float, most_steps: int) -> None:
        steps, buffers = min(most_steps, _STEPS_PER_CALL), self._simulator.buffers
        arrays = self._table, self._step_sizes, self._progress, buffers.actions, buffers.rewards
        _learn(
            self._simulator.worlds,
            *arrays,
            self._action_log.actions.ravel(),
            self._action_log.ages,
            steps,
        )
        self.steps += steps

    def model(self) -> Model:
        description = {"kind": "table", "size": self._size, "autopilot": self._autopilot}
        return Model(description, {"values": self._table[:, _VALUE]})

    def statistics(self) -> dict[str, float]:
        return {name: self._progress[name].item() for name in ("epsilon", "mean_reward")}

    def state(self) -> LearnerState:
        return LearnerState({"steps": self.steps}, self._arrays() | self._action_log.arrays())

    def restore(self, state: LearnerState) -> None:
        self.steps = check_number("steps", state.numbers["steps"], 0, whole=True)
        copy_arrays(state.arrays, self._arrays())
        for visits in self._table[:, _VISITS].min(), self._table[:, _VISITS].max():
            check_number("a count of visits", visits.item(), 0, _TABULATED_VISITS - 1)  # an index
        self._action_log.restore(state.arrays)

    def _arrays(self) -> dict[str, Array]:
        return {"table": self._table, "progress": self._progress}


@kernel
def _learn(
    worlds: Worlds,
    table: Array,
    step_sizes: Array,
    progresses: Array,
    actions: Array,
    rewards: Array,
    action_log: Array,
    ages: Array,
    steps: int,
) -> None:
    world, progress = world_at(worlds, 0), progresses[0]
    courier, places = world.couriers[0], len(world.network.places)
    for _ in range(steps):
        if world.clock.finished:
            episode.start(world, actions[0, :0])
            ages[0] = 0
        row = table[state_index(places, courier, world.orders)]
        action = best_action(row[_VALUE], courier.allowed)
        if uniform(progress) < progress.epsilon:
            action = int(uniform(progress) * NUM_ACTIONS)
            while not is_allowed(courier, action):
                action = int(uniform(progress) * NUM_ACTIONS)
        actions[0, 0] = action_log[min(ages[0], len(action_log) - 1)] = action
        ages[0] += 1
        episode.step(world, actions[0], rewards[0])

        # Centring makes an untried action look average. The horizon truncates, so bootstrap.
        progress.mean_reward += 1e-5 * (rewards[0, 0] - progress.mean_reward)
        following = table[state_index(places, courier, world.orders), _VALUE]
        future = progress.gamma * following[best_action(following, courier.allowed)]
        error = rewards[0, 0] - progress.mean_reward + future - row[_VALUE, action]
        row[_VALUE, action] += step_sizes[int(row[_VISITS, action])] * error
        row[_VISITS, action] = min(row[_VISITS, action] + 1, len(step_sizes) - 1)
