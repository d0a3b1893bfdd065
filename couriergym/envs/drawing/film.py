"""Plays policies on the same orders, a frame for each stretch of world time, and encodes them."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image

from couriergym.envs.drawing import FRAMES_PER_SECOND, style
from couriergym.envs.drawing.picture import draw_panel, side_by_side
from couriergym.envs.drawing.scene import Painter, make_painter
from couriergym.envs.policy import Policy
from couriergym.envs.simulator import Task

_SHADES = 12  # of each ink, towards white
_NEARLY_WHITE = 246
_CLOSING_MILLISECONDS = 1500


class Film:
    """One episode for each named policy."""

    def __init__(
        self,
        policies: Mapping[str, Policy],
        task: Task,
        seed: int,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._policies, self._painters, self.is_over = policies, {}, False
        for name, policy in policies.items():
            simulator = task.simulator()
            self._painters[name] = make_painter(simulator)
            simulator.reset(seed, options)
            policy.start(simulator, seed)

    def frames(
        self, size: int, start: float = 0, ticks_per_frame: float | None = None
    ) -> Iterator[Image.Image]:
        """From `start` ticks after the first decision, until every episode is over."""
        painters = self._painters.values()
        first = next(iter(painters))
        ground, began = first.ground(0), first.now(0) + start
        for at in itertools.count(began, ticks_per_frame or first.ticks_per_frame):
            panels = []
            for name, painter in self._painters.items():
                _play_until(at, painter, self._policies[name])
                panels.append(
                    draw_panel(ground, painter.scene(0, min(at, painter.now(0))), name, size)
                )
            self.is_over = all(
                each.simulator.finished[0] and each.now(0) <= at for each in painters
            )
            yield side_by_side(panels, first.legend)
            if self.is_over:
                return

    def scores(self) -> dict[str, dict[str, float]]:
        """Each policy's scores so far."""
        return {name: each.simulator.first_scores() for name, each in self._painters.items()}


def _play_until(at: float, painter: Painter, policy: Policy) -> None:
    while painter.now(0) < at and not painter.simulator.finished[0]:
        painter.step(policy)


def as_png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def as_gif(frames: Iterable[Image.Image], frames_per_second: float = FRAMES_PER_SECOND) -> bytes:
    """Every frame shares one palette, so that only what moves is stored again."""
    frames = iter(frames)
    first = next(frames)
    palette = _palette(first)
    indexed = [
        frame.quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in itertools.chain([first], frames)
    ]
    durations = [round(1000 / frames_per_second)] * (len(indexed) - 1) + [_CLOSING_MILLISECONDS]
    file = io.BytesIO()
    indexed[0].save(
        file, "GIF", save_all=True, append_images=indexed[1:], duration=durations, loop=0
    )
    return file.getvalue()


def _palette(frame: Image.Image) -> Image.Image:
    """The colours of a first frame, and of what may be drawn later. One is left for "unchanged"."""
    fades = np.linspace(0, 1, _SHADES)
    inks = [style.blend(ink, style.WHITE, fade) for ink in style.INKS for fade in fades]
    sample = frame.resize((frame.width // 3, frame.height // 3), Image.Resampling.NEAREST)
    palette = sample.quantize(255 - len(inks))
    found = np.reshape(palette.getpalette() or (), (-1, 3))[: 255 - len(inks)]
    found = found[
        found.min(axis=1) < _NEARLY_WHITE
    ]  # Pillow matches coarsely, and would grey the page
    palette.putpalette(np.concatenate([inks, found]).ravel().tolist())
    return palette
