"""Colours, marks and type. Marks differ in shape or lightness, so none needs its hue."""

import functools
import importlib.util
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from couriergym.world.actions import CourierStatus

Colour = tuple[int, int, int]

WHITE, LAND, INK, GREY = (255, 255, 255), (244, 244, 240), (32, 36, 44), (104, 112, 124)
STREET, MAIN_STREET = (200, 204, 204), (164, 168, 172)
CUSTOMER_TINT, RESTAURANT_TINT = (184, 224, 212), (240, 196, 104)
# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers.
BLUE, VERMILION, PURPLE = (0, 104, 176), (212, 84, 0), (136, 32, 112)
INKS = (INK, GREY, BLUE, VERMILION, PURPLE, RESTAURANT_TINT)

_SMOOTHING = 4
_TURNS = np.linspace(0, 2 * np.pi, 40)
_DISC = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.8
_ARM = np.array([(0, -0.36), (0.64, -1), (1, -0.64)])
_SHAPES = {  # within a radius of about 1, with y downwards
    "disc": _DISC,
    "square": _SQUARE,
    "diamond": np.array([(0, -1), (1, 0), (0, 1), (-1, 0)]) * 1.25,
    "triangle": np.array([(0, -1.25), (1.15, 0.8), (-1.15, 0.8)]),
    "house": np.array([(0, -1.15), (1, -0.15), (1, 0.9), (-1, 0.9), (-1, -0.15)]),
    "cross": np.concatenate(
        [_ARM @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns) for turns in range(4)]
    ),
}


class Mark(NamedTuple):
    label: str
    letter: str  # in text pictures
    shape: str
    colour: Colour
    hollow: bool = False


COURIERS = {
    CourierStatus.IDLE: Mark("idle", "I", "disc", INK, hollow=True),
    CourierStatus.OFFERED: Mark("offered", "O", "diamond", PURPLE),
    CourierStatus.FETCHING: Mark("fetching", "F", "triangle", VERMILION),
    CourierStatus.CARRYING: Mark("carrying", "C", "disc", BLUE),
}
AGENT = Mark("agent", "A", "disc", PURPLE)
WAITING = Mark("waiting order", "w", "square", INK)
PICK_UP = Mark("pick-up", "p", "square", VERMILION, hollow=True)
CUSTOMER = Mark("customer", "c", "house", BLUE, hollow=True)
REFUSED = Mark("refused", "x", "cross", PURPLE)
RESTAURANT = Mark("restaurants", "+", "disc", RESTAURANT_TINT)
DEMAND = Mark("demand", ".", "square", CUSTOMER_TINT)
LEGEND = (*COURIERS.values(), WAITING, PICK_UP, CUSTOMER, REFUSED, RESTAURANT, DEMAND)


def blend(colour: Colour, other: Colour, share: float) -> Colour:
    """`colour`, moved by `share` of the way to `other`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


@functools.lru_cache(512)
def sprite(mark: Mark, radius: int) -> Image.Image:
    """A smooth mark on a clear square, with a white rim that parts it from its neighbours."""
    half = (2 * radius + 1) * _SMOOTHING
    image = Image.new("RGBA", (2 * half, 2 * half), (*WHITE, 0))
    layers = [(1.0, mark.colour), *[(0.6, WHITE)] * mark.hollow]
    if mark not in (RESTAURANT, DEMAND):
        layers.insert(0, (1.25, WHITE))
    for size, colour in layers:
        points = half + _SHAPES[mark.shape] * size * radius * _SMOOTHING
        ImageDraw.Draw(image).polygon(points.ravel().tolist(), colour)
    return image.reduce(_SMOOTHING)


@functools.cache
def font(pixels: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    package = importlib.util.find_spec("matplotlib")  # which is slow to import
    assert package is not None and package.origin is not None
    path = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf" / name
    return ImageFont.truetype(path, pixels, layout_engine=ImageFont.Layout.BASIC)
