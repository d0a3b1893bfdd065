"""What the Gymnasium, vector and PettingZoo classes have in common."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from couriergym.envs.simulator import Columns, Simulator
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError

if TYPE_CHECKING:
    from couriergym.envs.drawing.screen import Screen

FRAMES_PER_SECOND = 10
RENDERING = {"render_modes": ["rgb_array", "human", "ansi"], "render_fps": FRAMES_PER_SECOND}


class _RenderModeError(InputError, TypeError):
    """Stable-Baselines3 asks for pictures unprompted, and does without only on a TypeError."""


class Rendering:
    """`render_mode` for any view. Nothing is imported or drawn until a frame is wanted."""

    simulator: Simulator
    render_mode: str | None
    metadata: dict[str, Any] = RENDERING
    _screen: "Screen | None" = None

    def _use_render_mode(self, mode: str | None, step: str = "step") -> None:
        if self.simulator.task.painter is None:
            self.metadata = {**self.metadata, "render_modes": []}
        modes = [None, *self.metadata["render_modes"]]
        if mode not in modes:
            raise _RenderModeError(f"render_mode must be one of {modes}, not {mode!r}")
        self.render_mode = mode
        if mode == "human":  # on this instance alone, so that no other pays for a check
            for name in "reset", step:
                setattr(self, name, functools.partial(self._call_and_show, name))

    def _call_and_show(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        result = getattr(type(self), name)(self, *arguments, **keywords)
        self._open_screen().follow(always=name == "reset")
        return result

    def _open_screen(self) -> "Screen":
        if self._screen is None:
            if self.render_mode is None:
                raise InputError('to render, make the environment with render_mode="rgb_array"')
            from couriergym.envs.drawing.screen import Screen

            self._screen = Screen(self.simulator, self.render_mode)
        return self._screen

    def render(self) -> Any:
        """The world as `render_mode` asks: an array, text, or nothing but a look in the window."""
        return self._open_screen().render(1)[0]

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()


class SimulatorView(Rendering):
    observation_names: tuple[str, ...]

    def _open(
        self, env_id: str, num_worlds: int, render_mode: str | None, settings: dict[str, Any]
    ) -> None:
        self.simulator = make_task(env_id, **settings).simulator(num_worlds)
        self._use_render_mode(render_mode)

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
