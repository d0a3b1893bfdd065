"""What `render` does, for every view."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image

from couriergym.envs.drawing.picture import draw_panel, side_by_side
from couriergym.envs.drawing.scene import make_painter
from couriergym.envs.drawing.text import draw_text
from couriergym.envs.drawing.window import Window
from couriergym.envs.simulator import Simulator
from couriergym.errors import InputError

_MOST_IN_A_WINDOW = 3


class Screen:
    def __init__(self, simulator: Simulator, mode: str | None) -> None:
        self._simulator, self._mode = simulator, mode
        self._painter = make_painter(simulator)
        self._window: Window | None = None
        self._shown_at, self._lacks_display = -np.inf, False

    def render(self, worlds: int) -> list[Any]:
        """A frame for each of the first `worlds`, or None for each if a window shows them."""
        self._simulator.require_started()
        painter = self._painter
        if self._mode == "human":
            self._show(min(worlds, _MOST_IN_A_WINDOW))
            return [None] * worlds
        if self._mode == "rgb_array":
            return [np.array(self._picture([world])) for world in range(worlds)]
        scenes = (painter.scene(world, painter.now(world)) for world in range(worlds))
        return [
            draw_text(painter.ground(world), scene, painter.legend)
            for world, scene in enumerate(scenes)
        ]

    def follow(self, always: bool) -> None:
        """After a step, draw if a frame's worth of time has passed: a step can be far shorter."""
        passed = self._painter.now(0) - self._shown_at
        is_due = not 0 <= passed < self._painter.ticks_per_frame
        if always or is_due or self._simulator.finished[0]:
            self.render(self._simulator.num_worlds)

    def _show(self, worlds: int) -> None:
        self._shown_at = self._painter.now(0)
        if self._window is None and not self._lacks_display:
            try:
                self._window = Window()
            except InputError as error:  # `check_env` tries every mode, on servers too
                self._lacks_display = True
                logging.getLogger("couriergym").warning("Nothing is shown: %s", error)
        if self._window is not None and self._window.is_open:
            self._window.show(self._picture(range(worlds)))

    def _picture(self, worlds: Iterable[int]) -> Image.Image:
        return side_by_side([self._panel(world) for world in worlds], self._painter.legend)

    def _panel(self, world: int) -> Image.Image:
        scene = self._painter.scene(world, self._painter.now(world))
        return draw_panel(self._painter.ground(world), scene, self._simulator.task.env_id)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A window cannot be copied, so a copy of an environment makes its own screen when needed.
        return type(None), ()
