"""The square grid, and the default demand map."""

from typing import Any

import numpy as np

from couriergym.errors import InputError, check_number
from couriergym.world.city import EDGE, NONE, PLACE, City, CityKind, Network
from couriergym.world.compiled import Array

MAX_SIZE = 1000
_ROW_STEPS = np.array([-1, 1, 0, 0])  # north, south, west, east
_COLUMN_STEPS = np.array([0, 0, -1, 1])


class GridCity(City):
    """`size` × `size` cells, one tick apart. Users call them (row, column); row 0 is north."""

    def __init__(self, size: int) -> None:
        self.size = size = check_number("size", size, 2, MAX_SIZE, whole=True)
        self.name = f"{size}×{size} grid"
        rows, columns = np.divmod(np.arange(size * size), size)
        places = np.zeros(size * size, PLACE)
        places["x"], places["y"] = columns, size - 1 - rows
        places["first_edge"], places["num_edges"] = 4 * np.arange(size * size), 4

        to_row, to_column = rows[:, None] + _ROW_STEPS, columns[:, None] + _COLUMN_STEPS
        inside = (to_row >= 0) & (to_row < size) & (to_column >= 0) & (to_column < size)
        places["open_exits"] = inside @ (1 << np.arange(4))
        edges = np.zeros((size * size, 4), EDGE)
        edges["head"], edges["time"] = np.where(inside, to_row * size + to_column, NONE), 1
        edges["east"], edges["north"] = _COLUMN_STEPS, -_ROW_STEPS
        self.network = Network(int(CityKind.GRID), places, edges.ravel(), np.zeros((0, 0), "i4"))

    def place(self, name: Any) -> int:
        try:
            row, column = name
        except (TypeError, ValueError):
            raise InputError(f"a place on the grid is (row, column), not {name!r}") from None
        row = check_number("a row", row, 0, self.size - 1, whole=True)
        return row * self.size + check_number("a column", column, 0, self.size - 1, whole=True)

    def place_name(self, index: int) -> tuple[int, int]:
        return divmod(int(index), self.size)

    def mean_time_to(self, weights: Array) -> Array:
        cells, line = weights.reshape(self.size, self.size), np.arange(self.size)
        gaps = np.abs(line[:, None] - line)
        return np.add.outer(gaps @ cells.sum(axis=1), gaps @ cells.sum(axis=0)).ravel()

    def default_weights(self) -> tuple[Array, Array]:
        cells = np.stack(np.divmod(np.arange(self.num_places), self.size), axis=1)
        return default_map(cells / (self.size - 1), self.size / (self.size - 1))


def default_map(positions: Array, width: float = 1.0) -> tuple[Array, Array]:
    """Restaurant and customer weights at `positions`, from 0 (north-west) to 1 (south-east)."""

    def bump(centre: float, deviation: float) -> Array:
        weights = np.exp(-((positions - centre) ** 2).sum(axis=1) / (2 * (deviation * width) ** 2))
        return weights / weights.sum()

    return bump(0.35, 0.15), 0.6 * bump(0.7, 0.2) + 0.4 / len(positions)
