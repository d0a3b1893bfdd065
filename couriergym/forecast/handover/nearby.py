"""Hand-over times from position alone: a kernel average of earlier orders nearby."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from couriergym.forecast.fitted_on import is_placed
from couriergym.world.streets import Floats

BANDWIDTHS = (5.0, 12.0, 30.0, 80.0, 200.0, 500.0)  # metres
_CELL_METRES, _NEIGHBOURS, _PRIOR_ORDERS, _CHUNK = 5, 48, 1.0, 10_000


@dataclass
class Nearby:
    # A row for each small cell with orders: x, y, their weight and their weighted minutes.
    cells: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    bandwidth: float = BANDWIDTHS[-1]

    def answer(self, xy: Floats, mean: float) -> tuple[Floats, np.ndarray]:
        """Minutes, shrunk towards `mean`, and where the neighbours outweigh that."""
        return self.answers(xy, mean, [self.bandwidth])[0]

    def answers(
        self, xy: Floats, mean: float, bandwidths: Sequence[float]
    ) -> list[tuple[Floats, np.ndarray]]:
        """As `answer`, at each of several bandwidths."""
        totals = np.zeros((len(bandwidths), len(xy), 2))
        placed = np.flatnonzero(is_placed(xy) & (len(self.cells) > 0))
        ranks = range(1, min(_NEIGHBOURS, len(self.cells)) + 1)
        for first in range(0, len(placed), _CHUNK):
            rows = placed[first : first + _CHUNK]
            metres, found = self._index.query(xy[rows], ranks)
            closeness = (1 + (metres / np.reshape(bandwidths, (-1, 1, 1))) ** 2) ** -2
            totals[:, rows] = np.einsum("bon,ont->bot", closeness, self.cells[found, 2:])
        return [
            ((minutes + _PRIOR_ORDERS * mean) / (weight + _PRIOR_ORDERS), weight > _PRIOR_ORDERS)
            for weight, minutes in totals.transpose(0, 2, 1)
        ]

    @functools.cached_property
    def _index(self) -> KDTree:
        return KDTree(self.cells[:, :2])


def index_places(xy: Floats, minutes: Floats, weights: Floats) -> Nearby:
    x, y = ((xy / _CELL_METRES).round() * _CELL_METRES).T
    orders = pd.DataFrame({"x": x, "y": y, "weight": weights, "minutes": weights * minutes})
    return Nearby(orders.groupby(["x", "y"], as_index=False).sum().to_numpy(float))
