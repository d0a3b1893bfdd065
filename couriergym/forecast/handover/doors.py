"""What a hand-over forecast is told of each order."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from couriergym.data.days.drop_offs import ADDRESS_LINES, whole_addresses
from couriergym.data.tables.numbers import Texts
from couriergym.forecast.handover.addresses import Address, parse_all
from couriergym.forecast.logs.columns import PLACES
from couriergym.forecast.logs.log import Log
from couriergym.world.streets import Floats

KNOWN = (
    *("order_id", "date", "placed_at", "hour", *ADDRESS_LINES),
    *(name for name in PLACES if name.startswith("customer")),
)


@dataclass(frozen=True)
class Doors:
    address: Texts
    xy: Floats  # NaN where unknown, as is the hour
    hour: Floats

    @classmethod
    def of(cls, log: Log) -> Doors:
        if "address" not in log:
            raise log.lacks("address")
        xy = np.column_stack([log["customer_x"], log["customer_y"]])
        return cls(whole_addresses(*(log[name] for name in ADDRESS_LINES)), xy, log["hour"])

    def __len__(self) -> int:
        return len(self.address)

    @functools.cached_property
    def parsed(self) -> list[Address]:
        return parse_all(self.address.tolist())

    def take(self, rows: np.ndarray) -> Doors:
        return Doors(self.address[rows], self.xy[rows], self.hour[rows])
