"""An order log's addresses and hand-over times."""

from collections.abc import Mapping

import numpy as np

from couriergym.data.order_log import read_ids
from couriergym.data.table_numbers import Texts
from couriergym.data.tables import NO_NUMBER, Table
from couriergym.world.day import MAX_HAND_OVER, MINUTE
from couriergym.world.streets import Floats

DOOR_TIMES = ("door_arrived_at", "door_left_at")


def read_addresses(log: Table) -> Texts:
    """Both lines of each address, joined by a comma; blank where there are none."""
    lines = [
        [text if text.lower() not in NO_NUMBER else "" for text in texts]
        for name in ("address", "address_detail")
        if name in log
        for texts in [read_ids(log, name, allow_blank=True)]
    ]
    joined = [", ".join(filter(None, parts)) for parts in zip(*lines, strict=True)]
    return np.array(joined or [""] * len(log), object)


def read_hand_overs(log: Table, times: Mapping[str, Floats], notes: list[str]) -> Floats:
    """Seconds from arriving at the customer to leaving, or NaN. `times` are the log's own."""
    unknown = np.full(len(log), np.nan)
    arrived_at, left_at = (times.get(name, unknown) for name in DOOR_TIMES)
    seconds = left_at - arrived_at
    if "hand_over_minutes" in log:
        minutes = log.numbers("hand_over_minutes", allow_blank=True)
        too_long = minutes * MINUTE > MAX_HAND_OVER
        if too_long.sum() > max(1, np.isfinite(minutes).sum() / 10):
            log.refuse("hand_over_minutes", too_long, "is over an hour. Is it in seconds")
        seconds = np.where(np.isnan(seconds), np.round(minutes * MINUTE), seconds)
    strange = (seconds < 0) | (seconds > MAX_HAND_OVER)
    notes += log.rows_note(strange, "have a hand-over below 0 or over an hour, taken as unknown")
    return np.where(strange, np.nan, seconds)
