"""A square map to draw on, in a ground's own units, and the backdrop that it starts from."""

import functools
import itertools
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from couriergym.envs.drawing import style
from couriergym.envs.drawing.scene import Ground, Spots
from couriergym.envs.drawing.style import Colour, Mark
from couriergym.world.compiled import Array
from couriergym.world.streets import StreetMap

_SMOOTHING = 2  # Pillow's lines are jagged, so they are drawn this much larger and then shrunk
_HEAT_ZONES, _HEAT_BLUR = 96, 4.0
_SMALLEST_TILE = 8  # pixels
_MOST_RESTAURANTS = 2500  # more are shown as a tint


class Canvas:
    """Sizes are in pixels of the finished map."""

    def __init__(self, ground: Ground, size: int, start: Image.Image | None = None) -> None:
        self.ground, self.size = ground, size
        self.image = _backdrop(ground, size).copy() if start is None else start
        self._pen = ImageDraw.Draw(self.image)
        self._corner, side = ground.square()
        self.units_per_pixel = side / size
        self._scale = np.array([1, -1]) * _SMOOTHING / self.units_per_pixel

    def lines(self, paths: Iterable[Array], colour: Colour, width: float) -> None:
        paths, pixels = list(paths), max(1, round(width * _SMOOTHING))
        if not paths:
            return
        flat = self._pixels(np.concatenate(paths)).ravel().tolist()
        cuts = itertools.accumulate((path.size for path in paths), initial=0)
        for start, end in itertools.pairwise(cuts):
            self._pen.line(flat[start:end], colour, pixels, "curve" if pixels > 4 else None)

    def _pixels(self, xy: Array) -> Array:
        return ((xy - self._corner) * self._scale).round().astype(int)

    def marks(self, xy: Array, mark: Mark, radii: float | Array) -> None:
        sizes = np.broadcast_to(
            np.multiply(radii, _SMOOTHING).round().astype(int), len(xy)
        ).tolist()
        sprites = {radius: style.sprite(mark, radius) for radius in set(sizes)}
        for x, y, radius in dict.fromkeys(zip(*self._pixels(xy).T.tolist(), sizes, strict=True)):
            sprite, half = sprites[radius], sprites[radius].width // 2
            self.image.paste(sprite, (x - half, y - half), sprite)

    def finish(self) -> Image.Image:
        """The map at its true size, with its credit on top of everything."""
        image, streets = self.image.reduce(_SMOOTHING), self.ground.streets
        if streets is not None and streets.credit:
            credit = _credit(streets.credit, self.size)
            image.paste(credit, (self.size - credit.width, self.size - credit.height))
        return image


@functools.lru_cache(8)
def _credit(text: str, size: int) -> Image.Image:
    font = style.font(max(9, size // 50))
    label = Image.new("RGB", (round(font.getlength(text)) + 8, int(font.size) + 6), style.WHITE)
    ImageDraw.Draw(label).text((4, label.height / 2), text, style.GREY, font, "lm")
    return label


@functools.lru_cache(16)
def _backdrop(ground: Ground, size: int) -> Image.Image:
    cells, side = ground.cells or 0, size * _SMOOTHING
    has_tiles = 0 < cells <= size // _SMALLEST_TILE
    shares = ground.restaurants.weights / ground.restaurants.weights.max()
    shown = shares >= (0.02 if cells else 1e-9)  # on a grid, nearly every cell has a trace
    tints = [(ground.customers, style.CUSTOMER_TINT)]
    if shown.sum() > _MOST_RESTAURANTS:
        tints.append((ground.restaurants, style.RESTAURANT_TINT))
        shown[:] = False

    colours = np.array(style.LAND, float)
    for spots, colour in tints:
        colours = colours + (colour - colours) * _heat(ground, spots)[..., None]
    resampling = Image.Resampling.NEAREST if has_tiles else Image.Resampling.BILINEAR
    land = Image.fromarray(colours.round().astype(np.uint8)).resize((side, side), resampling)
    canvas = Canvas(ground, size, land)
    if has_tiles:
        pen, width = ImageDraw.Draw(land), _SMOOTHING * (2 if size > 30 * cells else 1)
        for at in np.linspace(0, side, cells + 1).round().tolist():
            pen.line([at, 0, at, side], style.WHITE, width)
            pen.line([0, at, side, at], style.WHITE, width)
    if ground.streets is not None:
        _draw_streets(canvas, ground.streets)
    largest = (
        min(0.4 * size / cells, size / 18) if cells else size / 9 / max(shown.sum(), 50) ** 0.5
    )
    radii = np.maximum(largest * np.sqrt(shares[shown]), 0 if cells else size / 320)
    canvas.marks(ground.restaurants.xy[shown], style.RESTAURANT, radii)
    return land


def _heat(ground: Ground, spots: Spots) -> Array:
    """How dense `spots` are in each zone, from 0 to 1."""
    across = ground.cells or _HEAT_ZONES
    heat = np.bincount(ground.zones(spots.xy, across), spots.weights, across**2)
    heat = heat.reshape(across, across).astype(float)
    if spots.xy is not ground.extent or not ground.cells:  # a sample, and not a weight per cell
        from scipy.ndimage import gaussian_filter

        heat = gaussian_filter(heat, _HEAT_BLUR * across / _HEAT_ZONES)
    return heat / (heat.max() or 1)


def _draw_streets(canvas: Canvas, streets: StreetMap) -> None:
    speeds = streets.metres / np.maximum(streets.seconds, 1e-9)
    is_main = speeds > 1.15 * np.median(speeds)
    block = np.median(streets.metres) / canvas.units_per_pixel
    width = float(np.clip(block / 10, 0.5, canvas.size / 240))
    canvas.lines(map(streets.shape, np.flatnonzero(~is_main).tolist()), style.STREET, width)
    canvas.lines(
        map(streets.shape, np.flatnonzero(is_main).tolist()), style.MAIN_STREET, 1.6 * width
    )
