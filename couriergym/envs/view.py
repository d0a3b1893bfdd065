"""What the Gymnasium, vector and PettingZoo classes have in common."""

from typing import Any

import numpy as np
from gymnasium import spaces

from couriergym.envs.simulator import Columns, Simulator
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError


class _RenderModeError(InputError, TypeError):
    """Stable-Baselines3 asks for pictures unprompted, and does without only on a TypeError."""


class SimulatorView:
    simulator: Simulator
    observation_names: tuple[str, ...]
    render_mode: str | None

    def _open(
        self, env_id: str, num_worlds: int, render_mode: str | None, settings: dict[str, Any]
    ) -> None:
        if render_mode is not None:
            raise _RenderModeError(f"render_mode must be None, not {render_mode!r}")
        self.render_mode = render_mode
        self.simulator = make_task(env_id, **settings).simulator(num_worlds)

    def as_action(self, actions: Any) -> Any:
        """A policy's actions [worlds, agents], in the form that this view's `step` takes."""
        return actions if self.simulator.task.is_fleet else actions[:, 0]

    def get_state(self) -> Any:
        """A snapshot that `set_state` can return to, any number of times."""
        return self.simulator.get_state()

    def reseed(self, seed: int) -> None:
        """Keep the present and draw the future from `seed`, so that a look-ahead cannot cheat."""
        self.simulator.reseed(seed)


def box(columns: Columns) -> spaces.Box:
    low, high = np.array(list(columns.values()), np.float32).T
    return spaces.Box(low, high)


def joint_columns(simulator: Simulator) -> Columns:
    """The columns of every agent in one row."""
    if not simulator.task.is_fleet:
        return simulator.columns
    return {
        f"{agent}.{name}": bounds
        for agent in agent_names(simulator)
        for name, bounds in simulator.columns.items()
    }


def joint_action_space(simulator: Simulator) -> spaces.Space[Any]:
    if simulator.task.is_fleet:
        return spaces.MultiDiscrete([simulator.num_actions] * simulator.num_agents)
    return spaces.Discrete(simulator.num_actions)


def joint_masks(simulator: Simulator) -> Any:
    """A view of the masks with one entry per world, shaped for `joint_action_space`."""
    return simulator.buffers.masks if simulator.task.is_fleet else simulator.buffers.masks[:, 0]


def agent_names(simulator: Simulator) -> list[str]:
    return [f"courier_{index}" for index in range(simulator.num_agents)]
