"""Rolling figures by group, as they stood at any moment.

Every series lies in one sorted array, so that a million orders and a single one take the same few
searches. Sums are of whole numbers: a later event cannot move an earlier figure even by rounding.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from couriergym.world.day import Indices
from couriergym.world.streets import Floats

# An event's stamp holds its series, its group and its second, from the highest bits.
_SERIES_BITS, _GROUP_BITS, _TIME_BITS = 7, 24, 32
MAX_SERIES, NO_GROUP = 1 << _SERIES_BITS, (1 << _GROUP_BITS) - 1
_SAMPLE_BITS = 6
_SAMPLE = 2 * np.arange(1 << _SAMPLE_BITS) + 1  # the middles of even steps, in halves


def _stamps(series: int | Indices, groups: Indices, seconds: Floats) -> Indices:
    whole = np.fmin(np.fmax(seconds, 0), (1 << _TIME_BITS) - 1).astype(np.int64)
    return ((series << _GROUP_BITS | groups) << _TIME_BITS) | whole


class Events:
    """Series of events. Each is (groups, seconds at which they became known, values or None)."""

    def __init__(self, series: Iterable[tuple[Indices, Floats, Floats | None]]) -> None:
        stamps, amounts = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
        for number, (groups, known_at, values) in enumerate(series):
            if number == MAX_SERIES:
                raise ValueError(f"a stamp has room for {MAX_SERIES} series")
            kept = (groups != NO_GROUP) & ~np.isnan(
                known_at if values is None else known_at + values
            )
            unsorted = _stamps(number, groups[kept], np.ceil(known_at[kept]))
            if values is None:
                stamps.append(np.sort(unsorted))
            else:
                order = np.argsort(unsorted, kind="stable")
                stamps.append(unsorted[order])
                amounts.append(values[kept][order].round().astype(np.int32))
        self._stamps = np.concatenate(stamps)
        self._values = np.concatenate([*amounts, np.zeros(1, np.int32)])  # for empty windows
        self._sums = np.zeros(len(self._values), np.int64)
        np.cumsum(self._values[:-1], out=self._sums[1:])

    def before(self, series: Indices, groups: Indices, at: Floats) -> Indices:
        """Where each group's events stop being strictly earlier than `at`.

        `groups` has a row for each of `series`, and a column for each of `at`. Two such positions
        bound a window.
        """
        return np.searchsorted(self._stamps, _stamps(series[:, None], groups, at))

    def means(self, start: Indices, end: Indices) -> Floats:
        return (self._sums[end] - self._sums[start]) / np.where(end > start, end - start, np.nan)

    def percentiles(self, start: Indices, end: Indices, shares: Iterable[float]) -> list[Floats]:
        """From 64 events spread evenly through each window. Many orders share a window."""
        codes, windows = pd.factorize((start * len(self._values) + end).ravel())
        first, last = np.divmod(windows[:, None], len(self._values))
        sample = np.sort(self._values[first + ((last - first) * _SAMPLE >> _SAMPLE_BITS + 1)])
        found = (sample[codes, int(share * len(_SAMPLE))].reshape(end.shape) for share in shares)
        return [np.where(end > start, values, np.nan) for values in found]
