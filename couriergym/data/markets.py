"""Opens a freight market by its setting: the built-in one, or a user's folder."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from couriergym.errors import InputError, check_flag
from couriergym.paths import user_path
from couriergym.world.freight.market import Market
from couriergym.world.freight.synthetic import synthetic_market

SYNTHETIC = "synthetic"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a market's files."""

    columns: Mapping[str, str] | None = None
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    skip_bad_rows: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.columns, Mapping | None):
            raise InputError(f"columns must map our names to your headings, not {self.columns!r}")
        if self.skip_bad_rows is not None:
            check_flag("skip_bad_rows", self.skip_bad_rows)


def open_market(market: Any, reading: Reading) -> Market:
    if isinstance(market, str) and market == SYNTHETIC:
        for name in vars(Reading()):
            if getattr(reading, name) not in (None, {}):
                raise InputError(f"{name} is for a market's folder, not the synthetic market")
        return synthetic_market()
    if not (isinstance(market, str | os.PathLike) and user_path(market).is_dir()):
        raise InputError(
            f"market must be {SYNTHETIC!r} or a folder with orders.csv and offers.csv, "
            f"not {market!r}"
        )
    from couriergym.data.freight_logs import read_market  # pandas is slow to import
    from couriergym.data.tables.timeline import TimeOptions

    times = TimeOptions(reading.day_first, reading.time_zone, reading.time_unit)
    return read_market(market, reading.columns or {}, times, reading.skip_bad_rows)
