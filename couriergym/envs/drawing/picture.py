"""A scene as a panel with a heading, and panels side by side above their legend."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from couriergym.envs.drawing import style
from couriergym.envs.drawing.canvas import Canvas
from couriergym.envs.drawing.scene import Ground, Scene
from couriergym.envs.drawing.style import Mark
from couriergym.world.actions import CourierStatus
from couriergym.world.compiled import Array

DEFAULT_SIZE = 480  # the side of a map, in pixels
_MOST_IN_A_ROW = 3
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MOST_FANNED_OUT = 12
_CROWD = 100  # couriers


def draw_panel(ground: Ground, scene: Scene, title: str, size: int = DEFAULT_SIZE) -> Image.Image:
    canvas = Canvas(ground, size)
    crowd = max(len(scene.couriers), 1)
    radius = size / np.clip(32 * crowd**0.25, 48, 170)
    if ground.cells:
        radius = float(np.clip(0.24 * size / ground.cells, min(radius, size / 80), 2 * radius))
    _draw_routes(canvas, scene, radius)
    _draw_marks(canvas, scene, radius)
    return headed(canvas.finish(), title, scene.score, scene.clock)


def _draw_routes(canvas: Canvas, scene: Scene, radius: float) -> None:
    # A crowd's routes are hairlines, which hide less and are several times quicker to draw.
    width, fading = (radius / 7, 0.0) if len(scene.couriers) > _CROWD else (radius / 3.6, 0.15)
    canvas.lines(scene.refused, style.blend(style.PURPLE, style.WHITE, 0.65), width)
    canvas.lines(scene.trips, style.blend(style.BLUE, style.WHITE, 0.6), width)
    for status, mark in style.COURIERS.items():
        colour = style.GREY if status == CourierStatus.IDLE else mark.colour
        routes = itertools.compress(scene.routes, scene.statuses == status)
        canvas.lines(routes, style.blend(colour, style.WHITE, fading), width)


def _draw_marks(canvas: Canvas, scene: Scene, radius: float) -> None:
    small = radius * (0.55 if len(scene.couriers) > _CROWD else 0.7)
    ends = np.array([trip[-1] for trip in scene.refused]).reshape(-1, 2)
    canvas.marks(ends, style.REFUSED, radius)
    canvas.marks(scene.doors, style.CUSTOMER, small)
    canvas.marks(scene.pick_ups, style.PICK_UP, small)
    points = np.concatenate([scene.couriers, scene.waiting])
    points = _fanned_out(points, 1.5 * radius * canvas.units_per_pixel)
    couriers, waiting = np.split(points, [len(scene.couriers)])
    canvas.marks(couriers[list(scene.agents)], style.AGENT, 1.8 * radius)
    canvas.marks(waiting, style.WAITING, small)
    for status, mark in style.COURIERS.items():
        canvas.marks(couriers[scene.statuses == status], mark, radius)


def _fanned_out(points: Array, gap: float) -> Array:
    """Points that coincide move onto a small spiral, so that each can be seen."""
    keys = points @ (1, 1j)
    order = keys.argsort(kind="stable")
    rank = np.empty(len(points))
    rank[order] = np.arange(len(points)) - keys[order].searchsorted(keys[order])
    rank = np.minimum(rank, _MOST_FANNED_OUT)
    offsets = gap * rank**0.4 * np.exp(1j * _GOLDEN_ANGLE * rank)
    return points + np.stack([offsets.real, offsets.imag], axis=1)


def headed(chart: Image.Image, title: str, subtitle: str, corner: str = "") -> Image.Image:
    """`chart` with a margin, under two lines of text."""
    em = _em(chart.width)
    panel = Image.new("RGB", (chart.width + 2 * em, chart.height + 4 * em), style.WHITE)
    panel.paste(chart, (em, 4 * em))
    pen, plain, bold = ImageDraw.Draw(panel), style.font(em), style.font(round(1.3 * em), True)
    room = chart.width - plain.getlength(corner) - em
    pen.text((em, 1.9 * em), _fitted(title, bold, room), style.INK, bold, "ls")
    pen.text((em + chart.width, 1.9 * em), corner, style.GREY, plain, "rs")
    pen.text((em, 3.4 * em), _fitted(subtitle, plain, chart.width + em), style.INK, plain, "ls")
    return panel


def _em(size: int) -> int:
    """The height of type. It sets the margins, and video encoders need even sides."""
    return 2 * max(5, round(size / 70))


def _fitted(text: str, font: ImageFont.FreeTypeFont, room: float) -> str:
    """`text` on one line, without its middle if it is too long."""
    whole = fitted = " ".join(text.split())
    kept = min(len(whole) // 2, 40)
    while font.getlength(fitted) > room and kept > 1:
        kept -= 1
        fitted = f"{whole[:kept]}…{whole[-kept:]}"
    return fitted


def side_by_side(
    panels: Sequence[Image.Image], marks: tuple[Mark, ...] | None = None
) -> Image.Image:
    rows = math.ceil(len(panels) / _MOST_IN_A_ROW)
    columns, (width, height) = math.ceil(len(panels) / rows), panels[0].size
    marks = style.LEGEND if marks is None else marks
    legend = _legend(marks, columns * width, height - width >> 1)  # see `headed`
    picture = Image.new("RGB", (columns * width, rows * height + legend.height), style.WHITE)
    for number, panel in enumerate(panels):
        picture.paste(panel, (number % columns * width, number // columns * height))
    picture.paste(legend, (0, rows * height))
    return picture


@functools.lru_cache(8)
def _legend(marks: tuple[Mark, ...], width: int, em: int) -> Image.Image:
    font, spots, x, y = style.font(round(0.88 * em)), [], em, round(1.2 * em)
    for mark in marks:
        length = round(1.2 * em + font.getlength(mark.label))
        if x + length > width - em:
            x, y = em, y + round(1.5 * em)
        spots.append((x, y))
        x += length + em
    legend = Image.new("RGB", (width, (y + em + 3) // 2 * 2), style.WHITE)
    for mark, (x, y) in zip(marks, spots, strict=True):
        sprite = style.sprite(mark, round(0.38 * em))
        legend.paste(sprite, (x + (em - sprite.width) // 2, y - sprite.height // 2), sprite)
        ImageDraw.Draw(legend).text((x + 1.2 * em, y), mark.label, style.GREY, font, "lm")
    return legend
