"""Divides a log into rows to learn from, rows to choose by, and rows to report on."""

from dataclasses import dataclass

import numpy as np

from couriergym.errors import InputError, check_number
from couriergym.world.day import DAY, HOUR, Indices
from couriergym.world.streets import Floats

SHARES = (0.7, 0.15, 0.15)
FEWEST_ROWS = 100
_ENOUGH_TO_TEST = 400  # to tell a share of 90% within 3 points


class TooLittleData(InputError):
    """The log reads well, but is too short to learn from and test on."""


@dataclass(frozen=True)
class Split:
    """Positions in the log: each part oldest first, or shuffled."""

    train: Indices
    validation: Indices
    test: Indices
    by_time: bool

    def __str__(self) -> str:
        how = "by time, oldest first" if self.by_time else "at random, since the log has no dates"
        rough = " That is too little data for more than rough scores."
        caution = rough if len(self.test) < _ENOUGH_TO_TEST else ""
        return (
            f"Split {how}: {len(self.train):,} orders to train, {len(self.validation):,} to "
            f"validate and {len(self.test):,} to test.{caution}"
        )


def from_quietest_hour(at: Floats) -> Floats:
    """These times on a clock whose days begin when orders are fewest, whatever the log's zone."""
    hours = (at[~np.isnan(at)] % DAY // HOUR).astype(int)
    return at - int(np.bincount(hours, minlength=24).argmin()) * HOUR


def working_days(at: Floats) -> Floats:
    """A number for the day of each time."""
    return from_quietest_hour(at) // DAY


def split_rows(
    at: Floats | None, usable: np.ndarray, seed: int = 0, fewest: int = FEWEST_ROWS
) -> Split:
    """Split the `usable` rows by `at`, which is a log's, or at random if that is None."""
    check_number("seed", seed, 0, 2**31 - 1, whole=True)
    rows = np.flatnonzero(usable if at is None else usable & ~np.isnan(at))
    if len(rows) < fewest:
        raise TooLittleData(
            f"too little data: {len(rows):,} of {len(usable):,} orders are usable, and learning "
            f"and testing take at least {fewest:,}"
        )
    if at is None:
        rows = np.random.default_rng(seed).permutation(rows)
    else:
        rows = rows[np.argsort(at[rows], kind="stable")]
    ends = (np.cumsum(SHARES[:2]) * len(rows)).round().astype(int)
    train, validation, test = np.split(rows, ends)
    return Split(train, validation, test, by_time=at is not None)
