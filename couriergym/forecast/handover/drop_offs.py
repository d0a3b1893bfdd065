"""What a hand-over forecast is told of each order."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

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
class DropOffs:
    address: Texts
    xy: Floats  # NaN where unknown, as is the hour
    hour: Floats

    @classmethod
    def of(cls, log: Log) -> DropOffs:
        if "address" not in log and "customer_x" not in log:
            raise log.lacks("address, or customer_lat and customer_lon")
        xy = np.column_stack([log["customer_x"], log["customer_y"]])
        return cls(whole_addresses(*(log[name] for name in ADDRESS_LINES)), xy, log["hour"])

    def __len__(self) -> int:
        return len(self.address)

    @property
    def has_addresses(self) -> bool:
        return any(self.address)

    def without_addresses(self) -> DropOffs:
        return replace(self, address=np.full(len(self), "", object))

    @functools.cached_property
    def parsed(self) -> list[Address]:
        return parse_all(self.address.tolist())

    def take(self, rows: np.ndarray) -> DropOffs:
        return DropOffs(self.address[rows], self.xy[rows], self.hour[rows])
