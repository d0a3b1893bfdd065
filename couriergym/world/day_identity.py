"""Recognises a recorded day, so that a model is never scored on the orders that it learned from.

A day is known by the minutes in which more orders came than in the minutes around them. That
pattern is chance, so no two days share it. It survives new names, ids, places, terms, ready times
and shifts, and enough of it survives in a sample of the orders. It holds no ids, places or volumes.
"""

import re
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Identity = list[str]  # a code for each calendar day in a record; JSON can hold it

_MINUTES = 1440
_WINDOW = 31  # minutes, over which the usual rate of orders is taken
_FEWEST_ORDERS = 10  # fewer are the edge of a neighbouring day, such as just after midnight
# Scheduled orders fall on round minutes every day, so those minutes are no evidence.
_UNSCHEDULED = np.arange(_MINUTES) % 5 != 0
_STANDARD_ERRORS = 5.5  # by chance, under one pair of days in a million
_CODE = re.compile(r"[0-9a-f]{368}")  # a bit for each minute, and a checksum of the counts


def day_identity(placed_at: ArrayLike) -> Identity:
    """From when orders were placed, in seconds from any midnight. They may span many days."""
    seconds = np.asarray(placed_at, float)
    minutes = (seconds[np.isfinite(seconds)].round() // 60).astype(np.int64)
    if not len(minutes):
        return []
    dates, date = np.unique(minutes // _MINUTES, return_inverse=True)
    counts = np.bincount(date * _MINUTES + minutes % _MINUTES, minlength=len(dates) * _MINUTES)
    days = counts.reshape(-1, _MINUTES).astype("<i8")
    totals = days.sum(axis=1)
    return [
        f"{np.packbits(day > _usual(day)).tobytes().hex()}{zlib.crc32(day.tobytes()):08x}"
        for day in days[totals >= min(_FEWEST_ORDERS, totals.max())]
    ]


def is_identity(value: object) -> bool:
    """For one that was read from a file."""
    return isinstance(value, list) and all(
        isinstance(code, str) and _CODE.fullmatch(code) for code in value
    )


def share_orders(these: Sequence[Identity], those: Sequence[Identity]) -> NDArray[np.bool_]:
    """[these, those]: whether the two records have a day in common."""
    (own_codes, own), (other_codes, other) = _flat(these), _flat(those)
    ours, theirs = _surprises(own_codes), _surprises(other_codes)
    alike = ours @ theirs.T > _STANDARD_ERRORS * np.sqrt(ours**2 @ theirs.T**2)
    _, numbers = np.unique(own_codes + other_codes, return_inverse=True)
    alike |= numbers[: len(own), None] == numbers[len(own) :]  # too few orders for the test
    shared = np.zeros((len(these), len(those)), bool)
    rows, columns = alike.nonzero()
    shared[own[rows], other[columns]] = True
    return shared


def group_days(identities: Sequence[Identity]) -> NDArray[np.int64]:
    """A number for each record, from 0 in order of appearance. Versions of one day share theirs."""
    groups = np.arange(len(identities))
    for shared in share_orders(identities, identities):
        if shared.any():
            groups[np.isin(groups, groups[shared])] = groups[shared].min()
    return np.unique(groups, return_inverse=True)[1]


def _usual(per_minute: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.convolve(per_minute, np.ones(_WINDOW), "same") / _WINDOW


def _flat(identities: Sequence[Identity]) -> tuple[list[str], NDArray[np.int64]]:
    """Every code, and the record that it is from."""
    owners = np.repeat(np.arange(len(identities)), np.array([*map(len, identities)], int))
    return [code for identity in identities for code in identity], owners


def _surprises(codes: list[str]) -> NDArray[np.float64]:
    """[codes, minutes]: the busy minutes, less the rush hours that all days share."""
    rows = np.zeros((len(codes), _UNSCHEDULED.sum()))
    for row, code in zip(rows, codes, strict=True):
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(code), np.uint8))[:_MINUTES]
        busy = bits[_UNSCHEDULED].astype(np.int64)
        row[:] = busy - _usual(busy)
    return rows
