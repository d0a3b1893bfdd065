"""Recognises a recorded day, so that a model is never scored on the orders that it learned from.

A day is known by the minutes in which more orders came than in the minutes around them. That
pattern is chance, so no two days share it. It survives new names, ids, places, terms, ready times
and shifts, and a clock that starts elsewhere. Enough of it survives in a sample of the orders. It
holds no ids, places or volumes.
"""

import bisect
import re
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from couriergym.world.streets import Floats

Identity = list[str]  # a code for each calendar day in a record; JSON can hold it

_MINUTES = 1440
_WINDOW = 31  # minutes, over which the usual rate of orders is taken
_FEWEST_ORDERS = 10  # fewer are the edge of a neighbouring day, such as just after midnight
# All days share their rush hours and, through scheduled orders or rounded times, their round
# minutes. So each minute is set against those that are whole periods before and after it.
_PERIODS, _PERIODS_AWAY = (5, 30), (-4, -3, -2, -1, 1, 2, 3, 4)
_STANDARD_ERRORS = 7.5  # two halves of a 500-order day reach 9, and unrelated days about 4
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
    totals, window = days.sum(axis=1), np.ones(_WINDOW)
    return [
        np.packbits(day * _WINDOW > np.convolve(day, window, "same")).tobytes().hex()
        + f"{zlib.crc32(day.tobytes()):08x}"
        for day in days[totals >= min(_FEWEST_ORDERS, totals.max())]
    ]


def is_identity(value: object) -> bool:
    """For one that was read from a file."""
    return isinstance(value, list) and all(
        isinstance(code, str) and _CODE.fullmatch(code) for code in value
    )


def share_orders(these: Sequence[Identity], those: Sequence[Identity]) -> NDArray[np.bool_]:
    """[these, those]: whether the two records have a day in common."""
    (own_codes, own), (other_codes, other) = _codes(these), _codes(those)
    alike = np.equal.outer(np.array(own_codes, object), np.array(other_codes, object))
    if alike.size > alike.sum():  # equal codes need no test, and a tiny day could pass none
        alike |= _likeness(_surprises(own_codes), _surprises(other_codes)) > _STANDARD_ERRORS
    return own @ alike @ other.T > 0


def group_days(identities: Sequence[Identity]) -> NDArray[np.int64]:
    """A number for each record, from 0 in order of appearance. Versions of one day share theirs."""
    groups = np.arange(len(identities))
    for shared in share_orders(identities, identities):
        if shared.any():
            groups[np.isin(groups, groups[shared])] = groups[shared].min()
    return np.unique(groups, return_inverse=True)[1]


def _codes(identities: Sequence[Identity]) -> tuple[list[str], Floats]:
    """The distinct codes, and which record holds which [records, codes]."""
    codes = sorted({code for identity in identities for code in identity})
    holds = np.zeros((len(identities), len(codes)))
    for row, identity in zip(holds, identities, strict=True):
        row[[bisect.bisect_left(codes, code) for code in identity]] = 1
    return codes, holds


def _surprises(codes: list[str]) -> NDArray[np.float32]:
    """[codes, minutes]: the busy minutes, less the rhythms that all days share."""
    rows = np.zeros((len(codes), _MINUTES), np.float32)
    for row, code in zip(rows, codes, strict=True):
        row[:] = np.unpackbits(np.frombuffer(bytes.fromhex(code), np.uint8))[:_MINUTES]
    for period in _PERIODS:
        rows -= np.mean([np.roll(rows, period * away, axis=1) for away in _PERIODS_AWAY], axis=0)
    return rows


def _likeness(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> Floats:
    """[ours, theirs]: the cross-correlation at its best lag, in standard errors."""
    likeness, spectra = np.zeros((len(ours), len(theirs))), np.fft.rfft(theirs).conj()
    for row, own in zip(likeness, ours, strict=True):
        lags = np.fft.irfft(np.fft.rfft(own) * spectra).argmax(axis=1)
        products = sliding_window_view(np.tile(own, 2), _MINUTES)[lags] * theirs
        row[:] = products.sum(axis=1) / (np.linalg.norm(products, axis=1) + 1e-9)
    return likeness
