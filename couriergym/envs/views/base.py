"""What the Gymnasium, vector and PettingZoo classes have in common."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import logger, spaces
from gymnasium.utils import seeding

from couriergym.envs.buffers import ColumnBounds, SavedState
from couriergym.envs.drawing import FRAMES_PER_SECOND
from couriergym.envs.simulator import Simulator, Task
from couriergym.envs.tasks import make_task
from couriergym.errors import InputError, check_number
from couriergym.world.compiled import Array

if TYPE_CHECKING:
    from couriergym.envs.drawing.screen import Screen

RENDERING = {"render_modes": ["rgb_array", "human", "ansi"], "render_fps": FRAMES_PER_SECOND}
_STEP_LIMITS = ("max_episode_steps", "max_cycles")  # Gymnasium's and PettingZoo's


class _RenderModeError(InputError, TypeError):
    """Stable-Baselines3 asks for pictures unprompted, and does without only on a TypeError."""


class Rendering:
    """`render_mode` for any view. Nothing is imported or drawn until a frame is wanted."""

    simulator: Simulator
    render_mode: str | None
    metadata: dict[str, Any] = RENDERING
    _steps_in = "step"  # the method after which a window is brought up to date
    _screen: "Screen | None" = None

    def _use_render_mode(self, mode: str | None) -> None:
        self.metadata = dict(RENDERING)  # wrappers write to it
        if self.simulator.task.painter is None:
            self.metadata["render_modes"] = []
        modes = [None, *self.metadata["render_modes"]]
        if mode not in modes:
            raise _RenderModeError(f"render_mode must be one of {modes}, not {mode!r}")
        self.render_mode = mode
        if mode == "human":  # on this instance alone, so that no other pays for a check
            for name in "reset", self._steps_in:
                setattr(self, name, functools.partial(self._call_and_show, name))

    def _call_and_show(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        result = getattr(type(self), name)(self, *arguments, **keywords)
        self._open_screen().follow(always=name == "reset")
        return result

    def _open_screen(self) -> "Screen":
        if self._screen is None:
            from couriergym.envs.drawing.screen import Screen

            self._screen = Screen(self.simulator, self.render_mode)
        return self._screen

    def _frames(self, worlds: int) -> list[Any]:
        if self.render_mode is None:
            logger.warn('To render, make the environment with render_mode="rgb_array".')
            return [None] * worlds
        return self._open_screen().render(worlds)

    def render(self) -> Any:
        """The world as `render_mode` asks: an array, text, or nothing but a look in the window."""
        return self._frames(1)[0]

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()


class SimulatorView(Rendering):
    observation_names: tuple[str, ...]
    as_action: Callable[[Array], Any]  # from [worlds, agents] to the form that `step` takes
    _resume: Callable[[], Any]  # takes up the simulator's state, and returns what `reset` does

    def _open(
        self, env_id: str, num_worlds: int, render_mode: str | None, settings: dict[str, Any]
    ) -> None:
        for name in settings.keys() & _STEP_LIMITS:
            raise InputError(
                f"this view takes no {name}: steps differ in length, so episodes end by the "
                "world's clock. For couriers, give horizon, in ticks"
            )
        self.simulator = self._make_simulator(make_task(env_id, **settings), num_worlds)
        self._use_render_mode(render_mode)

    def _make_simulator(self, task: Task, num_worlds: int) -> Simulator:
        return task.simulator(num_worlds)

    def player(self, choose: Callable[[], Array]) -> Callable[[], Any]:
        """A function that gives `step` its next argument, from a choice for every agent."""
        return lambda: self.as_action(choose())

    def scores(self) -> dict[str, Any]:
        """The episode so far: return, deliveries, lost orders and so on."""
        return self.simulator.first_scores()

    def snapshot(self, index: int = 0) -> Any:
        """What a dispatcher knows now, in a day environment."""
        if not hasattr(self.simulator, "snapshot"):
            raise InputError(f"{self.simulator.task.env_id} has no dispatcher's snapshot")
        self.simulator.require_started()
        return self.simulator.snapshot(
            check_number("index", index, 0, self.simulator.num_worlds - 1, True)
        )

    def get_state(self) -> SavedState:
        """A saved state that `set_state` can return to, any number of times."""
        return self.simulator.get_state()

    def set_state(self, state: SavedState) -> Any:
        """Go back to a saved state. Returns what `reset` does."""
        self.simulator.set_state(state)
        return self._resume()

    def reseed(self, seed: int) -> None:
        """Keep the present and draw the future from `seed`, so that a look-ahead cannot cheat."""
        self.simulator.reseed(seed)


class GymnasiumView(SimulatorView):
    np_random: Any
    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    def _reset_seeded(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """A first seed comes from `np_random`, and `np_random_seed` always repeats the episodes."""
        if seed is None and not self.simulator.started:
            seed = int(self.np_random.integers(1 << 62))
        if seed is not None:
            seed = check_number("seed", seed, 0, whole=True)
        self.simulator.reset(seed, options)
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(seed)


def box(columns: ColumnBounds) -> spaces.Box:
    low, high = np.array(list(columns.values()), np.float32).T
    return spaces.Box(low, high)


def joint_columns(simulator: Simulator) -> ColumnBounds:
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
