"""Logged orders with their hand-over times: those to learn from, choose by or report on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from couriergym.forecast.handover.addresses import Address
from couriergym.forecast.handover.drop_offs import DropOffs
from couriergym.world.day import DAY
from couriergym.world.streets import Floats

HALF_LIFE_DAYS = 60.0
_LEAST_WEIGHT = 0.05  # an old order at an address is still better than none


@dataclass(frozen=True)
class Part:
    drop_offs: DropOffs
    addresses: list[Address]
    minutes: Floats
    at: Floats

    def take(self, rows: np.ndarray, most: int | None = None) -> Part:
        """These rows, or `most` spread evenly through them."""
        if most is not None and len(rows) > most:
            rows = rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        addresses = [self.addresses[row] for row in rows.tolist()]
        return Part(self.drop_offs.take(rows), addresses, self.minutes[rows], self.at[rows])

    @property
    def recency(self) -> Floats:
        latest = np.quantile(self.at, 0.99)  # one mistyped year must not make the rest old
        return (0.5 ** (np.maximum(latest - self.at, 0) / DAY / HALF_LIFE_DAYS)).clip(_LEAST_WEIGHT)

    @property
    def winsorised(self) -> Floats:
        """A courier's break at one door should not become that door's forecast."""
        return self.minutes.clip(max=np.quantile(self.minutes, 0.998))
